"""The back end for NumPy's arrays, which is the default, and the parts that others share."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy

from .. import _native
from .base import Array, Arrays, Backend, Options, ResultSpec, models, unsupported

if TYPE_CHECKING:
    from .._operations.base import Operation


def common_dtype(xp: Any, arrays: Sequence[Array]) -> Any:
    dtypes = {a.dtype for a in arrays}
    dtype = dtypes.pop() if len(dtypes) == 1 else xp.result_type(*dtypes)
    if dtype.kind in "biu":
        return xp.result_type(float)
    if dtype.char not in "fdFD":
        raise unsupported(dtype)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def dtype_of(spec: ResultSpec, entries: Any) -> Any:
    if spec.kind == "integer":
        return numpy.int32
    return numpy.finfo(entries).dtype if spec.kind == "real" else entries


def empty(xp: Any, spec: ResultSpec, like: Array) -> Array:
    """Allocates a result. A matrix takes the layout of `like`, which spares a transposition."""
    if spec.kind == "in_place":
        return like
    dtype = dtype_of(spec, like.dtype)
    if spec.kind == "matrix" and abs(like.strides[-2]) < abs(like.strides[-1]):
        *batch, rows, cols = spec.shape
        return xp.empty((*batch, cols, rows), dtype).swapaxes(-1, -2)
    return xp.empty(spec.shape, dtype)


class NumPy(Backend):
    xp = numpy

    def convert(self, *values: Any) -> Arrays:
        if any(isinstance(value, numpy.ma.MaskedArray) for value in values):
            raise TypeError("tilechol does not take masked arrays")
        arrays = [numpy.asarray(value) for value in values]
        dtype = common_dtype(numpy, arrays)
        return tuple([a.astype(dtype, copy=not _is_aligned(a)) for a in arrays])

    def apply(self, operation: "Operation", arrays: Arrays, options: Options) -> Arrays:
        # Infinite entries make NaNs on the way that are not in the result.
        with numpy.errstate(invalid="ignore", over="ignore"):
            return super().apply(operation, arrays, options)

    def may_overwrite(self, a: Array, *others: Array) -> bool:
        return a.flags.writeable and super().may_overwrite(a)

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        results = tuple([empty(numpy, *pair) for pair in models(specs, inputs)])
        _native.run(name, inputs + results, options, self.settings)
        return results


def _is_aligned(a: Array) -> bool:
    """Whether the address and strides suit the dtype. Those of a record array's field may not."""
    return a.flags.aligned and not math.gcd(*a.strides) % a.itemsize
