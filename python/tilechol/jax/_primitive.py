"""The JAX primitive that runs an operation, with its rules for shapes, vmap and gradients."""

import functools
from typing import Any, NamedTuple

import jax
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._backends.base import Array, Arrays, Backend
from .._operations.base import Axes, Context, Operation
from . import _xla

# One primitive stands for every operation. With custom_vjp alone, vmap would come after the
# gradient's rule, and a matrix that a batch shares would get a gradient for each member.
_primitive = Primitive("tilechol")
_primitive.multiple_results = True


class Call(NamedTuple):
    operation: Operation
    options: tuple[tuple[str, Any], ...]  # not a dict, since JAX hashes a Call
    backend: type[Backend]
    settings: str


def _compute(*arrays: Array, call: Call) -> Arrays:
    return call.operation.compute(call.backend(call.settings), *arrays, **dict(call.options))


@functools.partial(jax.jit, static_argnums=0)
def bind(call: Call, *arrays: Array) -> Arrays:
    """Runs an operation as the primitive."""
    return tuple(_primitive.bind(*_xla.align_shardings(arrays), call=call))


def _abstract_eval(*avals: Any, **parameters: Any) -> Any:
    traced = jax.make_jaxpr(functools.partial(_compute, **parameters))(*avals)
    return traced.out_avals, traced.effects


def _vmap(arrays: Arrays, axes: Axes, *, call: Call) -> Any:
    return call.operation.vmap(call.backend(call.settings), arrays, axes, dict(call.options))


def _jvp(arrays: Arrays, tangents: Arrays, *, call: Call) -> Any:
    """Returns tangents that JAX can transpose into the operation's gradient, but not evaluate."""
    needed = [not isinstance(tangent, ad.Zero) for tangent in tangents]

    def forward(*primals: Any) -> Any:
        values = tuple(primal.value for primal in primals)
        results = bind(call, *values)
        return results, call.operation.saved(values, results)

    def backward(saved: Arrays, cotangents: Arrays) -> Arrays:
        # JAX's cotangents are the conjugates of PyTorch's gradients.
        grads = tuple(None if isinstance(c, SymbolicZero) else c.conj() for c in cotangents)
        if all(grad is None for grad in grads):
            return (None,) * len(needed)
        ctx = Context(saved, grads, needed, dict(call.options))
        grad_inputs = call.operation.gradient(call.backend(call.settings), ctx)
        return tuple(None if grad is None else grad.conj() for grad in grad_inputs)

    function = jax.custom_vjp(lambda *values: bind(call, *values))
    function.defvjp(forward, backward, symbolic_zeros=True)
    return jax.jvp(function, tuple(arrays), tuple(map(ad.instantiate_zeros, tangents)))


# Under jax.disable_jit it is still compiled, since only XLA can call the native module.
_primitive.def_impl(jax.disable_jit(False)(lambda *arrays, call: bind(call, *arrays)))
_primitive.def_effectful_abstract_eval(_abstract_eval)
mlir.register_lowering(_primitive, mlir.lower_fun(_compute, multiple_results=True))
batching.primitive_batchers[_primitive] = _vmap
ad.primitive_jvps[_primitive] = _jvp
