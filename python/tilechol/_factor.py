"""The public class Factor: a Cholesky factor, and what can be done with it."""

from typing import Any, Generic, cast

from ._arrays import (
    RightHandSides,
    as_columns,
    broadcast,
    centred,
    require_square,
    with_mean,
)
from ._backends.base import Array
from ._backends.registry import as_arrays, capturable
from ._operations.base import Operation
from ._operations.condition import POCON, estimate_norm
from ._operations.systems import log_density, quadratic_forms
from ._operations.triangular import POTRI, POTRS, TRMM, TRSM, logdet
from ._operations.update import DOWNDATE, EXTEND, UPDATE
from ._typing import A


class Factor(Generic[A]):
    """The Cholesky factorization A = L L^H of one matrix or a batch. No method changes it.

    `factor(a)` makes one. `Factor(lower)` wraps an L from elsewhere, and reads its lower triangle.

    Attributes:
        lower: L, of shape (..., n, n).
        info: LAPACK's info for each matrix, or None for a factor from elsewhere.
        jitter: What was added to each matrix's diagonal.
    """

    def __init__(self, lower: A, info: Array = None, jitter: Array = 0.0) -> None:
        self.lower: A = as_arrays(lower)[1][0]
        require_square("lower", self.lower)
        self.info, self.jitter = info, jitter

    @property
    def _one_array(self) -> Array:
        """An array that tells which framework the factor is of."""
        return self.lower

    def __repr__(self) -> str:
        return f"Factor(shape={tuple(self.lower.shape)}, dtype={self.lower.dtype})"

    @capturable
    def _on_right_hand_sides(self, operation: Operation, b: Any, **options: bool) -> A:
        backend, (lower, b) = as_arrays(self.lower, b)
        rhs = RightHandSides(backend, lower, b)
        return cast(A, rhs.restore(operation(backend, lower, rhs.array, **options)))

    def solve(self, b: Any) -> A:
        """Returns A^-1 B, for `b` of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(POTRS, b)

    def whiten(self, b: Any, *, adjoint: bool = False) -> A:
        """Returns L^-1 B, or with `adjoint` L^-H B, for `b` of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(TRSM, b, adjoint=bool(adjoint))

    def sample(self, noise: Any) -> A:
        """Returns L Z, of covariance A, for standard normal Z of shape (n,) or (..., n, k)."""
        return self._on_right_hand_sides(TRMM, noise, adjoint=False)

    @capturable
    def logdet(self) -> A:
        """Returns ln det A, in shape (...)."""
        backend, (lower,) = as_arrays(self.lower)
        return cast(A, logdet(backend, lower))

    @capturable
    def logpdf(self, x: Any, *, mean: Any = None) -> A:
        """Returns `gaussian_logpdf(x, A, mean=mean)`, in O(n^2) flops for each point."""
        backend, (lower, x, *given) = as_arrays(*with_mean(mean, self.lower, x))
        rhs = RightHandSides(
            backend, lower, centred(x, given[0] if given else mean, lower.shape[-1])
        )
        z = TRSM(backend, lower, rhs.array, adjoint=False)
        density = log_density(backend, rhs.array, quadratic_forms(z, z), logdet(backend, lower) / 2)
        return cast(A, rhs.restore(density)[..., 0, 0][()])

    def predict(self, y: Any, x_new: Any) -> tuple[A, A]:
        """Returns a Gaussian process's mean and variance at new points, given the observations `y`.

        It needs the factor of a KernelMatrix. `y` has shape (n,) or (n, k), and a prior mean of
        zero. The variance is the function's own, without noise.
        """
        raise TypeError("predict needs the factor of a KernelMatrix, which knows the kernel")

    @capturable
    def inverse(self) -> A:
        """Returns A^-1, with both triangles, in shape (..., n, n)."""
        backend, (lower,) = as_arrays(self.lower)
        return cast(A, POTRI(backend, lower)[0])

    def selected_inverse(self) -> Any:
        """Returns the entries of A^-1 within A's pattern, as a Banded or a BlockArrow like A.

        It needs the factor of one of those, and has no gradient.
        """
        raise TypeError("selected_inverse needs the factor of a Banded or a BlockArrow")

    def rcond(self, norm: Any = None) -> A:
        """Returns an estimate of 1 / cond(A) in the 1-norm, in shape (...), or 0 for a singular A.

        `norm` is A's 1-norm, which by default is estimated too. It waits, and has no gradient.
        """
        backend, (lower,) = as_arrays(self.lower)
        reciprocal = POCON(backend, lower)
        if lower.shape[-1] == 0:
            return cast(A, reciprocal)
        norm = estimate_norm(backend, backend.stop_gradient(lower)) if norm is None else norm
        # As in LAPACK, a singular matrix gives 0, and so does a norm of 0.
        singular = (reciprocal == 0) | (norm == 0)
        return cast(A, reciprocal * ~singular / (norm + singular))

    @capturable
    def extend(self, cross: Any, block: Any, *, check: bool = True) -> "Factor[A]":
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

    def update(self, x: Any, *, check: bool = True) -> "Factor[A]":
        """Returns the factor of A + X X^H. The arguments and the error are as in `downdate`."""
        return self._changed(UPDATE, x, check)

    def downdate(self, x: Any, *, check: bool = True) -> "Factor[A]":
        """Returns the factor of A - X X^H, for `x` of shape (n,) or (..., n, k).

        `check`, and the LinAlgError if that is not positive definite, are as in `cholesky`.
        """
        return self._changed(DOWNDATE, x, check)

    @capturable
    def _changed(self, operation: Operation, x: Any, check: bool) -> "Factor[A]":
        backend, (lower, x) = as_arrays(self.lower, x)
        arrays = broadcast(backend, lower, as_columns("x", x, lower.shape[-1]))
        lower, info = operation(backend, *arrays, check=bool(check))
        return Factor(lower, info, self.jitter)
