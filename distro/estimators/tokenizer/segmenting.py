"""Text of any length, a window at a time, with the result of reading it all at once.

Each label depends only on nearby pieces. So a window's sentences are final unless they end near
its edge, and the next window starts a little before the first that is not.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import ByteArray, IntArray, LabelIds
from distrolearn.document.segmentation import Segmentation
from distrolearn.estimators.tokenizer import defaults
from distrolearn.estimators.tokenizer.expanding import Expander
from distrolearn.estimators.tokenizer.tokens import Tokens
from distrolearn.features.text import known_tokens, pieces, templates
from distrolearn.features.text.conventions import JOIN, SENTENCE_END, TOKEN_END
from distrolearn.features.text.graphemes import BROKEN, SPACED, Graphemes, read_graphemes
from distrolearn.features.text.junctions import MAY_END_SENTENCE, MAY_END_TOKEN, MAY_JOIN

_CONTEXT = pieces.FARTHEST + known_tokens.LONGEST + templates.REACH  # In pieces.
_BYTES_OF_A_WINDOW = 1 << 24


class _Step(NamedTuple):
    """A window's final sentences, where the text after them starts, and where its context does."""

    tokens: Tokens
    rest: int
    context: int


class Labeller(Protocol):
    """What says where tokens and sentences end: a trained model, or rules."""

    def possible(self, graphemes: Graphemes) -> ByteArray:
        """(graphemes,): the set of labels that may follow each."""

    def label(self, graphemes: Graphemes, possible: ByteArray) -> tuple[IntArray, LabelIds]:
        """The bounds (pieces + 1,) of runs that are not cut, and the label (pieces,) after each."""


class Segmenter(NamedTuple):
    """A tokeniser's parts, and whether each line is a sentence."""

    labeller: Labeller
    expander: Expander | None
    lines: bool

    def segment(self, text: str) -> Segmentation:
        """The tokens, sentences and words of a text."""
        _keep_pages()
        starts = []
        ends = []
        token_counts = []
        expansions = {}
        earlier_tokens = 0
        for offset, tokens in self._windows(text):
            starts.append(offset + tokens.starts)
            ends.append(offset + tokens.ends)
            token_counts.append(np.diff(np.flatnonzero(tokens.ends_sentence), prepend=-1))
            if self.expander is not None:
                for token, words in self.expander.expand(tokens).items():
                    expansions[earlier_tokens + token] = words
            earlier_tokens += len(tokens.ends_sentence)
        return Segmentation(
            np.concatenate(starts), np.concatenate(ends), np.concatenate(token_counts), expansions
        )

    def _windows(self, text: str) -> Iterator[tuple[int, Tokens]]:
        """Each window's offset in the text, and the tokens of its final sentences."""
        offset = 0
        start = 0  # What lies before this in the window is context.
        size = defaults.WINDOW
        while offset + start + size < len(text):
            step = self._read(text[offset : offset + start + size], start, is_last=False)
            if step.rest == start:  # No sentence ended.
                size *= 2
                continue
            yield offset, step.tokens
            offset += step.context
            start = step.rest - step.context
            size = defaults.WINDOW
        yield offset, self._read(text[offset:], start, is_last=True).tokens

    def _read(self, window: str, start: int, *, is_last: bool) -> _Step:
        graphemes = read_graphemes(window, lines=self.lines)
        possible = self.labeller.possible(graphemes)
        if self.lines:
            _end_only_tokens_within_lines(possible, graphemes.gaps)
        first_grapheme = graphemes.starts.searchsorted(start)
        if first_grapheme:
            possible[first_grapheme - 1] = MAY_END_SENTENCE
        bounds, labels = self.labeller.label(graphemes, possible)
        first = int(bounds.searchsorted(first_grapheme))
        _end_long_runs(bounds[first:], labels[first:], defaults.LONGEST_SENTENCE)

        stop = len(labels) if is_last else _final_pieces(graphemes.gaps, bounds, labels, first)
        tokens = Tokens.of(window, graphemes, bounds[first : stop + 1], labels[first:stop])
        if is_last or stop == first:
            return _Step(tokens, rest=start, context=0)
        rest = int(graphemes.starts[bounds[stop]])
        context = int(graphemes.starts[bounds[max(stop - _CONTEXT, 0)]])
        return _Step(tokens, rest, context)


def _keep_pages() -> None:
    """Free one large array, after which glibc keeps twice as much freed memory for reuse.

    Otherwise it hands back each window's arrays, and faulting them in again takes a tenth of the
    time. The array is never touched, so it costs nothing.
    """
    np.empty(_BYTES_OF_A_WINDOW, np.uint8)


def _end_only_tokens_within_lines(possible: ByteArray, gaps: IntArray) -> None:
    may_cut = (possible != MAY_JOIN) & (gaps != BROKEN)
    possible[may_cut] = (possible[may_cut] & MAY_JOIN) | MAY_END_TOKEN


def _final_pieces(gaps: IntArray, bounds: IntArray, labels: LabelIds, first: int) -> int:
    """Where the last sentence stops that no further text can change, or else `first`."""
    # The edge may have cut an address short, and so changed every piece since the last blank.
    earliest = max(len(gaps) - pieces.LONGEST, 0)
    (blanks,) = np.nonzero(np.isin(gaps[earliest:-1], (SPACED, BROKEN)))
    settled = int(bounds.searchsorted(earliest + blanks.max(initial=0))) - _CONTEXT
    (ends,) = np.nonzero(labels[first : max(settled, first)] == SENTENCE_END)
    return first + int(ends[-1]) + 1 if len(ends) else first


@in_place
def _end_long_runs(bounds: IntArray, labels: LabelIds, longest_sentence: int) -> None:
    """Change the labels so that no token or sentence runs on past its limit."""
    token_start = sentence_start = bounds[0]
    for piece in range(len(labels)):
        stop = bounds[piece + 1]
        if labels[piece] == JOIN and stop - token_start < pieces.LONGEST:
            continue
        token_start = stop
        if labels[piece] == SENTENCE_END or stop - sentence_start >= longest_sentence:
            labels[piece] = SENTENCE_END
            sentence_start = stop
        else:
            labels[piece] = TOKEN_END
