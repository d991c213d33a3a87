"""A KernelMatrix in JAX: the loops over its blocks are scans, and the triangle is updated in place."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self, cast

import jax
import jax.numpy as jnp
import numpy

from .. import _tuning
from .._backends.base import Array, Arrays
from .._kernel.blocks import Block, blocks_of
from .._kernel.evaluator import Evaluator, host_memory
from .._kernel.factor import KernelFactor
from .._kernel.rules import Gradient, Solve
from ._backend import device_of
from ._storage import InArray, InCallbacks


@dataclasses.dataclass(frozen=True)
class _Function:
    """The user's function, with those of its parameters that are no arrays. It keys jit's cache."""

    kernel: Callable[..., Array]
    structure: Any
    constants: tuple[Any, ...]  # None stands for an array

    def __call__(self, a: Array, b: Array, *arrays: Array) -> Array:
        given = iter(arrays)
        leaves = [next(given) if leaf is None else leaf for leaf in self.constants]
        return self.kernel(a, b, *self.structure.unflatten(leaves))


@dataclasses.dataclass(frozen=True, eq=False)
class _Closure:
    """A function that closes over traced values. For a block, those become its last arguments."""

    function: Callable[..., Array]
    count: int  # of its own arrays
    size: int  # of a block
    traced: Any

    def __call__(self, a: Array, b: Array, *arrays: Array) -> Array:
        own, hoisted = arrays[: self.count], iter(arrays[self.count :])
        if not len(a) == len(b) == self.size:
            return self.function(a, b, *own)
        consts = [
            next(hoisted) if isinstance(c, jax.core.Tracer) else c for c in self.traced.consts
        ]
        return jax.core.eval_jaxpr(self.traced.jaxpr, consts, a, b, *own)[0]


def free_memory(like: Array) -> int:
    """Returns the most that JAX may allocate on the array's device."""
    return int((device_of(like).memory_stats() or {}).get("bytes_limit", host_memory()))


@dataclasses.dataclass(frozen=True)
class JaxEvaluator(Evaluator):
    @property
    def storage(self) -> InArray | InCallbacks:
        return cast(InArray | InCallbacks, super().storage)

    @staticmethod
    def flatten(
        kernel: Callable[..., Array], params: Arrays
    ) -> tuple[Callable[..., Array], Arrays]:
        leaves, structure = jax.tree.flatten(params)
        constants = tuple(None if hasattr(leaf, "dtype") else leaf for leaf in leaves)
        arrays = tuple(jnp.asarray(leaf) for leaf in leaves if hasattr(leaf, "dtype"))
        return _Function(kernel, structure, constants), arrays

    def probe(self, x: Array, params: Arrays) -> tuple[Self, Array, Arrays]:
        """Also finds the traced values that the function closes over."""
        points = x[: self.size]
        traced = jax.make_jaxpr(lambda a, b, *own: self.evaluate(a, b, own))(
            points, points, *params
        )
        hoisted = tuple(c for c in traced.consts if isinstance(c, jax.core.Tracer))
        function = (
            _Closure(self.function, len(params), self.size, traced) if hoisted else self.function
        )
        return (
            dataclasses.replace(self, function=function),
            jnp.empty(0, traced.out_avals[0].dtype),
            hoisted,
        )

    def placed(self, like: Array) -> Self:
        """The choice is made before anything runs, and so goes by the device's whole memory."""
        triangle = self.n * (self.n + 1) // 2 * self.dtype.itemsize
        spare = _tuning.SPARE_BLOCKS * self.size**2 * self.dtype.itemsize
        fits = triangle + spare < free_memory(like)
        if not fits and triangle > host_memory() + len(jax.devices()) * free_memory(like):
            raise MemoryError(
                f"a matrix of order {self.n} needs {triangle / 1e9:.1f} GB, "
                "which neither the devices nor the host can hold"
            )
        return dataclasses.replace(self, storage_type=InArray if fits else InCallbacks)

    def report(self, stage: str, share: Any, after: Array = None) -> None:
        if progress := self.progress:
            jax.debug.callback(lambda known, _: progress(stage, float(known)), share, after)

    def _scan(self, stage: str, step: Callable[[Any, Block], Any], state: Any) -> Any:
        blocks = blocks_of(self.n, self.size, self.storage_type.is_packed)

        def body(state: Any, given: Any) -> tuple[Any, None]:
            self.report(stage, given[1] / len(blocks))
            return step(state, Block(*given[0])), None

        table = numpy.array(blocks, numpy.int32), numpy.arange(len(blocks))
        state = jax.lax.scan(body, state, table)[0]
        self.report(stage, 1.0, jax.tree.leaves(state)[0].ravel()[:1])
        return state

    def _rows(self, a: Array, start: Array) -> Array:
        return jax.lax.dynamic_slice_in_dim(a, start, self.size)

    def _offsets(self, block: Block) -> Arrays:
        """Returns how far each entry is below the diagonal, and whether it is the block's own."""
        i, j = (jax.lax.broadcasted_iota(jnp.int32, (self.size,) * 2, axis) for axis in (0, 1))
        below = (block.row + i - block.col - j) * (1 - 2 * block.upper)
        return below, (below >= 0) & (i >= block.shared_rows) & (j >= block.shared_cols)

    def _values(self, block: Block, x: Array, noise: Array, *params: Array) -> Array:
        values = self.evaluate(self._rows(x, block.row), self._rows(x, block.col), params)
        return values + jnp.where(
            self._offsets(block)[0] == 0, self._rows(noise, block.row)[:, None], 0
        )

    def fill(self, entries: Any, inputs: Arrays) -> Any:
        def write(entries: Any, block: Block) -> Any:
            return self.storage.written(
                entries, block, self._values(block, *inputs), self._offsets(block)[1]
            )

        return self._scan("fill", write, entries)

    def start(self, inputs: Arrays, jitter: float) -> Arrays:
        return self, *_start(self, jitter, jax.lax.stop_gradient(inputs))

    def pull_back(
        self, gradient: Gradient, inverse: Any, inputs: Arrays, needed: tuple[bool, ...]
    ) -> Arrays:
        """Returns the cotangent of each input that needs one, from the gradient by the matrix."""

        def add(sums: Any, block: Block) -> Any:
            def values(*varied: Array) -> Array:
                given = iter(varied)
                return self._values(
                    block, *(next(given) if n else a for a, n in zip(inputs, needed))
                )

            rows, cols = (functools.partial(self._rows, start=start) for start in block[:2])
            own = (
                None if inverse is None else self.storage.read(inverse, block, self.size, inputs[0])
            )
            weights = weigh(own, rows, cols)
            below, is_own = self._offsets(block)
            weights = jnp.where(is_own, jnp.where(below == 0, weights / 2, weights), 0)
            return jax.tree.map(jnp.add, sums, jax.vjp(values, *varied)[1](weights.conj()))

        weigh = self.weigher(gradient)
        varied = tuple(a for a, wanted in zip(inputs, needed) if wanted)
        sums = iter(self._scan("gradient", add, jax.tree.map(jnp.zeros_like, varied)))
        return tuple(next(sums) if wanted else None for wanted in needed)

    def apply(self, factor: KernelFactor[Any], rule: Solve, b: Array) -> Arrays:
        return tuple(_compiled_apply(self, rule, factor.entries(), b, factor.inputs()))

    def as_one_step(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Compiles it whole, so that the inverse can take the factor's memory."""
        return jax.jit(function, static_argnums=(0, 1))  # type: ignore[no-any-return,unused-ignore]

    def map_rows(self, function: Callable[[Array], Arrays], a: Array, size: int) -> Arrays:
        if len(a) <= size:
            return function(a)
        whole, again = len(a) // size * size, jax.checkpoint(function)
        stacked = jax.lax.map(again, a[:whole].reshape((-1, size, *a.shape[1:])))
        joined = [piece.reshape((whole, *piece.shape[2:])) for piece in stacked]
        if whole == len(a):
            return tuple(joined)
        return tuple(map(jnp.concatenate, zip(joined, again(a[whole:]))))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _start(evaluator: JaxEvaluator, jitter: float, inputs: Arrays) -> Arrays:
    return evaluator.factorize(evaluator.storage.allocate(inputs[0]), inputs, jitter)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _apply(evaluator: JaxEvaluator, rule: Solve, entries: Any, b: Array, inputs: Arrays) -> Arrays:
    return rule.forward(evaluator.storage, entries, b)[0]


def _forward(evaluator: JaxEvaluator, rule: Solve, *primals: Any) -> Any:
    entries, b, inputs = jax.custom_derivatives.custom_vjp_primal_tree_values(primals)
    needed = tuple(primal.perturbed for primal in primals[2])
    results, saved = rule.forward(evaluator.storage, entries, b)
    if rule.needs_inverse and any(needed):
        evaluator.report("invert", 0.0, results[1])
        entries = evaluator.storage.potri(entries, (saved[0].sum() + results[1])[None, None])
    elif rule.needs_inverse:
        entries = None
    return results, (entries, saved, inputs, _Needed(needed))


@jax.tree_util.register_static
class _Needed(tuple[bool, ...]):
    """Whether each input needs a gradient."""


def _backward(evaluator: JaxEvaluator, rule: Solve, residuals: Any, cotangents: Any) -> Any:
    entries, saved, inputs, needed = residuals
    # JAX's cotangents are the conjugates of PyTorch's gradients.
    zero = jax.custom_derivatives.SymbolicZero
    grads = tuple(
        jnp.zeros(c.shape, c.dtype) if isinstance(c, zero) else c.conj() for c in cotangents
    )
    grad_b, gradient = rule.backward(evaluator.storage, entries, saved, grads, any(needed))
    if gradient is None or not any(needed):
        return None, grad_b.conj(), None
    inverse = entries if rule.needs_inverse else None
    return None, grad_b.conj(), evaluator.pull_back(gradient, inverse, inputs, needed)


_apply.defvjp(_forward, _backward, symbolic_zeros=True)
_compiled_apply = jax.jit(_apply, static_argnums=(0, 1))
