"""The public functions of a Hermitian positive-definite matrix."""

import operator
from typing import Any, Generic, NamedTuple, cast, overload

from ._arrays import RightHandSides, centred, require_jitter, require_square, with_mean
from ._backends.base import Array, Arrays
from ._backends.registry import as_arrays, backend_of, capturable
from ._envelope.factor import EnvelopeFactor
from ._envelope.matrices import Envelope
from ._factor import Factor
from ._kernel.factor import factor_kernel, kernel_logpdf, solve_kernel
from ._kernel.matrix import KernelMatrix
from ._operations.factorization import factorize
from ._operations.gram import GRAM
from ._operations.pivoted import PSTRF, truncated_pstrf
from ._operations.systems import LOGPDF, POSV
from ._typing import A


@capturable
def _factorize(a: Any, upper: bool, jitter: float, check: bool, overwrite: bool) -> Arrays:
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    # The lower factor of the transpose is the transpose of the upper factor.
    a = backend.transpose(a) if upper else a
    lower, info, _ = factorize(backend, a, require_jitter(jitter), bool(check), overwrite)
    return backend.transpose(lower) if upper else lower, info


@overload
def cholesky(
    a: A, *, upper: bool = ..., jitter: float = ..., check: bool = ..., overwrite: bool = ...
) -> A: ...
@overload
def cholesky(
    a: object, *, upper: bool = ..., jitter: float = ..., check: bool = ..., overwrite: bool = ...
) -> Any: ...
def cholesky(
    a: Any, *, upper: bool = False, jitter: float = 0.0, check: bool = True, overwrite: bool = False
) -> Array:
    """Returns the Cholesky factor L, with A = L L^H, in `a`'s shape. Its other triangle is zero.

    Args:
        a: Hermitian positive-definite matrices, of shape (..., n, n). Only one triangle is read.
        upper: Reads the upper triangle, and returns U with A = U^H U.
        jitter: A matrix that fails is tried with this added to its diagonal, then ten times as
            much, up to six times. A JitterWarning gives the largest that was needed.
        check: If false, the call does not wait for the GPU, and a matrix that fails gives NaN.
            That is always so in JAX, and while a CUDA graph is captured.
        overwrite: Lets the factor take `a`'s memory. It does unless `a` is read-only, has gaps or
            needs a gradient, or there is jitter, or the array is JAX's or is being compiled.

    Raises:
        LinAlgError: A matrix is not positive definite. The error's `pivot` counts from 1, and its
            `index` is the matrix's place in the batch.
    """
    return _factorize(a, upper, jitter, check, overwrite)[0]


@overload
def cholesky_ex(a: A, *, upper: bool = ...) -> tuple[A, A]: ...
@overload
def cholesky_ex(a: object, *, upper: bool = ...) -> tuple[Any, Any]: ...
def cholesky_ex(a: Any, *, upper: bool = False) -> tuple[Array, Array]:
    """Returns `cholesky(a, upper=upper, check=False)`, and LAPACK's info for each matrix.

    An info is 0, or else the first bad pivot, counted from 1. That matrix's factor is NaN.
    """
    result, info = _factorize(a, upper, 0.0, False, False)
    return result, info


@overload
def factor(
    a: KernelMatrix[A] | Envelope[A],
    *,
    jitter: float = ...,
    check: bool = ...,
    overwrite: bool = ...,
) -> Factor[A]: ...
@overload
def factor(a: A, *, jitter: float = ..., check: bool = ..., overwrite: bool = ...) -> Factor[A]: ...
@overload
def factor(
    a: object, *, jitter: float = ..., check: bool = ..., overwrite: bool = ...
) -> Factor[Any]: ...
@capturable
def factor(
    a: Any, *, jitter: float = 0.0, check: bool = True, overwrite: bool = False
) -> Factor[Any]:
    """Returns the Factor of `a`, which has shape (..., n, n), or is a KernelMatrix, a Banded or a
    BlockArrow.

    The keywords and errors are as in `cholesky`.
    """
    if isinstance(a, KernelMatrix):
        return cast(Factor[Any], factor_kernel(a, require_jitter(jitter), bool(check)))
    if isinstance(a, Envelope):
        return EnvelopeFactor(a, require_jitter(jitter), bool(check), overwrite)
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    return Factor(*factorize(backend, a, require_jitter(jitter), bool(check), overwrite))


def _with_one_dtype(a: Envelope[Any], *values: Any) -> tuple[Envelope[Any], Arrays]:
    _, arrays = as_arrays(*values, *a._parts())
    return a._from_parts(arrays[len(values) :]), arrays[: len(values)]


@overload
def solve(
    a: KernelMatrix[A] | Envelope[A],
    b: object,
    *,
    jitter: float = ...,
    check: bool = ...,
    overwrite: bool = ...,
) -> A: ...
@overload
def solve(a: A, b: A, *, jitter: float = ..., check: bool = ..., overwrite: bool = ...) -> A: ...
@overload
def solve(
    a: object, b: object, *, jitter: float = ..., check: bool = ..., overwrite: bool = ...
) -> Any: ...
@capturable
def solve(
    a: Any, b: Any, *, jitter: float = 0.0, check: bool = True, overwrite: bool = False
) -> Array:
    """Returns A^-1 B, for `a` of shape (..., n, n) and `b` of shape (n,) or (..., n, k).

    `jitter`, `check`, `overwrite` and the LinAlgError are as in `cholesky`.
    `a` may be a KernelMatrix, a Banded or a BlockArrow. A dense one's gradient costs O(n^2 k).
    """
    if isinstance(a, KernelMatrix):
        return solve_kernel(a, b, require_jitter(jitter), bool(check))
    if isinstance(a, Envelope):
        a, (b,) = _with_one_dtype(a, b)
        RightHandSides(backend_of(b), a, b)  # first, so that a wrong shape costs no matrix
        return factor(a, jitter=jitter, check=check, overwrite=overwrite).solve(b)
    backend, (a, b) = as_arrays(a, b)
    require_square("a", a)
    rhs = RightHandSides(backend, a, b)  # first, so that a wrong shape costs no matrix
    if overwrite and backend.may_overwrite(a):
        return factor(a, jitter=jitter, check=check, overwrite=True).solve(b)
    x, _ = POSV(backend, a, rhs.array, jitter=require_jitter(jitter), check=bool(check))
    return rhs.restore(x)


@overload
def gaussian_logpdf(
    x: object,
    cov: KernelMatrix[A] | Envelope[A],
    *,
    mean: Any = ...,
    jitter: float = ...,
    check: bool = ...,
    overwrite: bool = ...,
) -> A: ...
@overload
def gaussian_logpdf(
    x: A, cov: A, *, mean: Any = ..., jitter: float = ..., check: bool = ..., overwrite: bool = ...
) -> A: ...
@overload
def gaussian_logpdf(
    x: object,
    cov: object,
    *,
    mean: Any = ...,
    jitter: float = ...,
    check: bool = ...,
    overwrite: bool = ...,
) -> Any: ...
@capturable
def gaussian_logpdf(
    x: Any,
    cov: Any,
    *,
    mean: Any = None,
    jitter: float = 0.0,
    check: bool = True,
    overwrite: bool = False,
) -> Array:
    """Returns the normal distribution's log-density at each point, in shape (...).

    It is -inf at an infinite point. Complex arrays give the circularly symmetric distribution's.
    `jitter`, `check`, `overwrite` and the LinAlgError are as in `cholesky`.

    Args:
        x: The points, of shape (..., n).
        cov: The covariance matrices, of shape (..., n, n), or any other that `factor` takes.
        mean: A number, or an array that broadcasts with `x`. The default is zero.
    """
    if isinstance(cov, KernelMatrix):
        return kernel_logpdf(cov, x, mean, require_jitter(jitter), bool(check))
    if isinstance(cov, Envelope):
        cov, (x, *_) = _with_one_dtype(cov, *with_mean(mean, x))
        RightHandSides(backend_of(x), cov, centred(x, None, cov.shape[-1]))
        return factor(cov, jitter=jitter, check=check, overwrite=overwrite).logpdf(x, mean=mean)
    backend, (x, cov, *given) = as_arrays(*with_mean(mean, x, cov))
    require_square("cov", cov)
    mean = given[0] if given else mean
    rhs = RightHandSides(backend, cov, centred(x, mean, cov.shape[-1]))
    if overwrite and backend.may_overwrite(cov):
        return factor(cov, jitter=jitter, check=check, overwrite=True).logpdf(x, mean=mean)
    density = LOGPDF(backend, cov, rhs.array, jitter=require_jitter(jitter), check=bool(check))[2]
    return rhs.restore(density)[..., 0, 0][()]  # the last index makes NumPy's result a scalar


@overload
def gram(x: A) -> A: ...
@overload
def gram(x: object) -> Any: ...
@capturable
def gram(x: Any) -> Array:
    """Returns X^H X for `x` of shape (..., m, n), in half the flops of a general product.

    The result has shape (..., n, n), and is exactly Hermitian.
    """
    backend, (x,) = as_arrays(x)
    if x.ndim < 2:
        raise ValueError(f"x must have shape (..., m, n), and has {tuple(x.shape)}")
    return GRAM(backend, x)


class Pivoted(NamedTuple, Generic[A]):
    """A[pivots][:, pivots] is about L L^H. The columns of `lower` from `rank` on are zero."""

    lower: A
    pivots: A
    rank: A


@overload
def pivoted_cholesky(
    a: A, *, tolerance: float | None = ..., max_rank: int | None = ...
) -> Pivoted[A]: ...
@overload
def pivoted_cholesky(
    a: object, *, tolerance: float | None = ..., max_rank: int | None = ...
) -> Pivoted[Any]: ...
def pivoted_cholesky(
    a: Any, *, tolerance: float | None = None, max_rank: int | None = None
) -> Pivoted[Any]:
    """Factors positive semidefinite matrices with pivoting. It waits, and has no gradient.

    Args:
        a: The matrices, of shape (..., n, n).
        tolerance: It stops when no pivot is above this. The default is n u max(diag(A)), where u
            is the unit roundoff.
        max_rank: It also stops after this many columns, and then needs memory for no more.

    Returns:
        `lower` of shape (..., n, min(n, max_rank)), `pivots` of shape (..., n), which count from 0,
        and `rank`.

    Raises:
        LinAlgError: A matrix is clearly not semidefinite, or holds a NaN or Inf. JAX gives NaN.
    """
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be a number from 0, and is {tolerance}")
    if max_rank is not None and operator.index(max_rank) < 1:
        raise ValueError(f"max_rank must be at least 1, and is {max_rank}")
    least = -1.0 if tolerance is None else float(tolerance)
    if max_rank is not None and max_rank < a.shape[-1]:
        return Pivoted(*truncated_pstrf(backend, a, least, max_rank))
    return Pivoted(*PSTRF(backend, a, tolerance=least))
