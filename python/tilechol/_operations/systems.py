"""Operations that factor a matrix and solve with it in one step."""

import math

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Context, Operation, is_many_small, matrix_like, real_for, sum_of_products
from .factorization import ADJOINT, POTRF, POTRF_WITH_JITTER
from .triangular import POTRI, POTRS, logdet


def _quadratic_forms(backend: Backend, b: Array, x: Array) -> Array:
    """Each column's b^H x, for x = A^-1 b. One that overflows is infinite, unless b has a NaN."""
    forms = (b.conj() * x).real.sum(-2)
    return backend.xp.where(abs(forms) < math.inf, forms, abs(b).sum(-2) + math.inf)[..., None, :]


class Posv(Operation):
    """X = A^-1 B, each column's b^H x, ln det A, and L, which second derivatives need.

    The gradient goes straight to A, so it never passes through the factorization's.
    """

    name, outputs = "posv", ("x", "forms", "logdet", "lower")
    saves, by_column, waits_if = ("x", "lower"), ("x", "forms"), ("jitter", "check")

    def specs(self, a: Array, b: Array) -> list[ResultSpec]:
        forms = ResultSpec((*b.shape[:-2], 1, b.shape[-1]), "real")
        return [matrix_like(b), forms, real_for(a), matrix_like(a)]

    def compute(
        self, backend: Backend, a: Array, b: Array, *, jitter: float, check: bool
    ) -> Arrays:
        if jitter:
            lower, info, _ = POTRF_WITH_JITTER.compute(backend, a, jitter=jitter, check=check)
        else:
            lower, info = POTRF.compute(backend, a, check=False)
        (x,) = POTRS.compute(backend, lower, b)
        if is_many_small(a) and a.real.dtype.itemsize == 8:  # tile's sums are doubles
            (total,) = backend.run("logdet", (lower,), [real_for(a)])
        else:
            total = logdet(backend, lower)
        results = x, _quadratic_forms(backend, b, x), total, lower
        if check and not jitter:  # last, so that the GPU has work while the host waits
            backend.check_info(info, "the matrix")
        return tuple(map(backend.with_layout, results, self.specs(a, b)))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        x, lower = ctx.saved
        grad_x, grad_form, grad_logdet, grad_lower = ctx.grads
        solved = backend.xp.zeros_like(x) if grad_x is None else POTRS(backend, lower, grad_x)
        weighted = 0 if grad_form is None else grad_form * x
        grad_a = None
        if ctx.needed[0]:
            inverted = None if grad_logdet is None else POTRI(backend, lower)[0]
            half = (solved + weighted) / -2
            grad_a = sum_of_products(backend, (half, x), (x, half))
            if inverted is not None:
                grad_a = backend.add_scaled(grad_a, grad_logdet[..., None, None], inverted)
            if grad_lower is not None:
                grad_a = grad_a + ADJOINT(backend, lower, grad_lower)
        return grad_a, solved + 2 * weighted


POSV = Posv()
