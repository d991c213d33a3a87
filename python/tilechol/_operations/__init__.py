"""The operations that the public functions are made of, each with its shapes, value and gradient.

They are written once, for every back end. PyTorch and JAX wrap each as an operator of their own.
"""

from . import condition, factorization, gram, pivoted, systems, triangular, update  # noqa: F401
