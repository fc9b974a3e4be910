"""Documents end to end, and which of their sentences can teach which stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self, TypeVar

import numpy as np

from distrolearn.base.arrays import first_true, split_by_lengths
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.datasets.column_specs import is_small_number
from distrolearn.document.document import Document
from distrolearn.document.entities import Offsets, as_offsets
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.pipeline.joined_tags import WordTags
from distrolearn.features.packing import Packed, pack
from distrolearn.inference.tree.arcs import is_tree

Value = TypeVar("Value")


def column_of(documents: Sequence[Document], name: str) -> list[str]:
    """(words,): one column of some documents, end to end."""
    values: list[str] = []
    for document in documents:
        own = document.columns[name]
        words = document.segmentation.word_total
        if len(own) != words:  # The user has assigned it, and all later words would be shifted.
            raise ValueError(f"the column {name} has {len(own)} values, for {words} words")
        values += own
    return values


def tags_of(documents: Sequence[Document]) -> list[WordTags]:
    """(words,): the tags that some documents hold."""
    return list(map(WordTags, *(column_of(documents, name) for name in WordTags._fields)))


@dataclass(frozen=True, eq=False)
class Corpus:
    """Annotated documents.

    Attributes:
        lengths: (sentences,) the words in each.
        spans: The entities of each document, as they were given.
    """

    documents: Sequence[Document]
    lengths: IntArray
    spans: Sequence[list[Offsets]]

    @classmethod
    def of(
        cls, documents: Sequence[Document], spans: Sequence[list[Offsets]] | None = None
    ) -> Self:
        """Refuse a sentence that has heads and is no tree. By default documents hold the spans."""
        if spans is None:
            spans = [as_offsets(document.entities) for document in documents]
        lengths = [np.zeros(0, np.int64), *(document.lengths for document in documents)]
        corpus = cls(documents, np.concatenate(lengths), spans)
        corpus._check_trees()
        return corpus

    def column(self, name: str) -> list[str]:
        """(words,)."""
        return column_of(self.documents, name)

    def words(self) -> Packed:
        """The sentences as a tagger reads them."""
        return pack(split_by_lengths(self.column("form"), self.lengths))

    def sentences_with(self, name: str) -> BoolArray:
        """(sentences,): those that are annotated in this column.

        Many words have no features, so only a whole document can be seen to lack those.
        """
        if name == "feats":
            has_any = [bool(set(own.columns[name]) - {UNSPECIFIED}) for own in self.documents]
            counts = [len(own.lengths) for own in self.documents]
            return np.array(has_any, np.bool_).repeat(counts)
        has_value = np.array([value != UNSPECIFIED for value in self.column(name)], np.bool_)
        sentences = np.arange(len(self.lengths)).repeat(self.lengths)
        return np.bincount(sentences[has_value], minlength=len(self.lengths)) > 0

    def by_sentence(self, values: list[Value], chosen: BoolArray) -> list[list[Value]]:
        """From a value for each word to a list for each of the `chosen` sentences."""
        return list(compress(split_by_lengths(values, self.lengths), chosen))

    def heads(self) -> IntArray:
        """(words,), with -1 for what is no number."""
        heads = [int(head) if is_small_number(head) else -1 for head in self.column("head")]
        return np.array(heads, np.int64)

    def _check_trees(self) -> None:
        is_broken = self.sentences_with("head") & ~is_tree(self.heads(), self.lengths)
        sentence = first_true(is_broken)
        if sentence is not None:
            heads = split_by_lengths(self.column("head"), self.lengths)[sentence]
            raise InstanceError(
                sentence,
                "{} is not a tree: its heads must count words from 1 and lead to one word with "
                f'head 0, or all be "_", but are {" ".join(heads):.80}',
            )
