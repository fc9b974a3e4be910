"""Instances that are one item each: whole texts, or the rows of a matrix."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from distrolearn.base.types import Token
from distrolearn.core.encoder import Instances

Matrix: TypeAlias = Any
"""A numpy array or one of scipy's sparse matrices, which have no type in common."""


class Rows(Instances):
    """A list of texts or a matrix, which a `Model` hands to its encoder whole.

    Args:
        names: Those of the matrix's columns, if it came as a data frame.
    """

    def __init__(self, values: list[str] | Matrix, names: Sequence[str] | None = None) -> None:
        self.values = values
        self.names = names
        count = len(values) if isinstance(values, list) else values.shape[0]
        self.lengths = np.ones(count, np.int64)

    def __len__(self) -> int:
        return len(self.lengths)

    def tokens(self) -> Sequence[Token]:
        return list(self.values)


def values_of(X: Rows | list[str] | Matrix) -> Any:
    """The texts or the matrix, whether or not they come as `Rows`."""
    return X.values if isinstance(X, Rows) else X
