"""The protocol that every part follows, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import AnyNumber, Whole, plain, settle
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder

Initialiser = Callable[[np.random.Generator, tuple[int, ...]], FloatArray]

_LONGEST_OFFSET = 2**31 - 1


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

    def __post_init__(self) -> None:
        if np.ndim(self.shape) != 1:
            raise ValueError(f"a Parameter's shape is a tuple, such as (16,), not {self.shape!r}")
        settle(self, {"decay": AnyNumber(also=(None,)), "rate": AnyNumber()})


class Wiring(NamedTuple):
    """Where a part applies in a batch. Each row is one site, and lies within one instance.

    Attributes:
        positions: (sites, labels scored), the position of each label.
        anchors: (sites,), where features and observed labels are read. By default, at the last
            of the site's positions.
        given: (sites, labels given) ids, if they are not those observed at the anchors.
        values: Anything else from the batch that `score` needs.
    """

    positions: IntArray
    anchors: IntArray | None = None
    given: IntArray | None = None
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
        one_hot: Tells a built-in part that all of `scored` are identities, which it may skip.

    As gradients, whatever is left out counts as zero.
    """

    core: Any = None
    scored: tuple[FloatArray, ...] = ()
    given: tuple[FloatArray, ...] = ()
    dense: Mapping[str, FloatArray] = field(default_factory=dict)
    names: tuple[tuple[Any, ...], ...] = ()
    values: Any = None
    one_hot: bool = False


Backward = Callable[[FloatArray], Operands]


class Part(ABC):
    """A term in the score of a structure. A part holds settings and never weights.

    A model file keeps a part as the arguments of its constructor, which it reads from the
    attributes of the same names.

    Attributes:
        scored: The label set of each label that the part scores.
        given: The label set of each observed label that it reads.
        features: The name of the feature matrix that it reads, if any. Or an `Encoder` of one
            matrix, such as `WordTemplates`, which the model then learns for this part alone.
        offsets: The relative positions of the labels scored. Consecutive by default.
        nonpositive: Whether its scores never exceed 0, which annealing needs.
        site_width: For a part that scores no label, the number of positions at each site.
    """

    scored: tuple[str, ...] = ("label",)
    given: tuple[str, ...] = ()
    features: str | Encoder | None = None
    offsets: tuple[int, ...] | None = None
    nonpositive: bool = False
    site_width: int = 1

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
        return Wiring(batch.windows(self.offsets or _consecutive_offsets(self)))

    @abstractmethod
    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        """The table (sites, labels₀, …), and the function from its gradient to the operands'.

        A table whose first axis has length 1 is shared by all sites.
        """


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    names = plain(names)
    return (names,) if isinstance(names, str | int) else tuple(map(plain, names))


def as_offsets(offsets: Iterable[int] | None, scored: tuple[str, ...]) -> tuple[int, ...] | None:
    """A part's `offsets`, checked against the labels that it scores."""
    if offsets is None:
        return None
    offsets = tuple(offsets)
    whole = all(map(Whole(-_LONGEST_OFFSET, _LONGEST_OFFSET).holds, offsets))
    if not whole or (scored and len(offsets) != len(scored)):
        raise ValueError(f"offsets must be a whole number for each of {scored}, not {offsets}")
    return tuple(map(int, offsets))


def matrix_name(part: Part, index: int) -> str | None:
    """The name in a batch of the features that the part of this index reads."""
    if isinstance(part.features, Encoder):
        return f"{index}.features"
    return part.features


def wires_itself(part: Part) -> bool:
    """Whether the part has a `wire` of its own, so that only a batch can tell where it applies."""
    return type(part).wire is not Part.wire


def is_consecutive(part: Part) -> bool:
    """Whether the part is known to apply to every run of neighbours, and nowhere else."""
    if wires_itself(part):
        return False
    if not part.offsets:
        return True
    from_last = tuple(offset - part.offsets[-1] for offset in part.offsets)
    return from_last == _consecutive_offsets(part)


def _consecutive_offsets(part: Part) -> tuple[int, ...]:
    scope = max(len(part.scored), 1)
    return tuple(range(1 - scope, 1))
