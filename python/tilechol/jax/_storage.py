"""The two ways to hold a triangle, in the form that a scan needs: whole blocks, and no mutation."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy

from .. import _settings
from .._backends.base import Array, Arrays
from .._backends.numpy import NumPy
from .._kernel.blocks import Block
from .._kernel.storage import Packed, Resident


class InArray(Packed):
    def allocate(self, like: Array) -> Any:
        return jnp.zeros(self.shape, self.dtype)

    def read(self, entries: Any, block: Block, size: int, like: Array) -> Array:
        return jax.lax.dynamic_slice(entries, self.corner_of(block), (size, size))

    def written(self, entries: Any, block: Block, values: Array, is_own: Array) -> Any:
        values = jnp.where(is_own, values, self.read(entries, block, len(values), values))
        return jax.lax.dynamic_update_slice(entries, values, self.corner_of(block))


# A matrix that JAX's own memory cannot hold is a tile_matrix, which compiled code knows by a number.
# Nothing says when a number is no longer in use, so only the latest matrix is kept.
_latest: dict[int, Any] = {}
_numbers = itertools.count(1)
_settings.on_release.append(_latest.clear)


def _triangle(number: Any) -> Any:
    if int(number) not in _latest:
        raise RuntimeError(
            "a factor that JAX's memory cannot hold lasts only until its gradient, or the next one"
        )
    return _latest[int(number)]


def _renumbered(make: Callable[[], Any]) -> Any:
    _latest.clear()
    _latest[number := next(_numbers)] = make()
    return numpy.int32(number)


class InCallbacks(Packed):
    """Its entries are that number. Each method is a callback, in which blocks are NumPy's arrays."""

    is_packed = False

    def _call(self, function: Callable[..., Any], results: Any, *arrays: Array) -> Any:
        host = Resident(NumPy(self.backend.settings), self.n, self.dtype)
        return jax.pure_callback(
            functools.partial(function, host), results, *arrays, vmap_method="sequential"
        )

    def allocate(self, like: Array) -> Any:
        return self._call(lambda host, _: _renumbered(lambda: host.allocate(None)), _INTEGER, like)

    def read(self, entries: Any, block: Block, size: int, like: Array) -> Array:
        def read(host: Resident, number: Any, *fields: Any) -> Array:
            own = Block(*map(int, fields))
            values = host.read(_triangle(number), own, size, None)
            return numpy.pad(values, ((own.shared_rows, 0), (own.shared_cols, 0)))

        return self._call(read, jax.ShapeDtypeStruct((size, size), self.dtype), entries, *block)

    def written(self, entries: Any, block: Block, values: Array, is_own: Array) -> Any:
        def write(host: Resident, number: Any, values: Array, *fields: Any) -> Any:
            own = Block(*map(int, fields))
            part = numpy.asarray(values)[own.shared_rows :, own.shared_cols :]
            host.write(_triangle(number), own, len(values), part)
            return number

        return self._call(write, _INTEGER, entries, values, *block)

    def potrf(self, entries: Any, like: Array) -> Arrays:
        def potrf(host: Resident, number: Any) -> Any:
            return number, host.potrf(_triangle(number), None)[1]

        return tuple(self._call(potrf, (_INTEGER, _INTEGER), entries))

    def potri(self, entries: Any, after: Array) -> Any:
        def potri(host: Resident, number: Any, _: Any) -> Any:
            inverse = host.potri(_triangle(number), None)
            return _renumbered(lambda: inverse)

        return self._call(potri, _INTEGER, entries, after)

    def sweep(self, entries: Any, b: Array, *, solving: bool, adjoint: bool) -> Array:
        def sweep(host: Resident, number: Any, b: Array) -> Array:
            return host.sweep(_triangle(number), numpy.asarray(b), solving=solving, adjoint=adjoint)

        return (
            self._call(sweep, jax.ShapeDtypeStruct(b.shape, b.dtype), entries, b) if b.size else b
        )

    def logdet(self, entries: Any, like: Array) -> Array:
        result = jax.ShapeDtypeStruct((), like.real.dtype)
        return self._call(
            lambda host, number: host.logdet(_triangle(number), None), result, entries
        )


_INTEGER = jax.ShapeDtypeStruct((), jnp.int32)
