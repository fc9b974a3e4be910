"""The helper that `sklearn_crfsuite.utils` has."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def flatten(y: Iterable[Iterable[Item]]) -> list[Item]:
    """The items of all sentences, end to end."""
    return [item for sentence in y for item in sentence]
