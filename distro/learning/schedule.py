"""Schedules: the stages that the training loop runs in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from distrolearn.base.types import Array
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.core.scorer import Scorer
from distrolearn.learning.losses import CRF, Learner, Perceptron
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.optimisers.base import Optimiser
from distrolearn.learning.optimisers.full_batch import FullBatch
from distrolearn.learning.optimisers.proximal import ProximalSGD


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Some epochs of one optimiser. It keeps its state into the next stage if that has it too.

    Attributes:
        alpha: Multiplies the CRF's log-partition; below 1 it gives LRE's goodness G.
        decay: Whether weights decay.
        frozen: "vectors" for the label vectors, "weights" for all else, or a mapping from keys
            of `Model.weights_` to True, or to booleans that mark the rows to hold still.
        skip: Indices of training instances to leave out.
    """

    optimiser: Optimiser = field(default_factory=AdaGrad)
    epochs: int = 10
    alpha: float = 1.0
    decay: bool = True
    frozen: Literal["vectors", "weights"] | Mapping[str, bool | Array] | None = None
    skip: Sequence[int] | Array = ()

    def __post_init__(self) -> None:
        if self.epochs < 1:
            raise ValueError(f"epochs must be at least 1, not {self.epochs}")
        if not 0 <= self.alpha <= 1:
            raise ValueError(f"alpha must be from 0 to 1, not {self.alpha}")
        if isinstance(self.frozen, str) and self.frozen not in ("vectors", "weights"):
            raise ValueError(f'frozen must be "vectors" or "weights", not {self.frozen!r}')


def check_stages(
    stages: Sequence[Stage], parts: Sequence[Part], labels: Mapping[str, LabelSet], learner: Learner
) -> None:
    """Refuse a schedule that cannot work with this model."""
    for stage in stages:
        if stage.alpha < 1:
            if not isinstance(learner, CRF):
                raise ValueError('alpha below 1 needs the learner "crf"')
            for part in parts:
                if not part.nonpositive:
                    raise ValueError(
                        f"with alpha below 1 the loss has no minimum, since {type(part).__name__} "
                        "can score above 0"
                    )
        if isinstance(stage.optimiser, ProximalSGD) and stage.frozen != "vectors":
            learned = [label_set for label_set in labels.values() if label_set.learned]
            if not learned or any(own.compose or not own.unit for own in learned):
                raise ValueError(
                    "the nuclear norm's step needs freely learned label vectors of unit length, "
                    "not one-hot, given or composed ones"
                )
        if isinstance(stage.optimiser, FullBatch) and isinstance(learner, Perceptron):
            raise ValueError("the perceptron's loss is least at zero weights: use minibatches")


def frozen_keys(stage: Stage, scorer: Scorer) -> Mapping[str, bool | Array]:
    """The stage's `frozen`, as a mapping."""
    if not isinstance(stage.frozen, str):
        if unknown := set(stage.frozen or ()) - set(scorer.parameters):
            raise ValueError(f"cannot freeze {min(unknown)!r}: there are {list(scorer.parameters)}")
        return stage.frozen or {}
    vectors = stage.frozen == "vectors"
    return {key: True for key in scorer.parameters if (key in scorer.vector_keys) == vectors}
