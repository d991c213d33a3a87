"""The type of an array, as far as a type checker can know it without importing a framework."""

from typing import Any, Protocol, TypeVar


class _Array(Protocol):
    @property
    def shape(self) -> Any: ...

    @property
    def dtype(self) -> Any: ...


A = TypeVar("A", bound=_Array)
