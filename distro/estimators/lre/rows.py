"""Facts as rows of names, and as rows of ids with named columns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.targets import OFF, UNKNOWN
from distrolearn.estimators.names import composed

Row: TypeAlias = tuple[str, ...]
"""`(*arguments, relation, answer)`. With one argument it is `(head, relation, tail)`."""

ASKED = "?"
TRIPLET = 3
"""The width of a row with one argument, which is the least."""
AFTER_THE_ARGUMENTS = 2
"""How many more names a row has than arguments: the relation and the answer."""

HEAD = 0
RELATION = -2
ANSWER = -1


class Question(NamedTuple):
    """A row of ids as in `FactIds`, and the `column` that it asks for, counted from 0."""

    ids: list[int]
    column: int


@dataclass(frozen=True, eq=False)
class FactIds:
    """Facts as ids. A name that has none is `UNKNOWN`.

    Attributes:
        table: (facts, width): the arguments, padded with `OFF`, then the relation and the answer.
    """

    table: IntArray

    def __len__(self) -> int:
        return len(self.table)

    @property
    def width(self) -> int:
        return int(self.table.shape[1])

    @property
    def arguments(self) -> IntArray:
        """(facts, most arguments)."""
        return self.table[:, :RELATION]

    @property
    def head(self) -> IntArray:
        """(facts,): the first argument."""
        return self.table[:, HEAD]

    @property
    def relation(self) -> IntArray:
        return self.table[:, RELATION]

    @property
    def answer(self) -> IntArray:
        return self.table[:, ANSWER]

    @property
    def relation_column(self) -> int:
        """Counted from 0. Those before it hold the arguments."""
        return self.width + RELATION

    @property
    def answer_column(self) -> int:
        """Counted from 0."""
        return self.width + ANSWER

    @property
    def arity(self) -> IntArray:
        """(facts,): the number of arguments."""
        arity: IntArray = (self.arguments != OFF).sum(1)
        return arity

    @property
    def triplets(self) -> IntArray:
        """(facts, 3): the head, the relation and the tail of each fact that has one argument."""
        binary = self.take(self.arity == 1)
        return np.column_stack([binary.head, binary.relation, binary.answer])

    @property
    def is_known(self) -> BoolArray:
        """(facts,): whether every name has an id."""
        return np.asarray((self.table != UNKNOWN).all(1))

    def take(self, rows: IntArray | BoolArray | slice) -> "FactIds":
        """These facts alone."""
        return FactIds(self.table[rows])

    def known(self) -> "FactIds":
        """The facts in which every name has an id."""
        return self.take(self.is_known)

    def plus(self, others: "FactIds") -> "FactIds":
        """These facts and then the others, which may be wider."""
        padding = np.full((len(self), others.width - self.width), OFF, self.table.dtype)
        padded = np.column_stack([self.arguments, padding, self.relation, self.answer])
        return FactIds(np.vstack([padded, others.table]))

    def variants(self, index: int, column: int, ids: IntArray) -> "FactIds":
        """One fact with each of these ids in one of its columns."""
        table = np.tile(self.table[index], (len(ids), 1))
        table[:, column] = ids
        return FactIds(table)


def arity_of(row: Row) -> int:
    """The number of its arguments."""
    return len(row) - AFTER_THE_ARGUMENTS


def as_rows(X: Any, y: Any = None, name: str = "X") -> list[Row]:
    """Rows of names in composed form, from whole facts or from queries and their answers."""
    return list(each_row(X, y, name))


def each_row(X: Any, y: Any = None, name: str = "X") -> Iterator[Row]:
    """`as_rows`, reading `X` only as far as it must."""
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise ValueError(f"{name} must be a list of (head, relation, tail) rows, not {X!r:.40}")
    is_data_frame = hasattr(X, "columns")  # Which would iterate over its columns' names.
    given: Iterable[Any] = np.asarray(X) if is_data_frame else X
    if y is not None:
        queries = list(given)
        if len(y) != len(queries):
            raise ValueError(f"{name} has {len(queries)} queries, but y has {len(y)} answers")
        given = [(*query, answer) for query, answer in zip(queries, y, strict=True)]
    for index, row in enumerate(given):
        if not _is_row(row):
            raise ValueError(
                f"row {index + 1} of {name} is {row!r:.60}, not (head, relation, tail) as strings"
            )
        yield tuple(map(composed, row))


def distinct(table: IntArray) -> tuple[IntArray, IntArray]:
    """The distinct rows in sorted order, and each row's place among them.

    `np.unique` with an axis gives the same, but sorts far more slowly.
    """
    order = np.lexsort(np.flip(table, axis=1).T)  # It sorts by its last key first.
    is_new = np.ones(len(table), np.bool_)
    is_new[1:] = np.diff(table[order], axis=0).any(1)
    places = np.empty(len(table), np.int64)
    places[order] = is_new.cumsum() - 1
    return table[order[is_new]], places


def _is_row(row: object) -> bool:
    if not isinstance(row, tuple | list | np.ndarray) or len(row) < TRIPLET:
        return False
    return all(isinstance(cell, str) for cell in row)
