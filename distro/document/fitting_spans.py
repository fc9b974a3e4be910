"""Spans of characters as spans of words, with a count of those that do not fit."""

import warnings
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from distrolearn.base.errors import InstanceWarning
from distrolearn.datasets.messages import counted, quote
from distrolearn.document.entities import Offsets
from distrolearn.document.gaps import BLANKS
from distrolearn.document.segmentation import Segmentation


class Fault(Enum):
    """What is wrong with a span, and what training then does."""

    OUTSIDE = "outside the text", "left out"
    EMPTY = "without any word", "left out"
    CUT = "cutting a token", "widened to whole tokens"
    OVERLAP = "overlapping another", "left out for the longer or the earlier one"
    CROSSING = "crossing the end of a sentence", "learned within one joined sentence"


class WordSpan(NamedTuple):
    """The words `first` to `stop - 1` of a document."""

    first: int
    stop: int
    label: str


class Misfit(NamedTuple):
    """A span as it was given, and what is wrong with it."""

    fault: Fault
    span: Offsets


class Fitted(NamedTuple):
    """The spans that a tagger can learn, in order, and what was changed or left out."""

    spans: list[WordSpan]
    misfits: list[Misfit]


def fit_to_words(text: str, segmentation: Segmentation, spans: Iterable[Offsets]) -> Fitted:
    """Spans that do not overlap and hold whole words. Of two that overlap, the longer stays."""
    spans = distinct_spans(text, spans)
    if not spans:
        return Fitted([], [])
    starts, ends = (offsets.tolist() for offsets in segmentation.word_offsets(text))
    sentence_starts = segmentation.first_words[segmentation.first_tokens].tolist()
    is_taken = bytearray(len(starts))
    kept = []
    misfits = []
    for span in sorted(spans, key=lambda span: span[0] - span[1]):
        start, end, label = span
        first = bisect_right(ends, start)
        stop = bisect_left(starts, end)
        if start < 0 or end > len(text) or start > len(text):
            misfits.append(Misfit(Fault.OUTSIDE, span))
        elif start >= end or first >= stop:
            misfits.append(Misfit(Fault.EMPTY, span))
        elif any(is_taken[first:stop]):
            misfits.append(Misfit(Fault.OVERLAP, span))
        else:
            is_taken[first:stop] = b"\1" * (stop - first)
            kept.append(WordSpan(first, stop, label))
            if starts[first] < start or ends[stop - 1] > end:
                misfits.append(Misfit(Fault.CUT, span))
            if bisect_right(sentence_starts, first) != bisect_left(sentence_starts, stop):
                misfits.append(Misfit(Fault.CROSSING, span))
    return Fitted(sorted(kept), sorted(misfits, key=lambda misfit: misfit.span))


def distinct_spans(text: str, spans: Iterable[Offsets]) -> list[Offsets]:
    """In order, each once, and without the blanks that a mouse so easily selects at its ends."""
    return sorted({_trimmed(text, span) for span in spans})


def _trimmed(text: str, span: Offsets) -> Offsets:
    start, end, label = span
    if not 0 <= start < end <= len(text) or BLANKS.fullmatch(text, start, end):
        return span
    while BLANKS.match(text[start]):
        start += 1
    while BLANKS.match(text[end - 1]):
        end -= 1
    return start, end, label


class MisfitCounts:
    """How many spans of some texts were `kept`, how many had each fault, and where first."""

    def __init__(self) -> None:
        self.kept = 0
        self._counts = Counter[Fault]()
        self._firsts: dict[Fault, tuple[int, str]] = {}

    def add(self, instance: int, text: str, fitted: Fitted) -> None:
        """Count those of one text, which has this number."""
        self.kept += len(fitted.spans)
        for fault, (start, end, label) in fitted.misfits:
            self._counts[fault] += 1
            if fault not in self._firsts:
                spelled = "" if fault is Fault.OUTSIDE else f" {quote(text[start:end])}"
                self._firsts[fault] = instance, f"{quote(label)} at {start}:{end}{spelled}"

    def warnings(self, *, scoring: bool = False) -> Iterator[InstanceWarning]:
        """One for each fault, about the first text that has it.

        Args:
            scoring: Whether the spans are gold ones to score against, and so stay as they are.
        """
        for fault, (instance, example) in self._firsts.items():
            wrong, remedy = fault.value
            outcome = "kept, though the model cannot find them all" if scoring else remedy
            count = counted(self._counts[fault], "span")
            template = f"{count} {wrong}, {outcome}; the first, in {{}}, is {example}"
            yield InstanceWarning(instance, template, "text")

    def warn(self, *, scoring: bool = False, in_dev: bool = False, stacklevel: int = 1) -> None:
        """Give the `warnings`."""
        for warning in self.warnings(scoring=scoring):
            warning.in_dev = in_dev
            warnings.warn(warning, stacklevel=stacklevel + 1)


def as_tags(spans: Iterable[WordSpan], words: int) -> list[str]:
    """(words,): each one's tag in IOB2."""
    tags = ["O"] * words
    for first, stop, label in spans:
        tags[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]
    return tags
