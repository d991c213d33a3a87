"""CuPy's arrays."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import cupy

from .. import _native
from .base import Array, Arrays, Backend, ResultSpec, is_tf32_forced
from .numpy import common_dtype, empty


def _export(a: Array) -> object:
    return a.__dlpack__(stream=-1)  # the work goes on the current stream, so nothing need wait


def _allocate(size: int, gpu: int) -> object:
    with cupy.cuda.Device(gpu):
        return _export(cupy.empty(size, cupy.uint8))


# For each captured call: whether its graph still exists, and the memory that the call allocated.
_graph_memory: dict[Callable[[], bool], list[Any]] = {}


def free_memory_of_dead_graphs() -> None:
    for exists in list(_graph_memory):
        if not exists():
            _graph_memory.pop(exists, None)


def graph_memory_scope() -> AbstractContextManager[object]:
    """Surrounds a call. CuPy's pool would give away memory that a captured graph still writes."""
    free_memory_of_dead_graphs()
    stream = cupy.cuda.get_current_stream()
    if not stream.is_capturing():
        return nullcontext()
    allocator = cupy.cuda.get_allocator()
    kept: list[Any] = []
    _graph_memory[_native.watch_graph(stream.ptr)] = kept

    def allocate(size: int) -> Any:
        kept.append(memory := allocator(size))
        return memory

    scope: AbstractContextManager[object] = cupy.cuda.using_allocator(allocate)
    return scope


class CuPy(Backend):
    xp = cupy

    def convert(self, *values: Any) -> Arrays:
        current = cupy.cuda.runtime.getDevice()
        for value in values:
            if isinstance(value, cupy.ndarray) and value.device.id != current:
                raise ValueError(f"an array is on GPU {value.device.id}, but {current} is current")
        arrays = [cupy.asarray(value) for value in values]
        dtype = common_dtype(cupy, arrays)
        return tuple(a.astype(dtype, copy=False) for a in arrays)

    def run(
        self, name: str, inputs: Arrays, results: Sequence[ResultSpec], **options: Any
    ) -> Arrays:
        outputs = tuple(empty(cupy, result, inputs[0]) for result in results)
        arrays = [_export(a) for a in inputs + outputs]
        gpu, stream = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream().ptr
        _native.run(name, arrays, options, self.settings, gpu, stream, _allocate)
        return outputs

    def may_use_tf32(self, like: Array) -> bool:
        return is_tf32_forced() or os.environ.get("CUPY_TF32", "0") != "0"

    def check_info(self, info: Array, what: str, problem: str = "") -> None:
        if not cupy.cuda.get_current_stream().is_capturing():
            super().check_info(info, what, problem)
