"""The JAX primitives that run an operation, with their rules for shapes, vmap and derivatives."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._backends.base import Array, Arrays, Backend
from .._operations.base import Axes, Context, Operation
from . import _xla

# One primitive stands for every operation. With custom_vjp alone, vmap would come after the
# gradient's rule, and a matrix that a batch shares would get a gradient for each member.
_primitive = Primitive("tilechol")
# Another stands for its tangent, whose transpose is the gradient. That is far cheaper than the
# transposes of the tangent's steps.
_tangent_primitive = Primitive("tilechol_tangent")
_primitive.multiple_results = _tangent_primitive.multiple_results = True

Avals = tuple[Any, ...]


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


def _gradient(call: Call, saved: Arrays, cotangents: Arrays, needed: Sequence[bool]) -> Arrays:
    # JAX's cotangents are the conjugates of PyTorch's gradients.
    grads = tuple(None if c is None or isinstance(c, ad.Zero) else c.conj() for c in cotangents)
    if all(grad is None for grad in grads):
        return (None,) * len(needed)
    ctx = Context(saved, grads, needed, dict(call.options))
    found = call.operation.gradient(call.backend(call.settings), ctx)
    return tuple(g.conj() if wanted and g is not None else None for g, wanted in zip(found, needed))


def _transpose(cotangents: Arrays, *arrays: Array, call: Call) -> Arrays:
    """For an operation that is linear in one input. Its gradient reads neither that nor a result."""
    needed = [ad.is_undefined_primal(a) for a in arrays]
    known = tuple(None if wanted else a for a, wanted in zip(arrays, needed))
    return _gradient(
        call, call.operation.saved(known, (None,) * len(cotangents)), cotangents, needed
    )


def _jvp(arrays: Arrays, tangents: Arrays, *, call: Call) -> Any:
    results = bind(call, *arrays)
    zeros = [ad.Zero(jax.typeof(result).to_tangent_aval()) for result in results]
    varies = [jnp.issubdtype(result.dtype, jnp.inexact) for result in results]
    found = iter(
        _tangent_primitive.bind(
            *call.operation.saved(arrays, results),
            *(t for t in tangents if not isinstance(t, ad.Zero)),
            call=call,
            inputs=tuple(t.aval if isinstance(t, ad.Zero) else None for t in tangents),
            outputs=tuple(zero.aval if v else None for zero, v in zip(zeros, varies)),
        )
    )
    return results, [next(found) if v else zero for zero, v in zip(zeros, varies)]


def _tangent(*arrays: Array, call: Call, inputs: Avals, outputs: Avals) -> Arrays:
    """Takes the saved arrays and then the tangents, but for those that `inputs` gives as zero.
    Returns the tangents that `outputs` lists."""
    count = len(call.operation.saves)
    given = iter(arrays[count:])
    tangents = [
        next(given) if aval is None else ad.instantiate_zeros(ad.Zero(aval)) for aval in inputs
    ]
    backend, options = call.backend(call.settings), dict(call.options)
    found = call.operation.tangent(backend, *arrays[:count], *tangents, **options)
    return tuple(
        ad.instantiate_zeros(ad.Zero(aval)) if t is None else t
        for t, aval in zip(found, outputs, strict=True)
        if aval is not None
    )


def _transpose_tangent(
    cotangents: Arrays, *arrays: Array, call: Call, inputs: Avals, outputs: Avals
) -> Arrays:
    count, given = len(call.operation.saves), iter(cotangents)
    all_cotangents = tuple(None if aval is None else next(given) for aval in outputs)
    grads = _gradient(call, arrays[:count], all_cotangents, [aval is None for aval in inputs])
    own = [grad for grad, aval in zip(grads, inputs) if aval is None]
    return *(None,) * count, *(
        g if ad.is_undefined_primal(t) else None for g, t in zip(own, arrays[count:])
    )


def _vmap_tangent(arrays: Arrays, axes: Axes, **parameters: Any) -> Any:
    results = jax.vmap(functools.partial(_tangent, **parameters), tuple(axes))(*arrays)
    return results, [0] * len(results)


def _jvp_of_tangent(arrays: Arrays, tangents: Arrays, **parameters: Any) -> Any:
    function = functools.partial(_tangent, **parameters)
    return jax.jvp(function, tuple(arrays), tuple(map(ad.instantiate_zeros, tangents)))


# Under jax.disable_jit it is still compiled, since only XLA can call the native module.
_primitive.def_impl(jax.disable_jit(False)(lambda *arrays, call: bind(call, *arrays)))
_primitive.def_effectful_abstract_eval(_abstract_eval)
mlir.register_lowering(_primitive, mlir.lower_fun(_compute, multiple_results=True))
batching.primitive_batchers[_primitive] = _vmap
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose

_tangent_primitive.def_impl(_tangent)
_tangent_primitive.def_abstract_eval(
    lambda *_, outputs, **__: [a for a in outputs if a is not None]
)
mlir.register_lowering(_tangent_primitive, mlir.lower_fun(_tangent, multiple_results=True))
batching.primitive_batchers[_tangent_primitive] = _vmap_tangent
ad.primitive_jvps[_tangent_primitive] = _jvp_of_tangent
ad.primitive_transposes[_tangent_primitive] = _transpose_tangent
