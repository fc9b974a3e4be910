"""Spans as users write them, each a (start, stop, label), to and from labels of positions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress, count, pairwise, repeat
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import BoolArray, IntArray, Label, Outputs
from distrolearn.core.batch import Batch
from distrolearn.core.spans import spans_of
from distrolearn.core.user_lists import ABSENT

_FORM = 'a (start, stop, label) such as (0, 2, "PER")'


class _Span(NamedTuple):
    sentence: int
    start: int
    stop: int
    label: Any


def read_spans(y: Outputs, batch: Batch, longest: int) -> list[Any]:
    """A label, or `ABSENT`, for each span of `every_span`. One that is too long is left out.

    The label None says that nothing is known of some words, and so does None for a sentence.
    """
    lengths = spans_of(batch).lengths
    first_words = offsets_of(lengths).tolist()
    first_spans = np.flatnonzero(batch["stop"] - batch["start"] == 1)  # One for each word.
    labels: list[Any] = [ABSENT] * batch.size
    is_unknown = np.zeros(len(first_spans), np.bool_)
    for sentence, start, stop, label in _checked_spans(y, lengths):
        word = first_words[sentence] + start
        if label is None:
            is_unknown[word : word + stop - start] = True
        elif stop - start <= longest:
            labels[first_spans[word] + stop - start - 1] = label
    if is_unknown.any():
        for position in _spans_within(is_unknown, batch, lengths).tolist():
            labels[position] = None
    return labels


def too_long(y: Outputs, batch: Batch, longest: int) -> list[str]:
    """A message for each labelled span that has no position."""
    return [
        f"sentence {sentence} has the span ({start}, {stop}) of {stop - start} words, and longest "
        f"is {longest}: raise it, as in Segments(longest={stop - start})"
        for sentence, start, stop, label in _checked_spans(y, spans_of(batch).lengths)
        if label is not None and stop - start > longest
    ]


def write_spans(labels: list[Any], batch: Batch) -> list[list[tuple[int, int, Any]]]:
    """Undo `read_spans`."""
    positions = list(compress(count(), map(is_not, labels, repeat(ABSENT))))  # All in C.
    found: list[list[tuple[int, int, Any]]] = [[] for _ in batch.lengths]
    for position, (sentence, start, stop) in zip(positions, _places(batch, positions), strict=True):
        found[sentence].append((start, stop, labels[position]))
    return found


def write_marginals(
    marginals: list[dict[Label, float]], batch: Batch
) -> list[dict[tuple[int, int, Label], float]]:
    """For each sentence, the probability of each (start, stop, label) that has any."""
    found: list[dict[tuple[int, int, Label], float]] = [{} for _ in batch.lengths]
    places = _places(batch, slice(None))
    for probabilities, (sentence, start, stop) in zip(marginals, places, strict=True):
        for label, probability in probabilities.items():
            if probability:
                found[sentence][start, stop, label] = probability
    return found


def _places(batch: Batch, positions: list[int] | slice) -> Iterator[tuple[int, int, int]]:
    """The sentence, start and stop of some positions."""
    columns = (batch.owners, batch["start"], batch["stop"])
    sentences, starts, stops = (column[positions].tolist() for column in columns)
    return zip(sentences, starts, stops, strict=True)


def _spans_within(words: BoolArray, batch: Batch, lengths: IntArray) -> IntArray:
    """The positions of the spans whose words are all among the `words` (words,)."""
    others_before = np.append(0, np.cumsum(~words))
    first_words = offsets_of(lengths)[batch.owners]
    at_start = others_before[first_words + batch["start"]]
    return np.flatnonzero(others_before[first_words + batch["stop"]] == at_start)


def _checked_spans(y: Outputs, lengths: IntArray) -> Iterator[_Span]:
    if isinstance(y, str | bytes | Mapping) or not isinstance(y, Iterable):
        raise ValueError(f"y must hold a list of spans for each sentence, not {y!r:.40}")
    sentences = list(y)
    if len(sentences) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sentences, but y has {len(sentences)}")
    for sentence, (items, length) in enumerate(zip(sentences, lengths.tolist(), strict=True)):
        if items is None:
            yield _Span(sentence, 0, length, None)
            continue
        if isinstance(items, str | bytes) or not isinstance(items, Collection):
            raise InstanceError(sentence, f"{{}} has {items!r:.60}, not a list of spans")
        spans = [_checked_span(item, sentence, length) for item in items]
        spans.sort(key=lambda span: span.start)
        for earlier, later in pairwise(spans):
            if later.start < earlier.stop:
                raise InstanceError(
                    sentence,
                    f"{{}} has the spans {earlier[1:]!r:.60} and {later[1:]!r:.60}, which "
                    "overlap: keep one of them, or train a model for each layer of spans",
                )
        yield from spans


def _checked_span(item: object, sentence: int, length: int) -> _Span:
    match item:
        case (
            int() | np.integer() as start,
            int() | np.integer() as stop,
            None | str() | int() | np.integer() | set() | frozenset() | list() as label,
        ):
            if 0 <= start < stop <= length:
                return _Span(sentence, int(start), int(stop), label)
            cause = (
                f"the span {item!r:.60}, but needs 0 ≤ start < stop ≤ {length}: both count words "
                "from 0, and stop is one past the last"
            )
        case str():
            cause = f"{item!r:.40}, not {_FORM}: convert tags such as B-PER with tags_to_spans"
        case _:
            cause = f"{item!r:.60}, not {_FORM}"
    raise InstanceError(sentence, f"{{}} has {cause}")
