"""The mistakes in tagged sentences, by the rules that `LabelMetrics` scores them with."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.metrics.mistakes import (
    MOST_PASSAGES,
    ErrorLog,
    Mark,
    Mistake,
    Place,
    WrongPassage,
    mark_of,
)
from distrolearn.metrics.notation import Notation, read_in_any_spelling, recognise_counted
from distrolearn.metrics.schemes import EndMarks, span_types
from distrolearn.metrics.span_lists import spans_by_sentence
from distrolearn.metrics.spans import Spans

WeighedSpans: TypeAlias = Sequence[Iterable[tuple[int, int, str, float]]]
"""Each sentence's predicted `(start, stop, label, probability)`."""


class Tagging(NamedTuple):
    """Sentences end to end, with gold tags and predicted ones. Arrays are (tokens,).

    Attributes:
        lengths: (sentences,).
        gold, predicted: Ids into their names. A token whose gold id is -1 is not scored.
        confidence: The probability of each predicted tag, if it is known.
        lines: Where each word stands in its file.
    """

    words: Sequence[str]
    lengths: IntArray
    gold_names: Sequence[str]
    gold: IntArray
    predicted_names: Sequence[str]
    predicted: IntArray
    confidence: FloatArray | None = None
    spans: WeighedSpans | None = None
    lines: IntArray | None = None


class TagLog(ErrorLog):
    """Compares spans if the model's tags mark them, and otherwise each word's tag.

    Args:
        tags: The model's.
        spans: As `LabelMetrics` takes it.
    """

    def __init__(
        self, tags: Iterable[str], spans: Notation | bool, *, most_passages: float = MOST_PASSAGES
    ) -> None:
        self._read = spans.read if isinstance(spans, Notation) else read_in_any_spelling
        if spans is True:
            spans = recognise_counted(dict.fromkeys(tags, 1), EndMarks()) or False
        super().__init__("span" if spans else "tag", "sentence", most_passages=most_passages)

    def add_tagging(self, tagging: Tagging) -> None:
        """Compare the next sentences."""
        if self.unit == "span":
            self._compare_spans(tagging)
        else:
            self._compare_tags(tagging)

    def _compare_spans(self, tagging: Tagging) -> None:
        scored = np.where(tagging.gold < 0, -1, tagging.predicted)
        gold = self._spans_in(tagging.gold_names, tagging.gold, tagging.lengths)
        predicted = self._spans_in(tagging.predicted_names, scored, tagging.lengths)
        for index, (first, stop) in enumerate(pairwise(offsets_of(tagging.lengths).tolist())):
            words = tagging.words[first:stop]
            # A span that an unscored word cuts short is not the model's, and has no probability.
            weighed = tagging.spans[index] if tagging.spans else ()
            probabilities = {span[:3]: span[3] for span in weighed}
            self.add_spans(
                words,
                [mark_of(words, *span) for span in gold[index]],
                [mark_of(words, *span, probabilities.get(span)) for span in predicted[index]],
                _place(tagging, first, stop),
            )

    def _spans_in(
        self, names: Sequence[str], ids: IntArray, lengths: IntArray
    ) -> list[list[tuple[int, int, str]]]:
        labels = self._read(names)
        return spans_by_sentence(Spans(labels, ids, lengths).select(), lengths, span_types(labels))

    def _compare_tags(self, tagging: Tagging) -> None:
        gold = np.array([*tagging.gold_names, None], object)[tagging.gold]
        predicted = np.array(tagging.predicted_names, object)[tagging.predicted]
        self.right.update(gold[gold == predicted].tolist())
        is_wrong = (gold != predicted) & (tagging.gold >= 0)
        for first, stop in pairwise(offsets_of(tagging.lengths).tolist()):
            words = tagging.words[first:stop]
            mistakes = []
            for place in np.flatnonzero(is_wrong[first:stop]).tolist():
                token = first + place
                sureness = None if tagging.confidence is None else float(tagging.confidence[token])
                wanted = Mark(place, place + 1, gold[token], words[place])
                found = wanted._replace(label=predicted[token], probability=sureness)
                mistakes.append(Mistake("tag", self.instances, (wanted,), (found,)))
            self.add(WrongPassage(words, mistakes, place=_place(tagging, first, stop)))


def _place(tagging: Tagging, first: int, stop: int) -> Place | None:
    if tagging.lines is None:
        return None
    return Place(tagging.lines[first:stop].tolist(), range(stop - first))
