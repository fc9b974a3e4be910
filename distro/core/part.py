"""The protocol that every part follows, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch

Initialiser = Callable[[np.random.Generator, tuple[int, ...]], Array]


@dataclass(frozen=True)
class Parameter:
    """An array to be learned.

    Attributes:
        start: The standard deviation of its random start, or a function of (generator, shape).
        decay: Adds `decay / 2 · ‖array‖²` to the summed loss. None takes the learner's `l2`.
        rate: Multiplies the learning rate.
    """

    shape: tuple[int, ...]
    start: float | Initialiser = 0.0
    decay: float | None = None
    rate: float = 1.0


class Wiring(NamedTuple):
    """Where a part applies in a batch. Each row is one site, and lies within one instance.

    Attributes:
        positions: (sites, labels scored), the position of each label.
        anchors: (sites,), where features and observed labels are read. By default, at the last
            of the site's positions.
        given: (sites, labels given) ids, if they are not those observed at the anchors.
        values: Anything else from the batch that `score` needs.
    """

    positions: Array
    anchors: Array | None = None
    given: Array | None = None
    values: Any = None


@dataclass(slots=True)
class Operands:
    """What a part scores with, and, shaped alike, the gradients that it returns.

    Attributes:
        core: (sites, *shape), the weights of each site's features, summed. For a part with no
            features it is (1, *shape), and all sites share it.
        scored: For each label scored, all the vectors of its set: (labels, dimension).
        given: For each label given, its vector at each site: (sites, dimension).
        dense: The part's other parameters, by name.
        names: For each label scored, the names in its set. Has no gradient.
        values: From the wiring. Has no gradient.

    As gradients, whatever is left out counts as zero.
    """

    core: Any = None
    scored: tuple[Array, ...] = ()
    given: tuple[Array, ...] = ()
    dense: Mapping[str, Array] = field(default_factory=dict)
    names: tuple[tuple[str, ...], ...] = ()
    values: Any = None


Backward = Callable[[Array], Operands]


class Part(ABC):
    """A term in the score of a structure. A part holds settings and never weights.

    A model file keeps a part as the arguments of its constructor, which it reads from the
    attributes of the same names.

    Attributes:
        scored: The label set of each label that the part scores.
        given: The label set of each observed label that it reads.
        features: The name of the feature matrix that it reads, if any.
        offsets: The relative positions of the labels scored. Consecutive by default.
        nonpositive: Whether its scores never exceed 0, which annealing needs.
    """

    scored: tuple[str, ...] = ("label",)
    given: tuple[str, ...] = ()
    features: str | None = None
    offsets: tuple[int, ...] | None = None
    nonpositive: bool = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in ("scored", "given"):  # Or "tag" would name the sets "t", "a" and "g".
            if isinstance(vars(cls).get(name), str | list):
                setattr(cls, name, as_names(vars(cls)[name]))

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        """The arrays to learn, given each label set's dimension.

        The one named "core" is kept once for each feature. The rest arrive as `Operands.dense`.
        """
        return {}

    def wire(self, batch: Batch) -> Wiring:
        """The sites at which the part applies."""
        return Wiring(batch.windows(self.offsets or _run(self)))

    @abstractmethod
    def score(self, operands: Operands) -> tuple[Array, Backward]:
        """The table (sites, labels₀, …), and the function from its gradient to the operands'.

        A table whose first axis has length 1 is shared by all sites.
        """


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    return (names,) if isinstance(names, str | int) else tuple(names)


def as_offsets(offsets: Iterable[int] | None, scored: tuple[str, ...]) -> tuple[int, ...] | None:
    """A part's `offsets`, checked against the labels that it scores."""
    if offsets is None:
        return None
    offsets = tuple(offsets)
    whole = all(isinstance(offset, int | np.integer) and abs(offset) < 2**31 for offset in offsets)
    if not whole or (scored and len(offsets) != len(scored)):
        raise ValueError(f"offsets must be a whole number for each of {scored}, not {offsets}")
    return offsets


def is_consecutive(part: Part) -> bool:
    """Whether the part applies to every run of neighbouring positions, and nowhere else."""
    if type(part).wire is not Part.wire:
        return False
    offsets = part.offsets
    return not offsets or tuple(offset - offsets[-1] for offset in offsets) == _run(part)


def _run(part: Part) -> tuple[int, ...]:
    return tuple(range(1 - max(len(part.scored), 1), 1))
