"""Predicted labels against gold ones: accuracy, span F1, confusions and calibration.

Labels are ids into a list of names, with sentences end to end, as in `spans`.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray, Report
from distrolearn.metrics.calibration import CalibrationBins, check_confidence
from distrolearn.metrics.confusions import ConfusionCounts
from distrolearn.metrics.notation import Notation, read_in_any_spelling, recognise_counted
from distrolearn.metrics.rates import Outcomes, ratio
from distrolearn.metrics.schemes import EndMarks, span_types
from distrolearn.metrics.score import Score
from distrolearn.metrics.span_scores import SpanCounts, span_f1
from distrolearn.metrics.spans import Spans


def score(
    names: Sequence[str],
    gold_ids: IntArray,
    predicted_ids: IntArray,
    lengths: IntArray,
    notation: Notation | None,
) -> Score:
    """Span F1 in a notation, or with none accuracy. Tokens with gold id -1 are skipped."""
    labelled = gold_ids >= 0
    if notation is None:
        correct = labelled & (gold_ids == predicted_ids)
        return Score(ratio(int(correct.sum()), int(labelled.sum())), "accuracy")
    labels = notation.read(names)
    gold = Spans(labels, gold_ids, lengths)
    predicted = Spans(labels, np.where(labelled, predicted_ids, -1), lengths)
    return Score(span_f1(gold, predicted), "span F1")


class LabelMetrics:
    """Counts that grow with the labels but not with the text. Merge two with `+=`.

    The report does not depend on how whole sentences are dealt into chunks, or among instances.

    Args:
        spans: The model's notation of spans, False if it has none, or True to go by the labels.
    """

    def __init__(self, *, spans: Notation | bool = True) -> None:
        self._spans = spans
        self._sentences = 0
        self._unlabelled = 0
        self._confusions = ConfusionCounts()
        self._span_counts = SpanCounts()
        self._calibration = CalibrationBins()
        self._by_familiarity = np.zeros((2, 2), np.int64)  # Tokens by [is known, is correct].

    def add(
        self,
        gold_names: Sequence[str],
        gold_ids: IntArray,
        predicted_names: Sequence[str],
        predicted_ids: IntArray,
        lengths: IntArray,
        *,
        known: BoolArray | None = None,
        confidence: FloatArray | None = None,
    ) -> None:
        """Count a chunk of whole sentences. All arrays but `lengths` are (tokens,).

        A token with gold id -1 is skipped, and lies outside any span on both sides. `known` says
        whether training saw the word, and `confidence` is the predicted label's probability.
        """
        # Every check comes first, so that a chunk which is refused counts for nothing.
        _check_shapes(
            lengths, gold=gold_ids, predicted=predicted_ids, known=known, confidence=confidence
        )
        labelled = np.asarray(gold_ids) != -1
        gold = _checked_ids(np.asarray(gold_ids)[labelled], gold_names, "gold")
        predicted = _checked_ids(np.asarray(predicted_ids)[labelled], predicted_names, "predicted")
        if confidence is not None:
            confidence = np.asarray(confidence, np.float64)[labelled]
            check_confidence(confidence)

        gold = self._confusions.number(gold_names, gold)
        predicted = self._confusions.number(predicted_names, predicted)
        correct = gold == predicted
        self._sentences += len(lengths)
        self._unlabelled += len(labelled) - len(gold)
        self._confusions.add(gold, predicted)
        if known is not None:
            is_known = np.asarray(known, bool)[labelled]
            cells = 2 * is_known + correct  # Flat indices into the 2 x 2 table.
            self._by_familiarity += np.bincount(cells, minlength=4).reshape(2, 2)
        if confidence is not None:
            self._calibration.add(confidence, correct)
        if self._spans and span_types(labels := self._span_labels()):
            gold_spans = Spans(labels, _with_gaps(gold, labelled), lengths)
            predicted_spans = Spans(labels, _with_gaps(predicted, labelled), lengths)
            self._span_counts.add(gold_spans, predicted_spans, span_types(labels))

    def __iadd__(self, other: Self) -> Self:
        if self._spans is True:
            self._spans = other._spans
        self._sentences += other._sentences
        self._unlabelled += other._unlabelled
        self._confusions += other._confusions
        self._span_counts += other._span_counts
        self._calibration += other._calibration
        self._by_familiarity += other._by_familiarity
        return self

    def report(self, *, confusions: int = 20) -> Report:
        """The scores that apply, as JSON values. A fraction of nothing is 0.

        `confusions` is how many of the commonest errors to list.
        """
        report: Report = {
            "accuracy": self._confusions.accuracy(),
            "tokens": self._confusions.total(),
            "sentences": self._sentences,
        }
        if self._unlabelled:
            report["unlabelled"] = self._unlabelled
        by_label = self._confusions.by_label()
        report |= self._span_report(by_label)
        if self._by_familiarity.any():
            unknown, known = self._by_familiarity.tolist()
            report["unknown"] = _accuracy_and_count(*unknown)
            report["known"] = _accuracy_and_count(*known)
        if self._calibration.count:
            report["calibration_error"] = self._calibration.error()
        report["labels"] = {name: counts.rates_and_support() for name, counts in by_label.items()}
        report["confusions"] = self._confusions.commonest_errors(confusions)
        return report

    def confusion_matrix(self) -> tuple[list[str], IntArray]:
        """The labels that occurred, sorted, and the counts [gold, predicted] (L, L)."""
        return self._confusions.matrix()

    def _span_labels(self) -> list[str]:
        """The span label of each label number so far."""
        names = self._confusions.numbers
        if isinstance(self._spans, Notation):
            return self._spans.read(names)
        return read_in_any_spelling(names)

    def _span_report(self, by_label: Mapping[str, Outcomes]) -> Report:
        """The scores of spans, if there are any to score. Stray gold tags are warned of."""
        gold_counts = {name: counts.gold for name, counts in by_label.items() if counts.gold}
        notation = self._notation(gold_counts, by_label)
        if notation is None:
            return {}
        if strays := notation.describe_strays(gold_counts):
            warnings.warn(f"gold: {strays}", stacklevel=3)
        return self._span_counts.report(notation.scheme, span_types(notation.read(by_label)))

    def _notation(
        self, gold_counts: Mapping[str, int], by_label: Mapping[str, Outcomes]
    ) -> Notation | None:
        if not self._spans:
            return None
        of_gold = recognise_counted(gold_counts, self._span_counts.end_marks)
        if isinstance(self._spans, Notation):
            # Gold tags that are in another scheme would all fail the strict rules of the model's.
            if of_gold and not self._span_counts.fits(self._spans.scheme):
                return self._spans._replace(scheme=of_gold.scheme)
            return self._spans
        of_both = {name: counts.gold + counts.predicted for name, counts in by_label.items()}
        return of_gold or recognise_counted(of_both, EndMarks())


def _accuracy_and_count(wrong: int, correct: int) -> Report:
    return {"accuracy": ratio(correct, wrong + correct), "count": wrong + correct}


def _with_gaps(ids: IntArray, labelled: BoolArray) -> IntArray:
    """The ids of the labelled tokens, spread over all tokens with -1 for the rest."""
    spread = np.full(len(labelled), -1, np.intp)
    spread[labelled] = ids
    return spread


def _check_shapes(lengths: IntArray, **arrays: Array | None) -> None:
    if np.min(lengths, initial=0) < 0:
        raise ValueError("a sentence length is negative")
    tokens = int(np.sum(lengths))
    for name, array in arrays.items():
        if array is not None and np.shape(array) != (tokens,):
            raise ValueError(f"the sentences hold {tokens} tokens, but {name} is {np.shape(array)}")


def _checked_ids(ids: IntArray, names: Sequence[str], side: str) -> IntArray:
    if len(ids) and (ids.min() < 0 or ids.max() >= len(names)):
        raise ValueError(f"{side} label ids must lie between 0 and {len(names) - 1}")
    return ids.astype(np.intp, copy=False)
