"""Backend: what tilechol needs of an array framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy

from .. import _native, _settings, _tuning, _warnings

if TYPE_CHECKING:
    from .._kernel.evaluator import Evaluator
    from .._operations.base import Operation

Array: TypeAlias = Any
Arrays: TypeAlias = tuple[Array, ...]
Options: TypeAlias = dict[str, Any]
Step: TypeAlias = Callable[[Arrays], Any]
# Takes a matrix's place in its batch and its bad pivot, and returns the inputs that the pivot saw.
Suspects: TypeAlias = Callable[[tuple[int, ...], int], Arrays]


class ResultSpec(NamedTuple):
    """The shape and kind of an array that an operation returns."""

    shape: tuple[int, ...]
    # A "matrix" has the back end's favourite layout. A Hermitian one is "row_major", like the
    # arrays that callers combine it with.
    # An "in_place" result is the input that has its position.
    kind: Literal["matrix", "row_major", "real", "integer", "in_place"]


def models(specs: Sequence[ResultSpec], inputs: Arrays) -> Iterator[tuple[ResultSpec, Array]]:
    """Pairs each result with the input that it is allocated like, or that it is."""
    return ((s, inputs[i if s.kind == "in_place" else 0]) for i, s in enumerate(specs))


def unsupported(dtype: object) -> TypeError:
    return TypeError(f"tilechol takes float32, float64, complex64 and complex128, not {dtype}")


class Backend(ABC):
    """Subclass this for a framework. The defaults suit one that is eager and like NumPy."""

    xp: Any  # its NumPy-like functions
    error: type[Exception] = numpy.linalg.LinAlgError
    out_of_memory: type[Exception] = MemoryError
    waits_for_info = True  # whether `check_info` and `while_loop` make the host wait

    def __init__(self, settings: str | None = None) -> None:
        """Operations will run under `settings`, or by default under those that hold now."""
        self.settings = self.current_settings() if settings is None else settings

    def current_settings(self) -> str:
        return _settings.current()

    @abstractmethod
    def convert(self, *values: Any) -> Arrays:
        """Returns the values as this framework's arrays, on one device, of one dtype of tile's."""

    @abstractmethod
    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        """Allocates the results, runs a routine of native/declarations.h, and returns them."""

    def apply(self, operation: "Operation", arrays: Arrays, options: Options) -> Arrays:
        """Runs an operation so that the framework's autograd, vmap and compiler see it."""
        return operation.compute(self, *arrays, **options)

    def is_on_gpu(self, a: Array) -> bool:
        return False

    def empty(self, shape: tuple[int, ...], dtype: Any, like: Array) -> Array:
        """Allocates a row-major array on the device of `like`."""
        return self.xp.empty(shape, dtype)

    def exported(self, a: Array) -> object:
        """Waits until `a` is complete, and returns it in a form that the native module takes."""
        return a

    def evaluator(self) -> "type[Evaluator]":
        """Returns the class that evaluates and differentiates a KernelMatrix."""
        from .._kernel.evaluator import Evaluator

        return Evaluator

    def untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Keeps a function out of any graph that a compiler is making from Python's bytecode."""
        return function

    def is_capturing(self, like: Array) -> bool:
        """Whether a CUDA graph is capturing the calls, so that none may wait."""
        return False

    def check_info(self, info: Array, what: str, cause: Suspects | str) -> None:
        """Waits for LAPACK's infos, and raises an error about `what` for the first that is not 0.

        `cause` finds the inputs to search for a NaN. If it is text, it replaces "is not positive
        definite", and the infos are only flags.
        """
        if self.is_capturing(info):
            return
        few = info.ndim == 1 and len(info) <= _tuning.MAX_INFOS_TO_COPY
        if not (any(info.tolist()) if few else info.any() if info.ndim else info):
            return
        index = tuple(self.xp.argwhere(info)[0].tolist()) if info.ndim else ()
        pivot = None if isinstance(cause, str) else int(info[index])
        where = f" at batch index {index[0] if len(index) == 1 else index}" if index else ""
        problem = cause if isinstance(cause, str) else self._problem(cause, index, pivot or 0)
        error = self.error(f"{what}{where} {problem}")
        error.__dict__.update(pivot=pivot, index=index)
        raise error

    def _problem(self, suspects: Suspects, index: tuple[int, ...], pivot: int) -> str:
        if any(self.xp.isnan(a).any() for a in suspects(index, pivot)):
            return f"is not positive definite: a NaN reaches pivot {pivot}"
        problem = f"is not positive definite: its leading minor of order {pivot} is not"
        tolerance = _native.get("TILE_TOLERANCE", self.settings)
        if float(tolerance) and "emulated" in _native.get("TILE_MATH", self.settings).lower():
            problem += f", to within TILE_TOLERANCE={tolerance}. Full precision may factor it"
        return problem

    def may_overwrite(self, a: Array, *others: Array) -> bool:
        """Whether `a` can take a result in place, when that depends on the others too."""
        return bool(a.flags.c_contiguous or self.transpose(a).flags.c_contiguous)

    def is_row_major(self, a: Array) -> bool:
        return bool(a.flags.c_contiguous)

    def nan_where(self, bad: Array, result: Array) -> Array:
        """Fills the `bad` matrices with NaN, in a framework whose `check_info` cannot raise."""
        return result

    def report_jitter(self, nuggets: Array) -> None:
        if nuggets.any():
            _warnings.warn_of_jitter(_warnings.at_caller(), float(nuggets.max()))

    def while_loop(self, condition: Step, step: Step, state: Arrays) -> Arrays:
        while condition(state):
            state = step(state)
        return state

    def is_complex(self, a: Array) -> bool:
        return bool(a.dtype.kind == "c")

    def transpose(self, a: Array) -> Array:
        return a.swapaxes(-1, -2)

    def adjoint(self, a: Array) -> Array:
        return self.transpose(a).conj()

    def identity(self, like: Array) -> Array:
        return self.xp.eye(like.shape[-1], dtype=like.dtype)

    def arange(self, n: int, like: Array) -> Array:
        return self.xp.arange(n)

    def with_column(self, a: Array, index: Array, column: Array) -> Array:
        """Returns `a` with one column replaced, which may be `a` itself."""
        a[..., index] = column
        return a

    def tril(self, a: Array, offset: int = 0) -> Array:
        return self.xp.tril(a, offset)

    def join_columns(self, matrices: Arrays) -> Array:
        return self.xp.concatenate(matrices, -1)

    def pad(self, a: Array, axis: Literal[-1, -2], before: int, after: int) -> Array:
        """Adds so many zeros at the ends of an axis."""
        widths = [(0, 0)] * a.ndim
        widths[axis] = (before, after)
        return self.xp.pad(a, widths)

    def gather(self, vectors: Array, indices: Array) -> Array:
        return self.xp.take_along_axis(vectors, indices, -1)

    def stop_gradient(self, a: Array) -> Array:
        """Returns the same values, as a constant to differentiation."""
        return a

    def matmul(self, a: Array, b: Array) -> Array:
        """Multiplies in the arrays' full precision, even if the framework is set to use TF32."""
        if a.real.dtype.itemsize == 8 or not self.may_use_tf32(a):
            return a @ b
        wide = self.xp.complex128 if self.is_complex(a) else self.xp.float64
        return self.cast(self.cast(a, wide) @ self.cast(b, wide), a.dtype)

    def add_product(self, c: Array, a: Array, b: Array) -> None:
        """Adds a b to c, in place and in full precision, with little more memory."""
        step = 1 + c.shape[-2] // _tuning.PIECES_OF_A_PRODUCT
        for row in range(0, c.shape[-2], step):
            c[..., row : row + step, :] += self.matmul(a[..., row : row + step, :], b)

    def fuses(self) -> bool:
        """Whether a compiler is joining the operations that go entry by entry."""
        return False

    def may_use_tf32(self, like: Array) -> bool:
        """Whether the framework's products in single precision may use TF32 or bfloat16."""
        return False

    def cast(self, a: Array, dtype: Any) -> Array:
        return a.astype(dtype)

    def add_scaled(self, a: Array, scale: Array | float, b: Array) -> Array:
        return a + scale * b

    def with_layout(self, a: Array, spec: ResultSpec) -> Array:
        """Returns `a` with the strides that `run` would give such a result."""
        return a
