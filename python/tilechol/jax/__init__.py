"""JAX's arrays. Importing this makes a Factor a pytree."""

from collections.abc import Sequence
from typing import Any

import jax

from .._factor import Factor
from . import _backend  # noqa: F401

_FIELDS = ("lower", "info", "jitter")


def _rebuild_factor(_: None, leaves: Sequence[Any]) -> Factor:
    # Leaves may be placeholders, which the constructor would refuse.
    rebuilt = object.__new__(Factor)
    rebuilt.__dict__.update(zip(_FIELDS, leaves, strict=True))
    return rebuilt


jax.tree_util.register_pytree_node(
    Factor, lambda f: ([getattr(f, name) for name in _FIELDS], None), _rebuild_factor
)
