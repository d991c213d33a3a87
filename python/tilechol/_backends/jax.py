"""Registers JAX, whose back end and primitives are in `tilechol.jax`."""

import functools
import sys

from .. import _settings
from .base import Backend
from .registry import Framework, register


@functools.cache
def _load() -> type[Backend]:
    from ..jax._backend import JAX

    return JAX


def _on_settings_change(settings: str) -> None:
    """Tells JAX of a settings block, even before the first call, since jit may trace next."""
    if sys.modules.get("jax"):
        from ..jax._backend import set_traced_settings

        set_traced_settings(settings)


register(Framework("jax", "Array", _load))
_settings.listeners.append(_on_settings_change)
