"""The two ways to hold one triangle. A method takes the entries, and may return new ones."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from .. import _native
from .._backends.base import Array, Arrays, Backend, ResultSpec
from .blocks import Block, top_order


@dataclass
class Packed:
    """An array of the framework's own, in LAPACK's rectangular full packed format."""

    backend: Backend
    n: int
    dtype: Any
    is_packed: ClassVar[bool] = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.n + 1 - self.n % 2, top_order(self.n)

    def corner_of(self, block: Block) -> tuple[Any, Any]:
        """Returns where the block starts in the array."""
        half, odd, upper = top_order(self.n), self.n % 2, block.upper
        return block.row + 1 - odd - upper * (half + 1 - odd), block.col - upper * (half - odd)

    def allocate(self, like: Array) -> Any:
        return self.backend.empty(self.shape, self.dtype, like)

    def read(self, entries: Any, block: Block, size: int, like: Array) -> Array:
        """Returns the block without its shared rows and columns. Beyond the diagonal it is junk."""
        row, col = self.corner_of(block)
        return entries[row + block.shared_rows : row + size, col + block.shared_cols : col + size]

    def write(self, entries: Any, block: Block, size: int, values: Array) -> None:
        """Takes such a block. The other triangle's place holds the matrix's other half."""
        own = self.read(entries, block, size, values)
        if block.row == block.col:
            places = self.backend.arange(len(own), own)
            is_own = places[:, None] <= places if block.upper else places[:, None] >= places
            values = self.backend.xp.where(is_own, values, own)
        own[...] = values

    def potrf(self, entries: Any, like: Array) -> Arrays:
        """Returns the factor, which is all NaN after a failure, and LAPACK's info."""
        specs = [ResultSpec(self.shape, "in_place"), ResultSpec((), "integer")]
        return self.backend.run("pftrf", (entries,), specs)

    def potri(self, entries: Any, after: Array) -> Any:
        """Inverts in place. `after` depends on the factor's other uses, so a compiler puts them first."""
        return self.backend.run("pftri", (entries, after), [ResultSpec(self.shape, "in_place")])[0]

    def sweep(self, entries: Any, b: Array, *, solving: bool, adjoint: bool) -> Array:
        """Returns L B, or with `solving` L^-1 B, where `adjoint` puts L^H for L."""
        specs = [ResultSpec(tuple(b.shape), "row_major")]
        return self.backend.run(
            "packed_sweep", (entries, b), specs, solving=solving, adjoint=adjoint
        )[0]

    def logdet(self, entries: Any, like: Array) -> Array:
        return self.backend.run("packed_logdet", (entries,), [ResultSpec((), "real")])[0]


class Triangle:
    """A tile_matrix, and whether its factorization has failed."""

    def __init__(self, precision: str, n: int, settings: str) -> None:
        self.matrix, self.has_failed = _native.Resident(precision, n, settings), False


class Resident(Packed):
    """A tile_matrix, which is on the listed devices if they hold it, and else in host memory."""

    is_packed = False

    def allocate(self, like: Array) -> Any:
        is_complex = "complex" in str(self.dtype)
        precision = ("sd", "cz")[is_complex][self.dtype.itemsize > (8 if is_complex else 4)]
        return Triangle(precision, self.n, self.backend.settings)

    def _filled(self, shape: tuple[int, ...], values: Any, like: Array, dtype: Any = None) -> Array:
        result = self.backend.empty(shape, dtype or self.dtype, like)
        result[...] = values
        return result

    def read(self, entries: Any, block: Block, size: int, like: Array) -> Array:
        values = self._filled((size - block.shared_rows, size - block.shared_cols), math.nan, like)
        if not entries.has_failed:
            corner = block.row + block.shared_rows, block.col + block.shared_cols
            entries.matrix.read_block(*corner, self.backend.exported(values))
        return values

    def write(self, entries: Any, block: Block, size: int, values: Array) -> None:
        corner = block.row + block.shared_rows, block.col + block.shared_cols
        copy = self._filled(tuple(values.shape), values, values)
        entries.matrix.load_block(*corner, self.backend.exported(copy))

    def potrf(self, entries: Any, like: Array) -> Arrays:
        info = entries.matrix.potrf()
        entries.has_failed = info > 0
        return entries, self._filled((), info, like, self.backend.xp.int32)

    def potri(self, entries: Any, after: Array) -> Any:
        if not entries.has_failed:
            entries.matrix.potri()
        return entries

    def sweep(self, entries: Any, b: Array, *, solving: bool, adjoint: bool) -> Array:
        x = self._filled(tuple(b.shape), math.nan if entries.has_failed else b, b)
        if b.shape[1] and not entries.has_failed:
            entries.matrix.sweep(self.backend.exported(x), solving, adjoint)
        return x

    def logdet(self, entries: Any, like: Array) -> Array:
        return self._filled(
            (), math.nan if entries.has_failed else entries.matrix.logdet(), like
        ).real
