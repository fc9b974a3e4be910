"""The protocol that every optimiser follows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

import numpy as np

from distrolearn.base.types import Array, FloatArray
from distrolearn.base.validation import POSITIVE, Whole, settle
from distrolearn.core.bound_part import Weights
from distrolearn.core.features import Gradient
from distrolearn.core.scattering import Addends
from distrolearn.core.summing import Term, as_gradient
from distrolearn.learning.objective import Objective

State = dict[str, Array]

_ADDENDS_WORTH_SHARING = 8000  # Fewer take no longer than waking another thread.


class Optimiser(ABC):
    """A way to step on one minibatch. It holds only settings; what it remembers is in `state`.

    Attributes:
        batch_size: The instances in each of the shuffled minibatches that the loop hands over.
            None makes each epoch one step on all the data, with no dropout.
        takes_l1: Whether it honours `objective.l1`. If not, a learner that has one is refused.
        keeps_state: Whether its state still holds in a next stage, whose objective may differ.
    """

    batch_size: int | None = 32
    takes_l1 = False
    keeps_state = True

    @abstractmethod
    def step(self, objective: Objective, weights: Weights, state: State) -> float:
        """Improve the weights in place, and return the minibatch's loss.

        `objective(weights)` gives the loss and gradients. `state` starts empty, and is saved in
        checkpoints.
        """

    def result(self, weights: Weights, state: State) -> Weights:
        """A copy of the weights to predict with."""
        return {key: array.copy() for key, array in weights.items()}

    def has_converged(self, state: State) -> bool:
        """Whether the rest of the stage's epochs should be skipped."""
        return False

    def figures(self, state: State) -> dict[str, float]:
        """Further numbers for the record of the epoch that has just ended."""
        return {}


class Clock(NamedTuple):
    """The `steps` taken, and the `epochs`' worth of data that they have seen."""

    steps: float
    epochs: float

    @classmethod
    def of(cls, state: State) -> "Clock":
        """The time that a `GradientDescent` has reached."""
        return cls(*state["clock"].tolist())


@dataclass(frozen=True, kw_only=True)
class GradientDescent(Optimiser):
    """Evaluates each minibatch once, and moves each array by its own gradient.

    Attributes:
        rate: The learning rate.
    """

    rate: float
    batch_size: int = 32

    def __post_init__(self) -> None:
        settle(self, {"rate": POSITIVE, "batch_size": Whole(1)})

    def step(self, objective: Objective, weights: Weights, state: State) -> float:
        loss, terms = objective.in_terms(weights)
        if "clock" not in state:
            state["clock"] = np.zeros(len(Clock._fields))
        clock = Clock.of(state)
        clock = Clock(clock.steps + 1, clock.epochs + objective.share)
        state["clock"][:] = clock

        team = objective.team
        striped = {
            key: term
            for key, term in terms.items()
            if team.size > 1 and _is_large(term) and self._by_row(key, state)
        }

        def move_stripe(stripe: int) -> None:
            """One thread's rows of the large gradients. The first thread takes all small ones."""
            for key, term in terms.items():
                if key in striped:
                    gradient = Gradient(*striped[key].summed(stripe, team.size))
                elif stripe == 0:
                    gradient = as_gradient(term)
                else:
                    continue
                self.move(objective, key, weights[key], gradient, state, clock)

        list(team.map(move_stripe, range(team.size if striped else 1)))
        return loss

    def _by_row(self, key: str, state: State) -> bool:
        """Whether threads may `move` different rows of this array at once, to the same effect."""
        return False

    @abstractmethod
    def move(
        self,
        objective: Objective,
        key: str,
        array: FloatArray,
        gradient: Gradient,
        state: State,
        clock: Clock,
    ) -> None:
        """Change the array of one key in place."""


def _is_large(term: Term) -> TypeGuard[Addends]:
    return isinstance(term, Addends) and len(term.rows) >= _ADDENDS_WORTH_SHARING
