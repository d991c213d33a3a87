"""Functions of a Hermitian positive-definite matrix.

Leading dimensions are batches, and broadcast. A result is the same kind of array as the inputs, on
their device. With `jitter`, a matrix that fails is tried again with that much added to its
diagonal, then ten times as much, and so on. With `check=False` a call does not wait for the GPU,
and a matrix that is not positive definite gives NaN in place of LinAlgError.
"""

from typing import Any, NamedTuple

from ._arrays import RightHandSides, require_jitter, require_square
from ._backends.base import Array, Arrays
from ._backends.registry import as_arrays, capturable
from ._operations.factorization import factorize
from ._operations.pivoted import PSTRF
from ._operations.systems import LOGPDF, POSV


@capturable
def _factorize(a: Any, upper: bool, jitter: float, check: bool) -> Arrays:
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    # The lower factor of the transpose is the transpose of the upper factor.
    a = backend.transpose(a) if upper else a
    lower, info, _ = factorize(backend, a, require_jitter(jitter), bool(check))
    return backend.transpose(lower) if upper else lower, info


def cholesky(a: Any, *, upper: bool = False, jitter: float = 0.0, check: bool = True) -> Array:
    """L with A = L L^H, or with `upper` U with A = U^H U. Only that triangle of `a` is read."""
    return _factorize(a, upper, jitter, check)[0]


def cholesky_ex(a: Any, *, upper: bool = False) -> tuple[Array, Array]:
    """The factor and LAPACK's info for each matrix, without waiting. A failed factor is NaN."""
    result, info = _factorize(a, upper, 0.0, False)
    return result, info


@capturable
def solve(a: Any, b: Any, *, jitter: float = 0.0, check: bool = True) -> Array:
    """A^-1 B, for `b` of shape (n,) or (..., n, k). Its gradient costs O(n^2 k)."""
    backend, (a, b) = as_arrays(a, b)
    require_square("a", a)
    rhs = RightHandSides(backend, a, b)
    return rhs.restore(
        POSV(backend, a, rhs.array, jitter=require_jitter(jitter), check=bool(check))[0]
    )


@capturable
def gaussian_logpdf(
    x: Any, cov: Any, *, mean: Any = None, jitter: float = 0.0, check: bool = True
) -> Array:
    """The log-density of the normal distribution at `x`, of shape (..., n).

    Complex arrays give the circularly symmetric distribution's.
    """
    if mean is None or isinstance(mean, int | float):
        backend, (x, cov) = as_arrays(x, cov)
    else:
        backend, (x, cov, mean) = as_arrays(x, cov, mean)
    require_square("cov", cov)
    n = cov.shape[-1]
    if x.ndim == 0 or x.shape[-1] != n:
        raise ValueError(f"x must have shape (..., {n}), and has {tuple(x.shape)}")
    rhs = RightHandSides(backend, cov, (x if mean is None else x - mean)[..., None])
    density = LOGPDF(backend, cov, rhs.array, jitter=require_jitter(jitter), check=bool(check))[2]
    return rhs.restore(density)[..., 0, 0][()]  # the last index makes NumPy's result a scalar


class Pivoted(NamedTuple):
    """A[pivots][:, pivots] is about L L^H. The columns of `lower` from `rank` on are zero."""

    lower: Array
    pivots: Array
    rank: Array


def pivoted_cholesky(a: Any, *, tolerance: float | None = None) -> Pivoted:
    """Factors a positive semidefinite matrix until no pivot is above `tolerance`.

    That defaults to n u max(diag(A)), with u the unit roundoff. There is no gradient.
    A matrix that is not semidefinite, beyond rounding, gives LinAlgError.
    """
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be a number from 0, and is {tolerance}")
    return Pivoted(*PSTRF(backend, a, tolerance=-1.0 if tolerance is None else float(tolerance)))
