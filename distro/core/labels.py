"""Label sets, and the matrix `A` of their vectors."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray, Label
from distrolearn.base.validation import (
    DIMENSION,
    AnyNumber,
    Boolean,
    plain,
    settle,
)
from distrolearn.core.attributes import Attributes
from distrolearn.core.part import Parameter
from distrolearn.datasets.label_names import attributes_of

Dimension = int | Literal["auto", "one-hot"]

_RANGES = {
    "dim": DIMENSION,
    "tune": Boolean(),
    "unit": Boolean(),
    "start": AnyNumber(also=(None,)),
    "decay": AnyNumber(also=(None,)),
    "rate": AnyNumber(),
}
_LARGEST_AUTO_DIMENSION = 64
_TINY = 1e-30  # Keeps a vector of zeros from being divided by zero.
# A composed label starts as little more than its attributes, so rare ones share most.
_OWN_SHARE_AT_START = 0.1
_ROUNDS_OF_SPREADING = 5


class LabelVectors(NamedTuple):
    """`A` (labels, dimension), and the function from its gradient to the parameters'."""

    matrix: FloatArray
    backward: Callable[[FloatArray], dict[str, FloatArray]]


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelSet:
    """A set of labels and the way in which they get their vectors.

    Attributes:
        dim: The length of a learned vector; "auto"; or "one-hot" for a frozen identity.
        names: Labels to have besides those in the training data. They come first.
        vectors: Your own vector for each name. They stay as they are unless `tune` is set.
        compose: Add to each label's own vector those of its attributes, so that labels share
            what they have in common. True splits names such as `NOUN|Case=Ine`, `B-PER` and
            `nmod:poss`; a mapping gives each label's attributes.
        unit: Keep learned vectors at unit length, as DISTRO does and LRE must not.
        start: The standard deviation of a random start. None starts from orthogonal vectors.
        decay: Adds `decay / 2 · ‖vectors‖²` to the summed loss.
        rate: Multiplies the learning rate.
    """

    dim: Dimension = "auto"
    names: Sequence[Label] = ()
    vectors: Mapping[Label, Any] | None = None
    tune: bool = False
    compose: bool | Mapping[Label, Sequence[str]] = False
    unit: bool = True
    start: float | None = None
    decay: float = 0.0
    rate: float = 0.07

    def __post_init__(self) -> None:
        settle(self, _RANGES)
        if not isinstance(self.compose, Mapping):
            settle(self, {"compose": Boolean(also=(None,))})
        if self.compose and not self.learned:
            raise ValueError("only learned label vectors can be composed from attributes")
        if self.vectors is not None and len({np.shape(row) for row in self.vectors.values()}) != 1:
            raise ValueError("the label vectors given must all have the same length")
        object.__setattr__(self, "names", tuple(map(plain, self.names)))
        if len(set(self.names)) != len(self.names):
            raise ValueError("the names of a label set must all differ")

    def including(self, names: Iterable[Label]) -> "LabelSet":
        """This set with any new names added at its end, so that ids stay as they are."""
        known = dict.fromkeys([*self.names, *(self.vectors or ()), *names])
        if self.vectors is not None and (missing := known.keys() - self.vectors.keys()):
            raise ValueError(f"no vector was given for the label {min(missing, key=str)!r}")
        return replace(self, names=tuple(known))

    @property
    def learned(self) -> bool:
        """Whether training changes the vectors."""
        if self.vectors is not None:
            return self.tune
        return self.dim != "one-hot"

    @property
    def is_one_hot(self) -> bool:
        """Whether `A` is the identity."""
        return self.vectors is None and self.dim == "one-hot"

    @cached_property
    def ids(self) -> dict[Label, int]:
        """Each name's row of `A`."""
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def dimension(self) -> int:
        """The length of a vector."""
        if self.vectors is not None:
            return len(next(iter(self.vectors.values())))
        if self.dim == "one-hot":
            return len(self.names)
        if self.dim == "auto":
            # Only differences between scores matter, so n labels need n - 1 dimensions. The
            # kernels handle a whole number of SIMD vectors for the price of any part of one.
            needed = max(len(self.names) - 1, 1)
            return min(math.ceil(needed / LANES) * LANES, _LARGEST_AUTO_DIMENSION)
        return int(self.dim)

    def parameters(self) -> dict[str, Parameter]:
        """The arrays from which `matrix` makes the vectors."""
        if not self.learned:
            return {}
        shape = (len(self.names), self.dimension)
        declared = {"vectors": Parameter(shape, self._start, self.decay, self.rate)}
        if self.compose:
            shape = (self._composition.count, self.dimension)
            start = _orthogonal if self.start is None else self.start
            declared["attributes"] = Parameter(shape, start, self.decay, self.rate)
        return declared

    def matrix(self, arrays: Mapping[str, FloatArray], dtype: DTypeLike) -> LabelVectors:
        """`A` (labels, dimension), and the function from its gradient to the parameters'."""
        if not self.learned:
            return LabelVectors(self._fixed.astype(dtype, copy=False), lambda _: {})
        vectors = arrays["vectors"]
        if self.compose:
            vectors = vectors + self._composition.sum_by_label(arrays["attributes"])
        if self.unit:
            norms = np.sqrt(np.vecdot(vectors, vectors) + _TINY)[:, None]
            vectors = vectors / norms

        def backward(gradient: FloatArray) -> dict[str, FloatArray]:
            if self.unit:  # Only a move along the unit sphere changes the result.
                radial = vectors * np.vecdot(gradient, vectors)[:, None]
                gradient = (gradient - radial) / norms
            if self.compose:
                d_attributes = self._composition.sum_by_attribute(gradient)
                return {"vectors": gradient, "attributes": d_attributes}
            return {"vectors": gradient}

        return LabelVectors(vectors, backward)

    def _start(self, generator: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
        if self.vectors is not None:
            return self._fixed
        if self.start is not None:
            return generator.normal(0, self.start, shape)
        vectors = _orthogonal(generator, shape)
        return vectors * _OWN_SHARE_AT_START if self.compose else vectors

    @cached_property
    def _fixed(self) -> FloatArray:
        if self.vectors is None:
            return np.eye(len(self.names), dtype=np.float32)
        return np.array([self.vectors[name] for name in self.names], np.float64)

    @cached_property
    def _composition(self) -> Attributes:
        if isinstance(self.compose, Mapping):
            by_label = [self.compose.get(name, ()) for name in self.names]
        else:
            by_label = [attributes_of(str(name)) for name in self.names]
        return Attributes(by_label)


def _orthogonal(generator: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    """Random unit rows that are as far from each other as the shape allows, or nearly so."""
    rows, columns = shape
    vectors: FloatArray = generator.normal(size=shape)
    if rows <= columns:
        return _whitened(vectors)
    for _ in range(_ROUNDS_OF_SPREADING):  # So many rows cannot all be orthogonal.
        vectors = _whitened(vectors - vectors.mean(0))
    return vectors


def _whitened(vectors: FloatArray) -> FloatArray:
    """The nearest matrix whose singular values are equal, with its rows brought to unit length."""
    left, _, right = np.linalg.svd(vectors, full_matrices=False)
    even: FloatArray = left @ right
    even /= np.linalg.norm(even, axis=1, keepdims=True)
    return even
