"""The Gram matrix X^H X."""

from .. import _tuning
from .._backends.base import Array, Arrays, Backend, ResultSpec
from .base import Context, Operation, hermitian_part, is_many_small


class Gram(Operation):
    """X^H X, with both triangles."""

    name, outputs, saves, takes_square = "gram", ("gram",), ("x",), False

    def specs(self, x: Array) -> list[ResultSpec]:
        return [ResultSpec((*x.shape[:-2], x.shape[-1], x.shape[-1]), "row_major")]

    def compute(self, backend: Backend, x: Array) -> Arrays:
        if is_many_small(x) and x.shape[-2] <= _tuning.MAX_SMALL_ORDER:
            product = backend.matmul(backend.adjoint(x), x)
            return (backend.with_layout(hermitian_part(backend, product), *self.specs(x)),)
        gains = min(x.shape[-2:]) >= _tuning.MIN_WAITING_GRAM and x.real.dtype.itemsize == 8
        return backend.run("gram", (x,), self.specs(x), wait=gains and not backend.is_capturing(x))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        (x,), (grad,) = ctx.saved, ctx.grads
        return (backend.matmul(x, grad + backend.adjoint(grad)),)

    def tangent(self, backend: Backend, x: Array, d_x: Array) -> Arrays:
        return (2 * hermitian_part(backend, backend.matmul(backend.adjoint(x), d_x)),)


GRAM = Gram()
