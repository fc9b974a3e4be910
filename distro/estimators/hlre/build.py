"""How HLRE's settings become a `Model`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.base.validation import SEED, Boolean, Number, OneOf, Whole
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.defaults import Round
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.trees import depth_of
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

_OPEN_RANGES = {
    "dim": Whole(1),
    "optimiser": OneOf(("lbfgs", "exact", "adam")),
    "word_classes": Whole(1),
    "alpha": Number(0, 1),
    "decay": WEIGHT_OF_A_TERM,
    "restarts": Whole(1),
}
RANGES = left_open(_OPEN_RANGES) | {
    "lists": Boolean(also=(None,)),
    "min_count": Whole(1),
    "polish": Boolean(),
    "seed": SEED,
}


def optimisers(forest: Forest, settings: Mapping[str, Any]) -> list[str]:
    """Those to try in turn until one holds the trees, under an `HLRE`'s settled settings."""
    given = given_settings(settings)
    for_steps: list[str] = [name for name in ("alpha", "decay") if name in given]
    if not given["polish"]:
        for_steps.append("polish=False")
    optimiser = given.get("optimiser")
    if "word_classes" in given:
        if optimiser not in (None, "exact"):
            raise ValueError(f'word_classes is for the optimiser "exact", not "{optimiser}"')
        optimiser = "exact"
    if optimiser == "exact" and for_steps:
        raise ValueError(f'{for_steps[0]} is for the optimisers "lbfgs" and "adam", not "exact"')
    fits_the_full_gradient = forest.size <= defaults.MOST_CONCEPTS_FOR_THE_FULL_GRADIENT
    if optimiser == "lbfgs" and not fits_the_full_gradient:
        raise ValueError(
            f"these trees have {forest.size:,} distinct words and subtrees, and for L-BFGS the "
            f"limit is {defaults.MOST_CONCEPTS_FOR_THE_FULL_GRADIENT:,}, since each is a rival of "
            'every other: leave the optimiser at "auto"'
        )
    if optimiser:
        return [optimiser]
    if for_steps:
        return ["lbfgs" if fits_the_full_gradient else "adam"]
    if forest.size > defaults.MOST_CONCEPTS_FOR_MANY_RESTARTS:
        return ["exact"]
    if "dim" in given:
        return ["lbfgs"]
    # A tree of depth n needs about n dimensions, which may be more than any round has.
    is_too_deep = max(map(depth_of, forest.trees)) > defaults.DIMENSIONS[-1]
    return ["exact"] if is_too_deep else ["lbfgs", "exact"]


def rounds(forest: Forest, settings: Mapping[str, Any], optimiser: str) -> list[Round]:
    """The optimiser's default rounds for these trees, overruled by the settings."""
    given = given_settings(settings)
    if optimiser == "exact":
        return []
    if optimiser == "adam":
        by_default = [defaults.round_of_adam(given.get("dim"))]
    else:
        by_default = defaults.rounds(forest.size, given.get("dim"))
    overruled = [
        default._replace(
            alpha=given.get("alpha", default.alpha),
            vector_decay=given.get("decay", default.vector_decay),
            matrix_decay=given.get("decay", default.matrix_decay),
            restarts=given.get("restarts", default.restarts),
        )
        for default in by_default
    ]
    return list(dict.fromkeys(overruled))  # The settings may have made some rounds alike.


def untrained_model(forest: Forest, settings: Round, *, polish: bool, seed: int) -> Model:
    """The model of one restart of L-BFGS, with a concept for each word and subtree."""
    concepts = replace(free_vectors(settings.dim, settings.vector_decay), names=forest.names())
    stages = _stages_of_lbfgs(settings.alpha, polish)
    return _assembled(concepts, forest.valence, core_decay(settings.matrix_decay), stages, seed)


def model_with(
    words: Sequence[str],
    vectors: FloatArray,
    compressor: FloatArray,
    reconstructor: FloatArray,
    stages: Sequence[Stage] = (),
) -> Model:
    """A model with these weights, whose only concepts are the words.

    Args:
        vectors: (words, dimension).
        compressor: (dimension, valence · dimension).
        reconstructor: (valence · dimension, dimension): each `Rᵢ` below the last.
        stages: Those that learned the weights, if any did.
    """
    dim = vectors.shape[1]
    valence = len(reconstructor) // dim
    model = _assembled(replace(free_vectors(dim, 0), names=words), valence, stages=stages)
    model.labels_ = dict(model.labels)
    model.history_ = []
    model.weights_ = {
        "concept.vectors": vectors,
        "0.matrices": np.ascontiguousarray(compressor[None], np.float64),
        "1.matrices": np.ascontiguousarray(reconstructor, np.float64).reshape(valence, dim, dim),
    }
    return model


def _assembled(
    concepts: LabelSet, valence: int, decay: float = 0, stages: Sequence[Stage] = (), seed: int = 0
) -> Model:
    """The compressor `C` is a Compose part, and the reconstructors `Rᵢ` are one Relation."""
    reconstructors = [f"R{child + 1}" for child in range(valence)]
    return Model(
        [Compose(arguments=valence, decay=decay), Relation(decay=decay)],
        Multiclass(),
        labels={"concept": concepts, "relation": LabelSet(dim="one-hot", names=reconstructors)},
        learner="crf",
        stages=stages,
        seed=seed,
        dtype="float64",
    )


def _stages_of_lbfgs(alpha: float, polish: bool) -> list[Stage]:
    stages = annealed(Stage(optimiser=LBFGS(), epochs=defaults.EPOCHS_OF_ANNEALING, alpha=alpha))
    if polish:  # At α = 0 the loss is the squared error.
        optimiser = LBFGS(iterations=defaults.ITERATIONS_OF_POLISHING)
        stages.append(Stage(optimiser=optimiser, epochs=1, alpha=0.0, decay=False))
    return stages
