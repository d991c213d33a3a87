"""The Cholesky factorization, its variants and its adjoint."""

import math
from collections.abc import Sequence
from typing import Any

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Operation, info_for, is_many_small, matrix_like, real_for
from .triangular import TRMM, TRSM

# A nugget grows tenfold each time.
JITTER_TRIES = 6


class Potrf(Operation):
    """L and info. `failure` says what a bad pivot does.

    That is "raise", "nan", or "keep" what is done. The last stands in for PyTorch's own, which on a
    GPU also fails on an infinite pivot, though not in a batch or an upper triangle.
    """

    name, inputs, outputs = "potrf", ("a",), 2
    options: tuple[str, ...] = ("str failure",)
    can_wait = True

    def waits(self, *options: Any) -> bool:
        return bool(options[0] == "raise")

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [matrix_like(arrays[0]), info_for(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, failure = arguments
        rejects_infinity = self.name == "potrf" and math.prod(a.shape[:-2]) == 1
        keep = failure == "keep"
        options = {"nan_on_failure": not keep, "reject_infinity": keep and rejects_infinity}
        lower, info = backend.run("potrf", (a,), self.results(a), **options)
        if failure == "raise":
            backend.check_info(info, "the matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[:1]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        return (None if grads[0] is None else ADJOINT(backend, saved[0], grads[0]),)


class PotrfByRows(Potrf):
    """The same with L in row-major order, which is an upper factor in column-major."""

    name = "potrf_by_rows"

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(arrays[0].shape), "row_major"), info_for(arrays[0])]


class PotrfWithJitter(Potrf):
    """L, info and the nugget that each matrix needed, which counts as a constant."""

    name, outputs, options = "potrf_with_jitter", 3, ("float jitter", "bool check")

    def waits(self, *options: Any) -> bool:
        return any(options)

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [*super().results(*arrays), real_for(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, jitter, check = arguments
        xp = backend.xp
        lower, info = POTRF.compute(backend, a, "nan")
        nugget = xp.zeros_like(info, dtype=a.real.dtype)

        def retry(state: Arrays) -> Arrays:
            tries, _, info, nugget = state
            nugget = xp.where(info != 0, xp.where(nugget > 0, 10 * nugget, jitter), nugget)
            shifted = backend.add_scaled(a, nugget[..., None, None], backend.identity(a))
            return (tries + 1, *POTRF.compute(backend, shifted, "nan"), nugget)

        what = "the matrix"
        if jitter:
            _, lower, info, nugget = backend.while_loop(
                lambda state: state[2].any() & (state[0] < JITTER_TRIES),
                retry,
                (0, lower, info, nugget),
            )
            what = f"even with jitter {jitter * 10 ** (JITTER_TRIES - 1):g}, the matrix"
        if check:
            backend.check_info(info, what)
        if jitter:
            backend.report_jitter(nugget * (info == 0))
        return backend.with_layout(lower, matrix_like(a)), info, nugget


def _half_triangle(backend: Backend, a: Array) -> Array:
    return (backend.tril(a) + backend.tril(a, -1)) / 2


class Adjoint(Operation):
    """The gradient by A, from that by L: L^-H S L^-1, where S is Hermitian with L^H G's half."""

    name, inputs = "adjoint", ("lower", "gradient")

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        return [tuple(arrays[0].shape)]

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(arrays[0].shape), "row_major")]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, grad_lower = arguments
        if not is_many_small(lower):
            return super().compute(backend, *arguments)
        half = _half_triangle(
            backend, backend.matmul(backend.adjoint(backend.tril(lower)), backend.tril(grad_lower))
        )
        (half,) = TRSM.compute(backend, lower, half, True)
        (half,) = TRSM.compute(backend, lower, backend.adjoint(half), True)
        return (backend.with_layout((half + backend.adjoint(half)) / 2, *self.results(lower)),)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return *arrays, results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, grad_lower, grad_a = saved
        # With S the Hermitian part of the result's gradient, L^-1 S L^-H.
        right = backend.adjoint(
            TRSM(backend, lower, (grads[0] + backend.adjoint(grads[0])) / 2, False)
        )
        half = _half_triangle(backend, TRSM(backend, lower, right, False))
        through_lower = backend.matmul(
            backend.tril(grad_lower), backend.adjoint(half)
        ) - 2 * backend.matmul(grad_a, right)
        return backend.tril(through_lower), TRMM(backend, lower, half, False)


POTRF, POTRF_BY_ROWS, POTRF_WITH_JITTER, ADJOINT = (
    Potrf(),
    PotrfByRows(),
    PotrfWithJitter(),
    Adjoint(),
)
