"""Operations that use a factor L: solves, products, the inverse and the determinant."""

from .._arrays import RightHandSides
from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import (
    Context,
    Operation,
    diagonal,
    hermitian_part,
    info_for,
    is_many_small,
    matrix_like,
    sum_of_products,
)


def logdet(backend: Backend, lower: Array) -> Array:
    return 2 * backend.xp.log(abs(diagonal(lower))).sum(-1)


class OnRightHandSides(Operation):
    """An operation that takes L and B, and returns an X of B's shape."""

    outputs = by_column = ("x",)
    saves = ("lower", "x")

    def specs(self, lower: Array, b: Array) -> list[ResultSpec]:
        return [matrix_like(b)]


class Potrs(OnRightHandSides):
    """X = A^-1 B."""

    name = "potrs"

    def compute(self, backend: Backend, lower: Array, b: Array) -> Arrays:
        return backend.run("potrs", (lower, b), self.specs(lower, b))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        lower, x = ctx.saved
        grad_b = POTRS(backend, lower, ctx.grads[0])
        if not ctx.needed[0]:
            return None, grad_b
        right = TRMM(backend, lower, backend.join_columns((x, grad_b)), adjoint=True)
        return backend.tril(sum_of_products(backend, (grad_b, x), (-right,))), grad_b

    def tangent(
        self, backend: Backend, lower: Array, x: Array, d_lower: Array, d_b: Array
    ) -> Arrays:
        for left, right in ((d_lower, lower), (lower, d_lower)):
            d_b = d_b - TRMM(backend, left, TRMM(backend, right, x, adjoint=True), adjoint=False)
        return (POTRS(backend, lower, d_b),)


class Trsm(OnRightHandSides):
    """X = L^-1 B, or with `adjoint` L^-H B. With `unit`, L's diagonal counts as all ones."""

    def __init__(self, name: str, unit: bool) -> None:
        super().__init__()
        self.name, self.unit = name, unit

    def compute(self, backend: Backend, lower: Array, b: Array, *, adjoint: bool) -> Arrays:
        specs = self.specs(lower, b)
        return backend.run("trsm", (lower, b), specs, adjoint=adjoint, unit=self.unit)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (lower, x), adjoint = ctx.saved, ctx.options["adjoint"]
        grad_b = self(backend, lower, ctx.grads[0], adjoint=not adjoint)
        if not ctx.needed[0]:
            return None, grad_b
        u, v = (x, grad_b) if adjoint else (grad_b, x)
        return backend.tril(backend.matmul(-u, backend.adjoint(v)), -self.unit), grad_b

    def tangent(
        self, backend: Backend, lower: Array, x: Array, d_lower: Array, d_b: Array, *, adjoint: bool
    ) -> Arrays:
        change = TRMM(
            backend, backend.tril(d_lower, -1) if self.unit else d_lower, x, adjoint=adjoint
        )
        return (self(backend, lower, d_b - change, adjoint=adjoint),)


class Trmm(OnRightHandSides):
    """X = L B, or with `adjoint` L^H B."""

    name, saves = "trmm", ("lower", "b")

    def compute(self, backend: Backend, lower: Array, b: Array, *, adjoint: bool) -> Arrays:
        if not is_many_small(lower):
            return backend.run("trmm", (lower, b), self.specs(lower, b), adjoint=adjoint)
        lower = backend.tril(lower)
        product = backend.matmul(backend.adjoint(lower) if adjoint else lower, b)
        return (backend.with_layout(product, matrix_like(b)),)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (lower, b), (grad_x,), adjoint = ctx.saved, ctx.grads, ctx.options["adjoint"]
        u, v = (b, grad_x) if adjoint else (grad_x, b)
        return (
            backend.tril(backend.matmul(u, backend.adjoint(v))) if ctx.needed[0] else None,
            TRMM(backend, lower, grad_x, adjoint=not adjoint) if ctx.needed[1] else None,
        )

    def tangent(
        self, backend: Backend, lower: Array, b: Array, d_lower: Array, d_b: Array, *, adjoint: bool
    ) -> Arrays:
        return (
            TRMM(backend, d_lower, b, adjoint=adjoint) + TRMM(backend, lower, d_b, adjoint=adjoint),
        )


class Potri(Operation):
    """A^-1. A zero on the factor's diagonal gives NaN."""

    name, outputs, saves = "potri", ("inverse", "info"), ("lower", "inverse")

    def specs(self, lower: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(lower.shape), "row_major"), info_for(lower)]

    def compute(self, backend: Backend, lower: Array) -> Arrays:
        return backend.run("potri", (lower,), self.specs(lower))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (lower, inverse), grad = ctx.saved, ctx.grads[0]
        # -A^-1 (G + G^H) A^-1 L, where A^-1 L = L^-H
        solved = TRSM(backend, lower, grad + backend.adjoint(grad), adjoint=False)
        return (-backend.tril(backend.matmul(inverse, backend.adjoint(solved))),)

    def tangent(self, backend: Backend, lower: Array, inverse: Array, d_lower: Array) -> Arrays:
        half = TRSM(backend, lower, TRMM(backend, d_lower, inverse, adjoint=True), adjoint=True)
        return -2 * hermitian_part(backend, half), None


POTRS, TRMM, POTRI = Potrs(), Trmm(), Potri()
TRSM, UNIT_TRSM = Trsm("trsm", unit=False), Trsm("unit_trsm", unit=True)


def solve_triangular(
    backend: Backend,
    a: Array,
    b: Array,
    *,
    lower: bool,
    transposed: bool,
    conjugate: bool,
    unit: bool,
) -> Array:
    """Returns T^-1 B for the triangle of `a`, which may be transposed and conjugated first."""
    # An upper triangle is the conjugate of the adjoint of a lower one.
    triangle, adjoint = a if lower else backend.transpose(a), lower == transposed
    rhs = RightHandSides(backend, triangle, b.conj() if conjugate != adjoint else b)
    x = rhs.restore((UNIT_TRSM if unit else TRSM)(backend, triangle, rhs.array, adjoint=adjoint))
    return x.conj() if conjugate != adjoint else x
