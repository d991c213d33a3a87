"""EnvelopeFactor: the factor of a Banded or a BlockArrow."""

from typing import Any, NoReturn, cast

from .._arrays import RightHandSides, centred, with_mean
from .._backends.base import Array, Arrays
from .._backends.registry import as_arrays, capturable
from .._factor import Factor
from .._operations.systems import log_density, quadratic_forms
from .._typing import A
from .matrices import Envelope
from .operations import OF_PATTERN, Operations


class EnvelopeFactor(Factor[A]):
    """A Factor that has its matrix's pattern. It has no method that would need a dense matrix."""

    def __init__(self, a: Envelope[A], jitter: float, check: bool, overwrite: bool) -> None:
        self._kind = type(a)
        backend, parts = as_arrays(*a._parts())
        factorize = self._operations.factorize
        may_overwrite = (backend.may_overwrite(p) and backend.is_row_major(p) for p in parts)
        if overwrite and not jitter and all(may_overwrite):
            results = factorize.factorize(backend, parts, jitter, check, in_place=True)
        else:
            results = factorize(backend, *parts, jitter=jitter, check=check)
        self._parts: Arrays = tuple(results[:-2])
        self.info, self.jitter = results[-2:]

    @property
    def _operations(self) -> Operations:
        return OF_PATTERN[self._kind._pattern]

    @property
    def _one_array(self) -> Array:
        return self._parts[0]

    @property
    def shape(self) -> tuple[int, ...]:
        n = self._kind._pattern.order(self._parts)
        return (*self._parts[0].shape[:-2], n, n)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"Factor(shape={self.shape}, dtype={self._parts[0].dtype})"

    @property
    @capturable
    def lower(self) -> Any:  # type: ignore[override]
        """L's `ab` for a Banded. For a BlockArrow, a tuple of its four arrays."""
        backend, parts = as_arrays(*self._parts)
        arrays = self._kind._arrays_of(self._operations.lower.on_parts(backend, *parts))
        return arrays[0] if len(arrays) == 1 else arrays

    @capturable
    def _on_columns(self, b: Any, **sweep: bool) -> A:
        backend, (b, *parts) = as_arrays(b, *self._parts)
        rhs = RightHandSides(backend, self, b)
        operation = self._operations.sweep if sweep else self._operations.solve
        return cast(A, rhs.restore(operation(backend, *parts, rhs.array, **sweep)))

    def solve(self, b: Any) -> A:
        return self._on_columns(b)

    def whiten(self, b: Any, *, adjoint: bool = False) -> A:
        return self._on_columns(b, solving=True, adjoint=bool(adjoint))

    def sample(self, noise: Any) -> A:
        return self._on_columns(noise, solving=False, adjoint=False)

    @capturable
    def logdet(self) -> A:
        backend, parts = as_arrays(*self._parts)
        return cast(A, self._operations.logdet(backend, *parts))

    @capturable
    def logpdf(self, x: Any, *, mean: Any = None) -> A:
        backend, arrays = as_arrays(*with_mean(mean, *self._parts, x))
        parts, (x, *given) = arrays[: len(self._parts)], arrays[len(self._parts) :]
        rhs = RightHandSides(backend, self, centred(x, given[0] if given else mean, self.shape[-1]))
        forms = quadratic_forms(rhs.array, self._operations.solve(backend, *parts, rhs.array))
        half_logdet = self._operations.logdet(backend, *parts) / 2
        density = log_density(backend, rhs.array, forms, half_logdet)
        return cast(A, rhs.restore(density)[..., 0, 0][()])

    @capturable
    def selected_inverse(self) -> Any:
        backend, parts = as_arrays(*self._parts)
        return self._kind._from_parts(self._operations.inverse.on_parts(backend, *parts))

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            f"the factor of a {self._kind.__name__} has no inverse, rcond, extend, update or downdate. "
            "selected_inverse() gives the inverse's entries within the pattern"
        )

    inverse = rcond = extend = update = downdate = _refuse
