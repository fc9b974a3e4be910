"""The ready-made classifier."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from distrolearn.base.softmax import softmax
from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.inputs import as_labels, as_rows, count_rows
from distrolearn.estimators.fitting import Fitting
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.learning.alternation import alternating
from distrolearn.learning.callbacks import Monitor
from distrolearn.learning.losses import make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.tensor_product import TensorProduct
from distrolearn.structures.multiclass import Multiclass

if TYPE_CHECKING:
    pass

# AdaGrad's rate, and the multiplier of it for the bias. A text has many more features than most
# rows of numbers, and each feature takes its own step.
_RATES: dict[type, tuple[float, float]] = {TextEncoder: (0.3, 0.03), MatrixEncoder: (1.0, 0.3)}
_VECTOR_RATE = 0.15


class Classifier(Estimator):
    """An Emission part and a bias, with inference by enumerating the labels.

    `X` is a list of texts, a scipy sparse matrix or a dense array. Labels are strings or integers.

    Args:
        dim: The length of the learned label vectors, "auto", or "one-hot".
        learner: "svm", "perceptron" or "crf", which here is logistic regression.
        epochs: "auto" takes more for less data.
        margin: The cost of a wrong label; None for the learner's own.
        l2: The strength of weight decay; None for the learner's own.
        dropout: The share of features left out at each step.
        alternate: Learn by DISTRO's alternating minimisation instead of jointly.
        nuclear: The weight of the nuclear norm when alternating.

    Attributes:
        model_: The `Model` underneath.
        temperature_: Divides scores to give probabilities. It is fitted on held-out rows.
    """

    model_: Model
    temperature_: float
    _sklearn_type = "classifier"

    def __init__(
        self,
        *,
        dim: Dimension = "auto",
        learner: str = "svm",
        epochs: int | Literal["auto"] = "auto",
        margin: float | None = None,
        l2: float | None = None,
        dropout: float = 0.0,
        alternate: bool = False,
        nuclear: float = 0.01,
        seed: int = 0,
    ) -> None:
        self.dim, self.learner, self.epochs, self.margin, self.l2 = dim, learner, epochs, margin, l2
        self.dropout, self.alternate, self.nuclear, self.seed = dropout, alternate, nuclear, seed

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
        sample_weight: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from rows and their labels.

        `dev`, a pair `(X, y)`, picks the best epoch and fits the temperature.
        """
        if dev is not None and not (isinstance(dev, tuple | list) and len(dev) == 2):
            raise ValueError("dev must be a pair (X, y)")
        X = as_rows(X)
        y = as_labels(y, count_rows(X))
        labels = LabelSet(dim=self.dim, names=sorted(set(y)), rate=_VECTOR_RATE)
        if len(labels.names) < 2:
            raise ValueError(f"training needs two labels or more, but y has {list(labels.names)}")
        gold = targets.number(y, labels.ids)[0]
        encoder, data = (TextEncoder() if isinstance(X, list) else MatrixEncoder()).learn(X, gold)
        data.gold, data.weights = gold[None], targets.instance_weights(sample_weight, len(y))

        model = self._assemble(labels, encoder, data)
        unseen = None if dev is None else _labelled(encoder, labels, *dev)
        evaluate = None if unseen is None else partial(_accuracy, unseen)
        with Fitting(monitor) as fitting:
            calibration = fitting.train_calibrated(model, data, dev=unseen, evaluate=evaluate)
            self.temperature_ = calibration.temperature if calibration else 1.0
            self.model_ = model.compact()
        return self

    def predict(self, X: Any) -> Array:
        """The best label for each row."""
        best = self._scores(X).argmax(1)
        labels: Array = self.classes_[best]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """(rows, labels): the probability of each of `classes_`."""
        return self._probabilities(self._scores(X))

    def decision_function(self, X: Any) -> Array:
        """The scores (rows, labels), or for two labels the second's lead (rows,)."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right."""
        predicted = self.predict(X).tolist()
        right = [a == b for a, b in zip(predicted, as_labels(y, len(predicted)), strict=True)]
        if not right:
            raise ValueError("there is nothing to score: X has no rows")
        return float(np.average(right, weights=targets.instance_weights(sample_weight, len(right))))

    def _assemble(self, labels: LabelSet, encoder: Encoder, data: Batch) -> Model:
        if labels.dim == "auto":  # More dimensions than labels would only make the file larger.
            labels = replace(labels, dim=min(labels.dimension, len(labels.names)))
        epochs = self.epochs
        if epochs == "auto":
            epochs = int(np.clip(round(700 / np.sqrt(data.size)), 4, 30))
        if not isinstance(epochs, int | np.integer) or epochs < 1:
            raise ValueError(f'epochs must be "auto" or at least 1, not {epochs!r}')
        rate, bias_rate = _RATES[type(encoder)]
        # Small data needs small batches to get enough steps.
        optimiser = AdaGrad(rate=rate, batch_size=int(np.clip(data.size // 25, 1, 32)))
        stages = [Stage(optimiser=optimiser, epochs=epochs)]
        if self.alternate:  # More rounds overfit, since a few epochs already separate most texts.
            stages = alternating(rounds=3, epochs=epochs, nuclear=self.nuclear, optimiser=optimiser)
        (features,) = encoder.widths
        return Model(
            [Emission(features=features), TensorProduct(rate=bias_rate)],
            Multiclass(),
            labels={"label": labels},
            learner=make_learner(self.learner, margin=self.margin, l2=self.l2),
            encoder=encoder,
            stages=stages,
            dropout=self.dropout,
            seed=self.seed,
        )

    def _scores(self, X: Any) -> Array:
        self.check_fitted()
        model = self.model_
        batch = model.encoder.encode(as_rows(X))
        return np.concatenate([graph.unary() for graph in model.graphs(batch)])

    def _probabilities(self, scores: Array) -> Array:
        return softmax(scores.astype(np.float64) / self.temperature_, np.ones(len(scores)))[1]

    def __post_load__(self) -> None:
        super().__post_load__()
        if not isinstance(self.model_.encoder, TextEncoder | MatrixEncoder):
            raise ValueError("its encoder is not a classifier's")
        if list(self.model_.labels_) != ["label"] or not 0 < self.temperature_ < np.inf:
            raise ValueError("its labels or its temperature do not fit its weights")


def _labelled(encoder: Encoder, labels: LabelSet, X: Any, y: Any) -> Batch:
    batch = encoder.encode(as_rows(X))
    batch.gold = targets.number(as_labels(y, batch.size), labels.ids)[0][None]
    if not (batch.gold >= 0).any():
        raise ValueError("dev has none of the labels that training has")
    return batch


def _accuracy(batch: Batch, model: Model) -> float:
    return float(np.mean(model.decode(batch) == batch.gold))
