"""Predicted labels against gold ones: accuracy, span F1, confusions and calibration.

Labels are ids into a list of names, with sentences end to end, as in `spans`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from distrolearn.base.types import Array
from distrolearn.metrics.calibration import CalibrationBins, check_confidence
from distrolearn.metrics.spans import Spans, choose_scheme, span_types

# The scheme shows only once the stream has ended, so every reading of it is counted.
_MODES = (None, "IOB1", "IOB2", "BIOES")
_OUTCOMES = ("correct", "predicted", "gold")


def score(names: Sequence[str], gold_ids: Array, predicted_ids: Array, lengths: Array) -> float:
    """Span F1 if `names` mark spans, otherwise accuracy. Tokens with gold id -1 are skipped."""
    labelled = gold_ids >= 0
    if choose_scheme(names) is None:
        return _ratio((labelled & (gold_ids == predicted_ids)).sum(), labelled.sum())
    gold = Spans(names, gold_ids, lengths)
    predicted = Spans(names, np.where(labelled, predicted_ids, -1), lengths)
    return _rates(*map(len, _span_outcomes(gold, predicted, None)))["f1"]


class LabelMetrics:
    """Counts that grow with the labels but not with the text. Merge two with `+=`.

    The result does not depend on how whole sentences are dealt into chunks or tallies.
    `spans=False` is for labels that may look like spans but are not, such as a classifier's.
    """

    def __init__(self, *, spans: bool = True) -> None:
        self._spans = spans
        self._numbers: dict[str, int] = {}  # The labels that have occurred.
        self._pairs = np.zeros(0, np.int64)  # gold << 32 | predicted, for those that have occurred.
        self._pair_counts = np.zeros(0, np.int64)
        self._sentences = self._unlabelled = 0
        self._iob1_lead = 0
        self._span_counts: Counter[tuple[str | None, str, str]] = Counter()  # Mode, type, outcome.
        self._familiarity = np.zeros((2, 2), np.int64)  # [known, correct]
        self._calibration = CalibrationBins()

    def add(
        self,
        gold_names: Sequence[str],
        gold_ids: Array,
        predicted_names: Sequence[str],
        predicted_ids: Array,
        lengths: Array,
        *,
        known: Array | None = None,
        confidence: Array | None = None,
    ) -> None:
        """Count a chunk of whole sentences. All arrays but `lengths` are (tokens,).

        A token with gold id -1 is skipped, and lies outside any span on both sides. `known` says
        whether training saw the word, and `confidence` is the predicted label's probability.
        """
        _check_shapes(
            lengths, gold=gold_ids, predicted=predicted_ids, known=known, confidence=confidence
        )
        labelled = np.asarray(gold_ids) != -1
        gold = _checked_ids(np.asarray(gold_ids)[labelled], gold_names, "gold")
        predicted = _checked_ids(np.asarray(predicted_ids)[labelled], predicted_names, "predicted")
        if confidence is not None:
            confidence = np.asarray(confidence, np.float64)[labelled]
            check_confidence(confidence)

        gold, predicted = (
            self._renumber(gold_names, gold),
            self._renumber(predicted_names, predicted),
        )
        self._sentences += len(lengths)
        self._unlabelled += len(labelled) - len(gold)
        self._add_pairs(*np.unique(gold << 32 | predicted, return_counts=True))
        correct = gold == predicted
        if known is not None:
            cells = 2 * np.asarray(known, bool)[labelled] + correct
            self._familiarity += np.bincount(cells, minlength=4).reshape(2, 2)
        if confidence is not None:
            self._calibration.add(confidence, correct)
        if self._may_be_spans():
            both = np.full((2, len(labelled)), -1, np.intp)
            both[0, labelled], both[1, labelled] = gold, predicted
            self._add_spans(*(Spans(list(self._numbers), ids, lengths) for ids in both))

    def __iadd__(self, other: Self) -> Self:
        numbers = self._renumber(list(other._numbers), np.arange(len(other._numbers)))
        gold, predicted = np.divmod(other._pairs, 1 << 32)
        self._add_pairs(numbers[gold] << 32 | numbers[predicted], other._pair_counts)
        self._spans &= other._spans
        self._sentences += other._sentences
        self._unlabelled += other._unlabelled
        self._iob1_lead += other._iob1_lead
        self._span_counts += other._span_counts
        self._familiarity += other._familiarity
        self._calibration += other._calibration
        return self

    def report(self, *, confusions: int = 20) -> dict[str, Any]:
        """The scores that apply, as JSON values. A fraction of nothing is 0.

        `calibration_error` is the expected calibration error over 15 bins of equal width
        (Guo et al. 2017, equation 3). `confusions` is how many of the commonest errors to list.
        """
        names, gold, predicted = self._sorted_pairs()
        counts = self._pair_counts
        right = gold == predicted
        totals = [
            np.bincount(ids, weights, len(names))
            for ids, weights in ((gold, counts * right), (predicted, counts), (gold, counts))
        ]
        result: dict[str, Any] = {
            "accuracy": _ratio(counts[right].sum(), counts.sum()),
            "tokens": int(counts.sum()),
            "sentences": self._sentences,
        }
        if self._unlabelled:
            result["unlabelled"] = self._unlabelled
        if self._may_be_spans():
            result |= self._span_report(names[label] for label in np.unique(gold))
        if self._familiarity.any():
            for key, row in zip(("unknown", "known"), self._familiarity, strict=True):
                result[key] = {"accuracy": _ratio(row[1], row.sum()), "count": int(row.sum())}
        if self._calibration.count:
            result["calibration_error"] = self._calibration.error()
        result["labels"] = {name: _row(*row) for name, *row in zip(names, *totals, strict=True)}
        order = np.lexsort((predicted, gold, -counts))
        result["confusions"] = [
            {"gold": names[gold[i]], "predicted": names[predicted[i]], "count": int(counts[i])}
            for i in order[~right[order]][:confusions]
        ]
        return result

    def confusion_matrix(self) -> tuple[list[str], Array]:
        """The labels that occurred, sorted, and the counts [gold, predicted] (L, L)."""
        names, gold, predicted = self._sorted_pairs()
        matrix = np.zeros((len(names), len(names)), np.int64)
        matrix[gold, predicted] = self._pair_counts
        return names, matrix

    def _renumber(self, names: Sequence[str], ids: Array) -> Array:
        """Turn ids into the tally's own, so that a name which never occurs leaves no trace."""
        numbers = np.zeros(len(names), np.int64)
        for label in np.flatnonzero(np.bincount(ids)).tolist():
            numbers[label] = self._numbers.setdefault(str(names[label]), len(self._numbers))
        return numbers[ids]

    def _add_pairs(self, pairs: Array, counts: Array) -> None:
        counts = np.concatenate([self._pair_counts, counts])
        self._pairs, places = np.unique(np.concatenate([self._pairs, pairs]), return_inverse=True)
        self._pair_counts = np.bincount(places, counts).astype(np.int64)

    def _sorted_pairs(self) -> tuple[list[str], Array, Array]:
        names = sorted(self._numbers)
        ranks = np.argsort([self._numbers[name] for name in names])
        gold, predicted = np.divmod(self._pairs, 1 << 32)
        return names, ranks[gold], ranks[predicted]

    def _may_be_spans(self) -> bool:
        return self._spans and all(name == "O" or span_types([name]) for name in self._numbers)

    def _add_spans(self, gold: Spans, predicted: Spans) -> None:
        kinds = span_types(self._numbers)
        self._iob1_lead += gold.iob1_lead()
        for mode in _MODES:
            for outcome, types in zip(
                _OUTCOMES, _span_outcomes(gold, predicted, mode), strict=True
            ):
                for kind, count in zip(kinds, np.bincount(types).tolist(), strict=False):
                    self._span_counts[mode, kind, outcome] += count

    def _span_report(self, gold_names: Iterable[str]) -> dict[str, Any]:
        scheme = choose_scheme(gold_names, self._iob1_lead) or choose_scheme(self._numbers)
        if scheme is None:
            return {}
        kinds = span_types(self._numbers)
        lenient, strict = (
            np.array([[self._span_counts[mode, kind, key] for key in _OUTCOMES] for kind in kinds])
            for mode in (None, "BIOES" if scheme == "BILOU" else scheme)
        )
        return {
            **_rates(*lenient.sum(axis=0)),
            "scheme": scheme,
            "strict": _rates(*strict.sum(axis=0)),
            "types": {
                kind: {**_row(*lenient[i]), "strict": _row(*strict[i])}
                for i, kind in enumerate(kinds)
            },
        }


def _span_outcomes(gold: Spans, predicted: Spans, strict: str | None) -> tuple[Array, Array, Array]:
    """The types of the correct, the predicted and the gold spans."""
    starts, ends, types = gold.select(strict)
    found_starts, found_ends, found_types = predicted.select(strict)
    if not len(starts):
        return types, found_types, types
    twin = np.searchsorted(starts, found_starts).clip(max=len(starts) - 1)
    same = (
        (starts[twin] == found_starts) & (ends[twin] == found_ends) & (types[twin] == found_types)
    )
    return found_types[same], found_types, types


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _rates(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "f1": _ratio(2 * correct, predicted + gold),
        "precision": _ratio(correct, predicted),
        "recall": _ratio(correct, gold),
    }


def _row(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {**_rates(correct, predicted, gold), "support": int(gold)}


def _check_shapes(lengths: Array, **arrays: Array | None) -> None:
    if np.min(lengths, initial=0) < 0:
        raise ValueError("a sentence length is negative")
    tokens = int(np.sum(lengths))
    for name, array in arrays.items():
        if array is not None and np.shape(array) != (tokens,):
            raise ValueError(f"the sentences hold {tokens} tokens, but {name} is {np.shape(array)}")


def _checked_ids(ids: Array, names: Sequence[str], side: str) -> Array:
    if len(ids) and (ids.min() < 0 or ids.max() >= len(names)):
        raise ValueError(f"{side} label ids must lie between 0 and {len(names) - 1}")
    return ids.astype(np.intp, copy=False)
