"""Chunks of files that hold one item a line, such as a fact or a tree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from distrolearn.base.errors import DataError

Item = TypeVar("Item")

_ITEMS_IN_A_CHUNK = 1024


@dataclass(frozen=True)
class NumberedChunk(Generic[Item]):
    """Some `items` of a file, and the number of the line that each begins on."""

    path: str
    lines: list[int]
    items: list[Item]

    def checked(self, check: Callable[[Item], object]) -> list[Item]:
        """The items. A ValueError that `check` raises for one is given its file and line."""
        for line, item in zip(self.lines, self.items, strict=True):
            try:
                check(item)
            except ValueError as error:
                raise DataError(self.path, line, str(error)) from None
        return self.items


def in_chunks(path: str, numbered: Iterator[tuple[int, Item]]) -> Iterator[NumberedChunk[Item]]:
    """Cut a file's pairs of a line number and an item into chunks of bounded size."""
    while pairs := list(islice(numbered, _ITEMS_IN_A_CHUNK)):
        yield NumberedChunk(path, [line for line, _ in pairs], [item for _, item in pairs])
