"""JAX's arrays. Each operation is a call of its foreign function interface."""

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _settings
from .._backends.base import Array, Arrays, Backend, ResultSpec, is_tf32_forced, warn_of_jitter
from .._backends.numpy import common_dtype
from .._factor import Factor
from .._operations import Operation
from . import _xla

# Settings are traced into a function, so they must be in the key of JAX's caches.
_traced_settings = jax.make_user_context(default_value="")
_thread = threading.local()


def set_traced_settings(settings: str) -> None:
    entered = vars(_thread).setdefault("entered", contextlib.ExitStack())
    entered.close()
    if settings:
        entered.enter_context(_traced_settings(settings))


set_traced_settings(_settings.thread.settings)


class JAX(Backend):
    xp = jnp

    def current_settings(self) -> str:
        return str(_traced_settings.value)

    def convert(self, *values: Any) -> Arrays:
        arrays = [v if isinstance(v, jax.Array) else jnp.asarray(v) for v in values]
        dtype = common_dtype(jnp, arrays)
        return tuple(a if a.dtype == dtype else a.astype(dtype) for a in arrays)

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        return _xla.call(name, inputs, specs, options, self.settings)

    def apply(self, operation: Operation, *arguments: Any) -> Arrays:
        count = len(operation.inputs)
        return tuple(_bind(_Call(operation, arguments[count:], self.settings), *arguments[:count]))

    def check_info(self, info: Array, what: str, problem: str = "") -> None:
        """A failure gives NaN, as is JAX's custom."""

    def nan_where(self, bad: Array, result: Array) -> Array:
        return jnp.where(bad[..., None, None], jnp.nan, result)

    def report_jitter(self, nuggets: Array) -> None:
        jax.debug.callback(lambda values: warn_of_jitter(numpy.asarray(values)), nuggets)

    def while_loop(
        self, condition: Callable[[Arrays], Array], step: Callable[[Arrays], Arrays], state: Arrays
    ) -> Arrays:
        return tuple(jax.lax.while_loop(condition, step, state))

    def tril(self, a: Array, offset: int = 0) -> Array:
        # jnp.tril refuses explicit shardings in JAX 0.8.
        return jnp.where(jnp.tri(*a.shape[-2:], offset, dtype=bool), a, 0)

    def stop_gradient(self, a: Array) -> Array:
        return jax.lax.stop_gradient(a)

    def matmul(self, a: Array, b: Array) -> Array:
        if not is_tf32_forced():
            return jnp.matmul(a, b, precision="highest")
        if self.is_complex(
            a
        ):  # JAX cannot transpose a complex product that is wider than it allows
            real = self.matmul(a.real, b.real) - self.matmul(a.imag, b.imag)
            return jax.lax.complex(real, self.matmul(a.real, b.imag) + self.matmul(a.imag, b.real))
        with jax.enable_x64(True):
            return super().matmul(a, b)

    def may_use_tf32(self, like: Array) -> bool:
        return True


# One primitive stands for every operation. With custom_vjp alone, vmap would come after the
# gradient's rule, and a matrix that a batch shares would get a gradient for each member.
_primitive = Primitive("tilechol")
_primitive.multiple_results = True


class _Call(NamedTuple):
    operation: Operation
    options: tuple[Any, ...]
    settings: str


def _compute(*arrays: Array, call: _Call) -> Arrays:
    return call.operation.compute(JAX(call.settings), *arrays, *call.options)


@functools.partial(jax.jit, static_argnums=0)
def _bind(call: _Call, *arrays: Array) -> Arrays:
    return tuple(_primitive.bind(*_xla.align_shardings(arrays), call=call))


def _abstract_eval(*avals: Any, **parameters: Any) -> Any:
    traced = jax.make_jaxpr(functools.partial(_compute, **parameters))(*avals)
    return traced.out_avals, traced.effects


def _vmap(arrays: Arrays, axes: Sequence[int | None], *, call: _Call) -> Any:
    pairs = list(zip(arrays, axes, strict=True))
    size = next(a.shape[axis] for a, axis in pairs if axis is not None)
    moved = (a if axis is None else jnp.moveaxis(a, axis, 0) for a, axis in pairs)
    mapped = [axis is not None for axis in axes]
    results, has_axis = call.operation.vmap(JAX(call.settings), size, mapped, *moved, *call.options)
    return results, [0 if has else None for has in has_axis]


def _jvp(arrays: Arrays, tangents: Arrays, *, call: _Call) -> Any:
    """Tangents that JAX can transpose into the operation's gradient, but not evaluate."""
    needed = [not isinstance(tangent, ad.Zero) for tangent in tangents]

    def forward(*primals: Any) -> Any:
        values = tuple(primal.value for primal in primals)
        results = _bind(call, *values)
        return results, call.operation.saved(values, results)

    def backward(saved: Arrays, cotangents: Arrays) -> Arrays:
        # JAX's cotangents are the conjugates of PyTorch's gradients.
        grads = tuple(None if isinstance(c, SymbolicZero) else c.conj() for c in cotangents)
        if all(grad is None for grad in grads):
            return (None,) * len(needed)
        grad_inputs = call.operation.gradient(
            JAX(call.settings), saved, grads, needed, *call.options
        )
        return tuple(None if grad is None else grad.conj() for grad in grad_inputs)

    function = jax.custom_vjp(lambda *values: _bind(call, *values))
    function.defvjp(forward, backward, symbolic_zeros=True)
    return jax.jvp(function, tuple(arrays), tuple(map(ad.instantiate_zeros, tangents)))


# Under jax.disable_jit it is still compiled, since only XLA can call the native module.
_primitive.def_impl(jax.disable_jit(False)(lambda *arrays, call: _bind(call, *arrays)))
_primitive.def_effectful_abstract_eval(_abstract_eval)
mlir.register_lowering(_primitive, mlir.lower_fun(_compute, multiple_results=True))
batching.primitive_batchers[_primitive] = _vmap
ad.primitive_jvps[_primitive] = _jvp

_FIELDS = ("lower", "info", "jitter")


def _rebuild_factor(_: None, leaves: Sequence[Any]) -> Factor:
    # Leaves may be placeholders, which the constructor would refuse.
    rebuilt = object.__new__(Factor)
    rebuilt.__dict__.update(zip(_FIELDS, leaves, strict=True))
    return rebuilt


jax.tree_util.register_pytree_node(
    Factor, lambda f: ([getattr(f, name) for name in _FIELDS], None), _rebuild_factor
)
