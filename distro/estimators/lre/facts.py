"""Facts as ids, and the queries that they answer."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.batch_arguments import Answers
from distrolearn.core.targets import OFF, UNKNOWN
from distrolearn.parts.relation import BARRED

Row = tuple[str, ...]
ASKED = "?"


@dataclass(frozen=True, kw_only=True, eq=False)
class Facts:
    """A knowledge graph.

    Attributes:
        table: (facts, width) ids: the arguments, padded with `OFF`, the relation, the answer.
        inverse: Each relation `r` has two matrices: `2r`, and `2r + 1` from answer to argument.
        no_self: A concept cannot answer its own query, unless the relation was seen to allow it.
    """

    concepts: Sequence[str] = ()
    relations: Sequence[str] = ()
    table: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    inverse: bool = False
    no_self: bool = False

    def __post_init__(self) -> None:
        table = self.table
        if table.ndim != 2 or table.shape[1] < 3 or table.dtype != np.int32:
            raise ValueError(f"the facts are {table.dtype} {table.shape}, not a table of ids")
        lowest = np.array([0, *[OFF] * (table.shape[1] - 3), 0, 0])
        limits = np.array([len(self.concepts)] * table.shape[1])
        limits[-2] = len(self.relations)
        if ((table < lowest) | (table >= limits)).any():
            raise ValueError("a fact holds an id that has no name")

    def including(self, rows: Sequence[Row]) -> "Facts":
        """These facts and the rows after them. Ids stay as they are."""
        concepts, relations = dict(self.concept_ids), dict(self.relation_ids)
        arities = dict(zip(self.relations, self.arities.tolist(), strict=True))
        for index, row in enumerate(rows):
            if ASKED in row:
                raise ValueError(f"row {index + 1}, {row}, is a question, not a fact to learn")
            relations.setdefault(row[-2], len(relations))
            if (arity := arities.setdefault(row[-2], len(row) - 2)) != len(row) - 2:
                raise ValueError(f"row {index + 1}: {_wrong_width(row, arity)}")
            for name in (*row[:-2], row[-1]):
                concepts.setdefault(name, len(concepts))
        width = max([self.table.shape[1], *map(len, rows)])
        old = np.insert(self.table, [-2] * (width - self.table.shape[1]), OFF, 1)
        table = np.vstack([old, _numbered(rows, concepts, relations, width)])
        return replace(self, concepts=tuple(concepts), relations=tuple(relations), table=table)

    @cached_property
    def concept_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.concepts)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.relations)}

    @cached_property
    def arities(self) -> Array:
        """(relations,): the number of arguments of each."""
        arities = np.ones(len(self.relations), np.int64)
        arities[self.table[:, -2]] = (self.table[:, :-2] != OFF).sum(1)
        return arities

    @property
    def stride(self) -> int:
        """The number of matrices that a relation has."""
        return 1 + bool(self.inverse)

    @cached_property
    def irreflexive(self) -> Array:
        """(relations,): whether a query's argument is barred from answering it."""
        barring: Array = (self.arities == 1) & bool(self.no_self)
        barring[self.table[self.table[:, 0] == self.table[:, -1], -2]] = False
        return barring

    def number(self, rows: Sequence[Row]) -> Array:
        """Rows like `table`. An unseen name, and a row of the wrong width, give `UNKNOWN`."""
        arities = dict(zip(self.relations, self.arities.tolist(), strict=True))
        fitting = [row if arities.get(row[-2]) == len(row) - 2 else (ASKED,) * 3 for row in rows]
        return _numbered(fitting, self.concept_ids, self.relation_ids, self.table.shape[1])

    def relation_id(self, name: str) -> int:
        if composed(name) not in self.relation_ids:
            raise unknown_name("relation", name, self.relations)
        return self.relation_ids[composed(name)]

    def question(self, row: Row) -> tuple[Array, int]:
        """A row's ids, and the column that it asks for: that of its `?`, or else the last."""
        if row.count(ASKED) > 1:
            raise ValueError(f"{row} asks for {row.count(ASKED)} names: put one ? in a row")
        for column, name in enumerate(row):
            is_relation = column == len(row) - 2
            known = self.relation_ids if is_relation else self.concept_ids
            if name != ASKED and name not in known:
                raise unknown_name("relation" if is_relation else "concept", name, known)
        widths = self.arities if row[-2] == ASKED else self.arities[[self.relation_ids[row[-2]]]]
        if len(row) - 2 not in widths:
            raise ValueError(_wrong_width(row, widths[0]))
        ids = _numbered([row], self.concept_ids, self.relation_ids, self.table.shape[1])[0]
        return ids, int(np.argmax(ids == UNKNOWN)) if ASKED in row else len(ids) - 1

    def turnable(self, relations: Array) -> Array:
        """Whether each of these relations has an inverse matrix."""
        return (self.arities[relations] == 1) & bool(self.inverse)  # type: ignore[no-any-return]

    def forward(self, table: Array) -> Array:
        """Rows of ids, with each relation's matrix in its place."""
        directed = table.copy()
        directed[:, -2] *= self.stride
        return directed

    def backward(self, table: Array) -> Array:
        """Rows of ids, turned round for the inverse matrices."""
        directed = self.forward(table)
        directed[:, 0], directed[:, -1] = table[:, -1], table[:, 0]
        directed[:, -2] += 1
        return directed

    def directed(self, table: Array) -> tuple[Array, Array]:
        """The rows in each direction that the model has, and the row that each came from."""
        turned = np.flatnonzero(self.turnable(table[:, -2]))
        rows = np.vstack([self.forward(table), self.backward(table[turned])])
        return rows, np.concatenate([np.arange(len(table)), turned])

    def batch(self, queries: Array) -> Batch:
        """A position for each query, which is a directed row without its answer."""
        columns = {"concept": queries[:, :-1], "relation": queries[:, -1]}
        if self.no_self:
            barring = self.irreflexive[queries[:, -1] // self.stride]
            columns[BARRED] = np.where(barring, queries[:, 0], -1)
        return Batch(np.ones(len(queries), np.int64), columns=columns)

    def examples(
        self, weights: Array | None = None, *, balance: float = 1.0, every_relation: bool = False
    ) -> Batch:
        """The facts as a batch with answers, in which equal queries are one.

        Args:
            weights: (facts,). A fact that is repeated has the largest of its weights.
            balance: Each of a query's k answers weighs `1 / k ** balance` (equation 1).
            every_relation: Make an instance of each tuple of arguments, with all its queries.
        """
        rows, origins = self.directed(self.table)
        rows, places = distinct(rows)
        shares = np.zeros(len(rows))
        np.maximum.at(shares, places, 1.0 if weights is None else weights[origins])
        queries, query_of = distinct(rows[:, :-1])
        count = 1
        if every_relation:
            arguments, owners = distinct(rows[:, :-2])
            matrices, matrix_of = np.unique(rows[:, -2], return_inverse=True)
            count, query_of = len(matrices), owners * len(matrices) + matrix_of
            queries = np.c_[arguments.repeat(count, 0), np.tile(matrices, len(arguments))]
        batch, counts = self.batch(queries), np.bincount(query_of, minlength=len(queries))
        batch.lengths = np.full(len(queries) // count, count, np.int64)
        batch.answers = Answers(counts, rows[:, -1], shares / counts[query_of] ** balance)
        return batch


def distinct(rows: Array) -> tuple[Array, Array]:
    """The distinct rows in sorted order, and each row's place among them."""
    order = np.lexsort(rows.T[::-1])
    new = np.ones(len(rows), np.bool_)
    new[1:] = np.diff(rows[order], axis=0).any(1)
    places = np.empty(len(rows), np.int64)
    places[order] = new.cumsum() - 1
    return rows[order[new]], places


def as_rows(X: Any, y: Any = None, name: str = "X") -> list[Row]:
    """Rows of names in composed form, from whole facts or from queries and their answers."""
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise ValueError(f"{name} must be a list of (head, relation, tail) rows, not {X!r:.40}")
    rows = list(X.values if hasattr(X, "columns") else X)  # type: ignore[attr-defined]
    if y is not None:
        if len(y) != len(rows):
            raise ValueError(f"{name} has {len(rows)} queries, but y has {len(y)} answers")
        rows = [(*query, answer) for query, answer in zip(rows, y, strict=True)]
    for index, row in enumerate(rows):
        cells = row if isinstance(row, tuple | list | np.ndarray) else ()
        if len(cells) < 3 or not all(isinstance(cell, str) for cell in cells):
            raise ValueError(
                f"row {index + 1} of {name} is {row!r:.60}, not (head, relation, tail) as strings"
            )
        rows[index] = tuple(map(composed, cells))
    return rows


def composed(name: str) -> str:
    """The name with composed accents, so that both spellings mean the same."""
    return unicodedata.normalize("NFC", str(name))


def unknown_name(kind: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that the model never saw, with those that it resembles."""
    folded = {other.casefold(): other for other in known}
    near = [repr(folded[match]) for match in difflib.get_close_matches(name.casefold(), folded)]
    hint = f"did you mean {' or '.join(near)}?" if near else "no known name resembles it"
    return ValueError(f"unknown {kind} {name!r:.80}; {hint}")


def _wrong_width(row: Row, arity: int) -> str:
    return f"{row} has {len(row)} names, where other facts of this relation have {arity + 2}"


def _numbered(
    rows: Sequence[Row], concepts: Mapping[str, int], relations: Mapping[str, int], width: int
) -> Array:
    ids = []
    for row in rows:
        ids += [concepts.get(name, UNKNOWN) for name in row[:-2]] + [OFF] * (width - len(row))
        ids += relations.get(row[-2], UNKNOWN), concepts.get(row[-1], UNKNOWN)
    return np.array(ids, np.int32).reshape(len(rows), width)
