"""Evaluator: calls a kernel function block by block. PyTorch and JAX extend it with gradients.

The `inputs` of its methods are the points, the noise of each, and then the parameters' arrays.
"""

import dataclasses
import math
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from .. import _native, _tuning
from .._backends.base import Array, Arrays, Backend, Step
from .._backends.registry import backend_of
from .._operations.factorization import JITTER_TRIES, next_nugget
from .blocks import Block, block_size, blocks_of
from .progress import Progress
from .rules import Gradient, Solve
from .storage import Packed, Resident

if TYPE_CHECKING:
    from .factor import KernelFactor
    from .matrix import KernelMatrix


def _bits(dtype: Any) -> int:
    """Returns 32 or 64 for the dtypes that tile takes, and otherwise 0."""
    name = str(dtype).removeprefix("torch.")
    return {"float32": 32, "complex64": 32, "float64": 64, "complex128": 64}.get(name, 0)


def host_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


@dataclasses.dataclass(frozen=True)
class Evaluator:
    backend_type: type[Backend]
    settings: str
    function: Callable[..., Array]
    n: int
    size: int  # of a block
    progress: Progress | None
    dtype: Any = None  # of the entries
    storage_type: type[Packed] = Packed

    @classmethod
    def bind(cls, backend: Backend, cov: "KernelMatrix[Any]") -> tuple[Self, Arrays]:
        """Tries the function on one block, and returns an evaluator and its inputs."""
        x, n = cov.x, cov.shape[0]
        function, params = cls.flatten(cov.kernel, cov.params)
        size = block_size(tuple(x.shape), backend.is_on_gpu(x), cov.block_size)
        self = cls(type(backend), backend.settings, function, n, size, cov.progress)
        self, sample, hidden = self.probe(x, params)
        noise = backend.cast(backend.convert(sample.real, cov.noise)[1], sample.real.dtype)
        inputs = (x, backend.xp.broadcast_to(noise, (n,)), *params, *hidden)
        return dataclasses.replace(self, dtype=sample.dtype).placed(x), inputs

    def placed(self, like: Array) -> Self:
        """Chooses the storage, in a framework that cannot try to allocate it."""
        return self

    @staticmethod
    def flatten(
        kernel: Callable[..., Array], params: Arrays
    ) -> tuple[Callable[..., Array], Arrays]:
        """Returns a function of two sets of points and some arrays, and those arrays."""
        return kernel, params

    def probe(self, x: Array, params: Arrays) -> tuple[Self, Array, Arrays]:
        """Returns the evaluator to use, an array like a block, and any more inputs that it finds."""
        return self, self.evaluate(x[: self.size], x[: self.size], params), ()

    @property
    def backend(self) -> Backend:
        return self.backend_type(self.settings)

    @property
    def storage(self) -> Packed:
        return self.storage_type(self.backend, self.n, self.dtype)

    def evaluate(self, a: Array, b: Array, params: Arrays) -> Array:
        """Calls the function, and checks what it returns."""
        values, shape = self.function(a, b, *params), (len(a), len(b))
        if not hasattr(values, "dtype") or type(backend_of(values)) is not self.backend_type:
            library = self.backend_type.__name__
            raise TypeError(
                f"the kernel function must return a {library} array, and returned {type(values)}"
            )
        if tuple(values.shape) != shape:
            raise ValueError(
                f"for {len(a)} and {len(b)} points, the kernel function must return shape {shape}, "
                f"and returned {tuple(values.shape)}"
            )
        given = {_bits(getattr(array, "dtype", None)) for array in (a, *params)}
        allowed = {bits for bits in given if bits >= _bits(a.dtype)} if _bits(a.dtype) else {32, 64}
        if _bits(values.dtype) not in allowed or (
            self.dtype is not None and values.dtype != self.dtype
        ):
            wanted = self.dtype or (a.dtype if _bits(a.dtype) else "float32 or float64")
            raise TypeError(
                f"the kernel function must return {wanted}, and returned {values.dtype}"
            )
        return values

    def own_part(self, block: Block, a: Array, b: Array, noise: Array, *params: Any) -> Array:
        """Evaluates a block from its points, with the noise, and without what other blocks have."""
        values = self.evaluate(a, b, params)
        if block.row == block.col:
            values = values + self.backend.xp.diag(noise)
        return values[block.shared_rows :, block.shared_cols :] if any(block[2:4]) else values

    def arguments_of(self, block: Block, inputs: Arrays) -> Arrays:
        x, noise, *params = inputs
        rows, cols = (slice(start, start + self.size) for start in block[:2])
        return x[rows], x[cols], noise[rows], *params

    def report(self, stage: str, share: Any, after: Array = None) -> None:
        """Reports progress, in compiled code once `after` is known."""
        if self.progress:
            self.progress(stage, share)

    def blocks(self, stage: str) -> Iterator[Block]:
        blocks = blocks_of(self.n, self.size, self.storage_type.is_packed)
        for done, block in enumerate(blocks):
            self.report(stage, done / len(blocks))
            yield block
        self.report(stage, 1.0)

    def allocate(self, like: Array) -> tuple[Self, Any]:
        """Finds memory for the triangle, and returns the evaluator that suits it."""
        backend = self.backend
        packed = Packed(backend, self.n, self.dtype)
        count, on_gpu = math.prod(packed.shape), backend.is_on_gpu(like)
        spare = _tuning.SPARE_BLOCKS * self.size**2
        try:
            # This is held until the triangle has its place, and so leaves room for the blocks.
            _room = backend.empty((spare if on_gpu and count > spare else 0,), self.dtype, like)
            if on_gpu or (
                count * self.dtype.itemsize < host_memory() and not _native.devices(self.settings)
            ):
                return dataclasses.replace(self, storage_type=Packed), packed.allocate(like)
        except backend.out_of_memory:
            pass
        entries = Resident(backend, self.n, self.dtype).allocate(like)
        return dataclasses.replace(self, storage_type=Resident), entries

    def fill(self, entries: Any, inputs: Arrays) -> Any:
        storage = self.storage
        for block in self.blocks("fill"):
            storage.write(
                entries, block, self.size, self.own_part(block, *self.arguments_of(block, inputs))
            )
        return entries

    def factorize(self, entries: Any, inputs: Arrays, jitter: float) -> Arrays:
        """Fills and factors, with a growing nugget after each failure. Returns info and nugget too."""
        backend, (x, noise, *params) = self.backend, inputs

        def attempt(entries: Any, nugget: Array) -> Arrays:
            entries = self.fill(entries, (x, noise + nugget, *params))
            self.report("factor", 0.0)
            entries, info = self.storage.potrf(entries, x)
            self.report("factor", 1.0, info)
            return entries, info, nugget

        def retry(state: Arrays) -> Arrays:
            tries, entries, _, nugget = state
            return tries + 1, *attempt(entries, next_nugget(backend, nugget, jitter))

        first = attempt(entries, backend.xp.zeros_like(noise[0]))
        if not jitter:
            return first
        return backend.while_loop(
            lambda s: (s[2] != 0) & (s[0] < JITTER_TRIES), retry, (0, *first)
        )[1:]

    def start(self, inputs: Arrays, jitter: float) -> Arrays:
        """Returns the evaluator that suits the triangle's memory, and what `factorize` returns."""
        self, entries = self.allocate(inputs[0])
        return self, *self.factorize(entries, inputs, jitter)

    def apply(self, factor: "KernelFactor[Any]", rule: Solve, b: Array) -> Arrays:
        """Returns the rule's results, so that the framework can differentiate them."""
        return rule.forward(self.storage, factor.entries(), b)[0]

    def as_one_step(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Marks a function of an evaluator, a tuple of options and then arrays, as a unit of work."""
        return function

    def check_unchanged(self, inputs: Arrays, versions: Any = None) -> Any:
        """Returns a record of the inputs' versions. Raises an error if it is not `versions`."""
        return None

    def map_rows(self, function: Callable[[Array], Arrays], a: Array, size: int) -> Arrays:
        """Applies a function to `size` rows at a time. A gradient then evaluates it again."""
        pieces = [function(a[start : start + size]) for start in range(0, max(1, len(a)), size)]
        return tuple(p[0] if len(p) == 1 else self.backend.xp.concatenate(p) for p in zip(*pieces))

    def weigher(self, gradient: Gradient) -> Callable[[Array, Step, Step], Array]:
        """Returns a function that gives twice a block of the gradient by A, which counts its mirror.

        That takes the block of A^-1 or None, and functions that pick the block's rows, and the rows
        of its columns, from an array.
        """
        backend, (u, v, scale) = self.backend, gradient
        left, right = 2 * backend.join_columns((u, v)), backend.join_columns((v, u))
        twice = None if scale is None else 2 * scale

        def weights(inverse: Array, rows: Step, cols: Step) -> Array:
            product = backend.matmul(rows(left), backend.adjoint(cols(right)))
            return product if inverse is None else backend.add_scaled(product, twice, inverse)

        return weights
