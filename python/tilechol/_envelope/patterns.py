"""The array arithmetic on a band's entries, and on blocks. None of it forms a dense matrix.

A matrix is a tuple of `parts`, each of shape (..., rows, columns), as native/envelopes.h takes them.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from .._backends.base import Array, Arrays, Backend, Suspects
from .._operations.base import diagonal

Shape = tuple[int, ...]


class Pattern(ABC):
    name: str
    part_names: tuple[str, ...]
    native_options: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def order(self, parts: Arrays) -> int: ...

    @abstractmethod
    def shapes(self, parts: Arrays) -> list[Shape]:
        """Returns the shapes that the parts must have, given the first and the last."""

    @abstractmethod
    def diagonal(self, backend: Backend, parts: Arrays) -> Array:
        """Returns the main diagonal, in shape (..., n)."""

    @abstractmethod
    def shifted(self, backend: Backend, parts: Arrays, nugget: Array) -> Arrays:
        """Adds each matrix's nugget to its diagonal."""

    @abstractmethod
    def halved(self, backend: Backend, parts: Arrays, scale: Array | float = 1.0) -> Arrays:
        """Returns `scale` times H with A = H + H^H, from a Hermitian A whose diagonal blocks are whole."""

    @abstractmethod
    def triangle(self, backend: Backend, parts: Arrays) -> Arrays:
        """Returns such an H from A's lower triangle alone, whatever the other entries are."""

    @abstractmethod
    def multiply(self, backend: Backend, parts: Arrays, x: Array, adjoint: bool) -> Array:
        """Returns M X or M^H X, where M has the parts' entries, and zeros elsewhere."""

    @abstractmethod
    def outer(self, backend: Backend, like: Arrays, u: Array, v: Array) -> Arrays:
        """Returns the entries of U V^H that parts `like` these hold."""

    @abstractmethod
    def pivot_row(self, backend: Backend, parts: Arrays) -> Suspects: ...

    def hermitian_product(self, backend: Backend, half: Arrays, x: Array) -> Array:
        """Returns (H + H^H) X."""
        return self.multiply(backend, half, x, False) + self.multiply(backend, half, x, True)


def _split_last(a: Array, count: int, size: int) -> Array:
    return a.reshape((*a.shape[:-1], count, size))


def _join_last(a: Array) -> Array:
    return a.reshape((*a.shape[:-2], a.shape[-2] * a.shape[-1]))


def split_rows(a: Array, count: int) -> Array:
    """Makes `count` blocks of an array's rows. Each is as wide as the array, and no taller."""
    height = a.shape[-2] // count if count else a.shape[-1]
    return a.reshape((*a.shape[:-2], count, height, a.shape[-1]))


def join_rows(blocks: Array) -> Array:
    return blocks.reshape(
        (*blocks.shape[:-3], blocks.shape[-3] * blocks.shape[-2], blocks.shape[-1])
    )


class _Strips:
    """Cuts a band into dense strips of `size` columns, so that its products are batched ones.

    A strip is stored transposed, and its columns reach `span` blocks of `size` rows.
    """

    def __init__(self, backend: Backend, band: Array) -> None:
        self.backend, (self.n, self.height) = backend, band.shape[-2:]
        self.size = max(4, math.ceil(self.height / 4))  # so about a fifth of a strip is zeros
        self.count = max(1, math.ceil(self.n / self.size))
        self.span = 1 + math.ceil((self.height - 1) / self.size)
        self.length = self.span * self.size

    def blocks(self, x: Array, extra: int = 0) -> Array:
        count = self.count + extra
        return split_rows(self.backend.pad(x, -2, 0, count * self.size - self.n), count)

    def reached(self, x: Array) -> Array:
        """Returns the rows of X that each strip reaches."""
        blocks = self.backend.transpose(self.blocks(x, self.span - 1))
        shifted = tuple(blocks[..., i : i + self.count, :, :] for i in range(self.span))
        return self.backend.transpose(self.backend.join_columns(shifted))

    def from_band(self, band: Array) -> Array:
        """Rows that are read one entry shorter than they were written each move right by one."""
        rows = self.backend.pad(self.blocks(band), -1, 0, self.length + 1 - self.height)
        return _split_last(_join_last(rows)[..., : -self.size], self.size, self.length)

    def to_band(self, strips: Array) -> Array:
        rows = self.backend.pad(_join_last(strips), -1, 0, self.size)
        band = _split_last(rows, self.size, self.length + 1)[..., : self.height]
        return join_rows(band)[..., : self.n, :]

    def overlapped(self, reached: Array) -> Array:
        """Adds up what each strip gives to the rows that it reaches."""
        size, last = self.size, self.span - 1
        pieces = (join_rows(reached[..., i * size : (i + 1) * size, :]) for i in range(self.span))
        first, *others = (
            self.backend.pad(piece, -2, i * size, (last - i) * size)
            for i, piece in enumerate(pieces)
        )
        return sum(others, first)[..., : self.n, :]


class Band(Pattern):
    """One part, whose entry (j, d) is A's entry (j + d, j)."""

    name, part_names = "band", ("band",)
    native_options: ClassVar[dict[str, Any]] = {"upper": False}

    def order(self, parts: Arrays) -> int:
        return int(parts[0].shape[-2])

    def shapes(self, parts: Arrays) -> list[Shape]:
        return [(*parts[0].shape[:-1], max(1, parts[0].shape[-1]))]

    def diagonal(self, backend: Backend, parts: Arrays) -> Array:
        return parts[0][..., 0]

    def _is_main(self, backend: Backend, band: Array) -> Array:
        return backend.arange(band.shape[-1], band) == 0

    def shifted(self, backend: Backend, parts: Arrays, nugget: Array) -> Arrays:
        return (parts[0] + nugget[..., None, None] * self._is_main(backend, parts[0]),)

    def halved(self, backend: Backend, parts: Arrays, scale: Array | float = 1.0) -> Arrays:
        (band,) = parts
        weights = 1 - backend.cast(self._is_main(backend, band), band.real.dtype) / 2
        return (band * (scale * weights),)

    def triangle(self, backend: Backend, parts: Arrays) -> Arrays:
        (band,), n = parts, self.order(parts)
        is_used = backend.arange(band.shape[-1], band) < n - backend.arange(n, band)[:, None]
        return self.halved(backend, (backend.xp.where(is_used, band, 0),))

    def multiply(self, backend: Backend, parts: Arrays, x: Array, adjoint: bool) -> Array:
        cut = _Strips(backend, parts[0])
        strips = cut.from_band(parts[0])
        if adjoint:
            return join_rows(backend.matmul(strips.conj(), cut.reached(x)))[..., : cut.n, :]
        return cut.overlapped(backend.matmul(backend.transpose(strips), cut.blocks(x)))

    def outer(self, backend: Backend, like: Arrays, u: Array, v: Array) -> Arrays:
        cut = _Strips(backend, like[0])
        strips = backend.matmul(cut.blocks(v).conj(), backend.transpose(cut.reached(u)))
        return (cut.to_band(strips),)

    def pivot_row(self, backend: Backend, parts: Arrays) -> Suspects:
        return lambda index, pivot: (backend.xp.flip(parts[0][index][:pivot], (0,)).diagonal(),)


class Arrow(Pattern):
    """The blocks on the diagonal, below it and in the border, each kind stacked in rows, and the tip."""

    name, part_names = "arrow", ("diagonal", "below", "border", "tip")

    def order(self, parts: Arrays) -> int:
        return int(parts[0].shape[-2] + parts[3].shape[-1])

    def shapes(self, parts: Arrays) -> list[Shape]:
        *batch, rows, size = parts[0].shape
        size, m = max(1, size), parts[3].shape[-1]
        count = max(1, rows // size)
        heights = (count * size, (count - 1) * size, count * m)
        return [*((*batch, height, size) for height in heights), (*batch, m, m)]

    def blocks(self, parts: Arrays) -> Arrays:
        """Returns the parts with an axis for their blocks, as BlockArrow takes them."""
        count = parts[0].shape[-2] // parts[0].shape[-1]
        return *map(split_rows, parts[:3], (count, count - 1, count)), parts[3]

    def diagonal(self, backend: Backend, parts: Arrays) -> Array:
        blocks = self.blocks(parts)
        return backend.join_columns((_join_last(diagonal(blocks[0])), diagonal(blocks[3])))

    def shifted(self, backend: Backend, parts: Arrays, nugget: Array) -> Arrays:
        blocks, tip = self.blocks(parts)[0], parts[3]
        blocks = blocks + nugget[..., None, None, None] * backend.identity(blocks)
        return join_rows(blocks), *parts[1:3], tip + nugget[..., None, None] * backend.identity(tip)

    def halved(self, backend: Backend, parts: Arrays, scale: Array | float = 1.0) -> Arrays:
        return tuple(part * (scale * w) for part, w in zip(parts, (0.5, 1, 1, 0.5), strict=True))

    def triangle(self, backend: Backend, parts: Arrays) -> Arrays:
        blocks, tip = (
            (backend.tril(a) + backend.tril(a, -1)) / 2 for a in (self.blocks(parts)[0], parts[3])
        )
        return join_rows(blocks), *parts[1:3], tip

    def _cut(self, parts: Arrays, x: Array) -> Arrays:
        """Returns X's rows beside the blocks, and beside the tip."""
        rows, size = parts[0].shape[-2:]
        return split_rows(x[..., :rows, :], rows // size), x[..., rows:, :]

    def multiply(self, backend: Backend, parts: Arrays, x: Array, adjoint: bool) -> Array:
        blocks, (head, tail), times = self.blocks(parts), self._cut(parts, x), backend.matmul
        on_diagonal, below, border, tip = map(backend.adjoint, blocks) if adjoint else blocks
        size, top, bottom = head.shape[-2], times(on_diagonal, head), times(tip, tail)
        if adjoint:
            top = top + times(border, tail[..., None, :, :])
            moved = backend.pad(join_rows(times(below, head[..., 1:, :, :])), -2, 0, size)
        else:
            bottom = bottom + times(border, head).sum(-3)
            moved = backend.pad(join_rows(times(below, head[..., :-1, :, :])), -2, size, 0)
        pieces = (backend.transpose(join_rows(top) + moved), backend.transpose(bottom))
        return backend.transpose(backend.join_columns(pieces))

    def outer(self, backend: Backend, like: Arrays, u: Array, v: Array) -> Arrays:
        (head, tail), times = self._cut(like, u), backend.matmul
        right, last = map(backend.adjoint, self._cut(like, v))
        return (
            join_rows(times(head, right)),
            join_rows(times(head[..., 1:, :, :], right[..., :-1, :, :])),
            join_rows(times(tail[..., None, :, :], right)),
            times(tail, last),
        )

    def pivot_row(self, backend: Backend, parts: Arrays) -> Suspects:
        def suspects(index: tuple[int, ...], pivot: int) -> Arrays:
            on_diagonal, below, border, tip = (a[index] for a in parts)
            (rows, size), row = on_diagonal.shape, pivot - 1
            if row >= rows:
                return border[row - rows :: len(tip)], tip[row - rows, : pivot - rows]
            return on_diagonal[row, : row % size + 1], below[
                max(0, row - size) : max(0, pivot - size)
            ]

        return suspects


BAND, ARROW = Band(), Arrow()
