"""How LRE's settings become a `Model`."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from distrolearn.base.validation import SEED, Boolean, Number, OneOf, Whole
from distrolearn.core.bound_part import Weights
from distrolearn.core.labels import LabelSet
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.defaults import Recipe
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.rows import FactIds, distinct
from distrolearn.estimators.relational import (
    WEIGHT_OF_A_TERM,
    annealed,
    core_decay,
    free_vectors,
    given_settings,
    left_open,
)
from distrolearn.learning.losses import Learner, make_learner
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.optimisers.full_batch import LBFGS, ConjugateGradient
from distrolearn.learning.relation_loss import RelationLoss
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.path_products import MOST_STEPS
from distrolearn.parts.relation import Relation
from distrolearn.structures.multiclass import Multiclass

FULL_BATCH = {"lbfgs": LBFGS, "cg": ConjugateGradient}

_RECIPE_RANGES = {
    "dim": Whole(1),
    "optimiser": OneOf((*FULL_BATCH, "adam")),
    "epochs": Whole(1),
    "alpha": Number(0, 1),
    "vector_decay": WEIGHT_OF_A_TERM,
    "matrix_decay": WEIGHT_OF_A_TERM,
    "balance": Number(0, 1),
    "basis": Whole(0),
    "hidden": Whole(0),
    "inverse": Boolean(),
    "relation_weight": WEIGHT_OF_A_TERM,
    "restarts": Whole(1),
    "committee": Whole(1),
    "rule_steps": Whole(0, MOST_STEPS),
}
RANGES = left_open(_RECIPE_RANGES) | {
    "no_self": Boolean(),
    "rule_facts": OneOf(("known", "completed")),
    "seed": SEED,
}


def choose(facts: Facts, settings: Mapping[str, Any]) -> Recipe:
    """The default recipe for these facts, overruled by an `LRE`'s settled settings."""
    given = given_settings(settings)
    distinct_facts, _ = distinct(facts.table)
    sizes = len(facts.concepts), len(facts.relations), len(distinct_facts)
    recipe = defaults.recipe(*sizes)
    is_hinge = given.get("learner", defaults.LEARNER) != "crf"
    if is_hinge:
        recipe = defaults.for_a_hinge(recipe)
    has_basis = given.get("basis", recipe.basis) > 0
    is_sparse = defaults.is_sparse(*sizes, most_mentions=_most_mentions(FactIds(distinct_facts)))
    if is_sparse and not is_hinge and not has_basis:
        recipe = defaults.for_a_sparse_graph(recipe)
    if is_hinge or len(facts.distinct_arities) > 1:
        if given.get("relation_weight"):
            raise ValueError('relation_weight needs the learner "crf", and facts of one width')
        recipe = replace(recipe, relation_weight=0.0)
    if given.get("optimiser", recipe.optimiser) in FULL_BATCH:
        recipe = replace(recipe, epochs=defaults.EPOCHS_ON_THE_FULL_GRADIENT)
    if len(facts.concepts) * len(facts.relations) > defaults.MOST_QUERIES_FOR_RULES:
        recipe = replace(recipe, rule_steps=0)
    overruled = [field.name for field in fields(Recipe) if field.name in given]
    recipe = replace(recipe, **{name: given[name] for name in overruled})
    if recipe.rule_facts == "completed":
        _check_completion(facts, recipe)
    return recipe


def untrained_model(recipe: Recipe, facts: Facts, seed: int) -> Model:
    """The model of one restart. Its label sets get their names from `named`."""
    return Model(
        relation_parts(facts, recipe.hidden, core_decay(recipe.matrix_decay)),
        Multiclass(),
        labels={
            "concept": free_vectors(recipe.dim, recipe.vector_decay),
            "relation": free_vectors(recipe.basis or "one-hot", recipe.relation_decay),
        },
        learner=_learner(recipe),
        stages=annealed(_stage(recipe), recipe.annealing),
        seed=seed,
        dtype="float64" if recipe.optimiser in FULL_BATCH else "float32",
    )


def start(recipe: Recipe, facts: Facts) -> Weights | None:
    """The weights that do not start at random."""
    if not recipe.starts_at_identity or 1 not in facts.distinct_arities:
        return None
    identities = np.tile(np.eye(recipe.dim), (facts.matrix_count, 1, 1))
    return {f"{facts.distinct_arities.index(1)}.matrices": identities}


def relation_parts(facts: Facts, hidden: int, decay: float | None) -> list[Relation]:
    """A part for each number of arguments."""
    arities = facts.distinct_arities
    return [Relation(arguments=arity, hidden=hidden, decay=decay) for arity in arities]


def named(model: Model, facts: Facts) -> dict[str, LabelSet]:
    """The model's label sets, with a name for each concept and each matrix."""
    return {
        "concept": replace(model.labels["concept"], names=facts.concepts),
        "relation": replace(model.labels["relation"], names=facts.matrix_names()),
    }


def check_model(model: Model, facts: Facts) -> None:
    """Refuse a loaded model that is not one of these facts."""
    expected = [part.given for part in relation_parts(facts, hidden=0, decay=None)]
    found = [part.given if isinstance(part, Relation) else None for part in model.parts]
    if found != expected:
        raise ValueError("its parts are not those of its relations")
    for name, labels in named(model, facts).items():
        if len(model.labels_[name].names) != len(labels.names):
            raise ValueError(f"its {name} vectors are not those of its facts")


def _most_mentions(ids: FactIds) -> int:
    """How often these facts name their most frequent concept."""
    mentions = np.delete(ids.table, ids.relation_column, axis=1)
    return int(np.bincount(mentions[mentions != OFF]).max())


def _check_completion(facts: Facts, recipe: Recipe) -> None:
    if not recipe.rule_steps:
        raise ValueError('rule_facts="completed" needs rules: set rule_steps to 1, 2 or 3')
    triplets = len(facts.concepts) ** 2 * len(facts.relations)
    if triplets > defaults.MOST_TRIPLETS_TO_COMPLETE:
        raise ValueError(
            f'rule_facts="completed" would judge {triplets:,} triplets, and its limit is '
            f'{defaults.MOST_TRIPLETS_TO_COMPLETE:,}: use "known"'
        )


def _learner(recipe: Recipe) -> Learner:
    if recipe.relation_weight:
        return RelationLoss(weight=recipe.relation_weight)
    return make_learner(recipe.learner)


def _stage(recipe: Recipe) -> Stage:
    """All the epochs, at the floor of α."""
    stage = Stage(epochs=recipe.epochs, alpha=recipe.alpha)
    if recipe.optimiser in FULL_BATCH:
        return replace(stage, optimiser=FULL_BATCH[recipe.optimiser]())
    adam = Adam(rate=recipe.rate, batch_size=recipe.batch_size, average=recipe.average)
    return replace(stage, optimiser=adam, negatives=recipe.negatives)
