"""A knowledge graph: its names, its facts as ids, and the matrices that its relations have."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from distrolearn.base.errors import RowError
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.targets import OFF, UNKNOWN
from distrolearn.estimators.lre.answer_sets import AnswerSets
from distrolearn.estimators.lre.rows import (
    AFTER_THE_ARGUMENTS,
    ANSWER,
    ASKED,
    HEAD,
    RELATION,
    TRIPLET,
    FactIds,
    Question,
    Row,
    arity_of,
)
from distrolearn.estimators.names import composed, unknown_name


@dataclass(frozen=True, kw_only=True, eq=False)
class Facts:
    """A knowledge graph.

    Attributes:
        table: (facts, width) int32. Read it through `ids`.
        inverse: Each relation `r` has two matrices: `2r`, and `2r + 1` from answer to argument.
        no_self: A concept cannot answer its own query, unless the relation was seen to allow it.
    """

    concepts: Sequence[str] = ()
    relations: Sequence[str] = ()
    table: IntArray = field(default_factory=lambda: np.empty((0, TRIPLET), np.int32))
    inverse: bool = False
    no_self: bool = False

    def __post_init__(self) -> None:
        table = self.table
        if table.ndim != 2 or table.shape[1] < TRIPLET or table.dtype != np.int32:
            raise ValueError(f"the facts are {table.dtype} {table.shape}, not a table of ids")
        ids = self.ids
        concepts = np.concatenate([ids.head, ids.arguments[ids.arguments != OFF], ids.answer])
        if not _are_ids(concepts, self.concepts) or not _are_ids(ids.relation, self.relations):
            raise ValueError("a fact holds an id that has no name")

    @property
    def ids(self) -> FactIds:
        """The table, with named columns."""
        return FactIds(self.table)

    @cached_property
    def concept_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.concepts)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.relations)}

    @cached_property
    def arities(self) -> IntArray:
        """(relations,): the number of arguments of each."""
        arities = np.ones(len(self.relations), np.int64)
        arities[self.ids.relation] = self.ids.arity
        return arities

    @cached_property
    def distinct_arities(self) -> list[int]:
        """In the order of their first relations, so that new ones come last."""
        return list(dict.fromkeys(self.arities.tolist()))

    @cached_property
    def has_inverse(self) -> BoolArray:
        """(relations,): whether its second matrix is used, which takes one argument."""
        has_inverse: BoolArray = np.logical_and(self.arities == 1, self.inverse)
        return has_inverse

    @cached_property
    def irreflexive(self) -> BoolArray:
        """(relations,): whether a query's argument is barred from answering it."""
        ids = self.ids
        irreflexive: BoolArray = np.logical_and(self.arities == 1, self.no_self)
        irreflexive[ids.relation[ids.head == ids.answer]] = False
        return irreflexive

    @property
    def directions(self) -> int:
        """The number of matrices that a relation has."""
        return 2 if self.inverse else 1

    @property
    def matrix_count(self) -> int:
        return self.directions * len(self.relations)

    def matrix_names(self) -> list[str]:
        """In the order of their ids."""
        suffixes = ("", " ⁻¹") if self.inverse else ("",)
        return [relation + suffix for relation in self.relations for suffix in suffixes]

    def matrices_for(self, questions: FactIds, column: int) -> IntArray:
        """(questions,): the matrix that answers each for this column."""
        matrices = questions.relation * self.directions
        if column == HEAD:  # A relation's inverse, where it has one, is the next matrix.
            matrices += self.has_inverse[questions.relation]
        return matrices

    def answer_sets(self, column: int) -> AnswerSets:
        """The answers that these facts give to questions for this column."""
        if column not in self._answer_sets:
            self._answer_sets[column] = AnswerSets(self.ids, column, len(self.concepts))
        return self._answer_sets[column]

    def holds(self, ids: FactIds) -> BoolArray:
        """(facts,): whether each is one of these."""
        return self.answer_sets(ids.answer_column).holds(ids)

    def including(self, rows: Sequence[Row]) -> "Facts":
        """These facts and the rows after them. Ids stay as they are."""
        concepts = dict(self.concept_ids)
        relations = dict(self.relation_ids)
        arities = dict(self._arity_by_name)
        for index, row in enumerate(rows):
            if ASKED in row:
                raise RowError(index, f"{{}}, {row}, is a question, not a fact to learn")
            *arguments, relation, answer = row
            relations.setdefault(relation, len(relations))
            arity = arities.setdefault(relation, len(arguments))
            if arity != len(arguments):
                raise RowError(index, f"in {{}}, {_wrong_width(row, arity)}")
            for name in (*arguments, answer):
                concepts.setdefault(name, len(concepts))
        width = max([self.ids.width, *map(len, rows)])
        ids = self.ids.plus(_numbered(rows, concepts, relations, width))
        return replace(self, concepts=tuple(concepts), relations=tuple(relations), table=ids.table)

    def number(self, rows: Iterable[Row]) -> FactIds:
        """The rows' ids. A row of the wrong width for its relation is `UNKNOWN` throughout."""
        arities = self._arity_by_name
        nameless = (ASKED,) * TRIPLET
        fitting = (row if arities.get(row[RELATION]) == arity_of(row) else nameless for row in rows)
        return _numbered(fitting, self.concept_ids, self.relation_ids, self.ids.width)

    def relation_id(self, name: str) -> int:
        """Raise ValueError if there is none."""
        if composed(name) not in self.relation_ids:
            raise unknown_name("relation", name, self.relations)
        return self.relation_ids[composed(name)]

    def question(self, row: Row) -> Question:
        """The row as a question for its `?`, or else for its answer."""
        self.check_question(row)
        ids = _ids_of(row, self.concept_ids, self.relation_ids, self.table.shape[1])
        column = ids.index(UNKNOWN) if ASKED in row else len(ids) - 1
        return Question(ids, column)

    def check_question(self, row: Row) -> None:
        """Raise ValueError unless the row has known names, a known width and at most one `?`."""
        if row.count(ASKED) > 1:
            raise ValueError(f"{row} asks for {row.count(ASKED)} names: put one ? in a row")
        self._check_names(row)
        relation = row[RELATION]
        arities = self.distinct_arities if relation == ASKED else [self._arity_by_name[relation]]
        if arity_of(row) not in arities:
            raise ValueError(_wrong_width(row, arities[0]))

    def check_calibration(self, row: Row) -> None:
        """Raise ValueError unless the row is a fact, or a query for its answer, in known names."""
        if ASKED in row[:ANSWER]:
            raise ValueError(f"in {row}, only the last name may be ?")
        self.check_question(row)

    @cached_property
    def _answer_sets(self) -> dict[int, AnswerSets]:
        return {}

    @cached_property
    def _arity_by_name(self) -> dict[str, int]:
        return dict(zip(self.relations, self.arities.tolist(), strict=True))

    def _check_names(self, row: Row) -> None:
        relation_column = arity_of(row)
        for column, name in enumerate(row):
            is_relation = column == relation_column
            known = self.relation_ids if is_relation else self.concept_ids
            if name != ASKED and name not in known:
                raise unknown_name("relation" if is_relation else "concept", name, known)


def _are_ids(ids: IntArray, names: Sequence[str]) -> bool:
    return bool(((ids >= 0) & (ids < len(names))).all())


def _wrong_width(row: Row, arity: int) -> str:
    width = arity + AFTER_THE_ARGUMENTS
    return f"{row} has {len(row)} names, where other facts of this relation have {width}"


def _ids_of(
    row: Row, concepts: Mapping[str, int], relations: Mapping[str, int], width: int
) -> list[int]:
    *arguments, relation, answer = row
    ids = [concepts.get(name, UNKNOWN) for name in arguments]
    ids += [OFF] * (width - len(row))
    ids += [relations.get(relation, UNKNOWN), concepts.get(answer, UNKNOWN)]
    return ids


def _numbered(
    rows: Iterable[Row], concepts: Mapping[str, int], relations: Mapping[str, int], width: int
) -> FactIds:
    cells = chain.from_iterable(_ids_of(row, concepts, relations, width) for row in rows)
    return FactIds(np.fromiter(cells, np.int32).reshape(-1, width))
