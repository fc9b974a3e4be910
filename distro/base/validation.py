"""The range and type of each setting, declared once and settled with one kind of message.

Beyond this edge a setting is a plain int, float, bool or str. A numpy scalar would promote float32
arrays and overflow in sums, and each new type makes numba compile a kernel again.
"""

import copy
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Holder = TypeVar("Holder")


def plain(value: Any) -> Any:
    """A numpy scalar, a 0-d array or a fraction as Python's own type. All else stays as it is."""
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, Integral):
        return float(value)
    return value


@dataclass(frozen=True, kw_only=True)
class Range(ABC):
    """The values that a setting may take.

    Attributes:
        also: Further values that are allowed, such as "auto". None goes unmentioned in messages.
    """

    also: tuple[str | None, ...] = ()

    @abstractmethod
    def convert(self, value: object) -> object:
        """A `plain` value in the range's own type, or None if it is outside the range."""

    @abstractmethod
    def choices(self) -> list[str]:
        """The range in words that follow "must be"."""

    def holds(self, value: object) -> bool:
        """Whether the value is in the range, leaving `also` aside."""
        return self.convert(plain(value)) is not None

    def check(self, name: str, value: object) -> Any:
        """The value in the range's own type. It raises ValueError if the setting cannot take it."""
        value = plain(value)
        if isinstance(value, str | None) and value in self.also:
            return value
        if (converted := self.convert(value)) is not None:
            return converted
        words = [f'"{word}"' for word in self.also if word is not None]
        *others, last = words + self.choices()
        allowed = f"{', '.join(others)} or {last}" if others else last
        raise ValueError(f"{name} must be {allowed}, not {value!r:.60}")


@dataclass(frozen=True)
class Whole(Range):
    """A whole number from `lowest` to `highest`.

    It may come as a float, as from `np.linspace`, and 0 as False. True names no amount.
    """

    lowest: int
    highest: float = math.inf

    def convert(self, value: object) -> int | None:
        if value is False or (isinstance(value, float) and value.is_integer()):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, Integral):
            return None
        return int(value) if self.lowest <= int(value) <= self.highest else None

    def choices(self) -> list[str]:
        end = "up" if self.highest == math.inf else f"to {self.highest}"
        return [f"a whole number from {self.lowest} {end}"]


@dataclass(frozen=True)
class Number(Range):
    """A finite number from `lowest` to `highest`, without whichever end is open."""

    lowest: float
    highest: float = math.inf
    open_below: bool = False
    open_above: bool = False

    def convert(self, value: object) -> float | None:
        # Unlike math.isfinite, the comparison also refuses an int that no float can hold.
        if not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
            return None
        number = float(value)
        if self.open_below and number == self.lowest:
            return None
        if self.open_above and number == self.highest:
            return None
        return number if self.lowest <= number <= self.highest else None

    def choices(self) -> list[str]:
        low = f"above {self.lowest:g}" if self.open_below else f"at least {self.lowest:g}"
        if self.highest == math.inf:
            return [low]
        if not self.open_below and not self.open_above:
            return [f"from {self.lowest:g} to {self.highest:g}"]
        high = f"below {self.highest:g}" if self.open_above else f"at most {self.highest:g}"
        return [f"{low} and {high}"]


@dataclass(frozen=True)
class AnyNumber(Range):
    """For a setting that released programs and model files may hold with any sign, or infinite."""

    def convert(self, value: object) -> float | None:
        if isinstance(value, float) and math.isinf(value):
            return value
        return Number(-math.inf).convert(value)

    def choices(self) -> list[str]:
        return ["a number"]


@dataclass(frozen=True)
class Seconds(Range):
    """A time limit, where infinity stands for none."""

    def convert(self, value: object) -> float | None:
        if isinstance(value, float) and value == math.inf:
            return value
        return POSITIVE.convert(value)

    def choices(self) -> list[str]:
        return ["a number of seconds above 0"]


@dataclass(frozen=True)
class OneOf(Range):
    """One of some words."""

    words: tuple[str, ...]

    def convert(self, value: object) -> str | None:
        return value if isinstance(value, str) and value in self.words else None

    def choices(self) -> list[str]:
        return [f'"{word}"' for word in self.words]


@dataclass(frozen=True)
class Boolean(Range):
    """True or False. None or a number counts by its truth, but no string does: "False" is true."""

    def convert(self, value: object) -> bool | None:
        return bool(value) if isinstance(value, int | float | None) else None

    def choices(self) -> list[str]:
        return ["True", "False"]


SEED = Whole(0)
EPOCHS = Whole(1, also=("auto",))
DIMENSION = Whole(1, also=("auto", "one-hot"))
DROPOUT = Number(0, 1, open_above=True)
OPTIONAL_NUMBER = Number(0, also=(None,))
POSITIVE = Number(0, open_below=True)


def settle(holder: object, ranges: Mapping[str, Range]) -> None:
    """Make all attributes `plain`, and give those that have a range its type or refuse them.

    It is for a constructor, also that of a frozen dataclass.
    """
    attributes = vars(holder)
    for name, value in attributes.items():
        attributes[name] = ranges[name].check(name, value) if name in ranges else plain(value)


def settled(estimator: Holder, ranges: Mapping[str, Range]) -> Holder:
    """A shallow copy, settled. scikit-learn wants an estimator's own settings left as they came."""
    twin = copy.copy(estimator)
    settle(twin, ranges)
    return twin
