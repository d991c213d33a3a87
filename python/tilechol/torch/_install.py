"""Routes PyTorch's own Cholesky operators to tile.

The kernels are replaced in PyTorch's dispatcher, where the gradient is chosen. So methods, names
that were imported earlier and callers in C++ all follow, and no Python function changes identity,
which GPyTorch's operators depend on.
"""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from .. import _settings, _tuning
from .._arrays import common_batch
from .._backends.base import Array
from .._native import has_cuda, version
from .._operations.base import is_many_small
from . import _overrides
from ._backend import DTYPES, is_transformed

# Plain tensors, and those that stand for them under torch.compile.
_TYPES = (torch.Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)

Rule = Callable[[Array, Array], bool]
# Under inference_mode a call skips autograd, but every call has this key, just above the devices.
_LAST_KEY = torch.DispatchKey.BackendSelect
_TAG = "+tilechol-"
_library: Any = None
_limits: Any = None  # what decides which calls are served


def _gains_on_gpu(a: Array, b: Array) -> bool:
    needs_gradient = (a.requires_grad or b.requires_grad) and torch.is_grad_enabled()
    if not needs_gradient or a.ndim < 2:
        return bool(a.numel() >= _tuning.MIN_ENTRIES)
    if is_many_small(a):
        return bool(a.numel() >= _tuning.MIN_SMALL_ENTRIES_WITH_GRADIENT)
    return bool(a.numel() >= _tuning.MIN_ENTRIES_WITH_GRADIENT)


def _from_order(min_n: int) -> Rule:
    return lambda a, _: a.ndim > 0 and a.shape[-1] >= min_n


def _is_covered(a: Array, b: Array, b_axis: int) -> bool:
    """Whether tile can take these arguments. Invalid ones go to PyTorch, for its own errors."""
    if a.ndim < 2 or b.ndim < 2 or not a.shape[-1] == a.shape[-2] == b.shape[b_axis]:
        return False
    if a.dtype not in DTYPES or (a.dtype, a.device) != (b.dtype, b.device) or is_transformed():
        return False
    if any(type(t) not in _TYPES or t.layout != torch.strided for t in (a, b)):
        return False
    try:
        return math.prod(common_batch(a, b)) > 0 and b.numel() > 0
    except ValueError:
        return False


def _mark_compiled_code() -> None:
    """Adds tilechol's state to torch.compile's cache key and guards, which cannot see it."""
    from torch._dynamo.guards import GuardBuilder, install_guard
    from torch._dynamo.source import AttrSource
    from torch._dynamo.symbolic_convert import tls

    # The caches on disk are shared with programs that have no tilechol, or other settings.
    state = hashlib.sha256(repr((version, _limits, _settings.thread.settings)).encode())
    torch.compiler.config.cache_key_tag = _users_tag() + _TAG + state.hexdigest()[:16]
    if translator := getattr(tls, "current_tx", None):
        thread = AttrSource(translator.import_source(_settings.__name__), "thread")
        install_guard(AttrSource(thread, "settings").make_guard(GuardBuilder.EQUALS_MATCH))


def _users_tag() -> str:
    return str(torch.compiler.config.cache_key_tag).partition(_TAG)[0]


def _kernel(
    served: Callable[..., Any],
    matrix: int,
    other: int,
    rules: dict[str, Rule],
    pass_on: Callable[..., Any],
) -> Callable[..., Any]:
    """Returns a dispatcher kernel that calls `served` where tile gains, and else `pass_on`."""

    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        a, b = arguments[matrix], arguments[other]
        if isinstance(a, FakeTensor):
            _mark_compiled_code()
        gains = rules.get("CUDA" if a.is_cuda else "CPU" if a.is_cpu else "")
        if gains and gains(a, b) and _is_covered(a, b, -2 if keywords.get("left", True) else -1):
            result = served(*arguments, **keywords)
            if result is not None:
                return result
        return pass_on(keys.remove(_LAST_KEY), *arguments, **keywords)

    return kernel


# Each operator's override, and the positions of its matrix and right-hand side among the arguments.
_ROUTES: dict[str, tuple[Callable[..., Any], int, int]] = {
    "linalg_cholesky": (_overrides.cholesky, 0, 0),
    "linalg_cholesky_ex": (_overrides.cholesky_ex, 0, 0),
    "cholesky_solve": (_overrides.cholesky_solve, 1, 0),
    "cholesky_inverse": (_overrides.cholesky_inverse, 0, 0),
    "linalg_solve_triangular": (_overrides.solve_triangular, 0, 1),
    "triangular_solve": (_overrides.triangular_solve, 1, 0),
}


def install(*, min_n: int | None = None) -> None:
    """Makes tile serve PyTorch's Cholesky factorizations, solves and inverses, and their gradients.

    It holds for the whole process, until `uninstall`. By default tile takes only what it speeds up.
    With `min_n`, it takes every matrix of at least that order, on the CPU too. A `min_n` below 1 is
    a ValueError.
    """
    global _library, _limits
    if min_n is not None and min_n < 1:
        raise ValueError(f"min_n must be at least 1, and is {min_n}")
    uninstall()
    rules: dict[str, Rule] = {}
    if has_cuda:
        rules["CUDA"] = _from_order(min_n) if min_n else _gains_on_gpu
    if min_n or _settings.devices():
        rules["CPU"] = _from_order(min_n or _tuning.MIN_ORDER_ON_CPU)
    _library, _limits = torch.library.Library("aten", "IMPL"), (min_n, *rules)
    for name, route in _ROUTES.items():
        others = {_LAST_KEY.name: getattr(torch.ops.aten, name).default.redispatch} if rules else {}
        for key in (f"Autograd{device}" for device in rules):
            others[key] = torch.library.get_kernel(f"aten::{name}", key).call_boxed
        for key, pass_on in others.items():
            _library.impl(name, _kernel(*route, rules, pass_on), key, with_keyset=True)


def uninstall() -> None:
    """Undoes `install`, and does nothing if tile is not installed."""
    global _library
    if _library is not None:
        _library._destroy()
        torch.compiler.config.cache_key_tag = _users_tag()
    _library = None


def is_installed() -> bool:
    """Returns whether `install` is in effect."""
    return _library is not None
