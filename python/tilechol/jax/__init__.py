"""JAX's arrays. Importing this makes pytrees of a Factor and of the kinds of matrix."""

from collections.abc import Sequence
from typing import Any

import jax

from .._envelope.factor import EnvelopeFactor
from .._envelope.matrices import Banded, BlockArrow
from .._factor import Factor
from .._kernel.factor import KernelFactor
from .._kernel.matrix import KernelMatrix
from ._install import install, is_installed, uninstall

__all__ = ["install", "is_installed", "uninstall"]


def _register(kind: type, arrays: Sequence[str], constants: Sequence[str] = ()) -> None:
    def flatten(value: Any) -> Any:
        return [getattr(value, name) for name in arrays], tuple(
            getattr(value, name) for name in constants
        )

    def rebuild(fixed: Sequence[Any], leaves: Sequence[Any]) -> Any:
        # Leaves may be placeholders, which the constructor would refuse.
        rebuilt: Any = object.__new__(kind)
        rebuilt.__dict__.update(zip((*arrays, *constants), (*leaves, *fixed), strict=True))
        return rebuilt

    jax.tree_util.register_pytree_node(kind, flatten, rebuild)


_register(Factor, ("lower", "info", "jitter"))
_register(KernelFactor, ("_entries", "_inputs", "info", "jitter"), ("_evaluator", "_versions"))
_register(KernelMatrix, ("x", "params", "noise"), ("kernel", "block_size", "progress"))
_register(EnvelopeFactor, ("_parts", "info", "jitter"), ("_kind",))
_register(Banded, Banded._fields)
_register(BlockArrow, BlockArrow._fields)
