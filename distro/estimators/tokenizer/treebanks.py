"""What a tokeniser learns from: a treebank as graphemes with a label after each."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import ByteArray, LabelIds
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.document.document import Document
from distrolearn.document.gaps import form_of
from distrolearn.estimators.tokenizer import defaults
from distrolearn.features.text import kinds
from distrolearn.features.text.conventions import JOIN, SENTENCE_END, TOKEN_END
from distrolearn.features.text.graphemes import (
    BROKEN,
    GLUED,
    INSIDE,
    PAGE_BREAK,
    SPACED,
    Graphemes,
    read_graphemes,
)

_TRAILING = (kinds.PERIOD, kinds.TERMINAL, kinds.COMMA, kinds.CLOSING)
_MOST_TAGS = 63  # Universal Dependencies has 17. Any more count as one.
_COLONS = (ord(":"), ord(";"))


def as_documents(X: object, name: str = "X") -> list[Document]:
    """A Document, several, or TokenLists, as a list of Documents."""
    if isinstance(X, Document):
        return [X]
    if isinstance(X, Iterable) and not isinstance(X, str | bytes):
        items = list(X)
        if all(isinstance(item, Document) for item in items):
            return items
        if are_token_lists(items):
            return [Document.from_token_lists(items)]
    raise ValueError(
        f"{name} must be Documents or TokenLists, not {X!r:.40}: "
        "read a CoNLL-U file with Document.read(path)"
    )


class LabelledText(NamedTuple):
    """Documents end to end.

    Attributes:
        labels: (graphemes,) the label after each.
        tags: (graphemes,) at a token's last, the number of its first word's UPOS, from 1 up.
        expansions: The words of each multiword token, by its last grapheme.
    """

    text: str
    graphemes: Graphemes
    labels: LabelIds
    tags: ByteArray
    expansions: dict[int, tuple[str, ...]]

    @classmethod
    def of(cls, documents: list[Document]) -> Self:
        text = PAGE_BREAK.join(document.text for document in documents)
        graphemes = read_graphemes(text)
        labels = np.full(len(graphemes.ends), JOIN, np.int32)
        tags = np.zeros(len(labels), np.uint8)
        tag_numbers: dict[str, int] = {}
        expansions = {}
        offset = 0
        for document in documents:
            segmentation = document.segmentation
            lasts = graphemes.ends.searchsorted(offset + segmentation.ends)
            labels[lasts] = TOKEN_END
            labels[lasts[segmentation.first_tokens[1:] - 1]] = SENTENCE_END
            upos = document.columns["upos"]
            numbers = [tag_numbers.setdefault(tag, len(tag_numbers) + 1) for tag in upos]
            tags[lasts] = np.minimum(numbers, _MOST_TAGS)[segmentation.first_words[:-1]]
            for token, words in segmentation.expansions.items():
                forms = tuple(form_of(word).strip() for word in words)
                if all(forms):
                    expansions[int(lasts[token])] = forms
            offset += len(document.text) + len(PAGE_BREAK)
        labels[graphemes.gaps == BROKEN] = SENTENCE_END
        return cls(text, graphemes, labels, tags, expansions)

    def respaced(self) -> Graphemes:
        """The graphemes with a few gaps changed to what texts have and treebanks often lack.

        Some sentences end a paragraph, if hardly any do. In others, punctuation that the treebank
        sets apart is glued to the word that it follows, or for an opening bracket precedes.
        """
        gaps = self.graphemes.gaps.copy()
        ends_sentence = self.labels == SENTENCE_END
        sentences = ends_sentence.cumsum()
        if np.count_nonzero(gaps == BROKEN) < sentences[-1] / defaults.SENTENCES_OF_A_PARAGRAPH:
            is_chosen = ends_sentence & (sentences % defaults.SENTENCES_OF_A_PARAGRAPH == 0)
            gaps[is_chosen & (gaps != INSIDE)] = BROKEN

        own = self.graphemes.categories & kinds.KIND_MASK
        following = np.roll(own, -1)
        precedes_colon = np.isin(np.roll(self.graphemes.folded, -1), _COLONS)
        is_trailing = np.isin(following, _TRAILING) | precedes_colon
        trails_word = is_trailing & (own <= kinds.DIGIT) & (np.roll(gaps, -1) != GLUED)
        leads_word = (own == kinds.OPENING) & (following <= kinds.DIGIT)
        is_chosen = (self.labels == TOKEN_END) & (sentences % defaults.SENTENCES_PER_GLUED == 1)
        gaps[is_chosen & (gaps == SPACED) & (trails_word | leads_word)] = GLUED
        return self.graphemes._replace(gaps=gaps)

    def warn_of_what_it_lacks(self) -> None:
        """Say what a tokeniser cannot learn from this."""
        gaps = self.graphemes.gaps
        if not (self.labels[gaps == GLUED] != JOIN).any():
            warnings.warn(
                "the treebank has no SpaceAfter=No, so the tokeniser cannot learn which "
                "punctuation is split off words, and guesses: add that to MISC, or give each "
                "sentence its # text",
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
