"""Predicted labels against gold ones: accuracy, span F1, confusions and calibration.

Labels are ids into a list of names, with sentences end to end, as in `spans`.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray, Report
from distrolearn.metrics.calibration import CalibrationBins, check_confidence
from distrolearn.metrics.confusions import ConfusionCounts
from distrolearn.metrics.rates import ratio
from distrolearn.metrics.schemes import choose_scheme, span_types
from distrolearn.metrics.span_scores import SpanCounts, span_f1
from distrolearn.metrics.spans import Spans


def score(
    names: Sequence[str], gold_ids: IntArray, predicted_ids: IntArray, lengths: IntArray
) -> float:
    """Span F1 if `names` mark spans, otherwise accuracy. Tokens with gold id -1 are skipped."""
    labelled = gold_ids >= 0
    if choose_scheme(names) is None:
        correct = labelled & (gold_ids == predicted_ids)
        return ratio(int(correct.sum()), int(labelled.sum()))
    gold = Spans(names, gold_ids, lengths)
    predicted = Spans(names, np.where(labelled, predicted_ids, -1), lengths)
    return span_f1(gold, predicted)


class LabelMetrics:
    """Counts that grow with the labels but not with the text. Merge two with `+=`.

    The report does not depend on how whole sentences are dealt into chunks, or among instances.
    `spans=False` is for labels that may look like spans but are not, such as a classifier's.
    """

    def __init__(self, *, spans: bool = True) -> None:
        self._scores_spans = spans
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
        if self._may_be_spans():
            names = list(self._confusions.numbers)
            gold_spans = Spans(names, _with_gaps(gold, labelled), lengths)
            predicted_spans = Spans(names, _with_gaps(predicted, labelled), lengths)
            self._span_counts.add(gold_spans, predicted_spans, span_types(names))

    def __iadd__(self, other: Self) -> Self:
        self._scores_spans &= other._scores_spans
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
        if scheme := self._scheme():
            report |= self._span_counts.report(scheme, span_types(self._confusions.numbers))
        if self._by_familiarity.any():
            unknown, known = self._by_familiarity.tolist()
            report["unknown"] = _accuracy_and_count(*unknown)
            report["known"] = _accuracy_and_count(*known)
        if self._calibration.count:
            report["calibration_error"] = self._calibration.error()
        by_label = self._confusions.by_label()
        report["labels"] = {name: counts.rates_and_support() for name, counts in by_label.items()}
        report["confusions"] = self._confusions.commonest_errors(confusions)
        return report

    def confusion_matrix(self) -> tuple[list[str], IntArray]:
        """The labels that occurred, sorted, and the counts [gold, predicted] (L, L)."""
        return self._confusions.matrix()

    def _may_be_spans(self) -> bool:
        """Whether every label so far is O or is spelled as a span's."""
        names = self._confusions.numbers
        return self._scores_spans and all(name == "O" or span_types([name]) for name in names)

    def _scheme(self) -> str | None:
        """The scheme of the gold labels or, if they show none, of these and the predicted ones."""
        if not self._may_be_spans():
            return None
        of_gold = choose_scheme(self._confusions.gold_names(), self._span_counts.iob1_lead)
        return of_gold or choose_scheme(self._confusions.numbers)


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
