"""How a tagger's settings become a `Model`, with the defaults that follow the data's size."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.tags import Tags
from distrolearn.learning.alternation import alternating
from distrolearn.learning.losses import Learner, make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.transition import Transition
from distrolearn.structures.chain import Chain

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.estimator import Tagger

_MOST_LABELS_FOR_A_CRF = 100
_MARGIN = 5.0
_L2_FOR_A_CRF = 1.5
# Dense vectors are scaled to unit length, so each of their values is far below a sparse one.
_RATES = {"sparse": 1.0, "dense": 8.0, "word_vectors": 8.0}
_HELD_OUT_TOKENS = 3000
_MOST_LABELS_FOR_EXACT_ORDER_2 = 64


def check_settings(tagger: "Tagger") -> None:
    """Refuse, before any work, the settings that no part of the model checks."""
    if not isinstance(tagger.order, int | np.integer) or tagger.order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {tagger.order!r}")
    if not isinstance(tagger.seed, int | np.integer) or tagger.seed < 0:
        raise ValueError(f"seed must be a whole number from 0 up, not {tagger.seed!r}")
    if tagger.compose not in (True, False, "auto"):
        raise ValueError(f'compose must be True, False or "auto", not {tagger.compose!r}')


def assemble(
    tagger: "Tagger",
    tagset: Tagset,
    encoder: Encoder,
    data: Batch,
    held_out: Array,
    earlier: Model | None,
) -> Model:
    """The untrained model. Its schedule leaves out `held_out` until the last stage."""
    parts: list[Part] = [Emission(features=name, rate=_RATES[name]) for name in encoder.widths]
    parts += [Transition(), Transition(order=2, rate=0.3)][: tagger.order]
    many = tagger.order == 2 and len(tagset.labels) > _MOST_LABELS_FOR_EXACT_ORDER_2

    compose = tagger.compose
    if compose == "auto":
        free = tagger.dim == "one-hot" or tagger.alternate
        compose = not free and any("|" in str(name) for name in tagset.labels)
    labels = LabelSet(dim=tagger.dim, compose=bool(compose), names=tagset.labels)
    # The fewer dimensions there are, the further vectors must move from their random start.
    labels = replace(labels, rate=max(0.15, 4 / max(labels.dimension, 1)))
    if earlier is not None:
        labels = earlier.labels_["label"]

    learner = _learner(tagger, len(tagset.labels))
    if earlier is not None:  # Decay would wear away what only the earlier data supports.
        learner = replace(learner, l2=0.0)
    if tagger.label_costs and not learner.margin:
        raise ValueError('label_costs need a margin: use the learner "svm", or set margin')
    return Model(
        parts + tagset.constraints(),
        Chain(order=tagger.order, candidates=8 if many else None),
        labels={"label": labels.including(tagset.labels)},
        learner=learner,
        encoder=encoder,
        stages=_stages(tagger, tagset, data, held_out, earlier is not None),
        dropout=tagger.dropout,
        seed=tagger.seed,
    )


def _learner(tagger: "Tagger", labels: int) -> Learner:
    name = tagger.learner
    if name == "auto":  # Marginals cost the square of the labels, and pruned Viterbi does not.
        name = "crf" if labels**tagger.order <= _MOST_LABELS_FOR_A_CRF else "svm"
    margin = _MARGIN if tagger.margin is None and name != "perceptron" else tagger.margin
    if name != "crf":
        return make_learner(name, margin=margin, l2=tagger.l2)
    l2 = _L2_FOR_A_CRF if tagger.l2 is None else tagger.l2
    return make_learner(name, margin=margin, l2=l2, tolerance=0.05)


def costs(given: Mapping[str, float] | None, tags: Tags, tagset: Tagset) -> Array | None:
    """(tokens,): what multiplies the cost of getting each one wrong."""
    if given is None and tagset.scheme and "O" in tags.names:
        # Where spans are rare, the fewest wrong tokens come of finding none, which F1 punishes.
        outside = int(np.count_nonzero(tags.ids == tags.names.index("O")))
        odds = outside / max(int(np.count_nonzero(tags.ids >= 0)) - outside, 1)
        given = {name: np.clip(odds**0.4, 1, 5) for name in tags.names if name != "O"}
    if not given:
        return None
    for name, cost in given.items():
        if name not in tagset.seen or not (isinstance(cost, Real) and 0 <= float(cost) < np.inf):
            raise ValueError(
                f"label_costs maps tags of the data to numbers from 0, not {name!r} to {cost}"
            )
    return np.array([*(given.get(name, 1) for name in tags.names), 1], np.float32)[tags.ids]


def hold_out(data: Batch, seed: int) -> Array:
    """Some sentences on which to fit the temperature when there is no dev set."""
    order = np.random.default_rng(abs(seed)).permutation(len(data.lengths))
    return np.sort(order[data.lengths[order].cumsum() <= min(_HELD_OUT_TOKENS, data.size / 20)])


def _stages(
    tagger: "Tagger", tagset: Tagset, data: Batch, held_out: Array, continuing: bool
) -> list[Stage]:
    epochs, labels = tagger.epochs, len(tagset.labels)
    if epochs == "auto":
        effort = 2000 if labels <= 20 and not tagset.scheme else 2900  # Coarse tags settle sooner.
        epochs = int(np.clip(round(effort / np.sqrt(data.size)), 4, 20))
    if not isinstance(epochs, int | np.integer) or epochs < 1:
        raise ValueError(f'epochs must be "auto" or at least 1, not {epochs!r}')
    # Small data needs small batches to get enough steps, but a step costs the square of the labels.
    steps = int(np.clip(6e7 / max(labels, 1) ** 2, 10, 60))
    batch_size = int(np.clip(len(data.lengths) // steps, 1, 256))
    # Fresh accumulators take full steps, which would wipe out what is already learned.
    rate, damping = (0.15, 4.0) if continuing else (0.45, 1.0)
    optimiser = AdaGrad(rate=rate, batch_size=batch_size, damping=damping)
    stages = [Stage(optimiser=optimiser, epochs=epochs)]
    if tagger.alternate:
        stages = alternating(epochs=epochs, nuclear=tagger.nuclear, optimiser=optimiser)
    return holding_out(stages, held_out)


def holding_out(stages: list[Stage], held_out: Array) -> list[Stage]:
    """The schedule, with some instances left out until the last third of its last stage."""
    if not len(held_out):
        return stages
    *first, last = stages
    rest = last.epochs // 3
    first.append(replace(last, epochs=last.epochs - rest))
    skipping = [replace(stage, skip=held_out) for stage in first]
    return skipping + ([replace(last, epochs=rest)] if rest else [])
