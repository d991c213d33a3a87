"""Operations that use a factor: solves, products, the inverse and the determinant."""

from collections.abc import Sequence
from typing import Any

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Operation, diagonal, info_for, is_many_small, matrix_like, sum_of_products


def logdet(backend: Backend, lower: Array) -> Array:
    return 2 * backend.xp.log(abs(diagonal(lower))).sum(-1)


class OnRightHandSides(Operation):
    inputs, by_column = ("lower", "b"), (0,)

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [matrix_like(arrays[1])]

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]


class Potrs(OnRightHandSides):
    name = "potrs"

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x = saved
        grad_b = POTRS(backend, lower, grads[0])
        if not needed[0]:
            return None, grad_b
        right = TRMM(backend, lower, backend.join_columns((x, grad_b)), True)
        return backend.tril(sum_of_products(backend, (grad_b, x), (-right,))), grad_b


class Trsm(OnRightHandSides):
    name, options = "trsm", ("bool adjoint",)

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x = saved
        grad_b = TRSM(backend, lower, grads[0], not options[0])
        u, v = (x, grad_b) if options[0] else (grad_b, x)
        return backend.tril(backend.matmul(-u, backend.adjoint(v))) if needed[0] else None, grad_b


class Trmm(OnRightHandSides):
    name, options = "trmm", ("bool adjoint",)

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, b, is_adjoint = arguments
        if is_many_small(lower):
            lower = backend.tril(lower)
            product = backend.matmul(backend.adjoint(lower) if is_adjoint else lower, b)
            return (backend.with_layout(product, matrix_like(b)),)
        return super().compute(backend, *arguments)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, b = saved
        u, v = (b, grads[0]) if options[0] else (grads[0], b)
        return (
            backend.tril(backend.matmul(u, backend.adjoint(v))) if needed[0] else None,
            TRMM(backend, lower, grads[0], not options[0]) if needed[1] else None,
        )


class Potri(Operation):
    """A^-1, and info. A zero on the factor's diagonal gives NaN."""

    name, inputs, outputs = "potri", ("lower",), 2

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(arrays[0].shape), "row_major"), info_for(arrays[0])]

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, inverted = saved
        # -A^-1 (G + G^H) A^-1 L, where A^-1 L = L^-H
        right = backend.adjoint(TRSM(backend, lower, grads[0] + backend.adjoint(grads[0]), False))
        return (-backend.tril(backend.matmul(inverted, right)),)


POTRS, TRSM, TRMM, POTRI = Potrs(), Trsm(), Trmm(), Potri()
