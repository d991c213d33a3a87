"""The operations that everything is made of: their shapes, values and gradients.

Each takes arrays with the same batch dimensions, and then options. A factor is lower triangular.
Gradients follow PyTorch's convention for complex numbers, and are made of operations, so they can
be differentiated in turn. A result that has no gradient gives None.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ._backends.base import Array, Arrays, Library, Result

# A nugget grows tenfold each time.
JITTER_TRIES = 6
# tile takes a batch's products and adjoints one matrix at a time. Within these limits, a
# framework's batched product is quicker.
FEWEST_BATCHED, LARGEST_BATCHED = 4, 512


def transpose(a: Array) -> Array:
    # PyTorch's older vmap, which vectorizes gradients, has no rule for swapaxes or mT.
    return a.transpose(-1, -2) if hasattr(a, "requires_grad") else a.swapaxes(-1, -2)


def adjoint(a: Array) -> Array:
    return transpose(a).conj()


def diagonal(a: Array) -> Array:
    return a.diagonal(0, -2, -1)


def logdet(lib: Library, lower: Array) -> Array:
    return 2 * lib.xp.log(abs(diagonal(lower))).sum(-1)


def is_many_small(a: Array) -> bool:
    return bool(a.shape[-1] <= LARGEST_BATCHED and math.prod(a.shape[:-2]) >= FEWEST_BATCHED)


def _half_triangle(lib: Library, a: Array) -> Array:
    return (lib.tril(a) + lib.tril(a, -1)) / 2


def _sum_of_products(lib: Library, left: Arrays, right: Arrays) -> Array:
    """The sum of u v^H over the pairs, in one pass over the result."""
    return lib.matmul(lib.side_by_side(left), adjoint(lib.side_by_side(right)))


def _quadratic_forms(lib: Library, b: Array, x: Array) -> Array:
    """Each column's b^H x, for x = A^-1 b. One that overflows is infinite, unless b has a NaN."""
    forms = (b.conj() * x).real.sum(-2)
    return lib.xp.where(abs(forms) < math.inf, forms, abs(b).sum(-2) + math.inf)[..., None, :]


def _matrix(a: Array) -> Result:
    return Result(tuple(a.shape), "matrix")


def _info(a: Array) -> Result:
    return Result(tuple(a.shape[:-2]), "integer")


def _real(a: Array) -> Result:
    return Result(tuple(a.shape[:-2]), "real")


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

    def __call__(self, lib: Library, *arguments: Any) -> Any:
        results = lib.apply(self, *arguments)
        return results[0] if self.outputs == 1 else results

    @abstractmethod
    def results(self, *arrays: Array) -> list[Result]: ...

    def waits(self, *options: Any) -> bool:
        """Whether it does so with these options."""
        return self.can_wait and any(options)

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        """Those that the inputs after the first must have."""
        return [(*arrays[0].shape[:-1], *b.shape[-1:]) for b in arrays[1:]]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        arrays, options = arguments[: len(self.inputs)], arguments[len(self.inputs) :]
        named = {o.split()[1]: value for o, value in zip(self.options, options, strict=True)}
        return lib.run(self.name, arrays, self.results(*arrays), **named)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        """What the gradient needs."""
        return ()

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        raise NotImplementedError(f"tilechol has no derivative of {self.name}")

    def map(
        self, lib: Library, size: int, mapped: Sequence[bool], *arguments: Any
    ) -> tuple[Arrays, tuple[bool, ...]]:
        """vmap's rule: the mapped arrays have a first axis of `size`, and so do the results."""
        arrays, options = arguments[: len(self.inputs)], arguments[len(self.inputs) :]
        xp = lib.xp
        if mapped[0] or not self.by_column:
            whole = (
                a if has_axis else xp.broadcast_to(a, (size, *a.shape))
                for a, has_axis in zip(arrays, mapped, strict=True)
            )
            return lib.apply(self, *whole, *options), (True,) * self.outputs
        a, b = arrays
        k = b.shape[-1]
        side_by_side = xp.moveaxis(b, 0, -2).reshape((*a.shape[:-1], size * k))
        results = list(lib.apply(self, a, side_by_side, *options))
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

    def results(self, *arrays: Array) -> list[Result]:
        return [_matrix(arrays[0]), _info(arrays[0])]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        a, failure = arguments
        rejects_infinity = self.name == "potrf" and math.prod(a.shape[:-2]) == 1
        keep = failure == "keep"
        options = {"nan_on_failure": not keep, "reject_infinity": keep and rejects_infinity}
        lower, info = lib.run("potrf", (a,), self.results(a), **options)
        if failure == "raise":
            lib.require(info, "the matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[:1]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        return (None if grads[0] is None else ADJOINT(lib, saved[0], grads[0]),)


class PotrfByRows(Potrf):
    """The same with L in row-major order, which is an upper factor in column-major."""

    name = "potrf_by_rows"

    def results(self, *arrays: Array) -> list[Result]:
        return [Result(tuple(arrays[0].shape), "row_major"), _info(arrays[0])]


class PotrfWithJitter(Potrf):
    """L, info and the nugget that each matrix needed, which counts as a constant."""

    name, outputs, options = "potrf_with_jitter", 3, ("float jitter", "bool check")

    def waits(self, *options: Any) -> bool:
        return any(options)

    def results(self, *arrays: Array) -> list[Result]:
        return [*super().results(*arrays), _real(arrays[0])]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        a, jitter, check = arguments
        xp = lib.xp
        lower, info = POTRF.compute(lib, a, "nan")
        nugget = xp.zeros_like(info, dtype=a.real.dtype)

        def retry(state: Arrays) -> Arrays:
            tries, _, info, nugget = state
            nugget = xp.where(info != 0, xp.where(nugget > 0, 10 * nugget, jitter), nugget)
            shifted = lib.add_scaled(a, nugget[..., None, None], lib.identity(a))
            return (tries + 1, *POTRF.compute(lib, shifted, "nan"), nugget)

        what = "the matrix"
        if jitter:
            _, lower, info, nugget = lib.repeat(
                lambda state: state[2].any() & (state[0] < JITTER_TRIES),
                retry,
                (0, lower, info, nugget),
            )
            what = f"even with jitter {jitter * 10 ** (JITTER_TRIES - 1):g}, the matrix"
        if check:
            lib.require(info, what)
        if jitter:
            lib.report_jitter(nugget * (info == 0))
        return lib.laid_out(lower, _matrix(a)), info, nugget


class Posv(Operation):
    """X = A^-1 B, each column's b^H x, ln det A, and L, which second derivatives need.

    The gradient goes straight to A, so it never passes through the factorization's.
    """

    name, inputs, options, outputs = "posv", ("a", "b"), PotrfWithJitter.options, 4
    by_column, can_wait = (0, 1), True

    def results(self, *arrays: Array) -> list[Result]:
        a, b = arrays
        return [_matrix(b), Result((*b.shape[:-2], 1, b.shape[-1]), "real"), _real(a), _matrix(a)]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        a, b, jitter, check = arguments
        if jitter:
            lower, info, _ = POTRF_WITH_JITTER.compute(lib, a, jitter, check)
        else:
            lower, info = POTRF.compute(lib, a, "nan")
        (x,) = POTRS.compute(lib, lower, b)
        if is_many_small(a) and a.real.dtype.itemsize == 8:  # tile's sums are doubles
            (total,) = lib.run("logdet", (lower,), [_real(a)])
        else:
            total = logdet(lib, lower)
        results = x, _quadratic_forms(lib, b, x), total, lower
        if check and not jitter:  # last, so that the GPU has work while the host waits
            lib.require(info, "the matrix")
        return tuple(map(lib.laid_out, results, self.results(a, b)))

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return results[0], results[3]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        x, lower = saved
        by_x, by_form, by_logdet, by_lower = grads
        solved = lib.xp.zeros_like(x) if by_x is None else POTRS(lib, lower, by_x)
        weighted = 0 if by_form is None else by_form * x
        by_a = None
        if needed[0]:
            inverted = None if by_logdet is None else POTRI(lib, lower)[0]
            half = (solved + weighted) / -2
            by_a = _sum_of_products(lib, (half, x), (x, half))
            if inverted is not None:
                by_a = lib.add_scaled(by_a, by_logdet[..., None, None], inverted)
            if by_lower is not None:
                by_a = by_a + ADJOINT(lib, lower, by_lower)
        return by_a, solved + 2 * weighted


class OnColumns(Operation):
    inputs, by_column = ("lower", "b"), (0,)

    def results(self, *arrays: Array) -> list[Result]:
        return [_matrix(arrays[1])]

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]


class Potrs(OnColumns):
    name = "potrs"

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x = saved
        by_b = POTRS(lib, lower, grads[0])
        if not needed[0]:
            return None, by_b
        right = TRMM(lib, lower, lib.side_by_side((x, by_b)), True)
        return lib.tril(_sum_of_products(lib, (by_b, x), (-right,))), by_b


class Trsm(OnColumns):
    name, options = "trsm", ("bool adjoint",)

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x = saved
        by_b = TRSM(lib, lower, grads[0], not options[0])
        u, v = (x, by_b) if options[0] else (by_b, x)
        return lib.tril(lib.matmul(-u, adjoint(v))) if needed[0] else None, by_b


class Trmm(OnColumns):
    name, options = "trmm", ("bool adjoint",)

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        lower, b, is_adjoint = arguments
        if is_many_small(lower):
            lower = lib.tril(lower)
            product = lib.matmul(adjoint(lower) if is_adjoint else lower, b)
            return (lib.laid_out(product, _matrix(b)),)
        return super().compute(lib, *arguments)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, b = saved
        u, v = (b, grads[0]) if options[0] else (grads[0], b)
        return (
            lib.tril(lib.matmul(u, adjoint(v))) if needed[0] else None,
            TRMM(lib, lower, grads[0], not options[0]) if needed[1] else None,
        )


class Potri(Operation):
    """A^-1, and info. A zero on the factor's diagonal gives NaN."""

    name, inputs, outputs = "potri", ("lower",), 2

    def results(self, *arrays: Array) -> list[Result]:
        return [Result(tuple(arrays[0].shape), "row_major"), _info(arrays[0])]

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, inverted = saved
        # -A^-1 (G + G^H) A^-1 L, where A^-1 L = L^-H
        right = adjoint(TRSM(lib, lower, grads[0] + adjoint(grads[0]), False))
        return (-lib.tril(lib.matmul(inverted, right)),)


class Adjoint(Operation):
    """The gradient by A, from that by L: L^-H S L^-1, where S is Hermitian with L^H G's half."""

    name, inputs = "adjoint", ("lower", "gradient")

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        return [tuple(arrays[0].shape)]

    def results(self, *arrays: Array) -> list[Result]:
        return [Result(tuple(arrays[0].shape), "row_major")]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        lower, by_lower = arguments
        if not is_many_small(lower):
            return super().compute(lib, *arguments)
        half = _half_triangle(lib, lib.matmul(adjoint(lib.tril(lower)), lib.tril(by_lower)))
        (half,) = TRSM.compute(lib, lower, half, True)
        (half,) = TRSM.compute(lib, lower, adjoint(half), True)
        return (lib.laid_out((half + adjoint(half)) / 2, *self.results(lower)),)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return *arrays, results[0]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, by_lower, by_a = saved
        # With S the Hermitian part of the result's gradient, L^-1 S L^-H.
        right = adjoint(TRSM(lib, lower, (grads[0] + adjoint(grads[0])) / 2, False))
        half = _half_triangle(lib, TRSM(lib, lower, right, False))
        through_lower = lib.matmul(lib.tril(by_lower), adjoint(half)) - 2 * lib.matmul(by_a, right)
        return lib.tril(through_lower), TRMM(lib, lower, half, False)


def _by_factor(lib: Library, lower: Array, by_a: Array) -> Array:
    """The gradient by L, from the Hermitian one by L L^H."""
    return 2 * lib.tril(adjoint(TRMM(lib, lower, by_a, True)))


class Extend(Operation):
    name, inputs, options, outputs = "extend", ("lower", "cross", "block"), ("bool check",), 2
    can_wait = True

    def shapes(self, *arrays: Array) -> list[tuple[int, ...]]:
        k = arrays[1].shape[-1]
        return [(*arrays[0].shape[:-1], k), (*arrays[0].shape[:-2], k, k)]

    def results(self, *arrays: Array) -> list[Result]:
        *batch, n, k = arrays[1].shape
        return [Result((*batch, n + k, n + k), "matrix"), _info(arrays[0])]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        lower, info = lib.run("extend", arguments[:3], self.results(*arguments[:3]))
        if arguments[-1]:
            lib.require(info, "the extended matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return arrays[0], results[0]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        # Back through L22 = chol(C - L21 L21^H), and then L21^H = L11^-1 B.
        (lower, extended), grad, n = saved, grads[0], saved[0].shape[-1]
        rows = extended[..., n:, :n]
        by_block = ADJOINT(lib, extended[..., n:, n:], grad[..., n:, n:])
        by_rows = grad[..., n:, :n] - 2 * lib.matmul(by_block, rows)
        by_cross = TRSM(lib, lower, adjoint(by_rows), True)
        if not needed[0]:
            return None, by_cross, by_block
        return lib.tril(grad[..., :n, :n] - lib.matmul(by_cross, rows)), by_cross, by_block


class Update(Operation):
    """The factor of A + sign X X^H, and info. Only a NaN or Inf makes an update fail."""

    name, inputs, options, outputs, sign = "update", ("lower", "x"), ("bool check",), 2, 1
    can_wait = True

    def results(self, *arrays: Array) -> list[Result]:
        return [_matrix(arrays[0]), _info(arrays[0])]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        lower, x, check = arguments
        lower, info = lib.run("update", (lower, x), self.results(lower), downdate=self.sign < 0)
        if check:
            lib.require(info, f"the {self.name}d matrix")
        return lower, info

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return *arrays, results[0]

    def gradient(
        self, lib: Library, saved: Arrays, grads: Arrays, needed: Sequence[bool], *options: Any
    ) -> Arrays:
        lower, x, changed = saved
        by_a = ADJOINT(lib, changed, grads[0])
        by_lower = _by_factor(lib, lower, by_a) if needed[0] else None
        return by_lower, 2 * self.sign * lib.matmul(by_a, x)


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

    def results(self, *arrays: Array) -> list[Result]:
        return [_real(arrays[0])]


class Pstrf(Waiting):
    name, inputs, options, outputs = "pstrf", ("a",), ("float tolerance",), 3

    def results(self, *arrays: Array) -> list[Result]:
        return [
            _matrix(arrays[0]),
            Result(tuple(arrays[0].shape[:-1]), "integer"),
            _info(arrays[0]),
        ]

    def compute(self, lib: Library, *arguments: Any) -> Arrays:
        lower, pivots, rank = super().compute(lib, *arguments)
        if math.prod(lower.shape):
            bad = ~_leaves_semidefinite_rest(lib, arguments[0], lower, pivots)
            lib.require(bad, "the matrix", "is not positive semidefinite, or holds a NaN or Inf")
            lower = lib.failed_where(bad, lower)
        return lower, pivots, rank


def _leaves_semidefinite_rest(lib: Library, a: Array, lower: Array, pivots: Array) -> Array:
    """Whether S = A[pivots][:, pivots] - L L^H passes two tests, each in O(n^2), to within rounding.

    pstrf stops in the same way at a small pivot, a negative one and a NaN. But a semidefinite S has
    no negative diagonal entry, and no entry above the root of its two diagonal ones.
    """
    xp, n, given = lib.xp, a.shape[-1], diagonal(a).real
    eps = 2.0**-23 if given.dtype.itemsize == 4 else 2.0**-52
    scale = xp.amax(abs(given), -1)[..., None]
    rest = lib.gather(given, pivots) - xp.linalg.norm(lower, 2, -1) ** 2
    roots = xp.sqrt(abs(rest) + n * eps * scale)

    def times(triangle: Array, x: Array, is_adjoint: bool) -> Array:
        return TRMM.compute(lib, triangle, lib.cast(x, a.dtype)[..., None], is_adjoint)[0][..., 0]

    z = xp.cos(2.4 * xp.ones_like(given).cumsum(-1)) / n  # entries up to 1 / n, with no period
    by_a = lib.gather(times(a, z, False) + times(a, z, True) - given * z, pivots)
    by_rest = by_a - times(lower, times(lower, lib.gather(z, pivots), True), False)
    slack = math.sqrt(eps) * scale
    within = abs(by_rest) <= roots * roots.mean(-1)[..., None] + slack / math.sqrt(n)
    return (within & (rest >= -slack - n * eps * scale)).all(-1)


POTRF, POTRF_BY_ROWS, POTRF_WITH_JITTER, POSV = Potrf(), PotrfByRows(), PotrfWithJitter(), Posv()
POTRS, TRSM, TRMM, POTRI, ADJOINT = Potrs(), Trsm(), Trmm(), Potri(), Adjoint()
EXTEND, UPDATE, DOWNDATE, POCON, PSTRF = Extend(), Update(), Downdate(), Pocon(), Pstrf()
OPERATIONS = [value for value in list(globals().values()) if isinstance(value, Operation)]
