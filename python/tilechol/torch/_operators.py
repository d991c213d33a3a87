"""Registers each operation in torch.ops.tilechol, with its shapes, gradient and vmap rule."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .._backends.base import Array, Arrays, Options
from .._operations.base import OPERATIONS, Axes, Context, Operation
from ._backend import DTYPES, FUNCTIONS, OPERATORS, PyTorch, empty


def _packed(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _check(operation: Operation, arrays: Arrays) -> None:
    """Checks the inputs' shapes, which the native module trusts. Users may call an operator."""
    first, *others = arrays
    fits = all(a.ndim >= 2 for a in arrays) and first.dtype in DTYPES
    fits = fits and (first.shape[-1] == first.shape[-2] or not operation.takes_square)
    for other, shape in zip(others, operation.expected_shapes(*arrays) if fits else ()):
        fits &= (other.shape, other.dtype, other.device) == (shape, first.dtype, first.device)
    if not fits:
        given = ", ".join(f"{tuple(a.shape)} of {a.dtype} on {a.device}" for a in arrays)
        raise ValueError(f"tilechol::{operation.name} cannot take {given}")


def _split(operation: Operation, given: Arrays) -> tuple[PyTorch, Arrays, Options]:
    """Splits an operator's arguments: the inputs, the options, and perhaps the settings."""
    count = len(operation.inputs)
    options = dict(zip(operation.options, given[count:], strict=False))
    return PyTorch(*given[count + len(options) :]), given[:count], options


def _compute(operation: Operation, *given: Any) -> Any:
    backend, arrays, options = _split(operation, given)
    _check(operation, arrays)
    # Turns lazy conjugation back on. Beneath a dispatch mode, conj() would silently do nothing.
    guard, key = torch._C._SetExcludeDispatchKeyGuard, torch.DispatchKey
    with guard(key.Conjugate, False), guard(key.Negative, False):
        return _packed(operation.compute(backend, *arrays, **options))


def _fake(operation: Operation, *given: Any) -> Any:
    arrays = given[: len(operation.inputs)]
    return _packed([empty(spec, arrays[0]) for spec in operation.specs(*arrays)])


def _forward(operation: Operation, *given: Any) -> Arrays:
    backend, arrays, options = _split(operation, given)
    return backend.call_operator(operation, arrays, options)


def _save(operation: Operation, ctx: Any, inputs: Arrays, output: Any) -> None:
    backend, arrays, ctx.options = _split(operation, inputs)
    results = (output,) if isinstance(output, torch.Tensor) else output
    ctx.save_for_backward(*operation.saved(arrays, results))
    ctx.settings = backend.settings
    ctx.set_materialize_grads(False)


def _backward(operation: Operation, ctx: Any, *grads: Array) -> Arrays:
    needed = ctx.needs_input_grad
    if all(grad is None for grad in grads):
        return (None,) * len(needed)
    context = Context(ctx.saved_tensors, grads, needed, ctx.options)
    grad_inputs = operation.gradient(PyTorch(ctx.settings), context)
    return *grad_inputs, *(None for _ in needed[len(grad_inputs) :])


def _save_for_both_modes(operation: Operation, ctx: Any, inputs: Arrays, output: Arrays) -> None:
    _save(operation, ctx, inputs, output)
    arrays = inputs[: len(operation.inputs)]
    ctx.save_for_forward(*operation.saved(arrays, output))
    ctx.input_shapes, ctx.specs = [a.shape for a in arrays], operation.specs(*arrays)


def _jvp(operation: Operation, ctx: Any, *given: Array) -> Arrays:
    # PyTorch turns forward mode off in here, which would make an outer tangent silently zero.
    with forward_ad._set_fwd_grad_enabled(True):
        saved = [forward_ad.unpack_dual(a).primal for a in ctx.saved_tensors]
        tangents = [
            saved[0].new_zeros(shape) if t is None else t
            for t, shape in zip(given, ctx.input_shapes)
        ]
        results = operation.tangent(PyTorch(ctx.settings), *saved, *tangents, **ctx.options)
        return tuple(
            saved[0].real.new_zeros(spec.shape) if t is None and spec.kind == "real" else t
            for t, spec in zip(results, ctx.specs, strict=True)
        )


def _vmap(operation: Operation, info: Any, axes: Axes, *given: Any) -> Any:
    backend, arrays, options = _split(operation, given)
    return operation.vmap(backend, arrays, axes[: len(arrays)], options)


def _define(library: Any, operation: Operation, overload: str, waits: bool) -> None:
    parameters = [f"Tensor {name}" for name in operation.inputs]
    parameters += [f"{kind.__name__} {name}" for name, kind in operation.options.items()]
    name = operation.name if overload == "default" else f"{operation.name}.{overload}"
    returns = ", ".join(["Tensor"] * len(operation.outputs))
    # An operator that waits is kept out of Inductor's CUDA graphs, where it could not raise.
    tags = [torch.Tag.pt2_compliant_tag, *([torch.Tag.cudagraph_unsafe] if waits else [])]
    library.define(f"{name}({', '.join(parameters)}, str? settings=None) -> ({returns})", tags=tags)
    operator = getattr(getattr(torch.ops.tilechol, operation.name), overload)
    OPERATORS[operation.name, waits] = operator
    save, backward = functools.partial(_save, operation), functools.partial(_backward, operation)
    for device in ("CPU", "CUDA"):
        library.impl(name, functools.partial(_compute, operation), device)
    torch.library.register_fake(operator, lambda *given: _fake(operation, *given), lib=library)
    torch.library.register_autograd(operator, backward, setup_context=save, lib=library)
    torch.library.register_vmap(
        operator, lambda *given: tuple(map(_packed, _vmap(operation, *given))), lib=library
    )


def _register(library: Any, operation: Operation) -> None:
    """Defines the operation's operator, and the autograd.Functions for torch.func and forward mode."""
    _define(library, operation, "default", operation.always_waits or bool(operation.waits_if))
    if operation.waits_if:
        _define(library, operation, "unchecked", False)
    methods: dict[str, Any] = {
        "forward": lambda *given: _forward(operation, *given),  # torch.compile refuses a partial
        "setup_context": functools.partial(_save, operation),
        "backward": functools.partial(_backward, operation),
        "vmap": functools.partial(_vmap, operation),
    }
    forward_mode = {
        "setup_context": functools.partial(_save_for_both_modes, operation),
        "jvp": functools.partial(_jvp, operation),
    }
    for has_jvp, more in ((False, {}), (True, forward_mode)):  # torch.compile refuses a jvp
        FUNCTIONS[operation.name, has_jvp] = type(
            f"tilechol_{operation.name}",
            (torch.autograd.Function,),
            {name: staticmethod(method) for name, method in (methods | more).items()},
        )


_library = torch.library.Library("tilechol", "DEF")
for _operation in OPERATIONS:
    _register(_library, _operation)
