"""The back end for CuPy's arrays."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .. import _native, _settings
from .base import Array, Arrays, Backend, ResultSpec, models
from .numpy import common_dtype, empty
from .registry import Framework, register


def _export(a: Array) -> object:
    return a.__dlpack__(stream=-1)  # the work goes on the current stream, so nothing need wait


class CuPy(Backend):
    def __init__(self, settings: str | None = None) -> None:
        import cupy

        super().__init__(settings)
        self.xp = cupy

    def convert(self, *values: Any) -> Arrays:
        cupy = self.xp
        current = cupy.cuda.runtime.getDevice()
        for value in values:
            if isinstance(value, cupy.ndarray) and value.device.id != current:
                raise ValueError(f"an array is on GPU {value.device.id}, but {current} is current")
        arrays = [cupy.asarray(value) for value in values]
        dtype = common_dtype(cupy, arrays)
        return tuple([a.astype(dtype, copy=False) for a in arrays])

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        results = tuple([empty(self.xp, *pair) for pair in models(specs, inputs)])
        arrays = [_export(a) for a in inputs + results]
        gpu, stream = self.xp.cuda.runtime.getDevice(), self.xp.cuda.get_current_stream().ptr
        _native.run(name, arrays, options, self.settings, gpu, stream, self._allocate)
        return results

    def _allocate(self, size: int, gpu: int) -> object:
        with self.xp.cuda.Device(gpu):
            return _export(self.xp.empty(size, self.xp.uint8))

    def may_use_tf32(self, like: Array) -> bool:
        return _settings.is_tf32_forced() or os.environ.get("CUPY_TF32", "0") != "0"

    def is_on_gpu(self, a: Array) -> bool:
        return True

    def exported(self, a: Array) -> object:
        self.xp.cuda.get_current_stream().synchronize()
        return _export(a)

    def is_capturing(self, like: Array) -> bool:
        return bool(self.xp.cuda.get_current_stream().is_capturing())


# For each captured call: whether its graph still exists, and the memory that the call allocated.
_graph_memory: dict[Callable[[], bool], list[Any]] = {}


def _free_memory_of_dead_graphs() -> None:
    for exists in list(_graph_memory):
        if not exists():
            _graph_memory.pop(exists, None)


def _graph_memory_scope() -> AbstractContextManager[object]:
    """Keeps what a captured call allocates until its graph is destroyed.

    CuPy's pool would otherwise give away memory that the graph still writes.
    """
    import cupy

    _free_memory_of_dead_graphs()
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


register(Framework("cupy", "ndarray", lambda: CuPy, _graph_memory_scope))
_settings.on_release.append(_free_memory_of_dead_graphs)
