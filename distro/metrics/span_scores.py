"""Predicted spans against gold ones. A span is right if its start, its end and its type all are."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from distrolearn.base.types import IntArray, Report
from distrolearn.metrics.rates import Outcomes
from distrolearn.metrics.schemes import MARK_BOTH_ENDS, EndMarks
from distrolearn.metrics.spans import Spans, SpanTable

_LENIENT = None  # conlleval's rules, as `Spans.select` takes them.
# The gold scheme shows only once the stream has ended, so the spans are counted by every rule.
_RULES = (_LENIENT, "IO", "IOB1", "IOB2", "IOE1", "IOE2", "BIOES")


def span_f1(gold: Spans, predicted: Spans) -> float:
    """F1 over all span types, by conlleval's rules."""
    gold_spans = gold.select()
    predicted_spans = predicted.select()
    correct = _correct_types(gold_spans, predicted_spans)
    return Outcomes(len(correct), len(predicted_spans.types), len(gold_spans.types)).rates()["f1"]


class SpanCounts:
    """Spans counted by rule and by type, for text that comes in chunks. Merge two with `+=`."""

    def __init__(self) -> None:
        self.end_marks = EndMarks()  # Of the gold spans.
        self.correct: Counter[tuple[str | None, str]] = Counter()
        self.predicted: Counter[tuple[str | None, str]] = Counter()
        self.gold: Counter[tuple[str | None, str]] = Counter()

    def add(self, gold: Spans, predicted: Spans, type_names: Sequence[str]) -> None:
        """Count the spans of one chunk, whose type numbers index `type_names`."""
        self.end_marks = self.end_marks.plus(gold.end_marks())
        for rule in _RULES:
            gold_spans = gold.select(rule)
            predicted_spans = predicted.select(rule)
            for counter, types in (
                (self.correct, _correct_types(gold_spans, predicted_spans)),
                (self.predicted, predicted_spans.types),
                (self.gold, gold_spans.types),
            ):
                for number, count in enumerate(np.bincount(types).tolist()):
                    counter[rule, type_names[number]] += count

    def __iadd__(self, other: Self) -> Self:
        self.end_marks = self.end_marks.plus(other.end_marks)
        self.correct += other.correct
        self.predicted += other.predicted
        self.gold += other.gold
        return self

    def fits(self, scheme: str) -> bool:
        """Whether at least half of the gold spans are well formed in this scheme."""
        types = list({name for _, name in self.gold})
        well_formed = self._outcomes(_strict_rule(scheme), types).gold
        return 2 * well_formed >= self._outcomes(_LENIENT, types).gold

    def report(self, scheme: str, type_names: Sequence[str]) -> Report:
        """The scores by conlleval's rules and, under "strict", by those of `scheme`."""
        strict = _strict_rule(scheme)
        by_type = {
            name: {
                **self._outcomes(_LENIENT, [name]).rates_and_support(),
                "strict": self._outcomes(strict, [name]).rates_and_support(),
            }
            for name in type_names
        }
        return {
            **self._outcomes(_LENIENT, type_names).rates(),
            "scheme": scheme,
            "strict": self._outcomes(strict, type_names).rates(),
            "types": by_type,
        }

    def _outcomes(self, rule: str | None, type_names: Sequence[str]) -> Outcomes:
        return Outcomes(
            correct=sum(self.correct[rule, name] for name in type_names),
            predicted=sum(self.predicted[rule, name] for name in type_names),
            gold=sum(self.gold[rule, name] for name in type_names),
        )


def _strict_rule(scheme: str) -> str:
    return "BIOES" if scheme in MARK_BOTH_ENDS else scheme


def _correct_types(gold: SpanTable, predicted: SpanTable) -> IntArray:
    """The type of each predicted span that is also a gold one."""
    if not len(gold.starts):
        return gold.types
    # Spans do not overlap, so only the gold span with the same start can match.
    nearest = np.searchsorted(gold.starts, predicted.starts).clip(max=len(gold.starts) - 1)
    correct: IntArray = predicted.types[
        (gold.starts[nearest] == predicted.starts)
        & (gold.ends[nearest] == predicted.ends)
        & (gold.types[nearest] == predicted.types)
    ]
    return correct
