"""PyTorch's tensors. Importing this registers the operators of `torch.ops.tilechol`."""

from . import _operators  # noqa: F401
from ._install import install, is_installed, uninstall

__all__ = ["install", "is_installed", "uninstall"]
