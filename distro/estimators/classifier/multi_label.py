"""The ready-made classifier for rows that have any number of labels."""

from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import naming_dev
from distrolearn.base.types import Array, BoolArray, FloatArray, Label
from distrolearn.base.validation import DROPOUT, EPOCHS, OPTIONAL_NUMBER, SEED, Boolean, settled
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.core.targets import Target
from distrolearn.estimators.classifier import defaults
from distrolearn.estimators.classifier.base import RowClassifier
from distrolearn.estimators.classifier.indicators import as_indicators
from distrolearn.estimators.classifier.inputs import (
    as_rows,
    as_training_rows,
    check_dev,
    row_weights,
)
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.features.per_label import PerLabelEncoder, RepeatedRows
from distrolearn.features.rows import Rows
from distrolearn.learning.callbacks import Monitor
from distrolearn.learning.losses import make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.metrics.score import Score
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.label_pairs import LabelPairs
from distrolearn.structures.factor_graph import FactorGraph
from distrolearn.structures.predictor import Answer

_RANGES = {
    "pairs": Boolean(),
    "epochs": EPOCHS,
    "margin": OPTIONAL_NUMBER,
    "l2": OPTIONAL_NUMBER,
    "dropout": DROPOUT,
    "seed": SEED,
}
# Label vectors by which a weight counts only if its label is on.
_OFF_AND_ON: dict[Label, list[float]] = {0: [0.0], 1: [1.0]}
_MOST_PAIRED_LABELS = 128  # A row then has 8,128 factors, and a search takes tens of milliseconds.


class MultiLabelClassifier(RowClassifier):
    """A binary variable for each label, and a factor for each pair of them, on a `FactorGraph`.

    `X` is as `Classifier` takes it. `y` is a matrix (rows, labels) of 0 and 1, dense, sparse or a
    data frame, or else a list with a set of names for each row.

    Args:
        pairs: Learn which labels go together. If not, each is predicted apart.
        learner: "svm", "perceptron" or "crf".
        epochs: "auto" takes more for less data.
        margin: The cost of a wrong label; None for the default.
        l2: The strength of weight decay; None for the default.
        dropout: The share of features left out at each step.
        verbose: Print a line for each epoch.

    Attributes:
        model_: The `Model` underneath.
        classes_: The labels, in the order of the columns of `y` and of `predict_proba`.
        predicts_sets_: Whether `y` held sets of names.
        temperature_: Divides scores to give probabilities. It is fitted on held-out rows.
    """

    model_: Model
    classes_: Array
    predicts_sets_: bool
    temperature_: float

    def __init__(
        self,
        *,
        pairs: bool = True,
        learner: str = defaults.LEARNER,
        epochs: Epochs = defaults.EPOCHS,
        margin: float | None = None,
        l2: float | None = None,
        dropout: float = defaults.DROPOUT,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.pairs = pairs
        self.learner = learner
        self.epochs = epochs
        self.margin = margin
        self.l2 = l2
        self.dropout = dropout
        self.seed = seed
        self.verbose = verbose

    @property
    def pair_weights_(self) -> FloatArray:
        """(labels, labels), symmetric: what two labels score for being both on or both off."""
        weights = np.zeros((len(self.classes_), len(self.classes_)))
        for part in self.model_.parts:
            if isinstance(part, LabelPairs):
                first, second = part.pairs.T
                weights[first, second] = self.model_.weights_of(part)["agreement"][:, 0]
        return weights + weights.T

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
        settings = settled(self, _RANGES)
        check_dev(dev)
        rows = as_training_rows(X)
        gold, names, are_sets = as_indicators(y, len(rows))
        if not gold.size:
            raise ValueError("there is nothing to train on: y has no rows or no labels")

        model = _untrained_model(settings, rows, len(names))
        instances = RepeatedRows(rows, len(names))
        weights = row_weights(sample_weight, len(rows))
        data = model.prepare(instances, _target(gold), sample_weight=weights)
        unseen = None if dev is None else _dev_batch(model, names, *dev)
        evaluate = None if unseen is None else partial(_accuracy, unseen)
        with Fitting(monitor, verbose=self.verbose) as fitting:
            calibration = fitting.train_calibrated(model, data, dev=unseen, evaluate=evaluate)
            self.temperature_ = calibration.temperature if calibration else 1.0
            self.classes_ = _as_classes(names)
            self.predicts_sets_ = are_sets
            self.model_ = model
        return self

    def predict(self, X: Any) -> Array | list[set[Label]]:
        """Each row's best labels: sets if training had sets, and otherwise a matrix of 0 and 1."""
        return self._outputs(self._best(X))

    def predict_bounded(self, X: Any) -> list[Answer]:
        """Like `predict`, with each row's `labels`, `score`, `bound` and `is_exact`."""
        rows = self._rows(X)
        answers = self.model_.predict_bounded(rows)
        matrix = np.array([answer.labels for answer in answers], np.int32)
        outputs = self._outputs(matrix.reshape(-1, len(self.classes_)))
        return [answer._replace(labels=own) for answer, own in zip(answers, outputs, strict=True)]

    def predict_proba(self, X: Any) -> FloatArray:
        """(rows, labels): the marginal probability of each of `classes_`."""
        batch = self._encode(X)

        def of_being_on(graph: Graph) -> FloatArray:
            _, marginals = self.model_.structure.label_marginals(graph.divided(self.temperature_))
            return marginals[:, 1]

        by_run = list(self.model_.map_graphs(batch, of_being_on, sums=True))
        return np.concatenate(by_run, dtype=np.float64).reshape(-1, len(self.classes_))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Score:
        """The share of right decisions over all rows and `classes_`: 1 less the Hamming loss."""
        predicted = self._best(X)
        if not len(predicted):
            raise ValueError("there is nothing to score: X has no rows")
        gold = as_indicators(y, len(predicted)).in_order(self.classes_.tolist())
        weights = row_weights(sample_weight, len(gold))
        return Score(np.average((predicted == gold).mean(1), weights=weights), "accuracy")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = True
        tags.target_tags.single_output = False
        tags.target_tags.multi_output = True
        return tags

    def __post_load__(self) -> None:
        super().__post_load__()
        self.classes_ = _as_classes(self.classes_)  # A file keeps strings as a list.
        encoder = self.model_.encoder
        if not isinstance(encoder, PerLabelEncoder) or encoder.labels != len(self.classes_):
            raise ValueError("its encoder does not fit its labels")
        if not 0 < self.temperature_ < np.inf:
            raise ValueError("its temperature is not a positive number")

    def _rows(self, X: Any) -> RepeatedRows:
        return RepeatedRows(self._rows_to_predict(X), len(self.classes_))

    def _encode(self, X: Any) -> Batch:
        rows = self._rows(X)
        return self.model_.encode(rows)

    def _outputs(self, matrix: Array) -> Array | list[set[Label]]:
        """A matrix (rows, labels) of 0 and 1, in the form that `y` had."""
        if self.predicts_sets_:
            names = self.classes_.tolist()
            return [set(compress(names, row)) for row in matrix.tolist()]
        return matrix.astype(np.int64)

    def _best(self, X: Any) -> Array:
        """(rows, labels) of 0 and 1."""
        batch = self._encode(X)
        return self.model_.decode(batch).reshape(-1, len(self.classes_))


def _as_classes(names: list[Label] | Array) -> Array:
    """An array, as scikit-learn's scorers need, in which numbers do not become strings."""
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def _untrained_model(settings: MultiLabelClassifier, rows: Rows, labels: int) -> Model:
    are_texts = isinstance(rows.values, list)
    rates = defaults.RATES_FOR_TEXTS if are_texts else defaults.RATES_FOR_A_MATRIX
    matrix = "dense" if isinstance(rows.values, np.ndarray) else "sparse"
    parts: list[Part] = [Emission(features=matrix), Emission(features="bias", rate=rates.bias)]
    if settings.pairs and labels > _MOST_PAIRED_LABELS:
        raise ValueError(
            f"y has {labels:,} labels, and the pairs of over {_MOST_PAIRED_LABELS} are too many "
            "to search: use pairs=False"
        )
    if settings.pairs and labels > 1:
        parts.append(LabelPairs(labels, rate=defaults.PAIR_RATE))
    optimiser = AdaGrad(rate=rates.base, batch_size=defaults.batch_size(len(rows)))
    epochs = defaults.AUTO_EPOCHS.resolve(settings.epochs, len(rows))
    return Model(
        parts,
        FactorGraph(),
        labels={"label": LabelSet(names=list(_OFF_AND_ON), vectors=_OFF_AND_ON)},
        learner=make_learner(settings.learner, margin=settings.margin, l2=settings.l2),
        encoder=PerLabelEncoder(TextEncoder() if are_texts else MatrixEncoder(), labels),
        stages=[Stage(optimiser=optimiser, epochs=epochs)],
        dropout=settings.dropout,
        seed=settings.seed,
    )


def _target(gold: BoolArray) -> Target:
    return Target(gold.astype(np.int32, order="C").reshape(1, -1))


def _dev_batch(model: Model, names: list[Label], X: Any, y: Any) -> Batch:
    with naming_dev():
        rows = as_rows(X)
        if not len(rows):
            raise ValueError("X has no rows")
        batch = model.encode(RepeatedRows(rows, len(names)))
        batch.target = _target(as_indicators(y, len(rows)).in_order(names))
    return batch


def _accuracy(batch: Batch, model: Model) -> Score:
    assert batch.target is not None
    return Score(np.mean(model.decode(batch) == batch.target.labels), "accuracy")
