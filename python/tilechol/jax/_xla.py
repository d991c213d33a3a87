"""The native module as an XLA custom call, whose batch dimensions may be sharded over devices."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jax.sharding import PartitionSpec

from .. import _native
from .._backends.base import Arrays, Result
from .._backends.numpy import dtype_of

_TARGET = "tilechol"
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(True), platform="CUDA")
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)


def _varying(form: Any) -> frozenset[Any]:
    """The axes of a shard_map along which the devices hold different values."""
    return frozenset(form.mat.varying if hasattr(form, "mat") else form.vma)  # JAX 0.10 renamed it


def _sharded_by_batch(form: Any, batch: Sequence[Any], ndim: int) -> Any:
    return form.sharding.update(spec=PartitionSpec(*batch, *[None] * (ndim - len(batch))))


def placed_alike(arrays: Arrays) -> Arrays:
    """The arrays with one sharding of their batch, whole matrices, and the same varying axes.

    JAX transposes each of these changes, and so sums the gradient of what several devices share.
    """
    forms = [jax.typeof(a) for a in arrays]
    varying = frozenset().union(*map(_varying, forms))
    leader = next((form for form in forms if any(form.sharding.spec[:-2])), forms[0])
    placed = []
    for a, form in zip(arrays, forms, strict=True):
        sharding = _sharded_by_batch(leader, leader.sharding.spec[:-2], a.ndim)
        if form.sharding.spec != sharding.spec:
            a = jax.sharding.reshard(a, sharding)
        if missing := varying - _varying(form):
            a = jax.lax.pcast(a, tuple(missing), to="varying")
        placed.append(a)
    return tuple(placed)


def call(
    name: str, inputs: Arrays, results: Sequence[Result], options: dict[str, Any], settings: str
) -> Arrays:
    attributes = {"routine": name, "settings": settings, **options}
    return tuple(_primitive.bind(*placed_alike(inputs), results=tuple(results), **attributes))


def _forms(first: Any, *others: Any, results: Sequence[Result], **attributes: Any) -> list[Any]:
    return [
        first.update(
            shape=result.shape,
            dtype=numpy.dtype(dtype_of(result, first.dtype)),
            weak_type=False,
            sharding=_sharded_by_batch(first, first.sharding.spec[:-2], len(result.shape)),
        )
        for result in results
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
        ", ".join(f"[{', '.join(batch + factors(form.shape[len(batch) :]))}]" for form in forms)
        for forms in (inputs, outputs)
    )
    extents = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return ir.Attribute.parse(f"#sdy.op_sharding_rule<({taken})->({given}) {{{extents}}}, custom>")


def _lower(ctx: Any, *operands: Any, results: Sequence[Result], **attributes: Any) -> Any:
    batch_dimensions = ir.StringAttr.get(str(ctx.avals_in[0].ndim - 2))
    partitioning = {
        "mhlo.frontend_attributes": ir.DictAttr.get({"num_batch_dims": batch_dimensions}),
        "sdy.sharding_rule": _sharding_rule(ctx.avals_in, ctx.avals_out),
    }
    lowering = jax.ffi.ffi_lowering(_TARGET, extra_attributes=partitioning)
    typed = {k: numpy.float64(v) if isinstance(v, float) else v for k, v in attributes.items()}
    return lowering(ctx, *operands, **typed)


_primitive = Primitive("tilechol_call")
_primitive.multiple_results = True
_primitive.def_abstract_eval(_forms)
mlir.register_lowering(_primitive, _lower)
