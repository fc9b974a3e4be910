"""A score that says what it measures."""

from typing import Self


class Score(float):
    """A float with the name of its `measure`, which its repr shows. `str` gives the bare number.

    The measure may be left out, as `statistics.mean` does when it builds its inputs' type.
    """

    measure: str

    def __new__(cls, value: float, measure: str = "") -> Self:
        score = super().__new__(cls, value)
        score.measure = measure
        return score

    def __repr__(self) -> str:
        return f"{float(self)} ({self.measure})" if self.measure else str(self)

    def __str__(self) -> str:
        return str(float(self))

    def __reduce__(self) -> tuple[type[Self], tuple[float, str]]:
        return type(self), (float(self), self.measure)
