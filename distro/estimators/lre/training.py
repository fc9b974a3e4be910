"""The order in which LRE learns: its rules, its restarts, their weights, and "don't know"."""

import math
from collections.abc import Callable

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.lre import build, defaults, radii
from distrolearn.estimators.lre.completion import completed_triplets
from distrolearn.estimators.lre.cutoffs import fit_cutoffs
from distrolearn.estimators.lre.defaults import Recipe
from distrolearn.estimators.lre.dont_know import DontKnow
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.ranking import FilteredRanking
from distrolearn.estimators.lre.rows import FactIds
from distrolearn.estimators.lre.rule_gains import weighed_on_dev
from distrolearn.estimators.lre.rule_training import learn_rules
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model


def train(
    fitting: Fitting, recipe: Recipe, facts: Facts, data: Batch, dev: FactIds | None
) -> Embedding:
    """The committee of the best restarts, with any rules."""
    # Rules come first if they can, so that Ctrl-C in the longer work that follows keeps both.
    reasoner = None
    if recipe.rule_steps and recipe.rule_facts == "known":
        monitor = fitting.preliminary(defaults.SHARE_OF_TIME_FOR_RULES)
        reasoner = learn_rules(facts, facts.ids.triplets, recipe, monitor)
    committee = _committee(fitting, recipe, facts, data, dev)
    if recipe.rule_facts == "completed" and not fitting.is_interrupted:
        triplets = completed_triplets(committee, default_dont_know(committee, dev))
        reasoner = learn_rules(facts, triplets, recipe, Monitor())
    if reasoner is not None and dev is not None:
        reasoner = weighed_on_dev(reasoner, committee, dev)
    return Embedding(facts, committee.models, reasoner)


def default_dont_know(embedding: Embedding, dev: FactIds | None) -> DontKnow:
    """The rule that needs no negatives."""
    fixed = radii.wide_abstention(embedding, dev)
    return DontKnow(embedding.facts, fixed, fit_cutoffs(embedding, dev))


def _committee(
    fitting: Fitting, recipe: Recipe, facts: Facts, data: Batch, dev: FactIds | None
) -> Embedding:
    evaluate = None if dev is None else _dev_score(facts, dev)
    start = build.start(recipe, facts)
    models = []
    for seed in fitting.seeds(recipe.seed, recipe.restarts):
        model = build.untrained_model(recipe, facts, seed)
        labels = build.named(model, facts)
        if fitting.train(model, data, labels=labels, start=start, evaluate=evaluate):
            models.append(model)
    models.sort(key=_merit, reverse=True)
    return Embedding(facts, models[: recipe.committee])


def _dev_score(facts: Facts, dev: FactIds) -> Callable[[Model], float]:
    """The filtered MRR of a sample of the held-out facts, as a function of the model."""
    order = np.random.default_rng(0).permutation(len(dev))
    sample = dev.take(order[: defaults.MOST_DEV_FACTS])
    ranking = FilteredRanking(sample, facts.ids.plus(dev))
    return lambda model: Score(ranking.mrr(Embedding(facts, [model])), "MRR")


def _merit(model: Model) -> tuple[float, float]:
    """What orders restarts: the best dev score, and then a low training loss at the end."""
    history = model.history_
    best_score = max((record.get("score", 0) for record in history), default=0)
    last_loss = history[-1]["loss"] if history else math.inf
    return best_score, -last_loss
