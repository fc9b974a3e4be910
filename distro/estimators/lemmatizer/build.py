"""How a lemmatiser's settings become a `Model`."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from distrolearn.base.types import Label
from distrolearn.base.validation import DROPOUT, EPOCHS, SEED, Boolean, Whole, settled
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.core.targets import OFF
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.lemmatizer import defaults
from distrolearn.features.lemmas.candidates import LemmaRules
from distrolearn.features.lemmas.edits import Edit
from distrolearn.features.lemmas.encoder import LemmaEncoder
from distrolearn.features.lemmas.words import Words
from distrolearn.learning.losses import CRF
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.tensor_product import TensorProduct
from distrolearn.structures.choice import Choice

_RANGES = {
    "dim": Whole(1),
    "compose": Boolean(),
    "epochs": EPOCHS,
    "dropout": DROPOUT,
    "seed": SEED,
}


class Settings(Protocol):
    """What is read of a `Lemmatizer`."""

    dim: int
    compose: bool
    epochs: Epochs
    dropout: float
    seed: int


def checked(settings: Settings) -> Settings:
    """The settings in plain types. Those that are out of range are refused before any work."""
    return settled(settings, _RANGES)


def untrained_model(settings: Settings, rules: LemmaRules, words: Words) -> tuple[Model, Batch]:
    """The model that chooses among the candidates of these rules, and the words as its data."""
    found = rules.candidates(words)
    gold = np.where(rules.are_right(found), 0, OFF).astype(np.int32)
    encoder, data = LemmaEncoder().learn(found, gold)
    size = len(data.lengths)
    optimiser = AdaGrad(rate=defaults.RATE, batch_size=defaults.batch_size(size))
    epochs = defaults.AUTO_EPOCHS.resolve(settings.epochs, size)
    model = Model(
        [
            Emission("chosen", features="candidate"),
            TensorProduct("chosen", given="edit", features="word"),
        ],
        Choice(),
        labels={
            "chosen": LabelSet(dim="one-hot", names=["chosen"]),
            "edit": _edit_labels(settings, rules.index.edits),
        },
        learner=CRF(margin=defaults.MARGIN, l2=defaults.L2),
        encoder=encoder,
        stages=[Stage(optimiser=optimiser, epochs=epochs)],
        dropout=settings.dropout,
        seed=settings.seed,
    )
    return model, data


def _edit_labels(settings: Settings, edits: Sequence[Edit]) -> LabelSet:
    pieces: dict[Label, list[str]] = {number: edit.pieces() for number, edit in enumerate(edits)}
    return LabelSet(
        dim=settings.dim,
        names=range(len(edits)),
        compose=pieces if settings.compose else False,
        rate=defaults.VECTOR_RATE,
    )
