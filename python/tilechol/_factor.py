"""A factor, and what can be done with it."""

from typing import Any

from . import _operations as operations
from ._arrays import RightHandSides, as_columns, broadcast, require_jitter, require_square
from ._backends.base import Array, Backend
from ._backends.registry import as_arrays, capturable

# Hager's method nearly always settles in two steps.
NORM_STEPS = 3


class Factor:
    """A = L L^H, for one matrix or a batch. No method changes it.

    `Factor(lower)` wraps a factor that was made elsewhere, and reads only its lower triangle.
    Right-hand sides have shape (n,) or (..., n, k).

    Attributes:
        lower: L.
        info: LAPACK's info for each matrix, or None for a factor that was given.
        jitter: what was added to each matrix's diagonal.
    """

    def __init__(self, lower: Any, info: Array = None, jitter: Array = 0.0) -> None:
        _, (self.lower,) = as_arrays(lower)
        require_square("lower", self.lower)
        self.info, self.jitter = info, jitter

    def __repr__(self) -> str:
        return f"Factor(shape={tuple(self.lower.shape)}, dtype={self.lower.dtype})"

    @capturable
    def _on_right_hand_sides(
        self, operation: operations.Operation, b: Any, *options: bool
    ) -> Array:
        backend, (lower, b) = as_arrays(self.lower, b)
        rhs = RightHandSides(backend, lower, b)
        return rhs.restore(operation(backend, lower, rhs.array, *options))

    def solve(self, b: Any) -> Array:
        """A^-1 B."""
        return self._on_right_hand_sides(operations.POTRS, b)

    def whiten(self, b: Any, *, adjoint: bool = False) -> Array:
        """L^-1 B, which turns covariance A into the identity. With `adjoint`, L^-H B."""
        return self._on_right_hand_sides(operations.TRSM, b, bool(adjoint))

    def sample(self, noise: Any) -> Array:
        """L Z, which has covariance A if the columns of `noise` are standard normal."""
        return self._on_right_hand_sides(operations.TRMM, noise, False)

    @capturable
    def logdet(self) -> Array:
        """ln det A."""
        backend, (lower,) = as_arrays(self.lower)
        return operations.logdet(backend, lower)

    @capturable
    def inverse(self) -> Array:
        """A^-1, with both triangles."""
        backend, (lower,) = as_arrays(self.lower)
        return operations.POTRI(backend, lower)[0]

    def rcond(self, norm: Any = None) -> Array:
        """An estimate of 1 / cond(A) in the 1-norm. It waits for the GPU, and has no gradient.

        `norm` is A's 1-norm. Without it, that is estimated too.
        """
        backend, (lower,) = as_arrays(self.lower)
        reciprocal = operations.POCON(backend, lower)
        if lower.shape[-1] == 0:
            return reciprocal
        norm = _estimate_norm(backend, backend.stop_gradient(lower)) if norm is None else norm
        # As in LAPACK, a singular matrix gives 0, and so does a norm of 0.
        singular = (reciprocal == 0) | (norm == 0)
        return reciprocal * ~singular / (norm + singular)

    @capturable
    def extend(self, cross: Any, block: Any, *, check: bool = True) -> "Factor":
        """The factor of [[A, B], [B^H, C]], for `cross` B of n x k and `block` C of k x k.

        One new point may be given as a vector and a number. `jitter` is not added to C.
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
        lower, info = operations.EXTEND(backend, *arrays, bool(check))
        return Factor(lower, info, self.jitter)

    def update(self, x: Any, *, check: bool = True) -> "Factor":
        """The factor of A + X X^H."""
        return self._changed(operations.UPDATE, x, check)

    def downdate(self, x: Any, *, check: bool = True) -> "Factor":
        """The factor of A - X X^H."""
        return self._changed(operations.DOWNDATE, x, check)

    @capturable
    def _changed(self, operation: operations.Operation, x: Any, check: bool) -> "Factor":
        backend, (lower, x) = as_arrays(self.lower, x)
        arrays = broadcast(backend, lower, as_columns("x", x, lower.shape[-1]))
        lower, info = operation(backend, *arrays, bool(check))
        return Factor(lower, info, self.jitter)


def _estimate_norm(backend: Backend, lower: Array) -> Array:
    """Hager's lower bound on the 1-norm of L L^H, exact if that has no negative entries."""
    xp = backend.xp

    def times(x: Array) -> Array:
        return operations.TRMM(backend, lower, operations.TRMM(backend, lower, x, True), False)

    x = xp.ones_like(lower[..., :1]) / lower.shape[-1]
    position = xp.ones_like(x.real).cumsum(-2) - 1
    norm = xp.zeros_like(x.real[..., 0, 0])
    for _ in range(NORM_STEPS):
        y = times(x)
        norm = xp.maximum(norm, abs(y).sum((-2, -1)))
        y = xp.where(y == 0, 1, y)
        best = abs(times(y / abs(y))).argmax(-2)[..., None]
        x = xp.ones_like(x) * (position == best)
    return norm


@capturable
def factor(a: Any, *, jitter: float = 0.0, check: bool = True) -> Factor:
    """Factors `a`, of which only the lower triangle is read. The keywords are `cholesky`'s."""
    backend, (a,) = as_arrays(a)
    require_square("a", a)
    if require_jitter(jitter):
        return Factor(*operations.POTRF_WITH_JITTER(backend, a, float(jitter), bool(check)))
    return Factor(*operations.POTRF(backend, a, "raise" if check else "nan"))
