"""KernelFactor: the factor of a KernelMatrix."""

import functools
from collections.abc import Callable
from typing import Any, cast

from .. import _tuning
from .._arrays import RightHandSides, centred
from .._backends.base import Array, Arrays
from .._backends.registry import as_arrays, backend_of
from .._factor import Factor
from .._operations.base import diagonal
from .._operations.factorization import failed_matrix
from .._operations.systems import log_density
from .._typing import A
from .evaluator import Evaluator
from .matrix import KernelMatrix
from .rules import Forms, FormsAndLogdet, Solve, Sweep


class KernelFactor(Factor[A]):
    """A Factor that holds one triangle. `lower`, and the methods not listed here, make it dense."""

    ndim = 2

    def __init__(self, evaluator: Evaluator, inputs: Arrays, jitter: float, check: bool) -> None:
        self._evaluator, self._entries, self.info, self.jitter = evaluator.start(inputs, jitter)
        self._inputs, self._versions = inputs, evaluator.check_unchanged(inputs)
        backend = evaluator.backend
        if check:
            try:
                backend.check_info(self.info, failed_matrix(jitter), self._pivot_row)
            except backend.error:
                self._entries = None  # the error's traceback would keep it
                raise
        if jitter:
            backend.report_jitter(self.jitter * (self.info == 0))

    def _pivot_row(self, index: tuple[int, ...], pivot: int) -> Arrays:
        x, noise, *params = self._inputs
        column = self._evaluator.evaluate(x[:pivot], x[pivot - 1 : pivot], tuple(params))
        return column, noise[pivot - 1]

    @property
    def _one_array(self) -> Array:
        return self._inputs[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self._evaluator.n, self._evaluator.n

    def __repr__(self) -> str:
        return f"Factor(shape={self.shape}, dtype={self._evaluator.dtype})"

    def inputs(self) -> Arrays:
        """Returns the evaluator's inputs, which must be as they were when the matrix was factored."""
        self._evaluator.check_unchanged(self._inputs, self._versions)
        return self._inputs

    def entries(self, take: bool = False) -> Any:
        """Returns the factored triangle. If that was taken, it is evaluated and factored again."""
        if self._entries is None:
            x, noise, *params = self.inputs()
            self._evaluator, self._entries, _, _ = self._evaluator.start(
                (x, noise + self.jitter, *params), 0.0
            )
        entries, self._entries = self._entries, None if take else self._entries
        return entries

    def apply(self, rule: Solve, b: Array) -> Arrays:
        """Returns a rule's results for a matrix `b`."""
        if self._entries is None:
            self.entries()  # which may change the evaluator
        return tuple(self._evaluator.apply(self, rule, b))

    def _converted(self, b: Any) -> Array:
        return as_entries(self._evaluator, self._inputs, b)

    def _on_columns(self, rule: Solve, b: Any) -> A:
        rhs = RightHandSides(self._evaluator.backend, self, self._converted(b))
        return cast(A, rhs.restore(self.apply(rule, rhs.array)[0]))

    @property
    def lower(self) -> A:  # type: ignore[override]
        backend = self._evaluator.backend
        column = self._converted(self._inputs[1])[None]
        return self._on_columns(Sweep(solving=False, adjoint=False), backend.identity(column))

    def solve(self, b: Any) -> A:
        return self._on_columns(Solve(), b)

    def whiten(self, b: Any, *, adjoint: bool = False) -> A:
        return self._on_columns(Sweep(solving=True, adjoint=bool(adjoint)), b)

    def sample(self, noise: Any) -> A:
        return self._on_columns(Sweep(solving=False, adjoint=False), noise)

    def logdet(self) -> A:
        evaluator = self._evaluator
        no_columns = evaluator.backend.empty((evaluator.n, 0), evaluator.dtype, self._inputs[0])
        return cast(A, self.apply(FormsAndLogdet(), no_columns)[1][()])

    def logpdf(self, x: Any, *, mean: Any = None) -> A:
        backend = self._evaluator.backend
        mean = None if mean is None else self._converted(mean)
        rhs = RightHandSides(backend, self, centred(self._converted(x), mean, self.shape[0]))
        forms, logdet = self.apply(FormsAndLogdet(), rhs.array)
        return cast(
            A, rhs.restore(log_density(backend, rhs.array, forms, logdet / 2))[..., 0, 0][()]
        )

    def predict(self, y: Any, x_new: Any) -> tuple[A, A]:
        evaluator, (x, _, *given) = self._evaluator, self.inputs()
        backend, params = evaluator.backend, tuple(given)
        if type(backend_of(x_new)) is not type(backend) or not hasattr(x_new, "dtype"):
            x_new = backend.convert(x_new, x)[0]
        if x_new.ndim != x.ndim or x_new.shape[1:] != x.shape[1:]:
            wanted = ", ".join(["m", *map(str, x.shape[1:])])
            raise ValueError(f"x_new must have shape ({wanted}), and has {tuple(x_new.shape)}")
        x_new = backend.cast(x_new, x.dtype) if "float" in str(x.dtype) else x_new
        weights = cast(Array, self.solve(y))
        if weights.ndim > 2:
            raise ValueError(f"y must have shape (n,) or (n, k), and has {tuple(weights.shape)}")

        def predict_some(points: Array) -> Arrays:
            step = max(1, evaluator.size**2 // max(1, len(points)))
            (cross,) = evaluator.map_rows(
                lambda a: (evaluator.evaluate(a, points, params),), x, step
            )
            # The product copies the diagonal, which as a view would keep its whole block.
            (prior,) = evaluator.map_rows(
                lambda a: (1 * diagonal(evaluator.evaluate(a, a, params)).real,),
                points,
                evaluator.size,
            )
            mean = backend.matmul(backend.adjoint(cross), weights.reshape((len(x), -1)))
            variance = prior - self.apply(Forms(), cross)[0]
            return mean.reshape((len(points), *weights.shape[1:])), variance.clip(0)

        mean, variance = evaluator.map_rows(
            predict_some, x_new, min(_tuning.PREDICTED_POINTS, max(64, len(x) // 8))
        )
        return mean, variance


def as_entries(evaluator: Evaluator, inputs: Arrays, b: Any) -> Array:
    """Returns `b` as an array of the matrix's framework, device and dtype."""
    backend, (b, _) = as_arrays(b, inputs[1])
    if type(backend) is not evaluator.backend_type:
        names = f"{type(backend).__name__} and {evaluator.backend_type.__name__}"
        raise TypeError(f"the arrays are of two libraries, {names}")
    if backend.is_complex(b) and "complex" not in str(evaluator.dtype):
        raise TypeError("the kernel function is real, so the other arrays must be too")
    return b if b.dtype == evaluator.dtype else backend.cast(b, evaluator.dtype)


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(cov: KernelMatrix[Any], *arguments: Any) -> Any:
        return backend_of(cov.x).untraced(function)(cov, *arguments)

    return wrapper


def _bound(cov: KernelMatrix[Any]) -> tuple[Evaluator, Arrays]:
    backend = backend_of(cov.x)
    return backend.evaluator().bind(backend, cov)


@_untraced
def factor_kernel(cov: KernelMatrix[A], jitter: float, check: bool) -> KernelFactor[A]:
    return KernelFactor(*_bound(cov), jitter, check)


@_untraced
def solve_kernel(cov: KernelMatrix[Any], b: Any, jitter: float, check: bool) -> Array:
    evaluator, inputs = _bound(cov)
    b = as_entries(evaluator, inputs, b)
    RightHandSides(evaluator.backend, cov, b)  # a wrong shape is refused before the work
    return KernelFactor(evaluator, inputs, jitter, check).solve(b)


def _logpdf(evaluator: Evaluator, options: tuple[float, bool], inputs: Arrays, x: Array) -> Array:
    return KernelFactor(evaluator, inputs, *options).logpdf(x)


@_untraced
def kernel_logpdf(cov: KernelMatrix[Any], x: Any, mean: Any, jitter: float, check: bool) -> Array:
    evaluator, inputs = _bound(cov)
    mean = None if mean is None else as_entries(evaluator, inputs, mean)
    x = centred(as_entries(evaluator, inputs, x), mean, evaluator.n)[..., 0]
    return evaluator.as_one_step(_logpdf)(evaluator, (jitter, check), inputs, x)
