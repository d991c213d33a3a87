"""The public classes Banded and BlockArrow."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeVar, cast

from .._arrays import RightHandSides, common_batch
from .._backends.base import Array, Arrays, Backend
from .._backends.registry import as_arrays
from .._typing import A
from .patterns import ARROW, BAND, Pattern, join_rows

_Own = TypeVar("_Own", bound="Envelope[Any]")


class Envelope(ABC, Generic[A]):
    """A Hermitian matrix, or a batch, that is zero outside a pattern."""

    _pattern: ClassVar[Pattern]
    _fields: ClassVar[tuple[str, ...]]  # the constructor's arrays

    @abstractmethod
    def _parts(self) -> Arrays:
        """Returns the arrays as the operations take them, with one batch shape."""

    @staticmethod
    @abstractmethod
    def _arrays_of(parts: Arrays) -> Arrays:
        """Returns such parts as the constructor takes them."""

    @classmethod
    def _from_parts(cls: type[_Own], parts: Arrays) -> _Own:
        return cls(*cls._arrays_of(parts))

    @property
    def _one_array(self) -> Array:
        return getattr(self, self._fields[0])

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape (..., n, n) that the dense matrices would have."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self._one_array.dtype})"

    def main_diagonal(self) -> A:
        """Returns the real diagonal, in shape (..., n). That of a selected inverse is the variances."""
        backend, parts = as_arrays(*self._parts())
        return cast(A, self._pattern.diagonal(backend, parts).real)

    def __matmul__(self, x: Any) -> A:
        """Returns A X, for `x` of shape (n,) or (..., n, k)."""
        backend, (x, *parts) = as_arrays(x, *self._parts())
        rhs = RightHandSides(backend, self, x)
        half = self._pattern.triangle(backend, tuple(parts))
        return cast(A, rhs.restore(self._pattern.hermitian_product(backend, half, rhs.array)))


class Banded(Envelope[A]):
    """A band matrix, for `factor`, `solve` and `gaussian_logpdf`.

    Args:
        ab: The lower band, of shape (..., kd + 1, n), with `ab[d, j] = A[j + d, j]`. That is LAPACK's
            storage, and SciPy's with `lower=True`. Entries with j + d >= n are not read.
    """

    _pattern, _fields = BAND, ("ab",)

    def __init__(self, ab: A) -> None:
        self.ab: A = as_arrays(ab)[1][0]
        if len(self.ab.shape) < 2 or self.ab.shape[-2] == 0:
            raise ValueError(f"ab must have shape (..., kd + 1, n), and has {tuple(self.ab.shape)}")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.ab.shape[:-2], self.ab.shape[-1], self.ab.shape[-1])

    def _parts(self) -> Arrays:
        return self._arrays_of((self.ab,))

    @staticmethod
    def _arrays_of(parts: Arrays) -> Arrays:
        backend, (band,) = as_arrays(*parts)
        return (backend.transpose(band),)


class BlockArrow(Envelope[A]):
    """A block-tridiagonal matrix with a dense border, for `factor`, `solve` and `gaussian_logpdf`.

    Its order is count * b + m. Only the lower triangles of `diagonal` and `tip` are read.

    Args:
        diagonal: The blocks on the diagonal, of shape (..., count, b, b).
        lower: The blocks below those, of shape (..., count - 1, b, b).
        arrow: The blocks of the last m rows, of shape (..., count, m, b). By default m is 0.
        tip: The last block on the diagonal, of shape (..., m, m). It is given with `arrow`.
    """

    _pattern, _fields = ARROW, ("diagonal", "lower", "arrow", "tip")

    def __init__(self, diagonal: A, lower: A, arrow: A | None = None, tip: A | None = None) -> None:
        if (arrow is None) != (tip is None):
            raise ValueError("arrow and tip must be given together")
        backend, arrays = as_arrays(diagonal, lower, *(() if tip is None else (arrow, tip)))
        first = arrays[0]
        if first.ndim < 3 or first.shape[-1] != first.shape[-2] or 0 in first.shape[-3:]:
            raise ValueError(
                f"diagonal must have shape (..., count, b, b) with count, b > 0, and has {tuple(first.shape)}"
            )
        if tip is None:
            arrays = (*arrays, first[..., :0, :], first[..., 0, :0, :0])
        count, b = first.shape[-3:-1]
        m = arrays[3].shape[-1] if arrays[3].ndim else 1
        wanted = ((count, b, b), (count - 1, b, b), (count, m, b), (m, m))
        for name, a, shape in zip(self._fields, arrays, wanted, strict=True):
            if tuple(a.shape[-len(shape) :]) != shape:
                expected = ", ".join(map(str, shape))
                raise ValueError(
                    f"{name} must have shape (..., {expected}), and has {tuple(a.shape)}"
                )
        arrays = _with_one_batch(backend, arrays, wanted)
        self.diagonal: A = arrays[0]
        self.lower: A = arrays[1]
        self.arrow: A = arrays[2]
        self.tip: A = arrays[3]

    @property
    def shape(self) -> tuple[int, ...]:
        *batch, count, b, _ = self.diagonal.shape
        n = count * b + self.tip.shape[-1]
        return (*batch, n, n)

    def _parts(self) -> Arrays:
        return *map(join_rows, (self.diagonal, self.lower, self.arrow)), self.tip

    @staticmethod
    def _arrays_of(parts: Arrays) -> Arrays:
        return ARROW.blocks(parts)


def _with_one_batch(
    backend: Backend, arrays: Arrays, shapes: tuple[tuple[int, ...], ...]
) -> Arrays:
    batch = common_batch(*(a[..., 0] for a in arrays[:3]), arrays[3])
    return tuple(
        a if tuple(a.shape) == (*batch, *shape) else backend.xp.broadcast_to(a, (*batch, *shape))
        for a, shape in zip(arrays, shapes, strict=True)
    )
