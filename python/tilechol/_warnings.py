"""Warnings that point at the line of the program that called tilechol."""

import sys
import warnings
from collections.abc import Callable
from types import FrameType

# A call passes through these on its way down.
_LIBRARIES = {"tilechol", "torch", "jax", "contextlib", "gpytorch", "linear_operator", "botorch"}


class JitterWarning(RuntimeWarning):
    """A matrix was positive definite only with a nugget. `jitter` is the largest that was added."""

    jitter: float


def _is_library(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES


def at_caller() -> Callable[[Warning], None]:
    """Returns a function that warns at the present caller's line, even later or on another thread."""
    frame = sys._getframe()
    while frame.f_back and _is_library(frame):
        frame = frame.f_back
    file, line, module = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
    seen = frame.f_globals.setdefault("__warningregistry__", {})
    return lambda w: warnings.warn_explicit(w, type(w), file, line, str(module), seen)


def warn_of_jitter(warn: Callable[[Warning], None], jitter: float) -> None:
    if jitter:
        warning = JitterWarning(f"the matrix is not positive definite: added jitter {jitter:g}")
        warning.jitter = jitter
        warn(warning)
