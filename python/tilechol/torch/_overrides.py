"""PyTorch's Cholesky operators, written with tile's. Returning None leaves a call to PyTorch.

A result has the strides that PyTorch would give it, and is no view, since programs and compiled
code rely on both.
"""

from typing import Any

import torch

from .._arrays import RightHandSides
from .._backends.base import Array, ResultSpec
from .._operations import triangular
from .._operations.factorization import POTRF_PARTIAL, POTRF_PARTIAL_BY_ROWS, gains_from_waiting
from .._operations.triangular import POTRI, POTRS
from ._backend import PyTorch, empty, strides_of


class _Transposed(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    """Transposes without a copy, into a tensor that autograd does not count as a view."""

    @staticmethod
    def forward(ctx: Any, a: Array) -> Array:
        return a.mT.detach()  # it still shares the count of changes that autograd checks

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> Array:
        return gradient.transpose(-1, -2)


def _in_layout(a: Array, *, row_major: bool = False) -> Array:
    spec = ResultSpec(tuple(a.shape), "row_major" if row_major else "matrix")
    fits = a.stride() == strides_of(spec) and not (a.is_conj() or a._is_view())
    return a if fits else empty(spec, a).copy_(a)


def _factor(a: Array, upper: bool, checked_as: str) -> Any:
    potrf = POTRF_PARTIAL_BY_ROWS if upper else POTRF_PARTIAL
    wait = bool(checked_as) and gains_from_waiting(a)
    factor, info = potrf(PyTorch(), a.mT if upper else a, wait=wait)
    if checked_as:
        torch._linalg_check_errors(info, checked_as, is_matrix=a.ndim == 2)
    return _Transposed.apply(factor) if upper else factor, info


def cholesky(a: Array, *, upper: bool = False) -> Any:
    # Otherwise PyTorch calls cholesky_ex, which cannot know that its info is awaited.
    return _factor(a, upper, "linalg.cholesky")[0] if gains_from_waiting(a) else None


def cholesky_ex(a: Array, *, upper: bool = False, check_errors: bool = False) -> Any:
    return _factor(a, upper, "linalg.cholesky_ex" if check_errors else "")


def cholesky_solve(b: Array, factor: Array, upper: bool = False) -> Any:
    # The transpose of an upper factor is the lower one of conj(A).
    backend = PyTorch()
    rhs = RightHandSides(backend, factor, b.conj() if upper else b)
    x = rhs.restore(POTRS(backend, factor.mT if upper else factor, rhs.array))
    return _in_layout(x.conj() if upper else x)


def cholesky_inverse(factor: Array, upper: bool = False) -> Any:
    # This gives the row-major inverse of conj(A), which is A's in column-major order.
    conjugated = factor.mT if upper else factor.conj()
    inverse, info = POTRI(PyTorch(), conjugated)
    if not info.is_cuda:  # on a GPU, PyTorch lets a singular factor give NaN and Inf
        torch._linalg_check_errors(info, "cholesky_inverse", is_matrix=factor.ndim == 2)
    return _Transposed.apply(inverse)


def _solution(a: Array, b: Array, upper: bool, transposed: bool, unit: bool) -> Array:
    stored = a.conj() if a.is_conj() else a
    return triangular.solve_triangular(
        PyTorch(),
        stored,
        b,
        lower=not upper,
        transposed=transposed,
        conjugate=a.is_conj(),
        unit=unit,
    )


def solve_triangular(
    a: Array, b: Array, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    # PyTorch's own result is row-major for a lazily conjugated, column-major triangle.
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if a.is_conj() else None
    row_major = batch is not None and a.expand(*batch, -1, -1).mT.is_contiguous()
    x = _solution(
        a, b if left else b.mT, upper, not left, unitriangular
    )  # X A = B is A^T X^T = B^T
    return _in_layout(x if left else x.mT, row_major=row_major)


def triangular_solve(
    b: Array, a: Array, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    x = _in_layout(_solution(a, b, upper, transpose, unitriangular))
    # This older function also returns a copy of the matrix.
    return x, _in_layout(a.expand(*x.shape[:-2], -1, -1))
