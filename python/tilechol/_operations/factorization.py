"""The factorization A = L L^H, its variants and its adjoint."""

import math
from collections.abc import Callable

from .. import _tuning
from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import (
    Context,
    Operation,
    hermitian_part,
    info_for,
    is_many_small,
    matrix_like,
    pivot_row,
    real_for,
)
from .triangular import TRMM, TRSM

JITTER_TRIES = 6  # the nugget grows tenfold each time


def next_nugget(backend: Backend, nugget: Array, jitter: float) -> Array:
    return backend.xp.where(nugget > 0, 10 * nugget, jitter)


def failed_matrix(jitter: float) -> str:
    """Names the matrix in the error for one that no nugget has helped."""
    largest = jitter * 10 ** (JITTER_TRIES - 1)
    return f"even with jitter {largest:g}, the matrix" if jitter else "the matrix"


def retry_with_jitter(
    backend: Backend, first: Arrays, attempt: Callable[[Array], Arrays], jitter: float
) -> Arrays:
    """Calls `attempt` with a growing nugget for each matrix that has failed. Its results, like the
    `first` ones, are a factor's arrays and then the infos. Returns the last ones, and the nuggets."""

    def should_retry(state: Arrays) -> Array:
        return state[-2].any() & (state[0] < JITTER_TRIES)

    def retry(state: Arrays) -> Arrays:
        tries, *_, info, nugget = state
        nugget = backend.xp.where(info != 0, next_nugget(backend, nugget, jitter), nugget)
        return (tries + 1, *attempt(nugget), nugget)

    no_nuggets = backend.xp.zeros_like(first[-1], dtype=first[0].real.dtype)
    return backend.while_loop(should_retry, retry, (0, *first, no_nuggets))[1:]


def gains_from_waiting(a: Array) -> bool:
    is_double = (
        a.ndim > 1 and a.shape[-1] >= _tuning.MIN_WAITING_ORDER and a.real.dtype.itemsize == 8
    )
    return bool(is_double and math.prod(a.shape[:-2]) == 1)


def _should_wait(backend: Backend, a: Array) -> bool:
    return backend.waits_for_info and gains_from_waiting(a) and not backend.is_capturing(a)


class Factorization(Operation):
    """An operation that takes A, and returns L and LAPACK's info."""

    outputs: tuple[str, ...] = ("lower", "info")
    saves = ("lower",)

    def specs(self, a: Array) -> list[ResultSpec]:
        return [matrix_like(a), info_for(a)]

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        return (None if ctx.grads[0] is None else ADJOINT(backend, ctx.saved[0], ctx.grads[0]),)

    def tangent(self, backend: Backend, lower: Array, d_a: Array, **options: float) -> Arrays:
        return factor_tangent(backend, lower, d_a), *(None for _ in self.outputs[1:])


class Potrf(Factorization):
    """A failed factor is NaN, and with `check` also an error."""

    name, waits_if = "potrf", ("check",)

    def compute(self, backend: Backend, a: Array, *, check: bool) -> Arrays:
        lower, info = self.unchecked(backend, a, awaited=check)
        if check:
            backend.check_info(info, "the matrix", pivot_row(a))
        return lower, info

    def unchecked(self, backend: Backend, a: Array, *, awaited: bool) -> Arrays:
        """Returns L and info. `awaited` says that the caller will look at the info."""
        wait = awaited and _should_wait(backend, a)
        return backend.run(
            "potrf", (a,), self.specs(a), nan_on_failure=True, reject_infinity=False, wait=wait
        )


class PotrfPartial(Factorization):
    """A failed factor is left partly computed, as by `torch.linalg.cholesky_ex`.

    On a GPU that also fails on an infinite pivot, except in a batch or an upper triangle.
    """

    name, waits_if = "potrf_partial", ("wait",)

    def compute(self, backend: Backend, a: Array, *, wait: bool) -> Arrays:
        specs = self.specs(a)
        reject = specs[0].kind == "matrix" and math.prod(a.shape[:-2]) == 1
        return backend.run(
            "potrf", (a,), specs, nan_on_failure=False, reject_infinity=reject, wait=wait
        )


class PotrfPartialByRows(PotrfPartial):
    """The same with L in row-major order, which is an upper factor in column-major order."""

    name = "potrf_partial_by_rows"

    def specs(self, a: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(a.shape), "row_major"), info_for(a)]


class PotrfWithJitter(Factorization):
    """Retries each failed matrix with a growing nugget on its diagonal, and also returns that.

    The gradient takes the nugget as a constant.
    """

    name, outputs, always_waits = "potrf_with_jitter", ("lower", "info", "nugget"), True

    def specs(self, a: Array) -> list[ResultSpec]:
        return [*super().specs(a), real_for(a)]

    def compute(self, backend: Backend, a: Array, *, jitter: float, check: bool) -> Arrays:
        def attempt(nugget: Array) -> Arrays:
            shifted = backend.add_scaled(a, nugget[..., None, None], backend.identity(a))
            return POTRF.unchecked(backend, shifted, awaited=True)

        first = POTRF.unchecked(backend, a, awaited=True)
        lower, info, nugget = retry_with_jitter(backend, first, attempt, jitter)
        if check:
            backend.check_info(info, failed_matrix(jitter), pivot_row(a))
        backend.report_jitter(nugget * (info == 0))
        return backend.with_layout(lower, matrix_like(a)), info, nugget


class Adjoint(Operation):
    """The gradient by A, from the gradient G by L.

    That is the Hermitian part of L^-H Phi(L^H G) L^-1, where Phi is `_half_triangle`.
    """

    name, outputs, saves = "adjoint", ("grad_a",), ("lower", "grad_lower", "grad_a")

    def expected_shapes(self, first: Array, *others: Array) -> list[tuple[int, ...]]:
        return [tuple(first.shape)]

    def specs(self, lower: Array, grad_lower: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(lower.shape), "row_major")]

    def compute(self, backend: Backend, lower: Array, grad_lower: Array) -> Arrays:
        specs = self.specs(lower, grad_lower)
        # In compiled code these few steps beat the native recursion on one small matrix too.
        is_small = backend.fuses() and lower.shape[-1] <= _tuning.MAX_SMALL_ORDER
        if not (is_small or is_many_small(lower)):
            return backend.run("adjoint", (lower, grad_lower), specs)
        product = backend.matmul(backend.adjoint(backend.tril(lower)), backend.tril(grad_lower))
        # The solves can make the skew part far larger than the result, so it goes before them.
        middle = hermitian_part(backend, _half_triangle(backend, product))
        (half,) = TRSM.compute(backend, lower, middle, adjoint=True)
        (half,) = TRSM.compute(backend, lower, backend.adjoint(half), adjoint=True)
        return (backend.with_layout(hermitian_part(backend, half), *specs),)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (lower, grad_lower, grad_a), (grad,) = ctx.saved, ctx.grads
        # With S the Hermitian part of the output's gradient, `half` is Phi(L^-1 S L^-H).
        right = backend.adjoint(TRSM(backend, lower, hermitian_part(backend, grad), adjoint=False))
        half = _half_triangle(backend, TRSM(backend, lower, right, adjoint=False))
        through_product = backend.matmul(backend.tril(grad_lower), backend.adjoint(half))
        through_solves = -2 * backend.matmul(grad_a, right)
        return backend.tril(through_product + through_solves), TRMM(
            backend, lower, half, adjoint=False
        )

    def tangent(
        self,
        backend: Backend,
        lower: Array,
        grad_lower: Array,
        grad_a: Array,
        d_lower: Array,
        d_grad: Array,
    ) -> Arrays:
        product = TRMM(backend, d_lower, backend.tril(grad_lower), adjoint=True)
        middle = hermitian_part(backend, _half_triangle(backend, product))
        half = backend.adjoint(TRSM(backend, lower, middle, adjoint=True))
        half = half - 2 * TRMM(backend, d_lower, grad_a, adjoint=True)
        by_lower = hermitian_part(backend, TRSM(backend, lower, half, adjoint=True))
        return (by_lower + ADJOINT(backend, lower, d_grad),)


def factor_tangent(backend: Backend, lower: Array, d_a: Array) -> Array:
    """Returns L Phi(L^-1 S L^-H), where S is the Hermitian part of A's tangent."""
    right = backend.adjoint(TRSM(backend, lower, hermitian_part(backend, d_a), adjoint=False))
    half = _half_triangle(backend, TRSM(backend, lower, right, adjoint=False))
    return TRMM(backend, lower, half, adjoint=False)


def _half_triangle(backend: Backend, a: Array) -> Array:
    """Returns the lower triangle, with its diagonal halved."""
    return (backend.tril(a) + backend.tril(a, -1)) / 2


POTRF, POTRF_WITH_JITTER, ADJOINT = Potrf(), PotrfWithJitter(), Adjoint()
POTRF_PARTIAL, POTRF_PARTIAL_BY_ROWS = PotrfPartial(), PotrfPartialByRows()


def _factorize_in_place(backend: Backend, a: Array, check: bool) -> Arrays:
    """A checked failure leaves the factor partly computed, and so shows any NaN in the pivot's row."""
    lower, info = backend.run(
        "potrf",
        (a,),
        [ResultSpec(tuple(a.shape), "in_place"), info_for(a)],
        nan_on_failure=not check or backend.is_capturing(a),
        reject_infinity=False,
        wait=check and _should_wait(backend, a),
    )
    if check:
        backend.check_info(info, "the matrix", pivot_row(lower))
    return lower, info


def factorize(backend: Backend, a: Array, jitter: float, check: bool, overwrite: bool) -> Arrays:
    """Returns L, LAPACK's info and the nugget of each matrix, which is 0.0 without jitter."""
    if jitter:
        return tuple(POTRF_WITH_JITTER(backend, a, jitter=jitter, check=check))
    if overwrite and backend.may_overwrite(a):
        return *_factorize_in_place(backend, a, check), 0.0
    return *POTRF(backend, a, check=check), 0.0
