"""Routes JAX's own Cholesky factorizations and triangular solves to tile.

jax.numpy.linalg and jax.scipy end in two of lax's primitives. Their `bind` is replaced, so names that
were imported earlier follow, and JAX sees tilechol's operations with their derivatives.
"""

import math
from collections.abc import Callable
from typing import Any

import jax

from .. import _settings, _tuning
from .._backends.base import Array
from .._native import has_cuda
from .._operations.factorization import POTRF
from .._operations.triangular import solve_triangular
from ._backend import JAX, device_of

_DTYPES = ("float32", "float64", "complex64", "complex128")


def _cholesky(a: Array) -> Array:
    return POTRF(JAX(), a, check=False)[0]


def _triangular_solve(
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Array:
    if a.shape[:-2] != b.shape[:-2] or b.shape[-2 if left_side else -1] != a.shape[-1]:
        return None
    x = solve_triangular(  # X A = B is A^T X^T = B^T
        JAX(),
        a,
        b if left_side else b.mT,
        lower=bool(lower),
        transposed=bool(transpose_a) == bool(left_side),
        conjugate=bool(conjugate_a),
        unit=bool(unit_diagonal),
    )
    return x if left_side else x.mT


_ROUTES: dict[Any, Callable[..., Array]] = {
    jax.lax.linalg.cholesky_p: _cholesky,
    jax.lax.linalg.triangular_solve_p: _triangular_solve,
}


def _is_covered(avals: list[Any]) -> bool:
    """Whether tile can take these arguments. Invalid ones go to JAX, for its own errors."""
    first = avals[0]
    return all(
        aval.ndim == first.ndim >= 2
        and aval.dtype == first.dtype
        and aval.dtype.name in _DTYPES
        and all(isinstance(size, int) and size for size in aval.shape)
        for aval in avals
    ) and bool(first.shape[-1] == first.shape[-2])


def _gains(a: Array, min_n: int | None) -> bool:
    device = device_of(a)
    if device.platform != "cpu" and not (
        has_cuda and "cuda" in device.client.platform_version.lower()
    ):
        return False
    if min_n:
        return bool(a.shape[-1] >= min_n)
    if device.platform == "cpu":
        return a.shape[-1] >= _tuning.MIN_ORDER_ON_CPU and bool(_settings.devices())
    return bool(math.prod(a.shape) >= _tuning.MIN_JAX_ENTRIES)


def _bind(
    served: Callable[..., Array], original: Callable[..., Array], min_n: int | None
) -> Callable[..., Array]:
    def bind(*arguments: Any, **parameters: Any) -> Array:
        if _is_covered([jax.typeof(a) for a in arguments]):
            arrays = JAX().convert(*arguments)
            if _gains(arrays[0], min_n) and (result := served(*arrays, **parameters)) is not None:
                return result
        return original(*arguments, **parameters)

    return bind


def install(*, min_n: int | None = None) -> None:
    """Makes tile serve JAX's Cholesky factorizations and triangular solves, and their derivatives.

    It holds for the whole process until `uninstall`, and clears JAX's caches so that functions are
    traced anew. By default tile takes only what it speeds up. With `min_n`, it takes every matrix of
    at least that order, on the CPU too. A `min_n` below 1 is a ValueError.
    """
    if min_n is not None and min_n < 1:
        raise ValueError(f"min_n must be at least 1, and is {min_n}")
    uninstall()
    for primitive, served in _ROUTES.items():
        primitive.bind = _bind(served, primitive.bind, min_n)
    jax.clear_caches()


def uninstall() -> None:
    """Undoes `install`, and does nothing if tile is not installed."""
    if is_installed():
        for primitive in _ROUTES:
            del primitive.bind
        jax.clear_caches()


def is_installed() -> bool:
    """Returns whether `install` is in effect."""
    return "bind" in vars(jax.lax.linalg.cholesky_p)
