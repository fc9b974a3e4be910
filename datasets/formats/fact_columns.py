"""Which column of a file of facts is which, as `--columns` or a header says."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.clues import bare
from distrolearn.datasets.messages import quote

LEAST_WIDTH = 3  # Head, relation and tail.

_SKIP = "-"
# What a header may call each column, once `bare` has simplified it.
_INDEX = ("", "id", "index", "row")
_INITIALS = (["h", "r", "t"], ["s", "p", "o"])
_ROLES = (
    re.compile(r"(head|subject|subj|source|from|lhs)(entity|id|name)?|(entity|concept|node|e)1"),
    re.compile(r"(relation|relationship|rel|predicate|pred|property|edge)(type|id|name)?"),
    re.compile(
        r"(tail|object|obj|target|to|rhs|answer|result)(entity|id|name)?|(entity|concept|node|e)2"
    ),
)


class FactColumns(NamedTuple):
    """The order of a file's columns. As a string, it is a value of `--columns`.

    Attributes:
        places: The columns, from 0, of the arguments, the relation and the answer.
        width: The number of columns, with those that are skipped.
    """

    places: tuple[int, ...]
    width: int

    @classmethod
    def in_order(cls, width: int) -> "FactColumns":
        """The usual order, with nothing skipped."""
        return cls(tuple(range(width)), width)

    @classmethod
    def parse(cls, path: PathLike, columns: str | Sequence[str]) -> "FactColumns":
        """From a value of `--columns` that was given for this file."""
        given = columns.split(",") if isinstance(columns, str) else columns
        names = [str(name).strip() for name in given]
        heads, relations, tails = _columns_by_role(names)
        places = (*heads, *relations, *tails)
        all_known = len(places) + names.count(_SKIP) == len(names)
        if not (all_known and heads and len(relations) == len(tails) == 1):
            cause = (
                f"found --columns {quote(','.join(names))}; expected head, relation and tail in "
                "the file's order, with - for each column to skip, as in head,tail,relation,-"
            )
            raise DataError(path, None, cause)
        return cls(places, len(names))

    @property
    def relation(self) -> int:
        """The relation's column."""
        return self.places[-2]

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether a row is as wide. Skipped cells at its end may be missing."""
        return max(self.places) < len(cells) <= self.width

    def fact(self, cells: Sequence[str]) -> tuple[str, ...]:
        """A row of the file as `(*arguments, relation, answer)`."""
        return tuple(cells[place] for place in self.places)

    def put_back(self, fact: Sequence[str], cells: Sequence[str]) -> list[str]:
        """A row of the file with this fact in place of its own."""
        row = [*cells, *[""] * (self.width - len(cells))]
        for place, name in zip(self.places, fact, strict=True):
            row[place] = name
        return row

    def __str__(self) -> str:
        heads = ["head"] * (len(self.places) - 2)
        return ",".join(self.put_back([*heads, "relation", "tail"], [_SKIP] * self.width))


def named_columns(row: Sequence[str]) -> FactColumns | None:
    """The columns, if this row is a header that names their roles."""
    names = [bare(cell) for cell in row]
    width = len(names)
    if names in _INITIALS:
        return FactColumns.in_order(width)
    heads, relations, tails = _columns_by_role(names)
    if width >= LEAST_WIDTH and relations == [width - 2] and width - 1 in tails:
        # The columns are in order, and all before the relation are arguments but for an index.
        kept = tuple(column for column, name in enumerate(names) if name not in _INDEX)
        return FactColumns(kept, width) if len(kept) >= LEAST_WIDTH else FactColumns.in_order(width)
    if len(heads) == len(relations) == len(tails) == 1:
        return FactColumns((*heads, *relations, *tails), width)
    return None


def names_most_roles(row: Sequence[str]) -> bool:
    """Whether a row names two of the three roles, as `source,target,type` does."""
    return sum(map(bool, _columns_by_role(row))) >= LEAST_WIDTH - 1


def _columns_by_role(names: Sequence[str]) -> list[list[int]]:
    """The columns that are named as heads, those named as relations, and those named as tails."""
    return [
        [column for column, name in enumerate(names) if role.fullmatch(bare(name))]
        for role in _ROLES
    ]
