"""Estimates of the two norms in a condition number."""

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .._tuning import NORM_STEPS
from .base import Operation, real_for
from .triangular import TRMM


class Pocon(Operation):
    """The reciprocal of an estimate of the 1-norm of A^-1."""

    name, outputs, always_waits = "pocon", ("reciprocal",), True

    def specs(self, lower: Array) -> list[ResultSpec]:
        return [real_for(lower)]

    def compute(self, backend: Backend, lower: Array) -> Arrays:
        return backend.run("pocon", (lower,), self.specs(lower))


def estimate_norm(backend: Backend, lower: Array) -> Array:
    """Returns Hager's lower bound on the 1-norm of L L^H, exact if no entry is negative."""
    xp = backend.xp

    def times(x: Array) -> Array:
        return TRMM(backend, lower, TRMM(backend, lower, x, adjoint=True), adjoint=False)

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


POCON = Pocon()
