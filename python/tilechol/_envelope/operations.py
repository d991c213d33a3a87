"""The operations on a Banded or a BlockArrow.

All but the first take the factor's parts, and count as functions of A itself: they return their
gradient by A, which the factorization passes on unchanged. So a solve and a log-determinant do not
go through the factorization's adjoint, and A need not be kept.
"""

import math
from typing import NamedTuple

from .._backends.base import Array, Arrays, Backend, ResultSpec
from .._operations.base import Context, Operation, info_for, real_for
from .._operations.factorization import failed_matrix, retry_with_jitter
from .patterns import ARROW, BAND, Pattern


def _like(parts: Arrays) -> list[ResultSpec]:
    return [ResultSpec(tuple(part.shape), "row_major") for part in parts]


class EnvelopeOperation(Operation):
    """Takes a matrix's parts, and then any others. By default it saves those, and returns as many."""

    routine: str
    takes_square = False

    def __init__(self, pattern: Pattern, others: tuple[str, ...] = ()) -> None:
        self.pattern, self.count = pattern, len(pattern.part_names)
        self.name = f"{pattern.name}_{self.routine}"
        self.saves = (*pattern.part_names, *self.saves)
        if not hasattr(self, "outputs"):
            self.outputs = tuple(f"new_{name}" for name in pattern.part_names)
        super().__init__((*pattern.part_names, *others))

    @property
    def others(self) -> "Operations":
        return OF_PATTERN[self.pattern]

    def specs(self, *arrays: Array) -> list[ResultSpec]:
        return _like(arrays[: self.count])

    def expected_shapes(self, first: Array, *others: Array) -> list[tuple[int, ...]]:
        shapes = self.pattern.shapes((first, *others))
        if tuple(first.shape) != shapes[0]:
            raise ValueError(f"tilechol::{self.name} cannot take {tuple(first.shape)}")
        return (shapes * 2)[1 : len(self.inputs)]

    def run(
        self, backend: Backend, arrays: Arrays, specs: list[ResultSpec], **options: bool
    ) -> Arrays:
        return backend.run(self.name, arrays, specs, **options, **self.pattern.native_options)

    def on_parts(self, backend: Backend, *arrays: Array) -> Arrays:
        """Calls the operation, and returns a tuple even for one part."""
        return backend.apply(self, arrays, {})

    def by_stored(self, backend: Backend, hermitian: Arrays, scale: Array | float = 1.0) -> Arrays:
        """Returns the gradient by the parts, from `scale` times the Hermitian gradient by A. An
        entry counts twice if its mirror image is not stored."""
        return self.pattern.halved(backend, hermitian, 2 * scale)

    def through_factor(self, backend: Backend, lower: Arrays, grad_lower: Arrays) -> Arrays:
        return self.by_stored(backend, self.others.adjoint.on_parts(backend, *lower, *grad_lower))


class Factorize(EnvelopeOperation):
    """Returns L's parts, LAPACK's info, and the nugget that each matrix needed."""

    routine, waits_if = "factor", ("jitter", "check")

    def __init__(self, pattern: Pattern) -> None:
        self.outputs = (*(f"new_{name}" for name in pattern.part_names), "info", "nugget")
        super().__init__(pattern)
        self.saves, self.saved_positions = ("nugget",), (len(self.inputs + self.outputs) - 1,)

    def specs(self, *parts: Array) -> list[ResultSpec]:
        return [*_like(parts), info_for(parts[0]), real_for(parts[0])]

    def compute(self, backend: Backend, *parts: Array, jitter: float, check: bool) -> Arrays:
        return self.factorize(backend, parts, jitter, check, in_place=False)

    def factorize(
        self, backend: Backend, parts: Arrays, jitter: float, check: bool, in_place: bool
    ) -> Arrays:
        specs = self.specs(*parts)[:-1]  # the native routine has no nugget
        if in_place:
            specs[:-1] = [spec._replace(kind="in_place") for spec in specs[:-1]]

        def attempt(nugget: Array) -> Arrays:
            return self.run(backend, self.pattern.shifted(backend, parts, nugget), specs)

        *lower, info = first = self.run(backend, parts, specs)
        nugget = backend.xp.zeros_like(info, dtype=parts[0].real.dtype)
        if jitter:
            *lower, info, nugget = retry_with_jitter(backend, first, attempt, jitter)
        if check:
            backend.check_info(info, failed_matrix(jitter), self.pattern.pivot_row(backend, parts))
        if jitter:
            backend.report_jitter(nugget * (info == 0))
        if not (check and backend.waits_for_info) or backend.is_capturing(info):
            failed = info[..., None, None] != 0
            lower = [backend.xp.where(failed, math.nan, part) for part in lower]
        return tuple(map(backend.with_layout, (*lower, info, nugget), self.specs(*parts)))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        return ctx.grads[: self.count]

    def tangent(self, backend: Backend, nugget: Array, *d_a: Array, **options: float) -> Arrays:
        return *d_a, None, None


class Lower(EnvelopeOperation):
    """L itself, as a function of A."""

    routine = "lower"

    def compute(self, backend: Backend, *lower: Array) -> Arrays:
        return tuple(map(backend.with_layout, (1 * part for part in lower), _like(lower)))

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        pairs = zip(ctx.saved, ctx.grads, strict=True)
        grads = tuple(backend.xp.zeros_like(part) if g is None else g for part, g in pairs)
        return self.through_factor(backend, ctx.saved, grads)


class Inverse(EnvelopeOperation):
    """The entries of A^-1 within the pattern."""

    routine = "inverse"

    def compute(self, backend: Backend, *arrays: Array) -> Arrays:
        return self.run(backend, arrays, self.specs(*arrays))


class Adjoint(Inverse):
    """The Hermitian gradient by A, from L and the gradient by L."""

    routine = "adjoint"

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern, tuple(f"grad_{name}" for name in pattern.part_names))


class Logdet(EnvelopeOperation):
    """ln det A, whose gradient is the selected inverse."""

    routine, outputs = "logdet", ("logdet",)

    def specs(self, *lower: Array) -> list[ResultSpec]:
        return [real_for(lower[0])]

    def compute(self, backend: Backend, *lower: Array) -> Arrays:
        logdet = 2 * backend.xp.log(self.pattern.diagonal(backend, lower).real).sum(-1)
        return (backend.with_layout(logdet, *self.specs(*lower)),)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        inverse = self.others.inverse.on_parts(backend, *ctx.saved)
        return self.by_stored(backend, inverse, ctx.grads[0][..., None, None])

    def tangent(self, backend: Backend, *arrays: Array) -> Arrays:
        lower, d_a = arrays[: self.count], arrays[self.count :]
        grads = self.by_stored(backend, self.others.inverse.on_parts(backend, *lower))
        return (sum((g.conj() * d).real.sum((-2, -1)) for g, d in zip(grads, d_a, strict=True)),)


class Solve(EnvelopeOperation):
    """X = A^-1 B."""

    routine, outputs, by_column, saves = "solve", ("x",), ("x",), ("x",)

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern, ("b",))

    def specs(self, *arrays: Array) -> list[ResultSpec]:
        return _like(arrays[-1:])

    def expected_shapes(self, first: Array, *others: Array) -> list[tuple[int, ...]]:
        b = (*first.shape[:-2], self.pattern.order((first, *others)), others[-1].shape[-1])
        return [*super().expected_shapes(first, *others)[:-1], b]

    def compute(self, backend: Backend, *arrays: Array) -> Arrays:
        return self.run(backend, arrays, self.specs(*arrays), by_lower=True, by_adjoint=True)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        *lower, x = ctx.saved
        grad_b = self(backend, *lower, ctx.grads[0])
        if not any(ctx.needed[: self.count]):
            return *(None for _ in lower), grad_b
        left, right = backend.join_columns((grad_b, x)), backend.join_columns((x, grad_b))
        product = self.pattern.outer(backend, tuple(lower), left, right)
        return *self.by_stored(backend, product, -0.5), grad_b

    def tangent(self, backend: Backend, *arrays: Array) -> Arrays:
        lower, (x, *d_a, d_b) = arrays[: self.count], arrays[self.count :]
        half = self.pattern.halved(backend, tuple(d_a))
        return (self(backend, *lower, d_b - self.pattern.hermitian_product(backend, half, x)),)


class Sweep(Solve):
    """X = L B, or with `solving` L^-1 B, where `adjoint` puts L^H for L."""

    routine, saves = "sweep", ("b", "x")  # type: ignore[assignment]
    tangent = Operation.tangent

    def compute(self, backend: Backend, *arrays: Array, solving: bool, adjoint: bool) -> Arrays:  # type: ignore[override]
        specs = self.specs(*arrays)
        if solving:
            return self.others.solve.run(
                backend, arrays, specs, by_lower=not adjoint, by_adjoint=adjoint
            )
        product = self.pattern.multiply(backend, arrays[:-1], arrays[-1], adjoint)
        return (backend.with_layout(product, *specs),)

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        lower, (b, x), (grad,) = ctx.saved[:-2], ctx.saved[-2:], ctx.grads
        solving, adjoint = ctx.options["solving"], ctx.options["adjoint"]
        grad_b = self(backend, *lower, grad, solving=solving, adjoint=not adjoint)
        if not any(ctx.needed[: self.count]):
            return *(None for _ in lower), grad_b
        pair = (-grad_b, x) if solving else (grad, b)
        grad_lower = self.pattern.outer(backend, lower, *(pair[::-1] if adjoint else pair))
        return *self.through_factor(backend, lower, grad_lower), grad_b


class Operations(NamedTuple):
    factorize: Factorize
    lower: Lower
    inverse: Inverse
    adjoint: Adjoint
    logdet: Logdet
    solve: Solve
    sweep: Sweep


OF_PATTERN: dict[Pattern, Operations] = {
    p: Operations(Factorize(p), Lower(p), Inverse(p), Adjoint(p), Logdet(p), Solve(p), Sweep(p))
    for p in (BAND, ARROW)
}
