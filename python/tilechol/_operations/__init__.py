"""The operations that everything is made of: their shapes, values and gradients.

Each takes arrays with the same batch dimensions, and then options. A factor is lower triangular.
Gradients follow PyTorch's convention for complex numbers, and are made of operations, so they can
be differentiated in turn. A result that has no gradient gives None.
"""

from . import condition, factorization, pivoted, systems, triangular, update  # noqa: F401
from .base import OPERATIONS, Operation

__all__ = ["OPERATIONS", "Operation"]
