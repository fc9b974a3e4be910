"""The figures of each iteration, under the names that python-crfsuite's log gives them."""

import math
import time
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.errors import naming_dev
from distrolearn.core.batch import Batch
from distrolearn.crfsuite.build import names_of
from distrolearn.crfsuite.inputs import Sentences
from distrolearn.crfsuite.utils import flatten
from distrolearn.learning.callbacks import Monitor, Record
from distrolearn.model import Model

Log = dict[str, Any]
"""What a model keeps of its training. A dict for each iteration would outweigh a small model."""

_FROM_RECORD = {
    "num": ("epoch", int),
    "time": ("time", float),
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

    def __init__(self, log: Log) -> None:
        self.featgen_num_features = log["features"]
        self.featgen_seconds = log["seconds"]
        self.iterations = [_figures(record, log["sentences"]) for record in records_in(log)]
        for figures, counts in zip(self.iterations, log["dev"].tolist(), strict=False):
            figures |= _dev_figures(log["labels"], counts)
        self.last_iteration = self.iterations[-1] if self.iterations else None
        self.training_seconds = sum(figures["time"] for figures in self.iterations)
        self.log = [f"{_line(figures)}\n" for figures in self.iterations]


class Logger(Monitor):
    """Watches a prepared model's training on `data`, whose preparing took so many `seconds`."""

    def __init__(self, model: Model, data: Batch, seconds: float, *, verbose: bool) -> None:
        super().__init__()
        support = model.stages[0].support or {}
        self._features = sum(int(np.count_nonzero(mask)) for mask in support.values())
        self._seconds = seconds
        self._sentences = len(data.lengths)
        self._verbose = verbose
        self._labels = names_of(model)
        self._records: list[Record] = []
        self._counts: list[list[list[int]]] = []
        self._since = time.perf_counter()

    def watch(self, model: Model, X: Sentences, y: list[list[str]]) -> None:
        """Set the dev set, which `evaluate` tags."""
        with naming_dev():
            self._dev = model.encode(X)
        gold = flatten(y)
        self._labels = list(dict.fromkeys([*self._labels, *gold]))
        ids = {label: number for number, label in enumerate(self._labels)}
        self._gold = np.array([ids[label] for label in gold], np.int64)

    def evaluate(self, model: Model) -> float:
        """Count what is right. Returns no score, since CRFsuite always keeps the last iteration."""
        (found,) = model.decode(self._dev)
        is_right = found == self._gold
        kinds = (found[is_right], found, self._gold)
        by_label = np.column_stack([np.bincount(own, minlength=len(self._labels)) for own in kinds])
        sentences = int(np.count_nonzero(self._dev.lengths))
        wholly_right = sentences - len(np.unique(self._dev.owners[~is_right]))
        self._counts.append([*by_label.tolist(), [wholly_right, sentences, sentences]])
        return math.nan

    def report(self, record: Record) -> None:
        now = time.perf_counter()
        figures = {name: value for name, value in record.items() if name != "score"}
        self._records.append(figures | {"time": now - self._since})
        self._since = now
        if self._verbose:
            on_dev = _dev_figures(self._labels, self._counts[-1]) if self._counts else {}
            print(_line(_figures(self._records[-1], self._sentences) | on_dev), flush=True)

    def is_stuck(self) -> bool:
        """Whether the last line search failed where the gradient still outweighs the whole loss."""
        last = self._records[-1]
        return last.get("step") == 0 and last["gradient_norm"] > 1 + last["loss"] * self._sentences

    def log(self) -> Log:
        """All that it has seen."""
        names = self._records[0] if self._records else ()
        return {
            "features": self._features,
            "seconds": self._seconds,
            "sentences": self._sentences,
            "records": {name: np.array([own[name] for own in self._records]) for name in names},
            "labels": self._labels if self._counts else [],
            "dev": np.array(self._counts, np.int64),
        }


def records_in(log: Log) -> list[Record]:
    """The core's record of each iteration, with its "time"."""
    rows = zip(*(column.tolist() for column in log["records"].values()), strict=True)
    return [dict(zip(log["records"], row, strict=True)) for row in rows]


def _figures(record: Record, sentences: int) -> dict[str, Any]:
    figures = {
        name: kind(record[key]) for name, (key, kind) in _FROM_RECORD.items() if key in record
    }
    return {**figures, "loss": record["loss"] * sentences, "scores": {}}


def _dev_figures(labels: Sequence[str], counts: Sequence[Sequence[int]]) -> dict[str, Any]:
    """From what is right, predicted and in gold: of each label, and last of whole sentences."""
    *by_label, (wholly_right, _, sentences) = counts
    scores = {name: LabelScore.of(*own) for name, own in zip(labels, by_label, strict=True)}
    figures: dict[str, Any] = {"scores": scores}
    for rate in ("precision", "recall", "f1"):
        figures[f"avg_{rate}"] = fmean(getattr(score, rate) or 0 for score in scores.values())
    right = sum(score.match for score in scores.values())
    tokens = sum(score.ref for score in scores.values())
    for unit, part, whole in (("item", right, tokens), ("instance", wholly_right, sentences)):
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
