"""The public class Factor: a Cholesky factor, and what can be done with it."""

from typing import Any

from ._arrays import (
    RightHandSides,
    as_columns,
    broadcast,
    centred,
    require_jitter,
    require_square,
    with_mean,
)
from ._backends.base import Array
from ._backends.registry import as_arrays, capturable
from ._operations.base import Operation
from ._operations.condition import POCON, estimate_norm
from ._operations.factorization import factorize
from ._operations.systems import log_density, quadratic_forms
from ._operations.triangular import POTRI, POTRS, TRMM, TRSM, logdet
from ._operations.update import DOWNDATE, EXTEND, UPDATE


class Factor:
    """The Cholesky factorization A = L L^H of one matrix or a batch. No method changes it.

    `factor(a)` makes one. `Factor(lower)` wraps an L from elsewhere, and reads its lower triangle.

    Attributes:
        lower: L, of shape (..., n, n).
        info: LAPACK's info for each matrix, or None for a factor from elsewhere.
        jitter: What was added to each matrix's diagonal.
    """

    def __init__(self, lower: Any, info: Array = None, jitter: Array = 0.0) -> None:
        _, (self.lower,) = as_arrays(lower)
        require_square("lower", self.lower)
        self.info, self.jitter = info, jitter

    def __repr__(self) -> str:
        return f"Factor(shape={tuple(self.lower.shape)}, dtype={self.lower.dtype})"

    @capturable
    def _on_right_hand_sides(self, operation: Operation, b: Any, **options: bool) -> Array:
        backend, (lower, b) = as_arrays(self.lower, b)
        rhs = RightHandSides(backend, lower, b)
        return rhs.restore(operation(backend, lower, rhs.array, **options))

    def solve(self, b: Any) -> Array:
        """Returns A^-1 B, for `b` of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(POTRS, b)

    def whiten(self, b: Any, *, adjoint: bool = False) -> Array:
        """Returns L^-1 B, or with `adjoint` L^-H B, for `b` of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(TRSM, b, adjoint=bool(adjoint))

    def sample(self, noise: Any) -> Array:
        """Returns L Z, of covariance A, for standard normal Z of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(TRMM, noise, adjoint=False)

    @capturable
    def logdet(self) -> Array:
        """Returns ln det A, in shape (...)."""
        backend, (lower,) = as_arrays(self.lower)
        return logdet(backend, lower)

    @capturable
    def logpdf(self, x: Any, *, mean: Any = None) -> Array:
        """Returns `gaussian_logpdf(x, A, mean=mean)`, in O(n^2) flops for each point."""
        backend, (lower, x, *given) = as_arrays(*with_mean(mean, self.lower, x))
        rhs = RightHandSides(
            backend, lower, centred(x, given[0] if given else mean, lower.shape[-1])
        )
        z = TRSM(backend, lower, rhs.array, adjoint=False)
        density = log_density(backend, rhs.array, quadratic_forms(z, z), logdet(backend, lower) / 2)
        return rhs.restore(density)[..., 0, 0][()]

    @capturable
    def inverse(self) -> Array:
        """Returns A^-1, with both triangles, in shape (..., n, n)."""
        backend, (lower,) = as_arrays(self.lower)
        return POTRI(backend, lower)[0]

    def rcond(self, norm: Any = None) -> Array:
        """Returns an estimate of 1 / cond(A) in the 1-norm, in shape (...), or 0 for a singular A.

        `norm` is A's 1-norm, which by default is estimated too. It waits, and has no gradient.
        """
        backend, (lower,) = as_arrays(self.lower)
        reciprocal = POCON(backend, lower)
        if lower.shape[-1] == 0:
            return reciprocal
        norm = estimate_norm(backend, backend.stop_gradient(lower)) if norm is None else norm
        # As in LAPACK, a singular matrix gives 0, and so does a norm of 0.
        singular = (reciprocal == 0) | (norm == 0)
        return reciprocal * ~singular / (norm + singular)

    @capturable
    def extend(self, cross: Any, block: Any, *, check: bool = True) -> "Factor":
        """Returns the factor of [[A, B], [B^H, C]]. `check` and the error are as in `cholesky`.

        `cross` is B, of shape (..., n, k), and `block` is C, of shape (..., k, k). One new point
        may be given as a vector and a number. `jitter` is not added to C.
        """
        backend, (lower, cross, block) = as_arrays(self.lower, cross, block)
        block = block[None, None] if block.ndim == 0 else block
        cross = as_columns("cross", cross, lower.shape[-1])
        require_square("block", block)
        if block.shape[-1] != cross.shape[-1]:
            raise ValueError(
                f"cross has {cross.shape[-1]} columns, but block has order {block.shape[-1]}"
            )
        arrays = broadcast(backend, lower, cross, block)
        lower, info = EXTEND(backend, *arrays, check=bool(check))
        return Factor(lower, info, self.jitter)

    def update(self, x: Any, *, check: bool = True) -> "Factor":
        """Returns the factor of A + X X^H. The arguments and the error are as in `downdate`."""
        return self._changed(UPDATE, x, check)

    def downdate(self, x: Any, *, check: bool = True) -> "Factor":
        """Returns the factor of A - X X^H, for `x` of shape (n,) or (..., n, k).

        `check`, and the LinAlgError if that is not positive definite, are as in `cholesky`.
        """
        return self._changed(DOWNDATE, x, check)

    @capturable
    def _changed(self, operation: Operation, x: Any, check: bool) -> "Factor":
        backend, (lower, x) = as_arrays(self.lower, x)
        arrays = broadcast(backend, lower, as_columns("x", x, lower.shape[-1]))
        lower, info = operation(backend, *arrays, check=bool(check))
        return Factor(lower, info, self.jitter)


@capturable
def factor(a: Any, *, jitter: float = 0.0, check: bool = True, overwrite: bool = False) -> Factor:
    """Returns the Factor of `a`, of shape (..., n, n). Keywords and errors are as in `cholesky`."""
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    return Factor(*factorize(backend, a, require_jitter(jitter), bool(check), overwrite))
