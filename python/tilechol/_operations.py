"""The operations that everything is made of: their shapes, values and gradients.

Each takes arrays with the same batch dimensions, and then options. A factor is lower triangular.
Gradients follow PyTorch's convention for complex numbers, and are made of operations, so they can
be differentiated in turn. A result that has no gradient gives None.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ._backends.base import Array, Arrays, Backend, ResultSpec

# A nugget grows tenfold each time.
JITTER_TRIES = 6
# tile takes a batch's products and adjoints one matrix at a time. Within these limits, a
# framework's batched product is quicker.
FEWEST_BATCHED, LARGEST_BATCHED = 4, 512


def diagonal(a: Array) -> Array:
    return a.diagonal(0, -2, -1)


def logdet(backend: Backend, lower: Array) -> Array:
    return 2 * backend.xp.log(abs(diagonal(lower))).sum(-1)


def is_many_small(a: Array) -> bool:
    return bool(a.shape[-1] <= LARGEST_BATCHED and math.prod(a.shape[:-2]) >= FEWEST_BATCHED)


def _half_triangle(backend: Backend, a: Array) -> Array:
    return (backend.tril(a) + backend.tril(a, -1)) / 2


def _sum_of_products(backend: Backend, left: Arrays, right: Arrays) -> Array:
    """The sum of u v^H over the pairs, in one pass over the result."""
    return backend.matmul(backend.join_columns(left), backend.adjoint(backend.join_columns(right)))


def _quadratic_forms(backend: Backend, b: Array, x: Array) -> Array:
    """Each column's b^H x, for x = A^-1 b. One that overflows is infinite, unless b has a NaN."""
    forms = (b.conj() * x).real.sum(-2)
    return backend.xp.where(abs(forms) < math.inf, forms, abs(b).sum(-2) + math.inf)[..., None, :]


def _matrix(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape), "matrix")


def _info(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "integer")


def _real(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "real")


class Operation(ABC):
    name: str
    inputs: tuple[str, ...]
    options: tuple[str, ...] = ()  # each a type and a name
    outputs = 1
    # If the second input is right-hand sides: the results with a column for each.
    by_column: tuple[int, ...] = ()
    can_wait = False  # for the GPU, to read its results

    def __repr__(self) -> str:
        return self.name

    def __call__(self, backend: Backend, *arguments: Any) -> Any:
        results = backend.apply(self, *arguments)
        return results[0] if self.outputs == 1 else results

    @abstractmethod
    def results(self, *arrays: Array) -> list[ResultSpec]: ...

    def waits(self, *options: Any) -> bool:
        """Whether it does so with these options."""
        return self.can_wait and any(options)

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        """Those that the inputs after the first must have."""
        return [(*arrays[0].shape[:-1], *b.shape[-1:]) for b in arrays[1:]]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        arrays, options = arguments[: len(self.inputs)], arguments[len(self.inputs) :]
        named = {o.split()[1]: value for o, value in zip(self.options, options, strict=True)}
        return backend.run(self.name, arrays, self.results(*arrays), **named)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        """What the gradient needs."""
        return ()

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        raise NotImplementedError(f"tilechol has no derivative of {self.name}")

    def vmap(
        self, backend: Backend, size: int, mapped: Sequence[bool], *arguments: Any
    ) -> tuple[Arrays, tuple[bool, ...]]:
        """vmap's rule: the mapped arrays have a first axis of `size`, and so do the results."""
        arrays, options = arguments[: len(self.inputs)], arguments[len(self.inputs) :]
        xp = backend.xp
        if mapped[0] or not self.by_column:
            whole = (
                a if has_axis else xp.broadcast_to(a, (size, *a.shape))
                for a, has_axis in zip(arrays, mapped, strict=True)
            )
            return backend.apply(self, *whole, *options), (True,) * self.outputs
        a, b = arrays
        k = b.shape[-1]
        side_by_side = xp.moveaxis(b, 0, -2).reshape((*a.shape[:-1], size * k))
        results = list(backend.apply(self, a, side_by_side, *options))
        for i in self.by_column:
            results[i] = xp.moveaxis(results[i].reshape((*results[i].shape[:-1], size, k)), -2, 0)
        return tuple(results), tuple(i in self.by_column for i in range(self.outputs))


class Potrf(Operation):
    """L and info. `failure` says what a bad pivot does.

    That is "raise", "nan", or "keep" what is done. The last stands in for PyTorch's own, which on a
    GPU also fails on an infinite pivot, though not in a batch or an upper triangle.
    """

    name, inputs, outputs = "potrf", ("a",), 2
    options: tuple[str, ...] = ("str failure",)
    can_wait = True

    def waits(self, *options: Any) -> bool:
        return bool(options[0] == "raise")

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [_matrix(arrays[0]), _info(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, failure = arguments
        rejects_infinity = self.name == "potrf" and math.prod(a.shape[:-2]) == 1
        keep = failure == "keep"
        options = {"nan_on_failure": not keep, "reject_infinity": keep and rejects_infinity}
        lower, info = backend.run("potrf", (a,), self.results(a), **options)
        if failure == "raise":
            backend.check_info(info, "the matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[:1]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        return (None if grads[0] is None else ADJOINT(backend, saved[0], grads[0]),)


class PotrfByRows(Potrf):
    """The same with L in row-major order, which is an upper factor in column-major."""

    name = "potrf_by_rows"

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(arrays[0].shape), "row_major"), _info(arrays[0])]


class PotrfWithJitter(Potrf):
    """L, info and the nugget that each matrix needed, which counts as a constant."""

    name, outputs, options = "potrf_with_jitter", 3, ("float jitter", "bool check")

    def waits(self, *options: Any) -> bool:
        return any(options)

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [*super().results(*arrays), _real(arrays[0])]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, jitter, check = arguments
        xp = backend.xp
        lower, info = POTRF.compute(backend, a, "nan")
        nugget = xp.zeros_like(info, dtype=a.real.dtype)

        def retry(state: Arrays) -> Arrays:
            tries, _, info, nugget = state
            nugget = xp.where(info != 0, xp.where(nugget > 0, 10 * nugget, jitter), nugget)
            shifted = backend.add_scaled(a, nugget[..., None, None], backend.identity(a))
            return (tries + 1, *POTRF.compute(backend, shifted, "nan"), nugget)

        what = "the matrix"
        if jitter:
            _, lower, info, nugget = backend.while_loop(
                lambda state: state[2].any() & (state[0] < JITTER_TRIES),
                retry,
                (0, lower, info, nugget),
            )
            what = f"even with jitter {jitter * 10 ** (JITTER_TRIES - 1):g}, the matrix"
        if check:
            backend.check_info(info, what)
        if jitter:
            backend.report_jitter(nugget * (info == 0))
        return backend.with_layout(lower, _matrix(a)), info, nugget


class Posv(Operation):
    """X = A^-1 B, each column's b^H x, ln det A, and L, which second derivatives need.

    The gradient goes straight to A, so it never passes through the factorization's.
    """

    name, inputs, options, outputs = "posv", ("a", "b"), PotrfWithJitter.options, 4
    by_column, can_wait = (0, 1), True

    def results(self, *arrays: Array) -> list[ResultSpec]:
        a, b = arrays
        return [
            _matrix(b),
            ResultSpec((*b.shape[:-2], 1, b.shape[-1]), "real"),
            _real(a),
            _matrix(a),
        ]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        a, b, jitter, check = arguments
        if jitter:
            lower, info, _ = POTRF_WITH_JITTER.compute(backend, a, jitter, check)
        else:
            lower, info = POTRF.compute(backend, a, "nan")
        (x,) = POTRS.compute(backend, lower, b)
        if is_many_small(a) and a.real.dtype.itemsize == 8:  # tile's sums are doubles
            (total,) = backend.run("logdet", (lower,), [_real(a)])
        else:
            total = logdet(backend, lower)
        results = x, _quadratic_forms(backend, b, x), total, lower
        if check and not jitter:  # last, so that the GPU has work while the host waits
            backend.check_info(info, "the matrix")
        return tuple(map(backend.with_layout, results, self.results(a, b)))

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[0], results[3]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        x, lower = saved
        grad_x, grad_form, grad_logdet, grad_lower = grads
        solved = backend.xp.zeros_like(x) if grad_x is None else POTRS(backend, lower, grad_x)
        weighted = 0 if grad_form is None else grad_form * x
        grad_a = None
        if needed[0]:
            inverted = None if grad_logdet is None else POTRI(backend, lower)[0]
            half = (solved + weighted) / -2
            grad_a = _sum_of_products(backend, (half, x), (x, half))
            if inverted is not None:
                grad_a = backend.add_scaled(grad_a, grad_logdet[..., None, None], inverted)
            if grad_lower is not None:
                grad_a = grad_a + ADJOINT(backend, lower, grad_lower)
        return grad_a, solved + 2 * weighted


class OnRightHandSides(Operation):
    inputs, by_column = ("lower", "b"), (0,)

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [_matrix(arrays[1])]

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
        return backend.tril(_sum_of_products(backend, (grad_b, x), (-right,))), grad_b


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
            return (backend.with_layout(product, _matrix(b)),)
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
        return [ResultSpec(tuple(arrays[0].shape), "row_major"), _info(arrays[0])]

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, inverted = saved
        # -A^-1 (G + G^H) A^-1 L, where A^-1 L = L^-H
        right = backend.adjoint(TRSM(backend, lower, grads[0] + backend.adjoint(grads[0]), False))
        return (-backend.tril(backend.matmul(inverted, right)),)


class Adjoint(Operation):
    """The gradient by A, from that by L: L^-H S L^-1, where S is Hermitian with L^H G's half."""

    name, inputs = "adjoint", ("lower", "gradient")

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        return [tuple(arrays[0].shape)]

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [ResultSpec(tuple(arrays[0].shape), "row_major")]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, grad_lower = arguments
        if not is_many_small(lower):
            return super().compute(backend, *arguments)
        half = _half_triangle(
            backend, backend.matmul(backend.adjoint(backend.tril(lower)), backend.tril(grad_lower))
        )
        (half,) = TRSM.compute(backend, lower, half, True)
        (half,) = TRSM.compute(backend, lower, backend.adjoint(half), True)
        return (backend.with_layout((half + backend.adjoint(half)) / 2, *self.results(lower)),)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return *arrays, results[0]

    def gradient(
        self, backend: Backend, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, grad_lower, grad_a = saved
        # With S the Hermitian part of the result's gradient, L^-1 S L^-H.
        right = backend.adjoint(
            TRSM(backend, lower, (grads[0] + backend.adjoint(grads[0])) / 2, False)
        )
        half = _half_triangle(backend, TRSM(backend, lower, right, False))
        through_lower = backend.matmul(
            backend.tril(grad_lower), backend.adjoint(half)
        ) - 2 * backend.matmul(grad_a, right)
        return backend.tril(through_lower), TRMM(backend, lower, half, False)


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
        return [ResultSpec((*batch, n + k, n + k), "matrix"), _info(arrays[0])]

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
        return [_matrix(arrays[0]), _info(arrays[0])]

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


class Waiting(Operation):
    """Its steps depend on the data, so it always waits."""

    can_wait = True

    def waits(self, *options: Any) -> bool:
        return True


class Pocon(Waiting):
    """The reciprocal of an estimate of the 1-norm of A^-1."""

    name, inputs = "pocon", ("lower",)

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [_real(arrays[0])]


class Pstrf(Waiting):
    name, inputs, options, outputs = "pstrf", ("a",), ("float tolerance",), 3

    def results(self, *arrays: Array) -> list[ResultSpec]:
        return [
            _matrix(arrays[0]),
            ResultSpec(tuple(arrays[0].shape[:-1]), "integer"),
            _info(arrays[0]),
        ]

    def compute(self, backend: Backend, *arguments: Any) -> Arrays:
        lower, pivots, rank = super().compute(backend, *arguments)
        if math.prod(lower.shape):
            bad = ~_has_semidefinite_schur_complement(backend, arguments[0], lower, pivots)
            backend.check_info(
                bad, "the matrix", "is not positive semidefinite, or holds a NaN or Inf"
            )
            lower = backend.nan_where(bad, lower)
        return lower, pivots, rank


def _has_semidefinite_schur_complement(
    backend: Backend, a: Array, lower: Array, pivots: Array
) -> Array:
    """Whether S = A[pivots][:, pivots] - L L^H passes two tests, each in O(n^2), to within rounding.

    pstrf stops in the same way at a small pivot, a negative one and a NaN. But a semidefinite S has
    no negative diagonal entry, and no entry above the root of its two diagonal ones.
    """
    xp, n, given = backend.xp, a.shape[-1], diagonal(a).real
    eps = 2.0**-23 if given.dtype.itemsize == 4 else 2.0**-52
    scale = xp.amax(abs(given), -1)[..., None]
    rest = backend.gather(given, pivots) - xp.linalg.norm(lower, 2, -1) ** 2
    roots = xp.sqrt(abs(rest) + n * eps * scale)

    def times(triangle: Array, x: Array, is_adjoint: bool) -> Array:
        return TRMM.compute(backend, triangle, backend.cast(x, a.dtype)[..., None], is_adjoint)[0][
            ..., 0
        ]

    z = xp.cos(2.4 * xp.ones_like(given).cumsum(-1)) / n  # entries up to 1 / n, with no period
    a_z = backend.gather(times(a, z, False) + times(a, z, True) - given * z, pivots)
    rest_z = a_z - times(lower, times(lower, backend.gather(z, pivots), True), False)
    slack = math.sqrt(eps) * scale
    within = abs(rest_z) <= roots * roots.mean(-1)[..., None] + slack / math.sqrt(n)
    return (within & (rest >= -slack - n * eps * scale)).all(-1)


POTRF, POTRF_BY_ROWS, POTRF_WITH_JITTER, POSV = Potrf(), PotrfByRows(), PotrfWithJitter(), Posv()
POTRS, TRSM, TRMM, POTRI, ADJOINT = Potrs(), Trsm(), Trmm(), Potri(), Adjoint()
EXTEND, UPDATE, DOWNDATE, POCON, PSTRF = Extend(), Update(), Downdate(), Pocon(), Pstrf()
OPERATIONS = [value for value in list(globals().values()) if isinstance(value, Operation)]
