"""Each operation as a custom operator, with its shapes, gradient and vmap rule."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from .._backends.base import Array, Arrays
from .._operations import OPERATIONS, Operation
from .._operations.base import Waiting
from ._backend import DTYPES, FUNCTIONS, OPERATORS, PyTorch, call_operator, empty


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
    OPERATORS[operation.name, waits] = operator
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
        "forward": lambda *given: call_operator(operation, *given),
        "setup_context": functools.partial(_save, operation),
        "backward": functools.partial(_backward, operation),
        "vmap": functools.partial(_vmap, operation),
    }
    FUNCTIONS[operation.name] = type(
        f"tilechol_{operation.name}",
        (torch.autograd.Function,),
        {name: staticmethod(method) for name, method in methods.items()},
    )


_library = torch.library.Library("tilechol", "DEF")
for _operation in OPERATIONS:
    _register(_library, _operation)
