"""The back end for PyTorch's tensors."""

import contextlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch.utils.dlpack import to_dlpack

from .. import _native, _settings
from .._backends.base import Array, Arrays, Backend, Options, ResultSpec, models, unsupported
from .._operations.base import Operation

if TYPE_CHECKING:
    from .._kernel.evaluator import Evaluator

DTYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)
# _operators.py fills these: operators by name and by whether they wait, and autograd.Functions
# by name and by whether they have forward mode.
OPERATORS: dict[tuple[str, bool], Any] = {}
FUNCTIONS: dict[tuple[str, bool], Any] = {}


def is_transformed() -> bool:
    """Whether torch.func or forward-mode differentiation is at work."""
    return bool(
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    )


def _ordinary_keys(device: str) -> int:
    keys = torch.DispatchKeySet(torch.DispatchKey.ADInplaceOrView)
    for layer in ("", "Autograd", "Autocast"):
        keys = keys.add(getattr(torch.DispatchKey, layer + device))
    return int(keys.raw_repr())


_ORDINARY_KEYS = {_ordinary_keys("CPU"), _ordinary_keys("CUDA")}


def _needs_dispatcher(arrays: Arrays) -> bool:
    """Whether anything records or rewrites the call. If not, skipping dispatch saves time."""
    if torch.compiler.is_compiling() or torch._C._get_tracing_state():
        return True
    if torch._C._len_torch_dispatch_stack() or torch.overrides.has_torch_function(arrays):
        return True
    return any(
        (a.requires_grad and torch.is_grad_enabled())
        or torch._C._dispatch_keys(a).raw_repr() not in _ORDINARY_KEYS
        for a in arrays
    )


def strides_of(spec: ResultSpec) -> tuple[int, ...]:
    """Returns a result's strides. A matrix is column-major, as torch.linalg's are."""
    strides: tuple[int, ...] = ()
    shape, step = spec.shape, 1
    if spec.kind == "matrix":
        shape, strides, step = shape[:-2], (1, shape[-2]), shape[-2] * shape[-1]
    for size in reversed(shape):
        strides, step = (step, *strides), step * size
    return strides


def empty(spec: ResultSpec, like: Array) -> Array:
    if spec.kind == "in_place":
        torch.autograd.graph.increment_version(like)  # so a graph that has saved it will know
        return like
    dtype = like.dtype.to_real() if spec.kind == "real" else like.dtype
    dtype = torch.int32 if spec.kind == "integer" else dtype
    return like.new_empty_strided(spec.shape, strides_of(spec), dtype=dtype)


def _export(a: Array) -> object:
    """Exports an input by DLPack, for reading only."""
    if not torch._C._is_cow_tensor(a):
        return to_dlpack(a)
    # DLPack asks for a pointer to write through, which would copy a copy-on-write tensor.
    address, size = torch._C._data_address(a), a.untyped_storage().nbytes()
    memory = torch._C._construct_storage_from_data_pointer(address, a.device, size)
    return to_dlpack(a.new_empty(0).set_(memory, a.storage_offset(), a.shape, a.stride()))


def _allocate(size: int, gpu: int) -> object:
    return to_dlpack(torch.empty(size, dtype=torch.uint8, device=gpu))


class PyTorch(Backend):
    xp = torch
    error = torch.linalg.LinAlgError
    out_of_memory = torch.OutOfMemoryError

    def current_settings(self) -> str:
        # torch.compile can guard a graph on the thread's settings, but cannot read a ContextVar.
        return _settings.thread.settings if torch.compiler.is_compiling() else _settings.current()

    def convert(self, *values: Any) -> Arrays:
        given = [value for value in values if isinstance(value, torch.Tensor)]
        device, dtype = given[0].device, given[0].dtype
        arrays = []
        for value in values:
            if not isinstance(value, torch.Tensor):
                # Python's numbers are rounded once, straight to the tensors' precision.
                own = torch.tensor(value).dtype
                wide = own if hasattr(value, "dtype") else torch.promote_types(own, given[0].dtype)
                value = torch.tensor(value, dtype=wide, device=device)
            if value.device != device:
                raise ValueError(f"the tensors are on two devices, {device} and {value.device}")
            if value.layout != torch.strided:
                raise TypeError(f"tilechol takes dense tensors, not {value.layout}")
            dtype = dtype if value.dtype == dtype else torch.promote_types(dtype, value.dtype)
            arrays.append(value)
        if not (dtype.is_floating_point or dtype.is_complex):
            dtype = torch.get_default_dtype()
        if dtype not in DTYPES:
            raise unsupported(dtype)
        return tuple([a if a.dtype == dtype else a.to(dtype) for a in arrays])

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        results = tuple([empty(*pair) for pair in models(specs, inputs)])
        inputs = tuple([a.resolve_conj().resolve_neg() for a in inputs])
        arrays = [*map(_export, inputs), *map(to_dlpack, results)]
        if inputs[0].is_cuda:
            gpu = inputs[0].get_device()
            is_current = gpu == torch._C._cuda_getDevice()
            with contextlib.nullcontext() if is_current else torch.cuda.device(gpu):
                stream = torch._C._cuda_getCurrentRawStream(gpu)
                _native.run(name, arrays, options, self.settings, gpu, stream, _allocate)
        else:
            _native.run(name, arrays, options, self.settings)
        return results

    def apply(self, operation: Operation, arrays: Arrays, options: Options) -> Arrays:
        # torch.func refuses a custom operator's gradient, and forward mode would drop its tangent.
        if is_transformed():
            values = [options[name] for name in operation.options]
            function = FUNCTIONS[operation.name, torch.autograd.forward_ad._current_level >= 0]
            return tuple(function.apply(*arrays, *values, self.settings))
        if _needs_dispatcher(arrays):
            return self.call_operator(operation, arrays, options)
        return operation.compute(self, *arrays, **options)

    def call_operator(self, operation: Operation, arrays: Arrays, options: Options) -> Arrays:
        """Runs an operation through PyTorch's dispatcher."""
        operator = OPERATORS[operation.name, operation.waits(options)]
        results = operator(*arrays, *[options[name] for name in operation.options], self.settings)
        return (results,) if len(operation.outputs) == 1 else tuple(results)

    def is_on_gpu(self, a: Array) -> bool:
        return bool(a.is_cuda)

    def empty(self, shape: tuple[int, ...], dtype: Any, like: Array) -> Array:
        return torch.empty(shape, dtype=dtype, device=like.device)

    def exported(self, a: Array) -> object:
        if a.is_cuda:
            torch.cuda.current_stream(a.device).synchronize()
        return to_dlpack(a)

    def evaluator(self) -> "type[Evaluator]":
        from ._kernel import TorchEvaluator

        return TorchEvaluator

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compiler.disable(function) if torch.compiler.is_compiling() else function

    def is_capturing(self, like: Array) -> bool:
        return bool(like.is_cuda and torch.cuda.is_current_stream_capturing())

    def may_overwrite(self, a: Array, *others: Array) -> bool:
        if is_transformed() or _needs_dispatcher((a, *others)):
            return False
        return bool(a.is_contiguous() or a.mT.is_contiguous())

    def is_row_major(self, a: Array) -> bool:
        return bool(a.is_contiguous())

    def is_complex(self, a: Array) -> bool:
        return bool(a.is_complex())

    def transpose(self, a: Array) -> Array:
        return a.transpose(-1, -2)  # the older vmap has no rule for swapaxes or mT

    def identity(self, like: Array) -> Array:
        return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)

    def arange(self, n: int, like: Array) -> Array:
        return torch.arange(n, device=like.device)

    def join_columns(self, matrices: Arrays) -> Array:
        return torch.cat(matrices, -1)  # the older vmap has no rule for concatenate

    def pad(self, a: Array, axis: Literal[-1, -2], before: int, after: int) -> Array:
        return torch.constant_pad_nd(a, (before, after) if axis == -1 else (0, 0, before, after))

    def gather(self, vectors: Array, indices: Array) -> Array:
        return vectors.gather(-1, indices.long())

    def stop_gradient(self, a: Array) -> Array:
        return a.detach()

    def matmul(self, a: Array, b: Array) -> Array:
        if not torch.is_autocast_enabled(a.device.type):
            return super().matmul(a, b)
        with torch.autocast(a.device.type, enabled=False):
            return super().matmul(a, b)

    def add_product(self, c: Array, a: Array, b: Array) -> None:
        if c.dtype.to_real() == torch.float32 and self.may_use_tf32(c):
            super().add_product(c, a, b)
        elif c.numel():
            c.view(-1, *c.shape[-2:]).baddbmm_(*(m.reshape(-1, *m.shape[-2:]) for m in (a, b)))

    def fuses(self) -> bool:
        return bool(torch.compiler.is_compiling())

    def may_use_tf32(self, like: Array) -> bool:
        device = torch.backends.cuda if like.is_cuda else torch.backends.mkldnn
        lowered = device.matmul.fp32_precision not in ("none", "ieee")
        return bool(lowered or (like.is_cuda and _settings.is_tf32_forced()))

    def cast(self, a: Array, dtype: Any) -> Array:
        return a.to(dtype)

    def add_scaled(self, a: Array, scale: Array | float, b: Array) -> Array:
        return a.add(b, alpha=scale) if isinstance(scale, float) else torch.addcmul(a, scale, b)

    def with_layout(self, a: Array, spec: ResultSpec) -> Array:
        fits = a.stride() == strides_of(spec) and not a.is_conj()
        return a if fits else empty(spec, a).copy_(a)
