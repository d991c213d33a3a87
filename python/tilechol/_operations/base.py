"""What every operation declares, and the small functions that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from .._backends.base import Array, Arrays, Backend, ResultSpec

# tile takes a batch's products and adjoints one matrix at a time. Within these limits, a
# framework's batched product is quicker.
FEWEST_BATCHED, LARGEST_BATCHED = 4, 512


def diagonal(a: Array) -> Array:
    return a.diagonal(0, -2, -1)


def is_many_small(a: Array) -> bool:
    return bool(a.shape[-1] <= LARGEST_BATCHED and math.prod(a.shape[:-2]) >= FEWEST_BATCHED)


def sum_of_products(backend: Backend, left: Arrays, right: Arrays) -> Array:
    """The sum of u v^H over the pairs, in one pass over the result."""
    return backend.matmul(backend.join_columns(left), backend.adjoint(backend.join_columns(right)))


def matrix_like(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape), "matrix")


def info_for(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "integer")


def real_for(a: Array) -> ResultSpec:
    return ResultSpec(tuple(a.shape[:-2]), "real")


OPERATIONS: list["Operation"] = []


class Operation(ABC):
    name: str
    inputs: tuple[str, ...]
    options: tuple[str, ...] = ()  # each a type and a name
    outputs = 1
    # If the second input is right-hand sides: the results with a column for each.
    by_column: tuple[int, ...] = ()
    can_wait = False  # for the GPU, to read its results

    def __init__(self) -> None:
        OPERATIONS.append(self)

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


class Waiting(Operation):
    """Its steps depend on the data, so it always waits."""

    can_wait = True

    def waits(self, *options: Any) -> bool:
        return True
