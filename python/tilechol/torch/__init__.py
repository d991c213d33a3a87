"""PyTorch's tensors. Importing this registers the operators of `torch.ops.tilechol`."""

from ._install import install, is_installed, uninstall
from ._operators import LIBRARY

__all__ = ["LIBRARY", "install", "is_installed", "uninstall"]
