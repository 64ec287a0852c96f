"""Passing large values to and from tasks."""

from typing import Generic, TypeVar

ValueT = TypeVar("ValueT")


class Opaque(Generic[ValueT]):
    """A value that Prefect neither searches for futures nor keeps alive once it has been taken."""

    def __init__(self, value: ValueT) -> None:
        self._values = [value]

    def peek(self) -> ValueT:
        return self._values[0]

    def take(self) -> ValueT:
        return self._values.pop()
