"""scipy.linalg, with its Cholesky functions on tile: `from tilechol import scipy as linalg`.

The functions here have SciPy's arguments, results and kinds of error. Any other name is SciPy's own.
"""

import importlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy
from numpy.typing import ArrayLike

from . import _linalg, _tuning, _warnings
from ._arrays import RightHandSides, require_square
from ._backends.base import ResultSpec
from ._backends.registry import as_arrays
from ._envelope.matrices import Banded
from ._factor import Factor
from ._operations import triangular
from ._operations.base import info_for

__all__ = [
    "cho_factor",
    "cho_solve",
    "cho_solve_banded",
    "cholesky",
    "cholesky_banded",
    "solve",
    "solve_triangular",
    "solveh_banded",
]

NDArray: TypeAlias = numpy.typing.NDArray[Any]


def _scipy() -> Any:
    return importlib.import_module("scipy.linalg")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_scipy(), name)


def _is_finite(a: NDArray) -> bool:
    """Scans a large array in pieces on all the cores, since one would take longer than the GPU."""
    if a.size <= _tuning.SCANNED_ENTRIES:
        return bool(numpy.isfinite(a).all())
    lines = a.T if a.flags.f_contiguous else a
    pieces = numpy.array_split(lines, min(len(lines), a.size // _tuning.SCANNED_ENTRIES))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(pool.map(lambda piece: numpy.isfinite(piece).all(), pieces))


def _array(value: ArrayLike, check_finite: bool, ndmin: int) -> NDArray:
    if isinstance(value, numpy.ma.MaskedArray):
        raise ValueError("masked arrays are not supported")
    a = numpy.array(value, copy=None, ndmin=ndmin)
    if check_finite and not _is_finite(a):
        raise ValueError("array must not contain infs or NaNs")
    nearest = {"e": "f", "g": "d", "G": "D"}  # LAPACK has neither half nor extended precision
    return a.astype(nearest.get(a.dtype.char, a.dtype), copy=False)


def _conjugated(wanted: bool, function: Callable[[NDArray], NDArray], b: NDArray) -> NDArray:
    """Applies a linear function, or its conjugate."""
    return function(b.conj()).conj() if wanted else function(b)


def cholesky(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> NDArray:
    """Returns U with A = U^H U, or with `lower` L with A = L L^H. Only that triangle is read."""
    return _linalg.cholesky(_array(a, check_finite, 2), upper=not lower, overwrite=overwrite_a)


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[NDArray, bool]:
    """Returns the same factor and `lower`, for `cho_solve`."""
    return cholesky(a, lower, overwrite_a, check_finite), lower


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """Returns A^-1 B, given A's factor from `cho_factor`."""
    c, lower = _array(c_and_lower[0], check_finite, 2), bool(numpy.all(c_and_lower[1]))
    # The transpose of an upper factor is the lower one of conj(A).
    return _conjugated(not lower, Factor(c if lower else c.mT).solve, _array(b, check_finite, 1))


def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> NDArray:
    """Returns A^-1 B. tile serves `assume_a="pos"` or "positive definite", and SciPy the rest.

    As in SciPy, a LinAlgWarning says that the reciprocal condition number is under the roundoff.
    """
    if assume_a not in ("pos", "positive definite") or transposed:
        given = (a, b, lower, overwrite_a, overwrite_b, check_finite, assume_a, transposed)
        return _scipy().solve(*given)  # type: ignore[no-any-return]
    matrix, right = _array(a, check_finite, 2), _array(b, check_finite, 1)
    require_square("a", matrix)
    matrix = matrix.astype(numpy.result_type(matrix, right.real), copy=False)
    # No entry is above the root of its two diagonal entries, which bounds the norm at little cost.
    roots = numpy.sqrt(abs(matrix.diagonal(0, -2, -1)))
    f = _linalg.factor(matrix if lower else matrix.mT, overwrite=overwrite_a)
    epsilon = numpy.finfo(f.lower.dtype).eps
    if f.lower.size and (f.rcond(roots.sum(-1) * roots.max(-1)) < epsilon).any():
        if (rcond := f.rcond().min()) < epsilon:
            message = f"Ill-conditioned matrix (rcond={rcond:g}): result may not be accurate."
            _warnings.at_caller()(_scipy().LinAlgWarning(message))
    return _conjugated(not lower, f.solve, right)


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """Returns A^-1 B for a triangle A. `trans` is 1 or "T" for A^T, and 2 or "C" for A^H."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', and is {trans!r}")
    triangle, right = _array(a, check_finite, 2), _array(b, check_finite, 1)
    require_square("a", triangle)
    if not unit_diagonal and len(zeros := numpy.argwhere(triangle.diagonal(0, -2, -1) == 0)):
        raise numpy.linalg.LinAlgError(
            f"singular matrix: resolution failed at diagonal {zeros[0, -1]}"
        )
    backend, arrays = as_arrays(triangle, right)
    x: NDArray = triangular.solve_triangular(
        backend,
        *arrays,
        lower=bool(lower),
        transposed=trans not in (0, "N"),
        conjugate=trans in (2, "C"),
        unit=bool(unit_diagonal),
    )
    return x


def cholesky_banded(
    ab: ArrayLike, overwrite_ab: bool = False, lower: bool = False, check_finite: bool = True
) -> NDArray:
    """Returns the factor of a band, in the same storage. Its unused corner is zero."""
    backend, (band,) = as_arrays(Banded(_array(ab, check_finite, 0)).ab.mT)
    in_place = overwrite_ab and backend.may_overwrite(band) and backend.is_row_major(band)
    specs = [ResultSpec(band.shape, "in_place" if in_place else "row_major"), info_for(band)]
    factor, info = backend.run("band_factor", (band,), specs, upper=not lower)
    pivots = factor[..., 0 if lower else -1]
    backend.check_info(info, "the matrix", lambda index, pivot: (pivots[index][pivot - 1],))
    result: NDArray = factor.mT
    return result


def cho_solve_banded(
    cb_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """Returns A^-1 B, given A's factor from `cholesky_banded`."""
    factor = Banded(_array(cb_and_lower[0], check_finite, 0))
    backend, (band, right) = as_arrays(factor.ab.mT, _array(b, check_finite, 1))
    rhs = RightHandSides(backend, factor, right)
    options = {"by_lower": True, "by_adjoint": True, "upper": not cb_and_lower[1]}
    spec = ResultSpec(rhs.array.shape, "row_major")
    x: NDArray = rhs.restore(*backend.run("band_solve", (band, rhs.array), [spec], **options))
    return x


def solveh_banded(
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """Returns A^-1 B for a positive-definite band."""
    band, right = _array(ab, check_finite, 0), _array(b, check_finite, 1)
    backend, (band, _) = as_arrays(band, right.real)
    RightHandSides(backend, Banded(band), right)  # first, so that a wrong shape costs no matrix
    factor = cholesky_banded(band, overwrite_ab, lower, check_finite=False)
    return cho_solve_banded((factor, lower), right, check_finite=False)
