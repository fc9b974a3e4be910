"""How a tokeniser's settings become its `Model`s."""

from collections.abc import Sequence
from typing import Protocol

from distrolearn.base.types import Keys, LabelIds
from distrolearn.base.validation import DROPOUT, EPOCHS, SEED, settled
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.core.targets import Target
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.tokenizer import defaults
from distrolearn.features.keyed import KeyEncoder
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.structures.multiclass import Multiclass

_RANGES = {"epochs": EPOCHS, "dropout": DROPOUT, "seed": SEED}


class Settings(Protocol):
    """What is read of a `Tokenizer`."""

    learner: str
    epochs: Epochs
    dropout: float
    seed: int


def checked(settings: Settings) -> Settings:
    """The settings in plain types. Those that are out of range are refused before any work."""
    return settled(settings, _RANGES)


def prepared(
    settings: Settings, keys: Keys, gold: LabelIds, names: Sequence[str]
) -> tuple[Model, Batch]:
    """An untrained model that labels each site by its keys (sites, templates), and its data."""
    encoder, data = KeyEncoder().learn(keys, gold)
    data.target = Target(gold[None])
    stage = Stage(
        optimiser=AdaGrad(rate=defaults.RATE, batch_size=defaults.batch_size(len(gold))),
        epochs=defaults.AUTO_EPOCHS.resolve(settings.epochs, len(gold)),
    )
    model = Model(
        [Emission()],
        Multiclass(),
        labels={"label": LabelSet(dim="one-hot", names=names)},
        learner=settings.learner,
        encoder=encoder,
        stages=[stage],
        dropout=settings.dropout,
        seed=settings.seed,
    )
    return model, data


def compacted(model: Model) -> Model:
    """The trained model without its weak features."""
    return model.compact(defaults.LEAST_WEIGHT, most=defaults.MOST_FEATURES)


def check_model(model: Model, names: Sequence[str]) -> None:
    """Raise ValueError unless a file's model is one that `prepared` could have made."""
    model.check_fitted()
    label_names = [list(labels.names) for labels in model.labels_.values()]
    if not isinstance(model.encoder, KeyEncoder) or label_names != [list(names)]:
        raise ValueError("its model is not a tokeniser's")
