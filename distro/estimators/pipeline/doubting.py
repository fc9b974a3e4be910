"""How unsure a recogniser is of the entities of whole documents."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.passages import Margins
from distrolearn.document.document import Document
from distrolearn.document.entities import Entity
from distrolearn.estimators.doubt import per_word
from distrolearn.estimators.pipeline.corpus import column_of
from distrolearn.estimators.pipeline.recognising import (
    document_numbers,
    entities_by_document,
    sentences_amid,
)
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.inputs import lattice_of


def check_has_doubts(recognizer: object) -> Tagger:
    """Refuse one that cannot say how likely a whole output is."""
    if not isinstance(recognizer, Tagger):
        raise ValueError(
            "picking the least sure texts needs a Tagger as the recognizer, "
            f"not a {type(recognizer).__name__}"
        )
    return recognizer


class Recognition:
    """A recogniser's searches over some documents, which it encodes once for all of them.

    Args:
        margins: The text around them all.
    """

    def __init__(
        self, recognizer: object, documents: Sequence[Document], margins: Margins | None = None
    ) -> None:
        self._tagger = check_has_doubts(recognizer)
        self._documents = documents
        self._words = np.array([document.lengths.sum() for document in documents], np.int64)
        self._lattice = None
        if not self._words.any():
            return
        lengths = np.concatenate([document.lengths for document in documents])
        if margins is None:
            sentences = split_by_lengths(column_of(documents, "form"), lengths)
            numbers = document_numbers(documents)
            first = 0
        else:
            sentences, numbers = sentences_amid(documents, margins)
            first = len(margins.before.lengths)
        self._own = slice(first, first + len(lengths))
        self._nearest_own = (np.arange(len(sentences)) - first).clip(0, len(lengths) - 1)
        self._lattice = lattice_of(self._tagger, sentences, None, numbers.tolist())

    def doubts(self) -> FloatArray:
        """(documents,): as if all the sentences of each were one."""
        totals = np.zeros(len(self._documents))
        if self._lattice is not None:
            with Renumbering(self._nearest_own):
                surprisals = self._lattice.surprisals(self._tagger.temperature_)
            sentences = [len(document.lengths) for document in self._documents]
            np.add.at(totals, np.arange(len(totals)).repeat(sentences), surprisals[self._own])
        return per_word(totals, self._words)

    def entities(self) -> list[list[Entity]]:
        """Those of each document."""
        if self._lattice is None:
            return [[] for _ in self._documents]
        with Renumbering(self._nearest_own):
            spans = self._lattice.spans(self._tagger.span_temperature_ or self._tagger.temperature_)
        return entities_by_document(self._documents, spans[self._own])
