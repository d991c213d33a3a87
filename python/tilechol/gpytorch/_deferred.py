"""A Cholesky factor that is not formed until it must be.

BoTorch turns off GPyTorch's own log_prob. PyTorch's takes its place, which asks for a dense factor L
and evaluates two expressions:

    solve_triangular(L.reshape(-1, n, n), b, upper=False).pow(2).sum(-2)
    L.diagonal(dim1=-2, dim2=-1).log().sum(-1)

A Deferred tensor follows those calls, and answers the last of each from one triangle. Any other call
gets the tensor's true entries.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .._backends.base import Array

_READS_NO_ENTRIES = (
    Tensor.shape.__get__,
    Tensor.dtype.__get__,
    Tensor.device.__get__,
    Tensor.ndim.__get__,
    Tensor.dim,
    Tensor.size,
)  # type: ignore[attr-defined,unused-ignore]


class Deferred(Tensor):  # type: ignore[misc,unused-ignore]
    entries: Callable[[], Array]
    # Takes a call on this tensor, and returns its result or else None.
    shortcut: Callable[..., Any]

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in _READS_NO_ENTRIES:
            with torch._C.DisableTorchFunctionSubclass():
                return function(*args, **kwargs)
        if (
            args
            and isinstance(args[0], cls)
            and (result := args[0].shortcut(function, args[1:], kwargs)) is not None
        ):
            return result
        args, kwargs = tree_map_only(cls, lambda t: t.entries(), (args, kwargs))
        return function(*args, **kwargs)


def _deferred(
    like: Any, shape: Any, entries: Callable[[], Array], shortcut: Callable[..., Any]
) -> Array:
    made = torch.zeros((), dtype=like.dtype, device=like.device).expand(shape).as_subclass(Deferred)
    made.entries, made.shortcut = functools.cache(entries), shortcut
    return made


def _chain(
    like: Any,
    shape: Any,
    entries: Callable[[], Array],
    calls: list[Any],
    answer: Callable[[], Array],
) -> Array:
    """A tensor for which these calls, each a method and its arguments, end in `answer`."""
    (method, arguments), *later = calls

    def shortcut(function: Any, args: Any, kwargs: Any) -> Any:
        if function != method or kwargs or any(map(torch.is_tensor, args)) or args != arguments:
            return None
        return (
            _chain(like, shape, lambda: method(entries(), *args), later, answer)
            if later
            else answer()
        )

    return _deferred(like, shape, entries, shortcut)


def deferred_lower(operator: Any) -> Array:
    """Returns the factor of a KernelOperator."""
    n, logdets = operator.shape[-1], []
    lower = functools.cache(lambda: operator.factor().lower)

    def forms(b: Array) -> Array:
        result, logdet = operator.forms_and_logdet(b)
        logdets.append(logdet)
        return result

    def half_logdet() -> Array:
        return (logdets[-1] if logdets else operator.factor().logdet()) / 2

    def on_batch(function: Any, args: Any, kwargs: Any) -> Any:
        if (
            function is not torch.linalg.solve_triangular
            or kwargs != {"upper": False}
            or args[0].ndim != 3
        ):
            return None
        calls = [(Tensor.pow, (2,)), (Tensor.sum, (-2,))]
        return _chain(
            operator,
            args[0].shape,
            lambda: function(lower(), *args, **kwargs),
            calls,
            lambda: forms(*args),
        )

    def on_lower(function: Any, args: Any, kwargs: Any) -> Any:
        if function == Tensor.reshape and args == (-1, n, n):
            return _deferred(operator, (1, n, n), lambda: lower()[None], on_batch)
        if function == Tensor.diagonal and not args and kwargs == {"dim1": -2, "dim2": -1}:
            calls = [(Tensor.log, ()), (Tensor.sum, (-1,))]
            return _chain(operator, (n,), lambda: lower().diagonal(), calls, half_logdet)
        return None

    return _deferred(operator, (n, n), lower, on_lower)
