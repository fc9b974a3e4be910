"""Schedules: the stages that the training loop runs in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.base.validation import Boolean, Number, OneOf, Whole, settle
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.core.scorer import Scorer
from distrolearn.core.targets import Target
from distrolearn.learning.losses import CRF, Learner, Perceptron
from distrolearn.learning.objective import Frozen, Support
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.optimisers.base import Optimiser
from distrolearn.learning.optimisers.proximal import ProximalSGD
from distrolearn.structures.base import Structure

_RANGES = {
    "epochs": Whole(1),
    "alpha": Number(0, 1),
    "decay": Boolean(),
    "negatives": Whole(1, also=(None,)),
}


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Some epochs of one optimiser. It keeps its state into the next stage if that has it too.

    `OWLQN` starts afresh in each stage, and any optimiser does in one that has a `support`.

    Attributes:
        alpha: Multiplies the CRF's log-partition; below 1 it gives LRE's goodness G.
        decay: Whether weights decay.
        frozen: "vectors" for the label vectors, "weights" for all else, or a mapping from keys
            of `Model.weights_` to True, or to booleans that mark the rows to hold still.
        skip: Indices of training instances to leave out.
        negatives: Score only each minibatch's true labels and this many others, drawn at random.
            It needs `Multiclass` over one set, and labels that are all known.
        support: A mapping from keys of `Model.weights_` to booleans of those arrays' shapes.
            Weights where they are False are set to 0, and stay so.
    """

    optimiser: Optimiser = field(default_factory=AdaGrad)
    epochs: int = 10
    alpha: float = 1.0
    decay: bool = True
    frozen: Literal["vectors", "weights"] | Frozen | None = None
    skip: Sequence[int] | IntArray = ()
    negatives: int | None = None
    support: Support | None = None

    def __post_init__(self) -> None:
        settle(self, _RANGES)
        if isinstance(self.frozen, str):
            OneOf(("vectors", "weights")).check("frozen", self.frozen)
        if self.negatives is not None and self.optimiser.batch_size is None:
            raise ValueError("negatives are drawn for each minibatch, and this optimiser has none")

    @property
    def sample_size(self) -> int | None:
        """`negatives`, which `Adam(sample=...)` may give too."""
        if self.negatives is None and isinstance(self.optimiser, Adam):
            return self.optimiser.sample
        return self.negatives


class Epoch(NamedTuple):
    """One pass over the data. `number` and `stage_index` count from 0 over the whole schedule."""

    number: int
    stage: Stage
    stage_index: int
    is_last_of_stage: bool


def epoch_numbers(stages: Sequence[Stage]) -> list[range]:
    """The numbers of each stage's epochs."""
    bounds = accumulate((stage.epochs for stage in stages), initial=0)
    return [range(start, stop) for start, stop in pairwise(bounds)]


def checked_support(stage: Stage, scorer: Scorer) -> Support:
    """The stage's `support`, as a mapping."""
    support = {} if stage.support is None else stage.support
    if not isinstance(support, Mapping):
        raise ValueError(f"the support must map some of {list(scorer.parameters)} to booleans")
    for key, mask in support.items():
        if key not in scorer.parameters:
            raise ValueError(f"the support names {key!r}, but there are {list(scorer.parameters)}")
        shape = scorer.parameters[key].shape
        if not isinstance(mask, np.ndarray) or mask.shape != shape or mask.dtype != np.bool_:
            raise ValueError(f"the support of {key!r} must be an array of booleans {shape}")
    return support


def frozen_keys(stage: Stage, scorer: Scorer) -> Frozen:
    """The stage's `frozen`, as a mapping."""
    if stage.frozen == "vectors":
        return dict.fromkeys(scorer.vector_keys, True)
    if isinstance(stage.frozen, str):
        return dict.fromkeys(scorer.parameters.keys() - scorer.vector_keys, True)
    frozen = stage.frozen or {}
    if unknown := frozen.keys() - scorer.parameters.keys():
        raise ValueError(f"cannot freeze {min(unknown)!r}: there are {list(scorer.parameters)}")
    return frozen


def check_stages(
    stages: Sequence[Stage], parts: Sequence[Part], labels: Mapping[str, LabelSet], learner: Learner
) -> None:
    """Refuse a schedule that cannot work with this model."""
    for stage in stages:
        if stage.alpha < 1:
            _check_annealing(parts, learner)
        if isinstance(stage.optimiser, ProximalSGD) and stage.frozen != "vectors":
            _check_nuclear_norm(labels)
        if stage.optimiser.batch_size is None and isinstance(learner, Perceptron):
            raise ValueError("the perceptron's loss is least at zero weights: use minibatches")
        if learner.l1 and stage.decay and not stage.optimiser.takes_l1:
            raise ValueError(
                f"{type(stage.optimiser).__name__} cannot take a learner's l1: give a Model "
                "stages=[Stage(optimiser=OWLQN(), epochs=100)], or use distrolearn.crfsuite.CRF"
            )


def check_sampling(structure: Structure, target: Target) -> None:
    """Refuse data for which negatives cannot be drawn."""
    independent = structure.flat or target.has_several
    if not independent or len(target.labels) != 1 or target.labels.min(initial=0) < 0:
        raise ValueError("negative sampling needs Multiclass over one set, and every label known")


def _check_annealing(parts: Sequence[Part], learner: Learner) -> None:
    if not isinstance(learner, CRF):
        raise ValueError('alpha below 1 needs the learner "crf"')
    for part in parts:
        if not part.nonpositive:
            raise ValueError(
                f"with alpha below 1 the loss has no minimum, since {type(part).__name__} "
                "can score above 0"
            )


def _check_nuclear_norm(labels: Mapping[str, LabelSet]) -> None:
    learned = [label_set for label_set in labels.values() if label_set.learned]
    if not learned or any(label_set.compose or not label_set.unit for label_set in learned):
        raise ValueError(
            "the nuclear norm's step needs freely learned label vectors of unit length, "
            "not one-hot, given or composed ones"
        )
