"""How HLRE's settings become a `Model`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from distrolearn.base.validation import SEED, Boolean, Number, Whole
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.defaults import Round
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.relational import (
    WEIGHT_OF_A_TERM,
    annealed,
    core_decay,
    free_vectors,
    given_settings,
    left_open,
)
from distrolearn.learning.optimisers.full_batch import LBFGS
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.compose import Compose
from distrolearn.parts.relation import Relation
from distrolearn.structures.multiclass import Multiclass

_ROUND_RANGES = {
    "dim": Whole(1),
    "alpha": Number(0, 1),
    "decay": WEIGHT_OF_A_TERM,
    "restarts": Whole(1),
}
RANGES = left_open(_ROUND_RANGES) | {
    "lists": Boolean(also=(None,)),
    "polish": Boolean(),
    "seed": SEED,
}


def rounds(forest: Forest, settings: Mapping[str, Any]) -> list[Round]:
    """The default rounds for these trees, overruled by an `HLRE`'s settled settings."""
    given = given_settings(settings)
    if forest.size > defaults.MOST_CONCEPTS:
        raise ValueError(
            f"these trees have {forest.size:,} distinct words and subtrees, and the limit is "
            f"{defaults.MOST_CONCEPTS:,}, since each is a rival of every other: train on a sample"
        )
    overruled = [
        Round(
            default.dim,
            alpha=given.get("alpha", default.alpha),
            vector_decay=given.get("decay", default.vector_decay),
            matrix_decay=given.get("decay", default.matrix_decay),
            restarts=given.get("restarts", default.restarts),
        )
        for default in defaults.rounds(forest.size, given.get("dim"))
    ]
    return list(dict.fromkeys(overruled))  # The settings may have made some rounds alike.


def untrained_model(forest: Forest, settings: Round, *, polish: bool, seed: int) -> Model:
    """The compressor `C` is a Compose part, and the reconstructors `Rᵢ` are one Relation."""
    decay = core_decay(settings.matrix_decay)
    concepts = free_vectors(settings.dim, settings.vector_decay)
    reconstructors = [f"R{child + 1}" for child in range(forest.valence)]
    return Model(
        [Compose(arguments=forest.valence, decay=decay), Relation(decay=decay)],
        Multiclass(),
        labels={
            "concept": replace(concepts, names=forest.names()),
            "relation": LabelSet(dim="one-hot", names=reconstructors),
        },
        learner="crf",
        stages=_stages(settings.alpha, polish),
        seed=seed,
        dtype="float64",
    )


def _stages(alpha: float, polish: bool) -> list[Stage]:
    stages = annealed(Stage(optimiser=LBFGS(), epochs=defaults.EPOCHS_OF_ANNEALING, alpha=alpha))
    if polish:  # At α = 0 the loss is the squared error.
        optimiser = LBFGS(iterations=defaults.ITERATIONS_OF_POLISHING)
        stages.append(Stage(optimiser=optimiser, epochs=1, alpha=0.0, decay=False))
    return stages
