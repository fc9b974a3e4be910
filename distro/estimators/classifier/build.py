"""How a classifier's settings become a `Model`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from distrolearn.base.types import Label
from distrolearn.base.validation import (
    DIMENSION,
    DROPOUT,
    EPOCHS,
    OPTIONAL_NUMBER,
    SEED,
    Boolean,
    settled,
)
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.estimators.classifier import defaults
from distrolearn.estimators.epochs import Epochs
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.features.rows import Rows
from distrolearn.learning.alternation import alternating
from distrolearn.learning.losses import make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.tensor_product import TensorProduct
from distrolearn.structures.multiclass import Multiclass

_RANGES = {
    "dim": DIMENSION,
    "epochs": EPOCHS,
    "margin": OPTIONAL_NUMBER,
    "l2": OPTIONAL_NUMBER,
    "dropout": DROPOUT,
    "alternate": Boolean(),
    "nuclear": OPTIONAL_NUMBER,
    "seed": SEED,
}


class Settings(Protocol):
    """What is read of a `Classifier`."""

    dim: Dimension
    learner: str
    epochs: Epochs
    margin: float | None
    l2: float | None
    dropout: float
    alternate: bool
    nuclear: float
    seed: int


def checked(settings: Settings) -> Settings:
    """The settings in plain types. Those that are out of range are refused before any work."""
    return settled(settings, _RANGES)


def untrained_model(settings: Settings, rows: Rows, names: Sequence[Label]) -> Model:
    """The model for these rows, and labels of these names."""
    are_texts = isinstance(rows.values, list)
    rates = defaults.RATES_FOR_TEXTS if are_texts else defaults.RATES_FOR_A_MATRIX
    matrix = "dense" if isinstance(rows.values, np.ndarray) else "sparse"
    bias = TensorProduct(rate=rates.bias)
    return Model(
        [Emission(features=matrix), bias],
        Multiclass(),
        labels={"label": _label_set(settings, names)},
        learner=make_learner(settings.learner, margin=settings.margin, l2=settings.l2),
        encoder=TextEncoder() if are_texts else MatrixEncoder(),
        stages=_stages(settings, len(rows), rates.base),
        dropout=settings.dropout,
        seed=settings.seed,
    )


def _label_set(settings: Settings, names: Sequence[Label]) -> LabelSet:
    labels = LabelSet(dim=settings.dim, names=names, rate=defaults.VECTOR_RATE)
    if settings.dim != "auto":
        return labels
    # More dimensions than labels would only make the file larger.
    return replace(labels, dim=min(labels.dimension, len(names)))


def _stages(settings: Settings, rows: int, rate: float) -> list[Stage]:
    epochs = defaults.AUTO_EPOCHS.resolve(settings.epochs, rows)
    optimiser = AdaGrad(rate=rate, batch_size=defaults.batch_size(rows))
    if not settings.alternate:
        return [Stage(optimiser=optimiser, epochs=epochs)]
    rounds = defaults.ROUNDS_OF_ALTERNATING
    return alternating(rounds=rounds, epochs=epochs, nuclear=settings.nuclear, optimiser=optimiser)
