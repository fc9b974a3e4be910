"""Cutting a sentence that is too long to analyse, and joining the trees of its pieces."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import IntArray
from distrolearn.document.document import Document
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.pipeline import defaults

_UNKNOWN_RELATION = "dep"  # UD's name for one that cannot be told.


def piece_lengths(document: Document) -> IntArray:
    """(pieces,): the words in each sentence, or in each piece of one that is too long."""
    lengths = document.lengths
    if lengths.max(initial=0) <= defaults.MOST_WORDS:
        return lengths
    forms = document.columns["form"]
    token_bounds = document.segmentation.first_words
    bounds = offsets_of(lengths)
    cuts = []
    for sentence in np.flatnonzero(lengths > defaults.MOST_WORDS):
        start, stop = bounds[sentence : sentence + 2].tolist()
        while stop - start > defaults.MOST_WORDS:
            start = _next_cut(forms, token_bounds, start)
            cuts.append(start)
    return np.diff(np.union1d(bounds, cuts))


def with_pieces_as_sentences(document: Document) -> Document:
    """A document in which nothing but the tokens is known yet, cut wherever a token ends."""
    pieces = piece_lengths(document)
    if len(pieces) == len(document.lengths):
        return document
    segmentation = document.segmentation
    first_tokens = np.unique(segmentation.first_words.searchsorted(offsets_of(pieces)))
    return Document(document.text, replace(segmentation, token_counts=np.diff(first_tokens)))


def join_trees(heads: list[str], relations: list[str], lengths: IntArray, pieces: IntArray) -> None:
    """Make one tree of each sentence's pieces: the first one's root heads the others'.

    Args:
        heads, relations: (words,), which are changed in place.
        lengths, pieces: The words in each sentence, and in each piece.
    """
    sentence_bounds = offsets_of(lengths)
    piece_bounds = offsets_of(pieces)
    for piece in np.flatnonzero(~np.isin(piece_bounds, sentence_bounds)):
        start, stop = piece_bounds[piece : piece + 2].tolist()
        first = int(sentence_bounds[sentence_bounds.searchsorted(start) - 1])
        root = heads.index("0", first) - first + 1
        for word in range(start, stop):
            if heads[word] != "0":
                heads[word] = str(int(heads[word]) + start - first)
                continue
            heads[word] = str(root)
            if relations[word] != UNSPECIFIED:
                relations[word] = _UNKNOWN_RELATION


def _next_cut(forms: Sequence[str], token_bounds: IntArray, start: int) -> int:
    """The end of the piece that begins here: after its last punctuation, if that is not early."""
    farthest = start + defaults.MOST_WORDS
    low, high = token_bounds.searchsorted([start, farthest], "right")
    candidates: list[int] = token_bounds[low:high].tolist()
    for cut in reversed(candidates):
        if cut - start < defaults.MOST_WORDS // 2:
            break
        if _closes_a_phrase(forms[cut - 1]):
            return cut
    return candidates[-1] if candidates else farthest


def _closes_a_phrase(form: str) -> bool:
    """Whether it is all stops, commas and closing brackets, in any script."""
    return all(unicodedata.category(character) in ("Po", "Pe", "Pf") for character in form)
