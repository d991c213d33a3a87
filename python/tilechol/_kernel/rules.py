"""What a factored triangle can compute from right-hand sides B, and the derivatives of that."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from .._backends.base import Array, Arrays
from .._operations.factorization import ADJOINT
from .._operations.systems import quadratic_forms
from .storage import Packed


class Gradient(NamedTuple):
    """The gradient by A, in PyTorch's convention: `scale` A^-1 + U V^H + V U^H."""

    u: Array
    v: Array
    scale: Array = None


def _solved(storage: Packed, factor: Any, b: Array) -> Array:
    z = storage.sweep(factor, b, solving=True, adjoint=False)
    return storage.sweep(factor, z, solving=True, adjoint=True)


@dataclass(frozen=True)
class Solve:
    """A^-1 B. The other rules have the same methods."""

    # Whether the gradient by A has a scale. `backward` then needs no factor.
    needs_inverse: ClassVar[bool] = False

    def forward(self, storage: Packed, factor: Any, b: Array) -> tuple[Arrays, Array]:
        """Returns the results, and the array that `backward` needs."""
        x = _solved(storage, factor, b)
        return (x,), x

    def backward(
        self, storage: Packed, factor: Any, saved: Array, grads: Arrays, by_a: bool
    ) -> tuple[Array, Gradient | None]:
        """Returns the gradient by B, and that by A, which may be None unless `by_a`."""
        grad_b = _solved(storage, factor, grads[0])
        return grad_b, Gradient(grad_b / -2, saved)


@dataclass(frozen=True)
class Forms(Solve):
    """b^H A^-1 b for each column, with one solve."""

    def forward(self, storage: Packed, factor: Any, b: Array) -> tuple[Arrays, Array]:
        z = storage.sweep(factor, b, solving=True, adjoint=False)
        return (quadratic_forms(z, z),), z

    def backward(
        self, storage: Packed, factor: Any, saved: Array, grads: Arrays, by_a: bool
    ) -> tuple[Array, Gradient | None]:
        x = storage.sweep(factor, saved, solving=True, adjoint=True)
        return 2 * grads[0] * x, Gradient(x * (grads[0] / -2), x)


@dataclass(frozen=True)
class FormsAndLogdet(Solve):
    """The same, and ln det A."""

    needs_inverse = True

    def forward(self, storage: Packed, factor: Any, b: Array) -> tuple[Arrays, Array]:
        (forms,), z = Forms().forward(storage, factor, b)
        x = storage.sweep(factor, z, solving=True, adjoint=True)
        return (forms, storage.logdet(factor, b)), x

    def backward(
        self, storage: Packed, factor: Any, saved: Array, grads: Arrays, by_a: bool
    ) -> tuple[Array, Gradient | None]:
        return 2 * grads[0] * saved, Gradient(saved * (grads[0] / -2), saved, grads[1])


@dataclass(frozen=True)
class Sweep(Solve):
    """L B, or with `solving` L^-1 B, where `adjoint` puts L^H for L.

    The gradient by A has no low rank, and so is the one thing that takes whole matrices.
    """

    solving: bool
    adjoint: bool

    def forward(self, storage: Packed, factor: Any, b: Array) -> tuple[Arrays, Array]:
        x = storage.sweep(factor, b, solving=self.solving, adjoint=self.adjoint)
        return (x,), x if self.solving else b

    def backward(
        self, storage: Packed, factor: Any, saved: Array, grads: Arrays, by_a: bool
    ) -> tuple[Array, Gradient | None]:
        backend = storage.backend
        grad_b = storage.sweep(factor, grads[0], solving=self.solving, adjoint=not self.adjoint)
        if not by_a:
            return grad_b, None
        other = -grad_b if self.solving else grads[0]
        u, v = (saved, other) if self.adjoint else (other, saved)
        identity = backend.identity(backend.transpose(saved))
        lower = storage.sweep(factor, identity, solving=False, adjoint=False)
        grad_a = ADJOINT(backend, lower, backend.matmul(u, backend.adjoint(v)))
        return grad_b, Gradient(grad_a / 2, identity)
