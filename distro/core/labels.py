"""Label sets, and the matrix `A` of their vectors."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from distrolearn.base.simd import LANES
from distrolearn.base.types import Array
from distrolearn.core.part import Parameter

Dimension = int | Literal["auto", "one-hot"]

_LARGEST_AUTO_DIMENSION = 64
_ATTRIBUTE = re.compile(r"^[A-Z]-(?=.)|[^|:]+")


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
    names: Sequence[str] = ()
    vectors: Mapping[str, Any] | None = None
    tune: bool = False
    compose: bool | Mapping[str, Sequence[str]] = False
    unit: bool = True
    start: float | None = None
    decay: float = 0.0
    rate: float = 0.07

    def __post_init__(self) -> None:
        whole = isinstance(self.dim, int | np.integer) and not isinstance(self.dim, bool)
        if not (int(self.dim) > 0 if whole else self.dim in ("auto", "one-hot")):
            raise ValueError(f'dim must be "auto", "one-hot" or at least 1, not {self.dim!r}')
        if self.compose and not self.learned:
            raise ValueError("only learned label vectors can be composed from attributes")
        if self.vectors is not None and len({np.shape(row) for row in self.vectors.values()}) != 1:
            raise ValueError("the label vectors given must all have the same length")
        object.__setattr__(self, "names", tuple(self.names))
        if len(set(self.names)) != len(self.names):
            raise ValueError("the names of a label set must all differ")

    def including(self, names: Iterable[str]) -> "LabelSet":
        """This set with any new names added at its end, so that ids stay as they are."""
        known = dict.fromkeys([*self.names, *(self.vectors or ()), *names])
        if self.vectors is not None and (missing := known.keys() - self.vectors.keys()):
            raise ValueError(f"no vector was given for the label {min(missing)!r}")
        return replace(self, names=tuple(known))

    @property
    def learned(self) -> bool:
        """Whether training changes the vectors."""
        return self.dim != "one-hot" if self.vectors is None else self.tune

    @cached_property
    def ids(self) -> dict[str, int]:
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
            needed = -(-max(len(self.names) - 1, 1) // LANES) * LANES
            return min(needed, _LARGEST_AUTO_DIMENSION)
        return int(self.dim)

    def parameters(self) -> dict[str, Parameter]:
        """The arrays from which `matrix` makes the vectors."""
        if not self.learned:
            return {}
        shape = (len(self.names), self.dimension)
        declared = {"vectors": Parameter(shape, self._start, self.decay, self.rate)}
        if self.compose:
            shape = (self._attributes.shape[1], self.dimension)
            start = _orthogonal if self.start is None else self.start
            declared["attributes"] = Parameter(shape, start, self.decay, self.rate)
        return declared

    def matrix(
        self, arrays: Mapping[str, Array], dtype: Any
    ) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
        """`A` (labels, dimension), and the function from its gradient to the parameters'."""
        if not self.learned:
            return self._fixed.astype(dtype, copy=False), lambda _: {}
        vectors = arrays["vectors"]
        if self.compose:
            vectors = vectors + self._attributes @ arrays["attributes"]
        if self.unit:
            norms = np.sqrt(np.vecdot(vectors, vectors) + 1e-30)[:, None]
            vectors = vectors / norms

        def backward(gradient: Array) -> dict[str, Array]:
            if self.unit:
                gradient = (gradient - vectors * np.vecdot(gradient, vectors)[:, None]) / norms
            if self.compose:
                return {"vectors": gradient, "attributes": self._attributes.T @ gradient}
            return {"vectors": gradient}

        return vectors, backward

    def _start(self, generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
        if self.vectors is not None:
            return self._fixed
        if self.start is None:
            # A composed label starts as little more than its attributes, so rare ones share most.
            return _orthogonal(generator, shape) * (0.1 if self.compose else 1)
        return generator.normal(0, self.start, shape)

    @cached_property
    def _fixed(self) -> Array:
        if self.vectors is None:
            return np.eye(len(self.names), dtype=np.float32)
        return np.array([self.vectors[name] for name in self.names], np.float64)

    @cached_property
    def _attributes(self) -> Array:
        """(labels, attributes): 1 where the label has the attribute."""
        ids: dict[str, int] = {}
        cells = [
            (row, ids.setdefault(attribute, len(ids)))
            for row, name in enumerate(self.names)
            for attribute in (
                self.compose.get(name, ())
                if isinstance(self.compose, Mapping)
                else _ATTRIBUTE.findall(str(name))
            )
        ]
        table = np.zeros((len(self.names), len(ids)), np.float32)
        for cell in cells:
            table[cell] = 1
        return table


def _orthogonal(generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Random unit rows that are as far from each other as the shape allows, or nearly so."""
    rows, columns = shape
    vectors: Array = generator.normal(size=shape)
    for _ in range(1 if rows <= columns else 5):
        left, _, right = np.linalg.svd(vectors - (rows > columns) * vectors.mean(0), False)
        vectors = left @ right
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
