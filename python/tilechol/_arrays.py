"""Checks the shapes of a call's arguments, and broadcasts their batches."""

import math
from typing import Any

from ._backends.base import Array, Arrays, Backend


def require_square(name: str, a: Array) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"{name} must have shape (..., n, n), and has {tuple(a.shape)}")


def as_columns(name: str, b: Array, n: int) -> Array:
    """Checks that `b` has n rows, and makes a vector one column, as numpy.linalg.solve does."""
    if b.ndim == 0 or b.shape[0 if b.ndim == 1 else -2] != n:
        raise ValueError(
            f"{name} must have shape ({n},) or (..., {n}, k), and has {tuple(b.shape)}"
        )
    return b[:, None] if b.ndim == 1 else b


def common_batch(*matrices: Array) -> tuple[int, ...]:
    batch = [1] * (max(m.ndim for m in matrices) - 2)
    for m in matrices:
        for d in range(-(m.ndim - 2), 0):
            if batch[d] == 1:
                batch[d] = m.shape[d - 2]
            elif m.shape[d - 2] != 1 and m.shape[d - 2] != batch[d]:  # torch.compile mistakes `in`
                shapes = " and ".join(str(tuple(each.shape[:-2])) for each in matrices)
                raise ValueError(f"batches of shapes {shapes} do not broadcast")
    return tuple(batch)


def broadcast(backend: Backend, *matrices: Array) -> Arrays:
    batch = common_batch(*matrices)
    return tuple(
        m if tuple(m.shape[:-2]) == batch else backend.xp.broadcast_to(m, (*batch, *m.shape[-2:]))
        for m in matrices
    )


class RightHandSides:
    """Rearranges `b` into `array`, which has the batch dimensions of `a`.

    Right-hand sides that share a matrix become more columns, so that it is factored once, read
    once, and gets one gradient.
    """

    def __init__(self, backend: Backend, a: Array, b: Array) -> None:
        self.xp = backend.xp
        self.is_vector = b.ndim == 1
        self.array = b = as_columns("the right-hand side", b, a.shape[-1])
        self.is_folded = tuple(a.shape[:-2]) != tuple(b.shape[:-2])
        if not self.is_folded:
            return
        batch = common_batch(a, b)
        own = (1,) * (len(batch) + 2 - a.ndim) + tuple(a.shape[:-2])
        self.shared_axes = tuple(d for d in range(len(batch)) if own[d] != batch[d])
        self.column_axes = tuple(range(-1 - len(self.shared_axes), -1))
        self.kept_batch = tuple(batch[d] for d in range(len(batch)) if d not in self.shared_axes)
        self.widths = (*(batch[d] for d in self.shared_axes), b.shape[-1])
        b = self.xp.broadcast_to(b, (*batch, *b.shape[-2:]))
        b = self.xp.moveaxis(b, self.shared_axes, self.column_axes)
        self.array = b.reshape((*a.shape[:-1], math.prod(self.widths)))

    def restore(self, x: Array) -> Array:
        """Undoes the rearrangement, on a result that has a column for each of `array`'s."""
        if self.is_folded:
            x = x.reshape((*self.kept_batch, x.shape[-2], *self.widths))
            x = self.xp.moveaxis(x, self.column_axes, self.shared_axes)
        return x[..., 0] if self.is_vector else x


def centred(x: Array, mean: Any, n: int) -> Array:
    """Checks a density's points, and returns each one less the mean, as a column."""
    if x.ndim == 0 or x.shape[-1] != n:
        raise ValueError(f"x must have shape (..., {n}), and has {tuple(x.shape)}")
    return (x if mean is None else x - mean)[..., None]


def with_mean(mean: Any, *values: Any) -> tuple[Any, ...]:
    """Returns the values that are to become arrays. A mean that is a number stays one."""
    return values if mean is None or isinstance(mean, int | float) else (*values, mean)


def require_jitter(jitter: float) -> float:
    if not 0 <= jitter < math.inf:
        raise ValueError(f"jitter must be a finite number from 0, and is {jitter}")
    return float(jitter)
