"""CuPy's arrays."""

import os
from collections.abc import Sequence
from typing import Any

import cupy

from . import _native
from ._library import Array, Arrays, Library, Result, is_tf32_forced
from ._numpy import common_dtype, empty


def _export(a: Array) -> object:
    return a.__dlpack__(stream=-1)  # the work goes on the current stream, so nothing need wait


def _allocate(size: int, gpu: int) -> object:
    with cupy.cuda.Device(gpu):
        return _export(cupy.empty(size, cupy.uint8))


class CuPy(Library):
    xp = cupy

    def convert(self, *values: Any) -> Arrays:
        current = cupy.cuda.runtime.getDevice()
        for value in values:
            if isinstance(value, cupy.ndarray) and value.device.id != current:
                raise ValueError(f"an array is on GPU {value.device.id}, but {current} is current")
        arrays = [cupy.asarray(value) for value in values]
        dtype = common_dtype(cupy, arrays)
        return tuple(a.astype(dtype, copy=False) for a in arrays)

    def run(self, name: str, inputs: Arrays, results: Sequence[Result], option: float) -> Arrays:
        outputs = tuple(empty(cupy, result, inputs[0]) for result in results)
        arrays = [_export(a) for a in inputs + outputs]
        gpu, stream = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream().ptr
        _native.run(name, arrays, option, self.settings, gpu, stream, _allocate)
        return outputs

    def may_round_factors(self, like: Array) -> bool:
        return is_tf32_forced() or os.environ.get("CUPY_TF32", "0") != "0"

    def require(self, info: Array, what: str, complaint: str = "") -> None:
        if not cupy.cuda.get_current_stream().is_capturing():
            super().require(info, what, complaint)
