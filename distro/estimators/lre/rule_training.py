"""Learning path rules and their weights from a graph's own facts.

No walk takes the fact that it is evidence for, so each fact tests the rules as an unseen one would.
"""

from dataclasses import replace

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.core.targets import OFF, Target
from distrolearn.estimators.fitting import Stretch
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.defaults import Recipe
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.reasoner import Reasoner, as_batch
from distrolearn.estimators.lre.rule_search import discounted, search_rules
from distrolearn.learning.callbacks import Monitor
from distrolearn.learning.losses import CRF
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.path_products import links_of
from distrolearn.parts.path_rules import PathRules
from distrolearn.structures.multiclass import Multiclass

_SHARE_OF_THE_SEARCH = 0.5  # Of the time.


def learn_rules(facts: Facts, triplets: IntArray, recipe: Recipe, monitor: Monitor) -> Reasoner:
    """The rules that hold among (triplets, 3) ids, with the recipe's gain. There may be none."""
    concepts = len(facts.concepts)
    relations = len(facts.relations)
    generator = np.random.default_rng(recipe.seed)
    searching = Stretch(monitor, 0, _SHARE_OF_THE_SEARCH)
    links = links_of(triplets, concepts, relations)
    found = search_rules(links, recipe.rule_steps, generator, searching.advance)
    step_count = links.step_count
    del links  # The part makes its own, and they may take half a gigabyte.

    further_steps = (found.paths[:, 1:] != OFF).sum(1)
    trust = discounted(found.confidence, found.support) * defaults.TRUST_IN_A_STEP**further_steps
    part = PathRules(
        triplets,
        concepts=concepts,
        relations=relations,
        conclusions=found.conclusions,
        paths=found.paths,
        priors=defaults.ODDS_OF_A_SURE_RULE * trust * concepts,  # Each concept has a 1 of its own.
    )
    stage = Stage(optimiser=AdaGrad(), epochs=recipe.rule_epochs, frozen="vectors")
    model = _model(part, np.zeros((len(found.paths), 1), np.float32), [stage], recipe.seed)
    if len(found.paths):
        data = _questions(part, generator)
        model.train(data, monitor=Stretch(monitor, _SHARE_OF_THE_SEARCH, 1))
    has_rules = np.isin(np.arange(step_count), found.conclusions)
    return Reasoner(
        model=model,
        support=found.support,
        confidence=found.confidence,
        gains=recipe.rule_gain * has_rules,
        link_costs=np.zeros(step_count),
    )


def extended_rules(reasoner: Reasoner, facts: Facts, new_triplets: IntArray) -> Reasoner:
    """The same rules, which may follow these facts too. A new relation has none."""
    old = reasoner.part
    part = PathRules(
        np.vstack([old.facts, new_triplets]),
        concepts=len(facts.concepts),
        relations=len(facts.relations),
        conclusions=old.conclusions,
        paths=old.paths,
        priors=old.priors,
    )
    model = reasoner.model
    log_factors = model.weights_of(old)["log_factors"]
    new_steps = np.zeros(2 * (part.relations - old.relations))
    return replace(
        reasoner,
        model=_model(part, log_factors, model.stages, model.seed),
        gains=np.concatenate([reasoner.gains, new_steps]),
        link_costs=np.concatenate([reasoner.link_costs, new_steps]),
    )


def _model(part: PathRules, log_factors: FloatArray, stages: list[Stage], seed: int) -> Model:
    """The model of this part alone, ready to predict, or to be trained afresh."""
    # The part reads no vectors, and one-hot ones would take a cell for each pair of concepts.
    concepts = LabelSet(dim=1, names=range(part.concepts), unit=False, start=0.0)
    model = Model(
        [part],
        Multiclass(),
        labels={"concept": concepts},
        learner=CRF(l2=defaults.RULE_L2),
        stages=stages,
        seed=seed,
    )
    model.labels_ = dict(model.labels)
    vectors = np.zeros((part.concepts, 1), np.float32)
    model.weights_ = {"concept.vectors": vectors, "0.log_factors": log_factors}
    return model


def _questions(part: PathRules, generator: np.random.Generator) -> Batch:
    """For each step that has rules, a sample of its questions with all their answers."""
    links = part.links
    concluded = np.unique(part.conclusions)
    most = max(defaults.QUESTIONS_FOR_RULES // len(concluded), defaults.FEWEST_QUESTIONS_A_STEP)
    samples = []
    for along in concluded:
        answered = np.unique(links.pairs(along)[:, 0])
        samples.append(generator.permutation(answered)[:most])
    sources = np.concatenate(samples)
    steps = concluded.repeat([len(sample) for sample in samples])

    counts, answers = links.answers(sources, steps)
    data = as_batch(sources, steps)
    data.target = Target(answers[None], counts=counts, shares=np.ones(len(answers)))
    return data
