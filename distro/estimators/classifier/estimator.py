"""The ready-made classifier."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import naming_dev
from distrolearn.base.softmax import softmax
from distrolearn.base.types import Array, FloatArray, Label
from distrolearn.core import user_lists
from distrolearn.core.batch import Batch
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.core.targets import Target
from distrolearn.estimators.classifier import build, defaults
from distrolearn.estimators.classifier.base import RowClassifier
from distrolearn.estimators.classifier.inputs import (
    as_labels,
    as_rows,
    as_training_rows,
    check_dev,
    row_weights,
)
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model


class Classifier(RowClassifier):
    """An Emission part and a bias, with inference by enumerating the labels.

    `X` is a list of texts, a scipy sparse matrix, a dense array, or a data frame, whose columns
    are then matched by name. Labels are strings or integers.

    Args:
        dim: The length of the learned label vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf", which here is logistic regression.
        epochs: "auto" takes more for less data.
        margin: The cost of a wrong label; None for the learner's own.
        l2: The strength of weight decay; None for the learner's own.
        dropout: The share of features left out at each step.
        alternate: Learn by DISTRO's alternating minimisation instead of jointly.
        nuclear: The weight of the nuclear norm when alternating.
        verbose: Print a line for each epoch.

    Attributes:
        model_: The `Model` underneath.
        temperature_: Divides scores to give probabilities. It is fitted on held-out rows.
    """

    model_: Model
    temperature_: float

    def __init__(
        self,
        *,
        dim: Dimension = defaults.DIM,
        learner: str = defaults.LEARNER,
        epochs: Epochs = defaults.EPOCHS,
        margin: float | None = None,
        l2: float | None = None,
        dropout: float = defaults.DROPOUT,
        alternate: bool = False,
        nuclear: float = defaults.NUCLEAR,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.learner = learner
        self.epochs = epochs
        self.margin = margin
        self.l2 = l2
        self.dropout = dropout
        self.alternate = alternate
        self.nuclear = nuclear
        self.seed = seed
        self.verbose = verbose

    @property
    def classes_(self) -> Array:
        """The labels, sorted: the order of the columns of `predict_proba`."""
        names = self.model_.labels_["label"].names
        return np.array(names, object if isinstance(names[0], str) else None)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        dev: tuple[Any, Any] | None = None,
        sample_weight: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from rows and their labels.

        `dev`, a pair `(X, y)`, picks the best epoch and fits the temperature.
        """
        settings = build.checked(self)
        check_dev(dev)
        rows = as_training_rows(X)
        labels = as_labels(y, len(rows))
        names = sorted(set(labels))
        if len(names) < 2:
            found = f"one class, {names[0]!r}" if names else "none"
            raise ValueError(f"training needs two labels or more, but y has {found}")

        model = build.untrained_model(settings, rows, names)
        target = _target(labels, model.labels["label"])
        data = model.prepare(rows, target, sample_weight=row_weights(sample_weight, len(rows)))
        unseen = None if dev is None else _dev_batch(model, *dev)
        evaluate = None if unseen is None else partial(_accuracy, unseen)
        with Fitting(monitor, verbose=self.verbose) as fitting:
            calibration = fitting.train_calibrated(model, data, dev=unseen, evaluate=evaluate)
            self.temperature_ = calibration.temperature if calibration else 1.0
            self.model_ = model.compact()
        return self

    def predict(self, X: Any) -> Array:
        """The best label for each row."""
        best = self._scores(X).argmax(1)
        labels: Array = self.classes_[best]
        return labels

    def predict_proba(self, X: Any) -> FloatArray:
        """(rows, labels): the probability of each of `classes_`."""
        scores = self._scores(X).astype(np.float64) / self.temperature_
        _, probabilities = softmax(scores, np.ones(len(scores)))
        return probabilities

    def decision_function(self, X: Any) -> FloatArray:
        """The scores (rows, labels), or for two labels the second's lead (rows,)."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Score:
        """The share of rows that `predict` gets right."""
        predicted = self.predict(X).tolist()
        gold = as_labels(y, len(predicted))
        if not gold:
            raise ValueError("there is nothing to score: X has no rows")
        right = [found == label for found, label in zip(predicted, gold, strict=True)]
        weights = row_weights(sample_weight, len(gold))
        return Score(np.average(right, weights=weights), "accuracy")

    def __post_load__(self) -> None:
        super().__post_load__()
        if not isinstance(self.model_.encoder, TextEncoder | MatrixEncoder):
            raise ValueError("its encoder is not a classifier's")
        if list(self.model_.labels_) != ["label"] or not 0 < self.temperature_ < np.inf:
            raise ValueError("its labels or its temperature do not fit its weights")

    def _scores(self, X: Any) -> FloatArray:
        """(rows, labels)."""
        rows = self._rows_to_predict(X)
        batch = self.model_.encode(rows)
        return np.concatenate([graph.unary() for graph in self.model_.graphs(batch)])


def _target(labels: Sequence[Label], label_set: LabelSet) -> Target:
    """A label that the set lacks is `UNKNOWN`."""
    ids, _ = user_lists.number(labels, label_set.ids)
    return Target(ids[None])


def _dev_batch(model: Model, X: Any, y: Any) -> Batch:
    with naming_dev():
        batch = model.encode(as_rows(X))
        batch.target = _target(as_labels(y, batch.size), model.labels_["label"])
    if not (batch.target.labels >= 0).any():
        raise ValueError("dev has none of the labels that training has")
    return batch


def _accuracy(batch: Batch, model: Model) -> Score:
    assert batch.target is not None
    return Score(np.mean(model.decode(batch) == batch.target.labels), "accuracy")
