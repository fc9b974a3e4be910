"""What a tokeniser learns from: a treebank as graphemes with a label after each."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import LabelIds
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.document.document import Document
from distrolearn.features.text.graphemes import BROKEN, GLUED, Graphemes, read_graphemes
from distrolearn.features.text.junctions import JOIN, SENTENCE_END, TOKEN_END

PAGE_BREAK = "\f"
"""Joins texts so that nothing in one depends on another."""


def as_documents(X: Any, name: str = "X") -> list[Document]:
    """A Document, several, or TokenLists, as a list of Documents."""
    if isinstance(X, Document):
        return [X]
    if isinstance(X, Iterable) and not isinstance(X, str | bytes):
        X = list(X)
        if all(isinstance(item, Document) for item in X):
            return X  # type: ignore[no-any-return]
        if are_token_lists(X):
            return [Document.from_token_lists(X)]
    raise ValueError(
        f"{name} must be Documents or TokenLists, not {X!r:.40}: "
        "read a CoNLL-U file with Document.read(path)"
    )


class LabelledText(NamedTuple):
    """Documents end to end.

    Attributes:
        labels: (graphemes,) the label after each.
        expansions: The words of each multiword token, by its last grapheme.
    """

    text: str
    graphemes: Graphemes
    labels: LabelIds
    expansions: dict[int, tuple[str, ...]]

    @classmethod
    def of(cls, documents: list[Document]) -> Self:
        text = PAGE_BREAK.join(document.text for document in documents)
        graphemes = read_graphemes(text)
        labels = np.full(len(graphemes.ends), JOIN, np.int32)
        expansions = {}
        offset = 0
        for document in documents:
            segmentation = document.segmentation
            lasts = graphemes.ends.searchsorted(offset + segmentation.ends)
            labels[lasts] = TOKEN_END
            labels[lasts[segmentation.first_tokens[1:] - 1]] = SENTENCE_END
            for token, words in segmentation.expansions.items():
                expansions[int(lasts[token])] = words
            offset += len(document.text) + len(PAGE_BREAK)
        labels[graphemes.gaps == BROKEN] = SENTENCE_END
        return cls(text, graphemes, labels, expansions)

    def warn_of_what_it_lacks(self) -> None:
        """Say what a tokeniser cannot learn from this."""
        gaps = self.graphemes.gaps
        if not (self.labels[gaps == GLUED] != JOIN).any():
            warnings.warn(
                "the treebank has no SpaceAfter=No, so the tokeniser cannot learn to split "
                "punctuation off words: add that to MISC, or give each sentence its # text",
                DataWarning,
                stacklevel=3,
            )
        if not (self.labels[gaps != BROKEN] == SENTENCE_END).any():
            warnings.warn(
                "no paragraph of the treebank has two sentences, so the tokeniser cannot learn "
                "where sentences end: give running text, not a Document for each sentence",
                DataWarning,
                stacklevel=3,
            )
