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
        if math.prod(lower.shape):
            bad = ~_is_semidefinite(backend, a, lower, pivots)
            problem = "is not positive semidefinite, or holds a NaN or Inf"
            backend.check_info(bad, "the matrix", problem)
            lower = backend.nan_where(bad, lower)
        return lower, pivots, rank


def _is_semidefinite(backend: Backend, a: Array, lower: Array, pivots: Array) -> Array:
    """Tests in O(n^2) that the remainder S = A[pivots][:, pivots] - L L^H looks semidefinite.

    pstrf stops alike at a small pivot, a negative one and a NaN. But a semidefinite S has no
    negative diagonal entry, and |S_ij| <= sqrt(S_ii S_jj), which bounds S z for a probe vector z.
    """
    xp, n, given = backend.xp, a.shape[-1], diagonal(a).real
    eps = 2.0**-23 if given.dtype.itemsize == 4 else 2.0**-52
    scale = xp.amax(abs(given), -1)[..., None]
    schur_diagonal = backend.gather(given, pivots) - xp.linalg.norm(lower, 2, -1) ** 2
    roots = xp.sqrt(abs(schur_diagonal) + n * eps * scale)

    def times(triangle: Array, x: Array, adjoint: bool) -> Array:
        column = backend.cast(x, a.dtype)[..., None]
        return TRMM.compute(backend, triangle, column, adjoint=adjoint)[0][..., 0]

    z = xp.cos(2.4 * xp.ones_like(given).cumsum(-1)) / n  # entries up to 1 / n, with no period
    a_z = backend.gather(times(a, z, False) + times(a, z, True) - given * z, pivots)
    schur_z = a_z - times(lower, times(lower, backend.gather(z, pivots), True), False)
    slack = math.sqrt(eps) * scale
    within = abs(schur_z) <= roots * roots.mean(-1)[..., None] + slack / math.sqrt(n)
    return (within & (schur_diagonal >= -slack - n * eps * scale)).all(-1)


PSTRF = Pstrf()
