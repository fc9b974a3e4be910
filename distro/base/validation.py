"""The range of each setting, declared once and checked with one kind of message."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Range(ABC):
    """The values that a setting may take.

    Attributes:
        also: Further values that are allowed, such as "auto". None goes unmentioned in messages.
    """

    also: tuple[str | None, ...] = ()

    @abstractmethod
    def holds(self, value: object) -> bool:
        """Whether the value is in the range, leaving `also` aside."""

    @abstractmethod
    def choices(self) -> list[str]:
        """The range in words that follow "must be"."""

    def check(self, name: str, value: object) -> None:
        """Raise ValueError unless the setting may take this value."""
        if isinstance(value, str | None) and value in self.also:
            return
        if self.holds(value):
            return
        words = [f'"{word}"' for word in self.also if word is not None]
        *others, last = words + self.choices()
        allowed = f"{', '.join(others)} or {last}" if others else last
        raise ValueError(f"{name} must be {allowed}, not {value!r:.60}")


@dataclass(frozen=True)
class Whole(Range):
    """A whole number from `lowest` to `highest`."""

    lowest: int
    highest: float = math.inf

    def holds(self, value: object) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral):
            return False
        return self.lowest <= int(value) <= self.highest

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

    def holds(self, value: object) -> bool:
        if not isinstance(value, Real) or not math.isfinite(value):
            return False
        number = float(value)
        if self.open_below and number == self.lowest:
            return False
        if self.open_above and number == self.highest:
            return False
        return self.lowest <= number <= self.highest

    def choices(self) -> list[str]:
        low = f"above {self.lowest:g}" if self.open_below else f"at least {self.lowest:g}"
        if self.highest == math.inf:
            return [low]
        if not self.open_below and not self.open_above:
            return [f"from {self.lowest:g} to {self.highest:g}"]
        high = f"below {self.highest:g}" if self.open_above else f"at most {self.highest:g}"
        return [f"{low} and {high}"]


@dataclass(frozen=True)
class OneOf(Range):
    """One of some words."""

    words: tuple[str, ...]

    def holds(self, value: object) -> bool:
        return isinstance(value, str) and value in self.words

    def choices(self) -> list[str]:
        return [f'"{word}"' for word in self.words]


@dataclass(frozen=True)
class Boolean(Range):
    """True or False."""

    def holds(self, value: object) -> bool:
        return isinstance(value, Integral | np.bool_) and value in (0, 1)

    def choices(self) -> list[str]:
        return ["True", "False"]


SEED = Whole(0)
EPOCHS = Whole(1, also=("auto",))
DIMENSION = Whole(1, also=("auto", "one-hot"))
DROPOUT = Number(0, 1, open_above=True)
POSITIVE = Number(0, open_below=True)


def check_ranges(settings: Mapping[str, object], ranges: Mapping[str, Range]) -> None:
    """Raise ValueError for the first of the settings that is outside its range."""
    for name, allowed in ranges.items():
        allowed.check(name, settings[name])
