"""The figures of each iteration, under the names that python-crfsuite's log gives them."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import naming_dev
from distrolearn.core.batch import Batch
from distrolearn.crfsuite.build import names_of
from distrolearn.crfsuite.inputs import Sentences
from distrolearn.crfsuite.utils import flatten
from distrolearn.learning.callbacks import Monitor, Record
from distrolearn.model import Model

Entry = dict[str, Any]
"""What is kept of an iteration. It holds only plain values, so that a model file can."""

_FROM_RECORD = {
    "feature_norm": ("norm", float),
    "error_norm": ("gradient_norm", float),
    "active_features": ("active", int),
    "linesearch_trials": ("trials", int),
    "linesearch_step": ("step", float),
}


class LabelScore(NamedTuple):
    """A label's tokens in the dev set: how many are right, are predicted, and are in gold."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, match: int, model: int, ref: int) -> "LabelScore":
        """A label that gold lacks has no rates."""
        if not ref:
            return cls(match, model, ref, None, None, None)
        return cls(match, model, ref, match / max(model, 1), match / ref, 2 * match / (model + ref))


class TrainingLog:
    """How training went.

    Attributes:
        iterations: A dict of figures for each.
        featgen_num_features: The number of weights that training was free to move.
    """

    def __init__(self, features: int, seconds: float, entries: Sequence[Entry]) -> None:
        self.featgen_num_features = features
        self.featgen_seconds = seconds
        self.iterations = list(map(_figures, entries))
        self.last_iteration = self.iterations[-1] if entries else None
        self.training_seconds = sum(entry["time"] for entry in entries)
        self.log = [f"{_line(figures)}\n" for figures in self.iterations]


class Logger(Monitor):
    """Gathers the `entries` of training a prepared model on `data`."""

    def __init__(self, data: Batch, *, verbose: bool) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._sentences = len(data.lengths)
        self._verbose = verbose
        self._on_dev: Entry = {}
        self._since = time.perf_counter()

    def watch(self, model: Model, X: Sentences, y: list[list[str]]) -> None:
        """Set the dev set, which `evaluate` tags."""
        with naming_dev():
            self._dev = model.encode(X)
        self._gold = y

    def evaluate(self, model: Model) -> float:
        """Count what is right. Returns no score, since CRFsuite always keeps the last iteration."""
        names = names_of(model)
        found = np.array(names, object)[model.decode(self._dev)[0]].tolist()
        gold = flatten(self._gold)
        right = Counter(own for own, other in zip(gold, found, strict=True) if own == other)
        predicted = Counter(found)
        expected = Counter(gold)
        by_sentence = zip(split_by_lengths(found, self._dev.lengths), self._gold, strict=True)
        whole = [own == other for own, other in by_sentence if other]
        self._on_dev = {
            "counts": {
                name: [right[name], predicted[name], expected[name]] for name in [*names, *expected]
            },
            "sentences": [sum(whole), len(whole)],
        }
        return math.nan

    def report(self, record: Record) -> None:
        now = time.perf_counter()
        entry: Entry = {
            "num": int(record["epoch"]),
            "loss": record["loss"] * self._sentences,
            "time": now - self._since,
        }
        for name, (key, kind) in _FROM_RECORD.items():
            if key in record:
                entry[name] = kind(record[key])
        self.entries.append(entry | self._on_dev)
        self._since = now
        if self._verbose:
            print(_line(_figures(self.entries[-1])), flush=True)


def _figures(entry: Entry) -> dict[str, Any]:
    figures = dict(entry)
    counts = figures.pop("counts", {})
    scores = figures["scores"] = {name: LabelScore.of(*own) for name, own in counts.items()}
    if not scores:
        return figures
    for rate in ("precision", "recall", "f1"):
        figures[f"avg_{rate}"] = fmean(getattr(score, rate) or 0 for score in scores.values())
    right = sum(score.match for score in scores.values())
    tokens = sum(score.ref for score in scores.values())
    for unit, (part, whole) in (("item", (right, tokens)), ("instance", figures.pop("sentences"))):
        figures[f"{unit}_accuracy"] = Fraction(part, max(whole, 1))
        figures[f"{unit}_accuracy_float"] = part / max(whole, 1)
    return figures


def _line(figures: dict[str, Any]) -> str:
    line = f"Iter {figures['num']:<4} time={figures['time']:.2f}  loss={figures['loss']:.2f}"
    if "active_features" in figures:
        line += f"  active={figures['active_features']}  feature_norm={figures['feature_norm']:.2f}"
    if figures["scores"]:
        line += f"  dev: accuracy={figures['item_accuracy_float']:.4f}"
        line += f"  macro F1={figures['avg_f1']:.4f}"
    return line
