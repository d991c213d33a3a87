"""Finds the back end for a call's arguments."""

import functools
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from .base import Arrays, Backend
from .numpy import NumPy

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Framework:
    """An array framework, described without importing it."""

    module: str  # such as "torch"
    array_type: str  # the name of its arrays' class in that module
    load: Callable[[], type[Backend]]  # returns its back end, and may import the framework
    call_scope: Callable[[], AbstractContextManager[object]] | None = None  # see `capturable`

    def owns(self, value: object) -> bool:
        module = sys.modules.get(self.module)  # one that has not been imported has no arrays
        return module is not None and isinstance(value, getattr(module, self.array_type))


_frameworks: list[Framework] = []
register = _frameworks.append


def backend_of(*values: Any) -> Backend:
    """NumPy's arrays, lists and numbers join any framework's arrays. Alone, they go to NumPy."""
    found: list[type[Backend]] = []
    for framework in _frameworks:
        for value in values:
            if framework.owns(value):
                found.append(framework.load())
                break
    if len(found) > 1:
        names = f"{found[0].__name__} and {found[1].__name__}"
        raise TypeError(f"the arrays are of two libraries, {names}")
    return found[0]() if found else NumPy()


def as_arrays(*values: Any) -> tuple[Backend, Arrays]:
    """Returns the values' back end, and the values as its arrays, of one dtype."""
    backend = backend_of(*values)
    return backend, backend.convert(*values)


def capturable(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorates a function that a CUDA graph may capture, to run it in its framework's call scope.

    The scope sees all the memory that the call allocates, and can keep it for the graph.
    """

    @functools.wraps(function)
    def wrapper(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        for framework in _frameworks:
            if framework.call_scope is not None and sys.modules.get(framework.module):
                given = (*arguments, *keywords.values())
                if any(
                    framework.owns(getattr(a, "_one_array", a)) for a in given
                ):  # as of a Factor
                    with framework.call_scope():
                        return function(*arguments, **keywords)
        return function(*arguments, **keywords)

    return wrapper
