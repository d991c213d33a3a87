"""Operations that make a factor from another: extension, update and downdate."""

from collections.abc import Sequence
from typing import Any

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Operation, info_for, matrix_like
from .factorization import ADJOINT
from .triangular import TRMM, TRSM


def _grad_factor(backend: Backend, lower: Array, grad_a: Array) -> Array:
    """The gradient by L, from the Hermitian one by L L^H."""
    return 2 * backend.tril(backend.adjoint(TRMM(backend, lower, grad_a, True)))


class Extend(Operation):
    name, inputs, options, outputs = "extend", ("lower", "cross", "block"), ("bool check",), 2
    can_wait = True

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        k = arrays[1].shape[-1]
        return [(*arrays[0].shape[:-1], k), (*arrays[0].shape[:-2], k, k)]

    def results(self, *arrays: Array) -> list[ResultSpec]:
        *batch, n, k = arrays[1].shape
        return [ResultSpec((*batch, n + k, n + k), "matrix"), info_for(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, info = backend.run("extend", arguments[:3], self.results(*arguments[:3]))
        if arguments[-1]:
            backend.check_info(info, "the extended matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        # Back through L22 = chol(C - L21 L21^H), and then L21^H = L11^-1 B.
        (lower, extended), grad, n = saved, grads[0], saved[0].shape[-1]
        rows = extended[..., n:, :n]
        grad_block = ADJOINT(backend, extended[..., n:, n:], grad[..., n:, n:])
        grad_rows = grad[..., n:, :n] - 2 * backend.matmul(grad_block, rows)
        grad_cross = TRSM(backend, lower, backend.adjoint(grad_rows), True)
        if not needed[0]:
            return None, grad_cross, grad_block
        return (
            backend.tril(grad[..., :n, :n] - backend.matmul(grad_cross, rows)),
            grad_cross,
            grad_block,
        )


class Update(Operation):
    """The factor of A + sign X X^H, and info. Only a NaN or Inf makes an update fail."""

    name, inputs, options, outputs, sign = "update", ("lower", "x"), ("bool check",), 2, 1
    can_wait = True

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [matrix_like(arrays[0]), info_for(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, x, check = arguments
        lower, info = backend.run("update", (lower, x), self.results(lower), downdate=self.sign < 0)
        if check:
            backend.check_info(info, f"the {self.name}d matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return *arrays, results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x, changed = saved
        grad_a = ADJOINT(backend, changed, grads[0])
        grad_lower = _grad_factor(backend, lower, grad_a) if needed[0] else None
        return grad_lower, 2 * self.sign * backend.matmul(grad_a, x)


class Downdate(Update):
    name, sign = "downdate", -1


EXTEND, UPDATE, DOWNDATE = Extend(), Update(), Downdate()
