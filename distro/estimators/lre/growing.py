"""Adding concepts and relations to a trained model, whose own weights stay frozen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.types import BoolArray
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.lre import build, defaults
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.queries import training_batch
from distrolearn.learning.losses import CRF
from distrolearn.learning.objective import Frozen
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.relation_loss import RelationLoss
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.relation import Relation


def new_examples(old: Facts, facts: Facts, balance: float) -> Batch:
    """The queries that involve a new name.

    The others would push a new concept away from its likes, whose queries it may well answer too.
    """
    data = training_batch(facts, balance=balance)
    assert data.target is not None
    (answers,) = data.target.labels
    is_new = (data["concept"] >= len(old.concepts)).any(1)
    is_new |= data["relation"] >= old.matrix_count
    is_new[data.target.positions[answers >= len(old.concepts)]] = True
    return data.take(np.flatnonzero(is_new))


def grow(model: Model, facts: Facts, data: Batch) -> Model:
    """A copy of the model in which only the rows of new names have been trained."""
    first = model.parts[0]
    assert isinstance(first, Relation)
    labels = build.named(model, facts)
    frozen = _trained_rows(model, labels)
    grown = Model(
        build.relation_parts(facts, first.hidden, first.decay),
        model.structure,
        labels=model.labels,
        # Predicting the relation would need a query for every one, not only for the new.
        learner=CRF() if isinstance(model.learner, RelationLoss) else model.learner,
        stages=[replace(stage, frozen=frozen) for stage in _stages(model.stages)],
        seed=model.seed,
        dtype=model.dtype,
    )
    grown.train(data, labels=labels, start=model.weights_)
    grown.stages = model.stages  # The next `add` starts from the same schedule.
    return grown


def _trained_rows(model: Model, labels: Mapping[str, LabelSet]) -> Frozen:
    """All the model's weights, but for the rows that new names will add."""
    rows_follow = {f"{name}.vectors": own for name, own in labels.items() if own.learned}
    if not labels["relation"].learned:  # With no basis, each relation has its own matrix.
        for index in range(len(model.parts)):
            rows_follow[f"{index}.matrices"] = labels["relation"]
    frozen: dict[str, bool | BoolArray] = dict.fromkeys(model.weights_, True)
    for key, label_set in rows_follow.items():
        frozen[key] = np.arange(len(label_set.names)) < len(model.weights_[key])
    return frozen


def _stages(stages: Sequence[Stage]) -> Sequence[Stage]:
    last = stages[-1]
    if not isinstance(last.optimiser, Adam):
        return stages
    stage = Stage(
        optimiser=Adam(rate=defaults.RATE_OF_ADDING, batch_size=defaults.BATCH_SIZE_OF_ADDING),
        epochs=defaults.EPOCHS_OF_ADDING,
        alpha=last.alpha,
        negatives=last.sample_size,
    )
    return [stage]
