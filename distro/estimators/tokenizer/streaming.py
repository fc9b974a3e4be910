"""Text of any length, a window at a time, with the result of reading it all at once.

Each label depends only on nearby pieces. So a window's sentences are final unless they end near
its edge, and the next window starts a little before the first that is not.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray, LabelIds
from distrolearn.document.document import Document
from distrolearn.document.segmentation import Segmentation
from distrolearn.estimators.tokenizer import defaults
from distrolearn.estimators.tokenizer.tokens import Tokens
from distrolearn.features.text import known_tokens, pieces, templates
from distrolearn.features.text.conventions import JOIN, SENTENCE_END, TOKEN_END
from distrolearn.features.text.graphemes import BROKEN, SPACED, read_graphemes
from distrolearn.features.text.junctions import MAY_END_SENTENCE, MAY_END_TOKEN, MAY_JOIN

if TYPE_CHECKING:
    from distrolearn.estimators.tokenizer.estimator import Tokenizer

_CONTEXT = pieces.FARTHEST + known_tokens.LONGEST + templates.REACH  # In pieces.
_BYTES_OF_A_WINDOW = 1 << 24


class _Step(NamedTuple):
    """A window's final sentences, where the text after them starts, and where its context does."""

    tokens: Tokens
    rest: int
    context: int


def stream(
    tokenizer: "Tokenizer", texts: Iterable[str], *, lines: bool = False
) -> Iterator[Document]:
    """Documents of whole sentences, whose texts end to end are these consecutive `texts`.

    They have the tokens and sentences that `predict` finds in the whole. The blanks between two
    sentences stay with the first, and only a text that is all blank gives a Document with none.
    Memory is bounded by `WINDOW` and `LONGEST_SENTENCE`, and by the longest run of blanks.
    """
    tokenizer.check_fitted()
    _keep_pages()
    window = ""
    start = 0  # What lies before this in the window is context.
    waiting: list[str] = []
    room = defaults.WINDOW
    for text in _slices(texts):
        if room <= 0:
            window += "".join(waiting)
            waiting.clear()
            tokens, rest, context = _read(tokenizer, window, start, lines, is_last=False)
            if rest > start:
                yield _document(tokenizer, tokens, start, rest)
                window = window[context:]
                start = rest - context
            room = max(defaults.WINDOW, len(window))  # Doubling, if no sentence ended.
        waiting.append(text)
        room -= len(text)
    window += "".join(waiting)
    if window:
        tokens, _, _ = _read(tokenizer, window, start, lines, is_last=True)
        yield _document(tokenizer, tokens, start, len(window))


def _keep_pages() -> None:
    """Free one large array, after which glibc keeps twice as much freed memory for reuse.

    Otherwise it hands back each window's arrays, and faulting them in again takes a tenth of the
    time. The array is never touched, so it costs nothing.
    """
    np.empty(_BYTES_OF_A_WINDOW, np.uint8)


def _slices(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for start in range(0, len(text), defaults.WINDOW):
            yield text[start : start + defaults.WINDOW]


def _read(tokenizer: "Tokenizer", window: str, start: int, lines: bool, *, is_last: bool) -> _Step:
    graphemes = read_graphemes(window, lines=lines)
    possible = tokenizer.sites_.junctions.possible(graphemes)
    if lines:
        ends_line = graphemes.gaps == BROKEN
        may_cut = (possible > MAY_JOIN) & ~ends_line
        possible[may_cut] = possible[may_cut] & MAY_JOIN | MAY_END_TOKEN
    first_grapheme = graphemes.starts.searchsorted(start)
    if first_grapheme:
        possible[first_grapheme - 1] = MAY_END_SENTENCE
    found = tokenizer.sites_.pieces(graphemes, possible)
    labels = tokenizer.sites_.label(tokenizer.model_, found)
    first = int(found.bounds.searchsorted(first_grapheme))
    _end_long_runs(found.bounds[first:], labels[first:], defaults.LONGEST_SENTENCE)

    stop = len(labels) if is_last else _final_pieces(graphemes.gaps, found.bounds, labels, first)
    tokens = Tokens.of(window, graphemes, found.bounds[first : stop + 1], labels[first:stop])
    if is_last or stop == first:
        return _Step(tokens, start, 0)
    rest, context = graphemes.starts[found.bounds[[stop, max(stop - _CONTEXT, 0)]]].tolist()
    return _Step(tokens, rest, context)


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


def _document(tokenizer: "Tokenizer", tokens: Tokens, start: int, stop: int) -> Document:
    (lasts,) = np.nonzero(tokens.ends_sentence)
    token_counts = np.diff(lasts, prepend=-1)
    expansions = tokenizer.expander_.expand(tokens) if tokenizer.expander_ else {}
    segmentation = Segmentation(
        tokens.starts - start, tokens.ends - start, token_counts, expansions
    )
    return Document(tokens.text[start:stop], segmentation)
