"""Operations that factor a matrix and solve with it in one step."""

import math
from collections.abc import Sequence
from typing import Any

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Operation, is_many_small, matrix_like, real_for, sum_of_products
from .factorization import ADJOINT, POTRF, POTRF_WITH_JITTER, PotrfWithJitter
from .triangular import POTRI, POTRS, logdet


def _quadratic_forms(backend: Backend, b: Array, x: Array) -> Array:
    """Each column's b^H x, for x = A^-1 b. One that overflows is infinite, unless b has a NaN."""
    forms = (b.conj() * x).real.sum(-2)
    return backend.xp.where(abs(forms) < math.inf, forms, abs(b).sum(-2) + math.inf)[..., None, :]


class Posv(Operation):
    """X = A^-1 B, each column's b^H x, ln det A, and L, which second derivatives need.

    The gradient goes straight to A, so it never passes through the factorization's.
    """

    name, inputs, options, outputs = "posv", ("a", "b"), PotrfWithJitter.options, 4
    by_column, can_wait = (0, 1), True

    def results(self, *arrays: Array) -> list[ResultSpec]:
        a, b = arrays
        return [
            matrix_like(b),
            ResultSpec((*b.shape[:-2], 1, b.shape[-1]), "real"),
            real_for(a),
            matrix_like(a),
        ]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, b, jitter, check = arguments
        if jitter:
            lower, info, _ = POTRF_WITH_JITTER.compute(backend, a, jitter, check)
        else:
            lower, info = POTRF.compute(backend, a, "nan")
        (x,) = POTRS.compute(backend, lower, b)
        if is_many_small(a) and a.real.dtype.itemsize == 8:  # tile's sums are doubles
            (total,) = backend.run("logdet", (lower,), [real_for(a)])
        else:
            total = logdet(backend, lower)
        results = x, _quadratic_forms(backend, b, x), total, lower
        if check and not jitter:  # last, so that the GPU has work while the host waits
            backend.check_info(info, "the matrix")
        return tuple(map(backend.with_layout, results, self.results(a, b)))

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[0], results[3]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        x, lower = saved
        grad_x, grad_form, grad_logdet, grad_lower = grads
        solved = backend.xp.zeros_like(x) if grad_x is None else POTRS(backend, lower, grad_x)
        weighted = 0 if grad_form is None else grad_form * x
        grad_a = None
        if needed[0]:
            inverted = None if grad_logdet is None else POTRI(backend, lower)[0]
            half = (solved + weighted) / -2
            grad_a = sum_of_products(backend, (half, x), (x, half))
            if inverted is not None:
                grad_a = backend.add_scaled(grad_a, grad_logdet[..., None, None], inverted)
            if grad_lower is not None:
                grad_a = grad_a + ADJOINT(backend, lower, grad_lower)
        return grad_a, solved + 2 * weighted


POSV = Posv()
