"""The labels of a multi-label task, from the forms that users give to one matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array, BoolArray, Label
from distrolearn.core.user_lists import names_in
from distrolearn.estimators.classifier.inputs import check_given, unwrapped

_EXPECTED = "y must be a matrix of 0 and 1 with a column for each label, or a list of sets of names"


class Indicators(NamedTuple):
    """Which labels each row has.

    Attributes:
        matrix: (rows, labels).
        names: Those of its columns. A plain matrix has 0, 1, 2 and so on.
        are_sets: Whether they came as sets of names.
    """

    matrix: BoolArray
    names: list[Label]
    are_sets: bool

    def in_order(self, names: Sequence[Label]) -> BoolArray:
        """The matrix (rows, names) with the columns of training.

        Sets may lack some of those, and their other names are left out.
        """
        places = {name: place for place, name in enumerate(self.names)}
        if self.are_sets:
            were_numbers = not any(isinstance(name, str) for name in names)
            if were_numbers and any(isinstance(name, str) for name in self.names):
                raise ValueError(
                    f"y has the names {self.names!s:.60}, but training had the numbers "
                    f"{list(names)!s:.60}: give y in the form that training had"
                )
            padded = np.pad(self.matrix, ((0, 0), (0, 1)))
            return padded[:, [places.get(name, -1) for name in names]]
        if len(self.names) != len(names):
            raise ValueError(f"y has {len(self.names)} columns, but training had {len(names)}")
        if places.keys() == set(names):
            return self.matrix[:, [places[name] for name in names]]
        if list(range(len(names))) not in (self.names, list(names)):
            raise ValueError(f"y has the columns {self.names!s:.60}, not {list(names)!s:.60}")
        return self.matrix


def as_indicators(y: Any, count: int) -> Indicators:
    """`y` for `count` rows: an array, a sparse matrix, a data frame, or sets or lists of names."""
    check_given(y)
    y = unwrapped(y)
    if hasattr(y, "toarray"):
        found = _of_matrix(y.toarray())
    elif hasattr(y, "columns"):
        found = _of_frame(y)
    elif getattr(y, "ndim", 1) != 1:
        found = _of_matrix(y)
    elif hasattr(y, "__iter__"):
        rows = list(y)
        found = _of_sets(rows) if all(map(_holds_names, rows)) else _of_matrix(rows)
    else:
        raise ValueError(f"{_EXPECTED}, not {y!r:.40}")
    if len(found.matrix) != count:
        raise ValueError(f"X has {count} rows, but y has {len(found.matrix)}")
    return found


def _holds_names(row: object) -> bool:
    """A list of numbers is a row of a matrix, so names that are numbers must come as a set."""
    if isinstance(row, list | tuple | np.ndarray):
        return all(isinstance(name, str) for name in row)
    return isinstance(row, set | frozenset)


def _of_sets(rows: list[Any]) -> Indicators:
    sets = list(map(frozenset, rows))
    names = names_in(sets)
    places = {name: place for place, name in enumerate(names)}
    matrix = np.zeros((len(sets), len(names)), np.bool_)
    for row, own in enumerate(sets):
        if None in own:
            raise ValueError(f"row {row} of y holds None: a row with no label has an empty set")
        matrix[row, [places[name] for name in own]] = True
    return Indicators(matrix, names, are_sets=True)


def _of_frame(y: Any) -> Indicators:
    keys = getattr(y, "column_names", y.columns)  # An Arrow table has its data in `columns`.
    names: list[Label] = [key if isinstance(key, int) else str(key) for key in keys]
    if len(set(names)) != len(names):
        raise ValueError("two columns of y have the same name")
    return _of_matrix(y)._replace(names=names)


def _of_matrix(y: Any) -> Indicators:
    try:
        values: Array = np.asarray(y, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{_EXPECTED}, not {y!r:.60}") from None
    if values.ndim != 2:
        raise ValueError(
            f"{_EXPECTED}, not of shape {values.shape}: for one class a row, use Classifier"
        )
    strays = np.argwhere((values != 0) & (values != 1))
    if len(strays):
        row, column = strays[0]
        raise ValueError(
            f"row {row} of y has {values[row, column]:g} in column {column}, not 0 or 1: "
            "give the numbers of labels as sets, such as {0, 3}"
        )
    return Indicators(values == 1, list(range(values.shape[1])), are_sets=False)
