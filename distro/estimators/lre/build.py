"""How LRE is assembled from the core, and the settings that follow from the size of the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from distrolearn.core.labels import LabelSet
from distrolearn.estimators.lre.facts import Facts
from distrolearn.learning.losses import Learner, make_learner
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.optimisers.base import Optimiser
from distrolearn.learning.optimisers.full_batch import LBFGS, ConjugateGradient
from distrolearn.learning.relation_loss import RelationLoss
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.relation import Relation
from distrolearn.structures.multiclass import Multiclass

FULL_BATCH = {"lbfgs": LBFGS, "cg": ConjugateGradient}

_FEW_FACTS = 1000
_CELLS_IN_A_DENSE_GRAPH = 1 << 22  # Concepts × matrices × concepts.
_QUERIES_IN_A_STEP = 1024
_LOWEST = {"dim": 1, "epochs": 1, "basis": 0, "hidden": 0, "restarts": 1, "committee": 1, "seed": 0}
_HIGHEST = dict.fromkeys(["decay", "vector_decay", "matrix_decay", "relation_weight"], 1e9)
_HIGHEST |= {"alpha": 1, "balance": 1}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of `LRE` with nothing left open, and a few that it does not offer.

    Attributes:
        adam: The optimiser, if that is "adam".
        mix_decay: The decay of the relations' vectors, with a basis.
        annealing: The share of the epochs over which α falls to its floor.
    """

    dim: int
    optimiser: str
    epochs: int
    alpha: float
    vector_decay: float
    matrix_decay: float
    adam: Adam
    learner: str = "crf"
    balance: float = 0.0
    basis: int = 0
    hidden: int = 0
    inverse: bool = True
    relation_weight: float = 0.0
    restarts: int = 1
    committee: int = 1
    mix_decay: float = 1.0
    annealing: float = 1.0
    threads: int | None = 1

    def model(self, facts: Facts, seed: int) -> Model:
        """An untrained model. The core's decay multiplies half a squared norm, so it is doubled."""
        exact = self.optimiser in FULL_BATCH
        optimiser = FULL_BATCH[self.optimiser]() if exact else self.adam
        labels = {
            "concept": free_vectors(self.dim, self.vector_decay),
            "relation": free_vectors(self.basis or "one-hot", self.mix_decay),
        }
        parts = [
            Relation(arguments=arguments, hidden=self.hidden, decay=2 * self.matrix_decay)
            for arguments in dict.fromkeys(facts.arities.tolist())
        ]
        learner: Learner = make_learner(self.learner)
        if self.relation_weight:
            learner = RelationLoss(weight=self.relation_weight)
        return Model(
            parts, Multiclass(), labels=labels, learner=learner, seed=seed,
            stages=annealed(optimiser, self.epochs, self.alpha, self.annealing),
            dtype="float64" if exact else "float32",
        )  # fmt: skip


def choose(facts: Facts, settings: Mapping[str, Any]) -> Recipe:
    """The recipe for these facts, with the settings of `LRE` that are neither "auto" nor None."""
    given = {k: v for k, v in given_settings(settings).items() if k not in ("seed", "no_self")}
    recipe, likelihood = _by_size(facts), given.get("learner", "crf") == "crf"
    if not likelihood:  # A hinge has no α, and under strong decay it lets all vectors collapse.
        recipe = replace(
            recipe, optimiser="adam", dim=max(recipe.dim, 16), alpha=1.0, relation_weight=0.0,
            vector_decay=0.0, matrix_decay=0.005, mix_decay=0.005,
        )  # fmt: skip
    if len(set(facts.arities.tolist())) > 1:
        recipe = replace(recipe, relation_weight=0.0)
        likelihood = False
    if given.get("relation_weight") and not likelihood:
        raise ValueError('relation_weight needs the learner "crf", and facts of one width')
    if given.get("optimiser", recipe.optimiser) in FULL_BATCH:
        recipe = replace(recipe, epochs=10)
    return replace(recipe, **given)


def _by_size(facts: Facts) -> Recipe:
    """Few facts can be fitted exactly. More are taken to be noisy, and need strong decay."""
    concepts, count, matrices = len(facts.concepts), len(facts.table), 2 * len(facts.relations)
    whole = Adam(rate=0.02, batch_size=1 << 30)
    if count <= _FEW_FACTS:
        return Recipe(
            dim=max(3, min(round(1.25 * math.sqrt(concepts)), 16)), optimiser="lbfgs", epochs=200,
            alpha=0.5, vector_decay=0.01, matrix_decay=0.3, adam=whole, balance=1.0, inverse=False,
            restarts=12, committee=6, mix_decay=0.3,
        )  # fmt: skip
    density = count / concepts
    if concepts**2 * matrices <= _CELLS_IN_A_DENSE_GRAPH:
        # Decay that a few facts cannot outweigh would hold everything at zero.
        dense, strength = min(density / 40, 1), min(density / 40, 1) * min(count / 5000, 1)
        return Recipe(
            dim=64, optimiser="adam", epochs=100, alpha=0.9, adam=whole, annealing=0.3, basis=32,
            vector_decay=5 * dense * math.sqrt(strength), matrix_decay=30 * strength,
            mix_decay=5 * strength, relation_weight=1.0, restarts=3, committee=3,
        )  # fmt: skip
    size, strength = min(_QUERIES_IN_A_STEP, count // 32), min(count / 50_000, 1)
    return Recipe(
        dim=128, optimiser="adam", epochs=20, alpha=0.9, annealing=0.0, threads=None,
        adam=Adam(rate=0.01, batch_size=size, average=2, sample=1024),
        basis=32 if matrices > 64 else 0, vector_decay=0.07 * math.sqrt(density),
        matrix_decay=10 * strength, mix_decay=strength,
    )  # fmt: skip


def given_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that are not left open, once they are known to make sense."""
    settings = {k: v for k, v in settings.items() if k == "seed" or v not in ("auto", None)}
    for name, value in settings.items():
        if name in _LOWEST and not (isinstance(value, Integral) and int(value) >= _LOWEST[name]):
            raise ValueError(
                f"{name} must be a whole number from {_LOWEST[name]} up, not {value!r}"
            )
        if name in _HIGHEST and not (
            isinstance(value, Real) and 0 <= float(value) <= _HIGHEST[name]
        ):
            raise ValueError(f"{name} must be from 0 to {_HIGHEST[name]:g}, not {value!r}")
    if settings.get("optimiser", "adam") not in ("adam", *FULL_BATCH):
        raise ValueError(f"optimiser must be lbfgs, cg or adam, not {settings['optimiser']!r}")
    return settings


def free_vectors(dim: Any, decay: float) -> LabelSet:
    """Vectors of any length, which start small and random."""
    return LabelSet(dim=dim, unit=False, start=0.1, decay=2 * decay, rate=1.0)


def annealed(optimiser: Optimiser, epochs: int, floor: float, share: float = 1.0) -> list[Stage]:
    """Stages in which α falls evenly from 1 to its floor, over a share of the epochs."""
    steps = max(round(share * (epochs - 1)), min(epochs - 1, 1))
    alphas = np.linspace(1, floor, steps + 1).tolist()
    stages = [Stage(optimiser=optimiser, epochs=1, alpha=alpha) for alpha in alphas]
    return [*stages[:-1], replace(stages[-1], epochs=epochs - steps)]


def named(model: Model, facts: Facts) -> dict[str, LabelSet]:
    """The model's label sets, with a name for each concept and each matrix."""
    matrices = [name + end for name in facts.relations for end in ("", " ⁻¹")[: facts.stride]]
    return {
        "concept": replace(model.labels["concept"], names=facts.concepts),
        "relation": replace(model.labels["relation"], names=matrices),
    }


def check_model(model: Model, facts: Facts) -> None:
    """Refuse a loaded model that is not one of these facts."""
    given = [
        ("concept",) * count + ("relation",) for count in dict.fromkeys(facts.arities.tolist())
    ]
    if not all(isinstance(p, Relation) for p in model.parts) or given != [
        p.given for p in model.parts
    ]:
        raise ValueError("its parts are not those of its relations")
    for name, labels in named(model, facts).items():
        if len(model.labels_[name].names) != len(labels.names):
            raise ValueError(f"its {name} vectors are not those of its facts")
