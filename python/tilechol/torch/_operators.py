"""Each operation as a custom operator, with its shapes, gradient and vmap rule."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from .. import _native, _settings
from .._backends.base import Array, Arrays, Backend, ResultSpec, is_tf32_forced, unsupported
from .._operations import OPERATIONS, Operation, Waiting

DTYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)
_OPERATORS: dict[tuple[str, bool], Any] = {}  # by name, and by whether it waits for the GPU
_FUNCTIONS: dict[str, Any] = {}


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
    """Whether anything records or rewrites the call. Dispatch takes longer than a small potrf."""
    if torch.compiler.is_compiling() or torch._C._get_tracing_state():
        return True
    if torch._C._len_torch_dispatch_stack() or torch.overrides.has_torch_function(arrays):
        return True
    return any(
        (a.requires_grad and torch.is_grad_enabled())
        or torch._C._dispatch_keys(a).raw_repr() not in _ORDINARY_KEYS
        for a in arrays
    )


def strides_of(result: ResultSpec) -> tuple[int, ...]:
    """A matrix is column-major, as torch.linalg's are."""
    axes = list(range(len(result.shape)))
    if result.kind == "matrix":
        axes[-2:] = axes[-1], axes[-2]
    strides, step = [0] * len(axes), 1
    for axis in reversed(axes):
        strides[axis], step = step, step * result.shape[axis]
    return tuple(strides)


def empty(result: ResultSpec, like: Array) -> Array:
    dtype = like.dtype.to_real() if result.kind == "real" else like.dtype
    dtype = torch.int32 if result.kind == "integer" else dtype
    return like.new_empty_strided(result.shape, strides_of(result), dtype=dtype)


def _export(a: Array) -> object:
    """An input, for reading only."""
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

    def current_settings(self) -> str:
        # torch.compile checks this attribute before it reuses a graph, and cannot read the other.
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
        return tuple(a if a.dtype == dtype else a.to(dtype) for a in arrays)

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        results = tuple(empty(spec, inputs[0]) for spec in specs)
        inputs = tuple(a.resolve_conj().resolve_neg() for a in inputs)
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

    def apply(self, operation: Operation, *arguments: Any) -> Arrays:
        # An operator's own gradient is refused by torch.func, and it would drop a tangent silently.
        if is_transformed():
            return tuple(_FUNCTIONS[operation.name].apply(*arguments, self.settings))
        if _needs_dispatcher(arguments[: len(operation.inputs)]):
            return _call(operation, *arguments, self.settings)
        return operation.compute(self, *arguments)

    def check_info(self, info: Array, what: str, problem: str = "") -> None:
        if not (info.is_cuda and torch.cuda.is_current_stream_capturing()):
            super().check_info(info, what, problem)

    def is_complex(self, a: Array) -> bool:
        return bool(a.is_complex())

    def transpose(self, a: Array) -> Array:
        return a.transpose(-1, -2)  # the older vmap has no rule for swapaxes or mT

    def identity(self, like: Array) -> Array:
        return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)

    def join_columns(self, matrices: Arrays) -> Array:
        return torch.cat(matrices, -1)  # the older vmap has no rule for concatenate

    def gather(self, vectors: Array, indices: Array) -> Array:
        return vectors.gather(-1, indices.long())

    def stop_gradient(self, a: Array) -> Array:
        return a.detach()

    def matmul(self, a: Array, b: Array) -> Array:
        if not torch.is_autocast_enabled(a.device.type):
            return super().matmul(a, b)
        with torch.autocast(a.device.type, enabled=False):
            return super().matmul(a, b)

    def may_use_tf32(self, like: Array) -> bool:
        device = torch.backends.cuda if like.is_cuda else torch.backends.mkldnn
        lowered = device.matmul.fp32_precision not in ("none", "ieee")
        return bool(lowered or (like.is_cuda and is_tf32_forced()))

    def cast(self, a: Array, dtype: Any) -> Array:
        return a.to(dtype)

    def add_scaled(self, a: Array, scale: Array, b: Array) -> Array:
        return torch.addcmul(a, scale, b)

    def with_layout(self, a: Array, result: ResultSpec) -> Array:
        fits = a.stride() == strides_of(result) and not a.is_conj()
        return a if fits else empty(result, a).copy_(a)


def _call(operation: Operation, *arguments: Any) -> Arrays:
    """The last argument is the settings."""
    waits = operation.waits(*arguments[len(operation.inputs) : -1])
    results = _OPERATORS[operation.name, waits](*arguments)
    return (results,) if operation.outputs == 1 else tuple(results)


def _packed(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _check(operation: Operation, arrays: Arrays) -> None:
    """The native module trusts its shapes, and an operator can be called directly."""
    first = arrays[0]
    fits = (
        all(a.ndim >= 2 for a in arrays)
        and first.shape[-1] == first.shape[-2]
        and first.dtype in DTYPES
    )
    for other, shape in zip(arrays[1:], operation.shapes(*arrays) if fits else (), strict=False):
        fits &= (other.shape, other.dtype, other.device) == (shape, first.dtype, first.device)
    if not fits:
        given = ", ".join(f"{tuple(a.shape)} of {a.dtype} on {a.device}" for a in arrays)
        raise ValueError(f"tilechol::{operation.name} cannot take {given}")


def _split(operation: Operation, given: Arrays) -> tuple[PyTorch, Arrays]:
    """An operator takes its operation's arguments, and then settings, which may be left out."""
    count = len(operation.inputs) + len(operation.options)
    return PyTorch(*given[count:]), given[:count]


def _compute(operation: Operation, *given: Any) -> Any:
    backend, arguments = _split(operation, given)
    _check(operation, arguments[: len(operation.inputs)])
    # Beneath a dispatch mode these keys are off, and conj() would silently do nothing.
    guard, key = torch._C._SetExcludeDispatchKeyGuard, torch.DispatchKey
    with guard(key.Conjugate, False), guard(key.Negative, False):
        return _packed(operation.compute(backend, *arguments))


def _shapes(operation: Operation, *arguments: Any) -> Any:
    arrays = arguments[: len(operation.inputs)]
    return _packed([empty(result, arrays[0]) for result in operation.results(*arrays)])


def _save(operation: Operation, ctx: Any, inputs: Arrays, output: Any) -> None:
    count = len(operation.inputs)
    results = (output,) if isinstance(output, torch.Tensor) else output
    ctx.save_for_backward(*operation.saved(inputs[:count], results))
    backend, arguments = _split(operation, inputs)
    ctx.options, ctx.settings = arguments[count:], backend.settings
    ctx.set_materialize_grads(False)


def _backward(operation: Operation, ctx: Any, *grads: Array) -> Arrays:
    if all(grad is None for grad in grads):
        return (None,) * len(ctx.needs_input_grad)
    needed, options = ctx.needs_input_grad, ctx.options
    grad_inputs = operation.gradient(
        PyTorch(ctx.settings), ctx.saved_tensors, grads, needed, *options
    )
    return *grad_inputs, *(None for _ in needed[len(grad_inputs) :])


def _vmap(operation: Operation, info: Any, axes: Sequence[int | None], *given: Any) -> Any:
    backend, arguments = _split(operation, given)
    moved = (
        a if axis is None else a.movedim(axis, 0) for a, axis in zip(arguments, axes, strict=False)
    )
    mapped = [axis is not None for axis in axes[: len(operation.inputs)]]
    results, has_axis = operation.vmap(backend, info.batch_size, mapped, *moved)
    return results, tuple(0 if has else None for has in has_axis)


def _define(library: Any, operation: Operation, overload: str, waits: bool) -> None:
    parameters = [*(f"Tensor {name}" for name in operation.inputs), *operation.options]
    name = operation.name if overload == "default" else f"{operation.name}.{overload}"
    returns = ", ".join(["Tensor"] * operation.outputs)
    # Inductor keeps one that waits out of its CUDA graphs, where no failure could be raised.
    tags = [torch.Tag.pt2_compliant_tag, *([torch.Tag.cudagraph_unsafe] if waits else [])]
    library.define(f"{name}({', '.join(parameters)}, str? settings=None) -> ({returns})", tags=tags)
    operator = getattr(getattr(torch.ops.tilechol, operation.name), overload)
    _OPERATORS[operation.name, waits] = operator
    save, backward = functools.partial(_save, operation), functools.partial(_backward, operation)
    for device in ("CPU", "CUDA"):
        library.impl(name, functools.partial(_compute, operation), device)
    torch.library.register_fake(operator, lambda *given: _shapes(operation, *given), lib=library)
    torch.library.register_autograd(operator, backward, setup_context=save, lib=library)
    torch.library.register_vmap(
        operator, lambda *given: tuple(map(_packed, _vmap(operation, *given))), lib=library
    )


def _register(library: Any, operation: Operation) -> None:
    _define(library, operation, "default", operation.can_wait)
    if operation.can_wait and not isinstance(operation, Waiting):
        _define(library, operation, "unchecked", False)
    methods: dict[str, Any] = {
        "forward": lambda *given: _call(operation, *given),
        "setup_context": functools.partial(_save, operation),
        "backward": functools.partial(_backward, operation),
        "vmap": functools.partial(_vmap, operation),
    }
    _FUNCTIONS[operation.name] = type(
        f"tilechol_{operation.name}",
        (torch.autograd.Function,),
        {name: staticmethod(method) for name, method in methods.items()},
    )


_library = torch.library.Library("tilechol", "DEF")
for _operation in OPERATIONS:
    _register(_library, _operation)
