"""Registers PyTorch, whose back end and custom operators are in `tilechol.torch`."""

from .base import Backend
from .registry import Framework, register


def _load() -> type[Backend]:
    from tilechol.torch._backend import PyTorch  # torch.compile can trace this, but not importlib

    return PyTorch


register(Framework("torch", "Tensor", _load))
