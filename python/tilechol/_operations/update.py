"""Operations that make a factor from another: extension, update and downdate."""

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Context, Operation, info_for, matrix_like, pivot_row
from .factorization import ADJOINT, factor_tangent
from .triangular import TRMM, TRSM


class Extend(Operation):
    """The factor of [[A, B], [B^H, C]], where B is `cross` and C is `block`."""

    name, outputs, saves = "extend", ("extended", "info"), ("lower", "extended")
    waits_if = ("check",)

    def expected_shapes(self, first: Array, *others: Array) -> list[tuple[int, ...]]:
        k = others[0].shape[-1]
        return [(*first.shape[:-1], k), (*first.shape[:-2], k, k)]

    def specs(self, lower: Array, cross: Array, block: Array) -> list[ResultSpec]:
        *batch, n, k = cross.shape
        return [ResultSpec((*batch, n + k, n + k), "matrix"), info_for(lower)]

    def compute(
        self, backend: Backend, lower: Array, cross: Array, block: Array, *, check: bool
    ) -> Arrays:
        extended, info = backend.run(
            "extend", (lower, cross, block), self.specs(lower, cross, block)
        )
        if check:
            backend.check_info(
                info,
                "the extended matrix",
                lambda at, _: (backend.tril(lower[at]), cross[at], backend.tril(block[at])),
            )
        return extended, info

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        # Goes back through L22 = chol(C - L21 L21^H), and then through L21^H = L11^-1 B.
        (lower, extended), grad = ctx.saved, ctx.grads[0]
        n = lower.shape[-1]
        l21 = extended[..., n:, :n]
        grad_block = ADJOINT(backend, extended[..., n:, n:], grad[..., n:, n:])
        grad_l21 = grad[..., n:, :n] - 2 * backend.matmul(grad_block, l21)
        grad_cross = TRSM(backend, lower, backend.adjoint(grad_l21), adjoint=True)
        grad_lower = None
        if ctx.needed[0]:
            grad_lower = backend.tril(grad[..., :n, :n] - backend.matmul(grad_cross, l21))
        return grad_lower, grad_cross, grad_block

    def tangent(
        self,
        backend: Backend,
        lower: Array,
        extended: Array,
        d_lower: Array,
        d_cross: Array,
        d_block: Array,
        *,
        check: bool,
    ) -> Arrays:
        n = lower.shape[-1]
        right = backend.adjoint(extended[..., n:, :n])  # L21^H
        (d_right,) = TRSM.tangent(backend, lower, right, d_lower, d_cross, adjoint=False)
        d_schur = d_block - 2 * backend.matmul(backend.adjoint(d_right), right)
        d_l22 = factor_tangent(backend, extended[..., n:, n:], d_schur)
        top = backend.join_columns((backend.tril(d_lower), backend.xp.zeros_like(d_cross)))
        bottom = backend.join_columns((backend.adjoint(d_right), d_l22))
        return backend.transpose(
            backend.join_columns(tuple(map(backend.transpose, (top, bottom))))
        ), None


class Update(Operation):
    """The factor of A + sign X X^H. With a positive sign, only a NaN or Inf makes it fail."""

    outputs, saves, waits_if = ("updated", "info"), ("lower", "x", "updated"), ("check",)

    def __init__(self, name: str, sign: int) -> None:
        super().__init__()
        self.name, self.sign = name, sign

    def specs(self, lower: Array, x: Array) -> list[ResultSpec]:
        return [matrix_like(lower), info_for(lower)]

    def compute(self, backend: Backend, lower: Array, x: Array, *, check: bool) -> Arrays:
        specs = self.specs(lower, x)
        updated, info = backend.run("update", (lower, x), specs, downdate=self.sign < 0)
        if check:
            backend.check_info(
                info,
                f"the {self.name}d matrix",
                lambda at, pivot: (*pivot_row(lower)(at, pivot), x[at][pivot - 1]),
            )
        return updated, info

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        lower, x, updated = ctx.saved
        grad_a = ADJOINT(backend, updated, ctx.grads[0])
        grad_lower = None
        if ctx.needed[0]:  # A = L L^H, so this is the lower triangle of 2 grad_a L
            grad_lower = 2 * backend.tril(
                backend.adjoint(TRMM(backend, lower, grad_a, adjoint=True))
            )
        return grad_lower, 2 * self.sign * backend.matmul(grad_a, x)

    def tangent(
        self,
        backend: Backend,
        lower: Array,
        x: Array,
        updated: Array,
        d_lower: Array,
        d_x: Array,
        *,
        check: bool,
    ) -> Arrays:
        half = TRMM(backend, lower, backend.adjoint(backend.tril(d_lower)), adjoint=False)
        half = half + self.sign * backend.matmul(x, backend.adjoint(d_x))
        return factor_tangent(backend, updated, 2 * half), None


EXTEND, UPDATE, DOWNDATE = Extend(), Update("update", 1), Update("downdate", -1)
