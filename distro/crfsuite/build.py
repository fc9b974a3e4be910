"""CRFsuite's model as a `Model`: an emission and a transition over one-hot labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.arrays import aligned, offsets_of
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.features import NO_BUNDLES, Bundles, SparseFeatures, one_bundle_each
from distrolearn.core.labels import LabelSet
from distrolearn.crfsuite.attributes import AttributeEncoder
from distrolearn.crfsuite.inputs import Sentences
from distrolearn.crfsuite.settings import Settings
from distrolearn.crfsuite.utils import flatten
from distrolearn.features.hashing import new_numbers
from distrolearn.learning.losses import Learner
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.transition import Transition
from distrolearn.structures.chain import Chain

STATES = "0.core"
"""The key of the weights (attributes, labels)."""
TRANSITIONS = "1.core"
"""The key of the weights (1, labels, labels), indexed [0, from, to]."""


def prepare(X: Sentences, y: Sequence[Sequence[str]], settings: Settings) -> tuple[Model, Batch]:
    """An untrained model whose one stage may move only CRFsuite's features, and its data."""
    labels = list(dict.fromkeys(flatten(y)))
    if not labels:
        raise ValueError("there is nothing to train on: X has no tokens")
    model = _chain(labels, AttributeEncoder(), settings.learner, settings.stage)
    data = model.prepare(X, y)

    features = data.features["sparse"]
    assert isinstance(features, SparseFeatures)
    assert data.target is not None
    starts, attributes, values = features.bundles
    (gold,) = data.target.labels
    states = _generated(
        (attributes, gold.repeat(np.diff(starts))),
        values,
        (model.encoder.widths["sparse"], len(labels)),
        settings.min_freq,
        all_possible=settings.all_possible_states,
    )
    before, after = gold[data.runs(2)].T
    transitions = _generated(
        (before, after),
        np.ones(len(before), np.float32),
        (len(labels), len(labels)),
        settings.min_freq,
        all_possible=settings.all_possible_transitions,
    )

    # An attribute that is in no feature needs no row of weights.
    kept = np.count_nonzero(states, axis=1) > 0
    encoder = _encoder_of(model).keeping("sparse", kept)
    bundles = _counting(Bundles(starts, new_numbers(kept)[attributes], values))
    data.features["sparse"] = one_bundle_each(bundles, encoder.widths["sparse"])
    data.numbering = None

    stage = replace(settings.stage, support={STATES: states[kept], TRANSITIONS: transitions[None]})
    # In float64, OWL-QN takes CRFsuite's very steps. In float32 the two soon drift apart, which
    # moves the F1 after 100 iterations by half a point either way.
    dtype = "float64" if stage.optimiser.batch_size is None else "float32"
    return _chain(labels, encoder, settings.learner, stage, dtype), data


def pruned(model: Model) -> Model:
    """A trained model in float32, without its support and the attributes that have no weight."""
    states = model.weights_[STATES].astype(np.float32, copy=False)
    transitions = model.weights_[TRANSITIONS][0].astype(np.float32)
    kept = np.count_nonzero(states, axis=1) > 0
    stage = replace(model.stages[0], support=None)
    smaller = _chain(
        names_of(model), _encoder_of(model).keeping("sparse", kept), model.learner, stage
    )
    return _with_weights(smaller, states[kept], transitions)


def from_weights(
    labels: Sequence[str], attributes: bytes, states: FloatArray, transitions: FloatArray
) -> Model:
    """The model of packed `attributes`, their `states` and the `transitions` (labels, labels)."""
    model = _chain(labels, AttributeEncoder(attributes), "crf", Stage())
    return _with_weights(model, states, transitions)


def names_of(model: Model) -> list[str]:
    """The labels, in the order in which training first met them."""
    return list(map(str, model.labels_["label"].names))


def _encoder_of(model: Model) -> AttributeEncoder:
    assert isinstance(model.encoder, AttributeEncoder)
    return model.encoder


def _chain(
    labels: Sequence[str],
    encoder: AttributeEncoder,
    learner: Learner | str,
    stage: Stage,
    dtype: str = "float32",
) -> Model:
    model = Model(
        [Emission(), Transition()],
        Chain(),
        labels={"label": LabelSet(dim="one-hot", names=labels)},
        learner=learner,
        encoder=encoder,
        stages=[stage],
        dtype=dtype,
    )
    model.labels_ = dict(model.labels)
    return model


def _with_weights(model: Model, states: FloatArray, transitions: FloatArray) -> Model:
    model.weights_ = {STATES: aligned(states), TRANSITIONS: aligned(transitions[None])}
    model.history_ = []
    model.__post_load__()
    return model


def _generated(
    pairs: tuple[IntArray, IntArray],
    values: FloatArray,
    shape: tuple[int, int],
    min_freq: float,
    *,
    all_possible: bool,
) -> BoolArray:
    """Which cells of a table CRFsuite makes features of, given the `pairs` that gold holds.

    A pair's frequency is the sum of its values. So one that occurs only with the value 0 is a
    feature by default, and one whose values sum to less is not.
    """
    cells = np.ravel_multi_index(pairs, shape) if len(values) else np.zeros(0, np.intp)
    frequencies = np.zeros(shape, np.float32)
    np.add.at(frequencies.reshape(-1), cells, values)
    candidates = np.full(shape, all_possible)
    candidates.reshape(-1)[cells] = True
    candidates &= frequencies >= min_freq
    return candidates


def _counting(bundles: Bundles) -> Bundles:
    """The entries that can change a score, with no values if those are all 1."""
    kept = (bundles.values != 0) & (bundles.rows >= 0)
    values = bundles.values[kept]
    starts = offsets_of(kept.view(np.int8))[bundles.starts]
    return Bundles(starts, bundles.rows[kept], values if (values != 1).any() else NO_BUNDLES.values)
