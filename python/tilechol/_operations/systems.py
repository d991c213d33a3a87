"""Operations that factor A and solve with it in one step.

Their gradients go straight to A, which is cheaper than passing through the factorization's.
"""

import math

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import (
    Context,
    Operation,
    diagonal,
    hermitian_part,
    is_many_small,
    joined_factors,
    matrix_like,
    pivot_row,
    real_for,
    sum_of_products,
)
from .factorization import ADJOINT, POTRF, POTRF_WITH_JITTER, factor_tangent
from .triangular import POTRI, POTRS


class Posv(Operation):
    """X = A^-1 B. It also returns L, for the gradient and second derivatives."""

    outputs: tuple[str, ...] = ("x", "lower")
    by_column: tuple[str, ...] = ("x",)
    name, saves, waits_if = "posv", ("x", "lower"), ("jitter", "check")

    def specs(self, a: Array, b: Array) -> list[ResultSpec]:
        return [matrix_like(b), matrix_like(a)]

    def compute(
        self, backend: Backend, a: Array, b: Array, *, jitter: float, check: bool
    ) -> Arrays:
        if jitter:
            lower, info, _ = POTRF_WITH_JITTER.compute(backend, a, jitter=jitter, check=check)
        else:
            lower, info = POTRF.unchecked(backend, a, awaited=check)
        results = self.from_factor(backend, lower, b)
        if check and not jitter:  # last, so that the GPU has work while the host waits
            backend.check_info(info, "the matrix", pivot_row(a))
        return results

    def from_factor(self, backend: Backend, lower: Array, b: Array) -> Arrays:
        return *POTRS.compute(backend, lower, b), lower

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (x, lower), (grad_x, grad_lower) = ctx.saved, ctx.grads
        grad_b = backend.xp.zeros_like(x) if grad_x is None else POTRS(backend, lower, grad_x)
        return _grad_a(backend, ctx, grad_b / -2, grad_lower) if ctx.needed[0] else None, grad_b

    def tangent(
        self, backend: Backend, x: Array, lower: Array, d_a: Array, d_b: Array, **options: float
    ) -> Arrays:
        residual = d_b - backend.matmul(hermitian_part(backend, d_a), x)
        return POTRS(backend, lower, residual), factor_tangent(backend, lower, d_a)


class Logpdf(Posv):
    """The same, and the log-density of the normal distribution N(0, A) at each column of B."""

    name, outputs, by_column = "logpdf", ("x", "lower", "density"), ("x", "density")

    def specs(self, a: Array, b: Array) -> list[ResultSpec]:
        return [*super().specs(a, b), ResultSpec((*b.shape[:-2], 1, b.shape[-1]), "real")]

    def from_factor(self, backend: Backend, lower: Array, b: Array) -> Arrays:
        # For a small matrix on a GPU, each array operation here costs more than its arithmetic.
        (x,) = POTRS.compute(backend, lower, b)
        density = log_density(backend, b, quadratic_forms(b, x), _half_logdet(backend, lower))
        return x, lower, backend.with_layout(density, self.specs(lower, b)[2])

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (x, lower), (grad_x, grad_lower, grad_density) = ctx.saved, ctx.grads
        if grad_density is None:
            return super().gradient(backend, ctx._replace(grads=(grad_x, grad_lower)))
        # The density is a constant minus `weight` times (b^H x + ln det A).
        weight = grad_density if backend.is_complex(x) else grad_density / 2
        weighted = weight * x
        half, grad_b = weighted / 2, -2 * weighted
        if grad_x is not None:
            solved = POTRS(backend, lower, grad_x)
            half, grad_b = half - solved / 2, grad_b + solved
        if not ctx.needed[0]:
            return None, grad_b
        inverse = POTRI(backend, lower)[0]
        scale = -weight.sum(-1)[..., None]
        if grad_lower is None and backend.may_overwrite(inverse, half, x, scale):
            inverse *= scale
            backend.add_product(inverse, *joined_factors(backend, (half, x), (x, half)))
            return inverse, grad_b
        return backend.add_scaled(_grad_a(backend, ctx, half, grad_lower), scale, inverse), grad_b

    def tangent(
        self, backend: Backend, x: Array, lower: Array, d_a: Array, d_b: Array, **options: float
    ) -> Arrays:
        d_x, d_lower = super().tangent(backend, x, lower, d_a, d_b)
        d_forms = quadratic_forms(x, 2 * d_b - backend.matmul(d_a, x))
        d_logdet = 2 * (diagonal(d_lower).real / diagonal(lower).real).sum(-1)
        d_density = -(d_forms + d_logdet[..., None])[..., None, :]
        return d_x, d_lower, d_density if backend.is_complex(x) else d_density / 2


def _grad_a(backend: Backend, ctx: Context, half: Array, grad_lower: Array) -> Array:
    """Returns H X^H + X H^H, for H = `half`, plus any gradient that comes through L."""
    x, lower = ctx.saved
    if x.shape[-1] == 1 and backend.fuses():  # then the sum is never stored
        grad_a = half * backend.adjoint(x) + x * backend.adjoint(half)
    else:
        grad_a = sum_of_products(backend, (half, x), (x, half))
    return grad_a if grad_lower is None else grad_a + ADJOINT(backend, lower, grad_lower)


def _half_logdet(backend: Backend, lower: Array) -> Array:
    """Returns ln det L, for a factor from potrf, whose diagonal is positive or NaN."""
    if is_many_small(lower) and lower.real.dtype.itemsize == 8:  # tile's sums are doubles
        return backend.run("logdet", (lower,), [real_for(lower)])[0] / 2
    return backend.xp.log(diagonal(lower).real).sum(-1)


def quadratic_forms(b: Array, x: Array) -> Array:
    """Returns the real part of b^H x for each column."""
    return (b.conj() * x).real.sum(-2)


def log_density(backend: Backend, b: Array, forms: Array, half_logdet: Array) -> Array:
    """Returns the density at each column of B, as a row, from each b^H A^-1 b and ln det L.

    A form that overflowed may be NaN or -inf, and counts as +inf: abs turns the one, and fmin skips
    the other, unless b itself has a NaN.
    """
    infinity_or_nan = backend.xp.linalg.norm(backend.stop_gradient(b), 1, -2) + math.inf
    forms = backend.xp.fmin(abs(forms), infinity_or_nan)
    is_complex = backend.is_complex(b)
    constant = -0.5 * b.shape[-2] * math.log(math.pi if is_complex else 2 * math.pi)
    peak = (constant - half_logdet)[..., None, None]
    density = backend.add_scaled(peak, -0.5, forms[..., None, :])
    return 2 * density if is_complex else density  # a complex entry is two real ones


POSV, LOGPDF = Posv(), Logpdf()
