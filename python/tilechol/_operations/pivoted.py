"""The pivoted factorization of a semidefinite matrix."""

import math

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Operation, diagonal, info_for, matrix_like
from .triangular import TRMM


class Pstrf(Operation):
    """L, the pivots and the rank. A negative `tolerance` means LAPACK's default."""

    name, outputs, always_waits = "pstrf", ("lower", "pivots", "rank"), True

    def specs(self, a: Array) -> list[ResultSpec]:
        return [matrix_like(a), ResultSpec(tuple(a.shape[:-1]), "integer"), info_for(a)]

    def compute(self, backend: Backend, a: Array, *, tolerance: float) -> Arrays:
        lower, pivots, rank = backend.run("pstrf", (a,), self.specs(a), tolerance=tolerance)
        return _checked(backend, a, lower, pivots), pivots, rank


def truncated_pstrf(backend: Backend, a: Array, tolerance: float, max_rank: int) -> Arrays:
    """The first columns of the same factor, in O(n max_rank^2) flops and with no copy of A."""
    xp, n, a = backend.xp, a.shape[-1], backend.stop_gradient(a)
    given = diagonal(a).real
    if tolerance < 0:
        tolerance = n * _epsilon(given) / 2 * xp.amax(given, -1)
    places = backend.arange(n, a)

    def entry(vectors: Array, pivot: Array) -> Array:
        return backend.gather(
            vectors, xp.broadcast_to(pivot[..., None, None], (*vectors.shape[:-1], 1))
        )[..., 0]

    def goes_on(state: Arrays) -> Array:
        step, _, schur_diagonal, _ = state
        return (xp.amax(schur_diagonal, -1) > tolerance).any() & (step < max_rank)

    def add_column(state: Arrays) -> Arrays:
        step, lower, schur_diagonal, order = state
        pivot, largest = schur_diagonal.argmax(-1), xp.amax(schur_diagonal, -1)
        taken = (largest > tolerance)[..., None]
        is_pivot = taken & (places == pivot[..., None])
        column = xp.where(
            places < pivot[..., None], entry(backend.transpose(a), pivot).conj(), entry(a, pivot)
        )
        row = backend.adjoint(entry(backend.transpose(lower), pivot)[..., None, :])
        root = xp.sqrt(xp.where(taken, largest[..., None], 1))
        column = (
            xp.where(taken & (order == n), column - backend.matmul(lower, row)[..., 0], 0) / root
        )
        lower = backend.with_column(lower, step, xp.where(is_pivot, root, column))
        schur_diagonal = xp.where(is_pivot, -math.inf, schur_diagonal - abs(column) ** 2)
        return step + 1, lower, schur_diagonal, xp.where(is_pivot, step, order)

    unchosen = xp.broadcast_to(xp.full_like(places, n), given.shape)
    first = (0, xp.zeros_like(a[..., :max_rank]), given, unchosen)
    _, lower, _, order = backend.while_loop(goes_on, add_column, first)
    pivots = backend.cast(xp.argsort(xp.where(order == n, n + places, order)), xp.int32)
    columns = backend.transpose(lower)
    lower = backend.transpose(
        backend.gather(columns, xp.broadcast_to(pivots[..., None, :], columns.shape))
    )
    return _checked(backend, a, lower, pivots), pivots, backend.cast((order < n).sum(-1), xp.int32)


def _epsilon(real: Array) -> float:
    return 2.0**-23 if real.dtype.itemsize == 4 else 2.0**-52


def _checked(backend: Backend, a: Array, lower: Array, pivots: Array) -> Array:
    if not math.prod(lower.shape):
        return lower
    bad = ~_is_semidefinite(backend, a, lower, pivots)
    backend.check_info(bad, "the matrix", "is not positive semidefinite, or holds a NaN or Inf")
    return backend.nan_where(bad, lower)


def _is_semidefinite(backend: Backend, a: Array, lower: Array, pivots: Array) -> Array:
    """Tests in O(n^2) that the remainder S = A[pivots][:, pivots] - L L^H looks semidefinite.

    pstrf stops alike at a small pivot, a negative one and a NaN. But a semidefinite S has no
    negative diagonal entry, and |S_ij| <= sqrt(S_ii S_jj), which bounds S z for a probe vector z.
    """
    xp, n, given = backend.xp, a.shape[-1], diagonal(a).real
    eps = _epsilon(given)
    scale = xp.amax(abs(given), -1)[..., None]
    schur_diagonal = backend.gather(given, pivots) - xp.linalg.norm(lower, 2, -1) ** 2
    roots = xp.sqrt(abs(schur_diagonal) + n * eps * scale)

    def times(triangle: Array, x: Array, adjoint: bool) -> Array:
        column = backend.cast(x, a.dtype)[..., None]
        if triangle.shape[-1] < n:
            return backend.matmul(backend.adjoint(triangle) if adjoint else triangle, column)[
                ..., 0
            ]
        return TRMM.compute(backend, triangle, column, adjoint=adjoint)[0][..., 0]

    z = xp.cos(2.4 * xp.ones_like(given).cumsum(-1)) / n  # entries up to 1 / n, with no period
    a_z = backend.gather(times(a, z, False) + times(a, z, True) - given * z, pivots)
    schur_z = a_z - times(lower, times(lower, backend.gather(z, pivots), True), False)
    slack = math.sqrt(eps) * scale
    within = abs(schur_z) <= roots * roots.mean(-1)[..., None] + slack / math.sqrt(n)
    return (within & (schur_diagonal >= -slack - n * eps * scale)).all(-1)


PSTRF = Pstrf()
