"""What every operation declares, and the small functions that they share."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._backends.base import Array, Arrays, Backend, Options, ResultSpec, Suspects
from .._tuning import MAX_SMALL_ORDER, MIN_SMALL_BATCH

Axes = Sequence[int | None]
OPERATIONS: list["Operation"] = []


class Context(NamedTuple):
    """What a backward pass gives to `Operation.gradient`."""

    saved: Arrays  # the arrays that `Operation.saves` names
    grads: Arrays  # the gradient by each output, or None for one that is unused
    needed: Sequence[bool]  # whether each input needs a gradient
    options: Options


class Operation(ABC):
    """A function of arrays that all have the same batch dimensions. Creating one registers it.

    The signature of `compute` declares its inputs, and after the `*` its typed options. Call it as
    `TRSM(backend, lower, b, adjoint=True)`, so that the framework's transformations see it.
    """

    name: str
    outputs: tuple[str, ...]
    saves: tuple[str, ...] = ()  # the inputs and outputs that the derivatives need
    by_column: tuple[str, ...] = ()  # the outputs with a column for each of the last input's
    waits_if: tuple[str, ...] = ()  # the options that, when set, make it wait for the GPU
    always_waits = False
    takes_square = True  # as its first input

    def __init__(self, inputs: tuple[str, ...] = ()) -> None:
        """`inputs` names the arrays, if `compute` takes any number of them."""
        _, *parameters = inspect.signature(self.compute).parameters.values()
        self.options = {p.name: p.annotation for p in parameters if p.kind == p.KEYWORD_ONLY}
        self.inputs = inputs or tuple(p.name for p in parameters if p.name not in self.options)
        self.saved_positions = tuple(map((self.inputs + self.outputs).index, self.saves))
        OPERATIONS.append(self)

    def __repr__(self) -> str:
        return self.name

    def __call__(self, backend: Backend, *arrays: Array, **options: Any) -> Any:
        results = backend.apply(self, arrays, options)
        return results[0] if len(results) == 1 else results

    @abstractmethod
    def specs(self, *arrays: Any, **keywords: Any) -> list[ResultSpec]:
        """Takes the inputs, and returns the shape and kind of each output."""

    @abstractmethod
    def compute(self, *arguments: Any, **options: Any) -> Arrays:
        """Takes the back end, inputs and options, and returns the outputs, with no gradient."""

    def gradient(self, backend: Backend, ctx: Context) -> Arrays:
        """Returns the gradient by each input, or None, in PyTorch's convention for complex numbers.

        It calls operations, and not their `compute`, so that it can be differentiated in turn.
        """
        raise NotImplementedError(f"tilechol has no derivative of {self.name}")

    def tangent(self, *arguments: Any, **options: Any) -> Arrays:
        """Takes the back end, the saved arrays, each input's tangent and the options. Returns each
        output's tangent, or None for a constant. It calls operations, as `gradient` does."""
        raise NotImplementedError(f"tilechol has no derivative of {self.name}")

    def expected_shapes(self, first: Array, *others: Array) -> list[tuple[int, ...]]:
        """Returns the shapes that the inputs after the first must have."""
        return [(*first.shape[:-1], *b.shape[-1:]) for b in others]

    def waits(self, options: Options) -> bool:
        return self.always_waits or any(options[name] for name in self.waits_if)

    def saved(self, arrays: Arrays, results: Arrays) -> Arrays:
        return tuple((*arrays, *results)[i] for i in self.saved_positions)

    def vmap(
        self, backend: Backend, arrays: Arrays, axes: Axes, options: Options
    ) -> tuple[Arrays, Axes]:
        """Maps over an axis of each array, or None, and returns the results and their mapped axes.

        Right-hand sides that share a matrix become more columns, so that it is factored once.
        """
        xp, pairs = backend.xp, list(zip(arrays, axes, strict=True))
        size = next(a.shape[axis] for a, axis in pairs if axis is not None)
        if any(axis is not None for axis in axes[:-1]) or not self.by_column:
            batches = tuple(
                xp.broadcast_to(a, (size, *a.shape)) if axis is None else xp.moveaxis(a, axis, 0)
                for a, axis in pairs
            )
            return backend.apply(self, batches, options), (0,) * len(self.outputs)
        *a, b = arrays
        b = xp.moveaxis(b, axes[-1], -2)
        nrhs = b.shape[-1]
        results = list(backend.apply(self, (*a, b.reshape((*b.shape[:-2], size * nrhs))), options))
        for i in map(self.outputs.index, self.by_column):
            results[i] = xp.moveaxis(
                results[i].reshape((*results[i].shape[:-1], size, nrhs)), -2, 0
            )
        return tuple(results), tuple(0 if name in self.by_column else None for name in self.outputs)


def matrix_like(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape), "matrix")


def info_for(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "integer")


def real_for(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "real")


def diagonal(a: Array) -> Array:
    # JAX would put an empty array's diagonal on its default device.
    return a.sum(-1) if 0 in a.shape else a.diagonal(0, -2, -1)


def hermitian_part(backend: Backend, a: Array) -> Array:
    return (a + backend.adjoint(a)) / 2


def pivot_row(a: Array) -> Suspects:
    """A NaN in A's lower triangle first reaches the pivot of its row."""
    return lambda index, pivot: (a[(*index, pivot - 1, slice(pivot))],)


def is_many_small(a: Array) -> bool:
    return bool(a.shape[-1] <= MAX_SMALL_ORDER and math.prod(a.shape[:-2]) >= MIN_SMALL_BATCH)


def joined_factors(backend: Backend, left: Arrays, right: Arrays) -> Arrays:
    """Returns two matrices whose product is the sum of U V^H over the pairs from both lists."""
    return backend.join_columns(left), backend.adjoint(backend.join_columns(right))


def sum_of_products(backend: Backend, left: Arrays, right: Arrays) -> Array:
    return backend.matmul(*joined_factors(backend, left, right))
