"""Adding concepts and relations to a trained model, whose own weights stay frozen."""

from dataclasses import replace

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.estimators.lre.build import named
from distrolearn.estimators.lre.facts import Facts
from distrolearn.learning.losses import CRF
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.relation_loss import RelationLoss
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.relation import Relation


def new_examples(old: Facts, facts: Facts, balance: float) -> Batch:
    """The queries that involve a new name.

    The others would push a new concept away from its likes, whose queries it may well answer too.
    """
    data = facts.examples(balance=balance)
    assert data.answers is not None
    fresh = (data["concept"] >= len(old.concepts)).any(1)
    fresh |= data["relation"] >= old.stride * len(old.relations)
    fresh[data.owners.repeat(data.answers.counts)[data.answers.labels >= len(old.concepts)]] = True
    return data.take(np.flatnonzero(fresh))


def grow(model: Model, facts: Facts, data: Batch) -> Model:
    """A copy of the model in which only the rows of new names have been trained."""
    first = model.parts[0]
    assert isinstance(first, Relation)
    parts = [
        Relation(arguments=arguments, hidden=first.hidden, decay=first.decay)
        for arguments in dict.fromkeys(facts.arities.tolist())
    ]
    labels = named(model, facts)
    frozen: dict[str, bool | Array] = dict.fromkeys(model.weights_, True)
    for key, array in model.weights_.items():
        if key.endswith(".vectors"):
            frozen[key] = np.arange(len(labels[key.partition(".")[0]].names)) < len(array)
        elif key.endswith(".matrices") and not labels["relation"].learned:
            frozen[key] = np.arange(len(labels["relation"].names)) < len(array)
    stages = model.stages
    if isinstance(adam := stages[-1].optimiser, Adam):  # So few queries make few steps an epoch.
        adam = Adam(rate=0.05, batch_size=4096, sample=adam.sample)
        stages = [Stage(optimiser=adam, epochs=100, alpha=stages[-1].alpha)]
    grown = Model(
        parts, model.structure, labels=model.labels, seed=model.seed, dtype=model.dtype,
        learner=CRF() if isinstance(model.learner, RelationLoss) else model.learner,
        stages=[replace(stage, frozen=frozen) for stage in stages],
    )  # fmt: skip
    grown.train(data, labels=labels, start=model.weights_)
    grown.stages = model.stages
    return grown
