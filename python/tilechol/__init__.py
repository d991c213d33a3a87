"""Dense Cholesky factorization on GPUs, for NumPy, CuPy, PyTorch and JAX arrays.

A result is the same kind of array as the inputs, on their device, and inputs change only
under `overwrite=True`. Leading dimensions are batches, and broadcast. Only the lower triangle of a
matrix is read. A wrong shape is a ValueError, and a dtype that does not promote to single or double
precision is a TypeError.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _nvidia  # noqa: F401 (before the native module, which links to what it loads)
from ._envelope.matrices import Banded, BlockArrow
from ._factor import Factor
from ._kernel.matrix import KernelMatrix
from ._linalg import (
    Pivoted,
    cholesky,
    cholesky_ex,
    factor,
    gaussian_logpdf,
    gram,
    pivoted_cholesky,
    solve,
)
from ._native import FallbackWarning
from ._native import version as __version__
from ._settings import configure, devices, last_run, release, settings
from ._warnings import JitterWarning

if TYPE_CHECKING:
    from . import gpytorch as gpytorch
    from . import jax as jax
    from . import scipy as scipy
    from . import torch as torch

__all__ = [
    "Banded",
    "BlockArrow",
    "Factor",
    "FallbackWarning",
    "JitterWarning",
    "KernelMatrix",
    "Pivoted",
    "__version__",
    "cholesky",
    "cholesky_ex",
    "configure",
    "devices",
    "factor",
    "gaussian_logpdf",
    "gram",
    "last_run",
    "pivoted_cholesky",
    "release",
    "settings",
    "solve",
]


def __getattr__(name: str) -> ModuleType:
    # No framework is imported until it is asked for.
    if name in ("torch", "jax", "gpytorch", "scipy"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
