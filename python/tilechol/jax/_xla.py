"""Calls a native routine through XLA, with batch dimensions that may be sharded over devices."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import batching, mlir
from jax.sharding import PartitionSpec

from .. import _native
from .._backends.base import Arrays, ResultSpec
from .._backends.numpy import dtype_of

_TARGET = "tilechol"
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(True), platform="CUDA")
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)


def _varying(aval: Any) -> frozenset[Any]:
    """Returns the axes of a shard_map along which the devices hold different values."""
    return frozenset(aval.mat.varying if hasattr(aval, "mat") else aval.vma)  # JAX 0.10 renamed it


def _sharded_by_batch(aval: Any, batch: Sequence[Any], ndim: int) -> Any:
    return aval.sharding.update(spec=PartitionSpec(*batch, *[None] * (ndim - len(batch))))


def align_shardings(arrays: Arrays) -> Arrays:
    """Gives the arrays one sharding of their batch, whole matrices, and the same varying axes.

    JAX transposes each of these changes, and so sums the gradient of what several devices share.
    """
    avals = [jax.typeof(a) for a in arrays]
    varying = frozenset().union(*map(_varying, avals))
    leader = next((aval for aval in avals if any(aval.sharding.spec[:-2])), avals[0])
    placed = []
    for a, aval in zip(arrays, avals, strict=True):
        sharding = _sharded_by_batch(leader, leader.sharding.spec[:-2], a.ndim)
        if aval.sharding.spec != sharding.spec:
            a = jax.sharding.reshard(a, sharding)
        if missing := varying - _varying(aval):
            a = jax.lax.pcast(a, tuple(missing), to="varying")
        placed.append(a)
    return tuple(placed)


def call(
    name: str, inputs: Arrays, specs: Sequence[ResultSpec], options: dict[str, Any], settings: str
) -> Arrays:
    attributes = {"routine": name, "settings": settings, **options}
    return tuple(_primitive.bind(*align_shardings(inputs), specs=tuple(specs), **attributes))


def _abstract_eval(
    first: Any, *others: Any, specs: Sequence[ResultSpec], **attributes: Any
) -> list[Any]:
    return [
        first.update(
            shape=spec.shape,
            dtype=numpy.dtype(dtype_of(spec, first.dtype)),
            weak_type=False,
            sharding=_sharded_by_batch(first, first.sharding.spec[:-2], len(spec.shape)),
        )
        for spec in specs
    ]


def _sharding_rule(inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """Tells the partitioner that all the arrays share their batch dimensions, and no others."""
    names = itertools.chain("ijklmnopqrstuvwxyz", (f"z_{i}" for i in itertools.count(1)))
    sizes: dict[str, int] = {}

    def factors(shape: Sequence[int]) -> list[str]:
        new = {next(names): size for size in shape}
        sizes.update(new)
        return list(new)

    batch = factors(inputs[0].shape[:-2])
    taken, given = (
        ", ".join(f"[{', '.join(batch + factors(aval.shape[len(batch) :]))}]" for aval in avals)
        for avals in (inputs, outputs)
    )
    extents = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return ir.Attribute.parse(f"#sdy.op_sharding_rule<({taken})->({given}) {{{extents}}}, custom>")


def _lower(ctx: Any, *operands: Any, specs: Sequence[ResultSpec], **attributes: Any) -> Any:
    batch_dimensions = ir.StringAttr.get(str(ctx.avals_in[0].ndim - 2))
    partitioning = {
        "mhlo.frontend_attributes": ir.DictAttr.get({"num_batch_dims": batch_dimensions}),
        "sdy.sharding_rule": _sharding_rule(ctx.avals_in, ctx.avals_out),
    }
    aliases = {0: i for i, spec in enumerate(specs) if spec.kind == "in_place"}
    lowering = jax.ffi.ffi_lowering(
        _TARGET, operand_output_aliases=aliases, extra_attributes=partitioning
    )
    typed = {k: numpy.float64(v) if isinstance(v, float) else v for k, v in attributes.items()}
    return lowering(ctx, *operands, **typed)


def _impl(*inputs: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):  # only XLA can call the native module
        return _compiled(inputs, tuple(parameters.items()))


@functools.partial(jax.jit, static_argnums=1)
def _compiled(inputs: Arrays, parameters: Any) -> Any:
    return _primitive.bind(*inputs, **dict(parameters))


def _vmap(inputs: Arrays, axes: Sequence[int | None], **parameters: Any) -> Any:
    """Takes the mapped arrays one at a time. Operations have rules of their own, that do better."""
    mapped = [None if d is None else jax.numpy.moveaxis(a, d, 0) for a, d in zip(inputs, axes)]

    def one(members: Arrays) -> Any:
        given = [a if member is None else member for a, member in zip(inputs, members)]
        return _primitive.bind(*given, **parameters)

    results = jax.lax.map(one, mapped)
    return results, [0] * len(results)


_primitive = Primitive("tilechol_call")
_primitive.multiple_results = True
_primitive.def_abstract_eval(_abstract_eval)
_primitive.def_impl(_impl)
batching.primitive_batchers[_primitive] = _vmap
mlir.register_lowering(_primitive, _lower)
