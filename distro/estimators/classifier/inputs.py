"""What users hand a classifier, checked, with errors that name the row at fault.

Several messages hold a phrase by which scikit-learn's `check_estimator` knows the fault.
"""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import as_exact_floats, first_true, fit_float32
from distrolearn.base.errors import DataWarning, scikit_learn_class
from distrolearn.base.types import Array, FloatArray, Label
from distrolearn.core.user_lists import instance_weights
from distrolearn.features.rows import Matrix, Rows

_EXPECTED = "X must be a list of texts, a scipy sparse matrix or a 2-D array of numbers"
_NUMBERS_OR_OBJECTS = "biufO"  # Kinds of dtype. Objects may yet turn out to be numbers.


class _NotANumberError(ValueError, TypeError):
    """X holds an object of another type. For that, scikit-learn raises a TypeError."""


def as_rows(X: Any) -> Rows:
    """`X` as a list of strings, or as a CSR matrix or an array of finite floats."""
    if hasattr(X, "tocsr"):
        return Rows(_sparse(X))
    if hasattr(X, "columns"):
        return _frame(X)
    X = unwrapped(X)
    if not _is_series(X):
        raise ValueError(f"{_EXPECTED}, not {X!r:.40}")
    if getattr(X, "ndim", 1) != 1:
        return Rows(_dense(X))
    items = list(X)
    if items and all(hasattr(item, "iloc") for item in items):
        return _series(items)
    if items and not any(isinstance(item, str) for item in items):
        return Rows(_dense(items))
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise ValueError(f"text {index} of X is {item!r:.40}, not a string")
    return Rows(items)


def as_training_rows(X: Any) -> Rows:
    """`as_rows`, where a matrix must have a column."""
    rows = as_rows(X)
    if not isinstance(rows.values, list) and not rows.values.shape[1]:
        raise ValueError(
            f"there is nothing to train on: X has no columns, so 0 feature(s) "
            f"(shape={rows.values.shape}) while a minimum of 1 is required."
        )
    return rows


def as_labels(y: Any, count: int) -> list[Label]:
    """`y` as a list of `count` plain strings, or of whole numbers."""
    check_given(y)
    y = unwrapped(y)
    if getattr(y, "shape", ())[1:] == (1,) and hasattr(y, "__array__"):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected: its one column is used",
            scikit_learn_class("DataConversionWarning", otherwise=DataWarning),
            stacklevel=3,
        )
        y = np.asarray(y)[:, 0]
    if hasattr(y, "columns"):
        raise ValueError('y is a data frame: give the one column of its labels, as in y["label"]')
    if not _is_series(y):
        raise ValueError(f"y must be a list with a label for each row of X, not {y!r:.40}")
    labels = [label.item() if isinstance(label, np.generic) else label for label in y]
    if len(labels) != count:
        raise ValueError(f"X has {count} rows, but y has {len(labels)} labels")
    for index, label in enumerate(labels):
        if isinstance(label, float) and math.isfinite(label) and not label.is_integer():
            raise ValueError(
                f"label {index} is {label!r}, not a string or a whole number: a classifier cannot "
                "learn a continuous target"
            )
        is_whole_float = isinstance(label, float) and label.is_integer()
        if not isinstance(label, str | int) and not is_whole_float:
            raise ValueError(f"label {index} is {label!r:.40}, not a string or a whole number")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise ValueError(f"label {index} is {label!r}, but label 0 is {labels[0]!r}")
    return labels


def check_given(y: object) -> None:
    """Refuse to go on without labels."""
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")


def row_weights(sample_weight: ArrayLike | None, count: int) -> FloatArray | None:
    """`sample_weight` for `count` rows, of which some must count."""
    weights = instance_weights(sample_weight, count)
    if weights is not None and not weights.any():
        raise ValueError("every sample_weight is zero: give some row a positive weight")
    return weights


def unwrapped(value: Any) -> Any:
    """The array of an object that offers only `__array__`. Anything else stays as it is."""
    is_wrapper = hasattr(value, "__array__") and not hasattr(value, "__iter__")
    return np.asarray(value) if is_wrapper and not np.isscalar(value) else value


def _is_series(value: object) -> bool:
    """Whether iterating over it gives its items, and not characters or keys."""
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes | Mapping)


def _frame(X: Any) -> Rows:
    """A data frame of pandas or polars, with errors that name the column at fault."""
    keys = list(getattr(X, "column_names", X.columns))  # An Arrow table has its data in `columns`.
    names = list(map(str, keys))
    try:
        return Rows(_dense(X), names)
    except ValueError as error:
        for key in keys:
            _check_column(np.asarray(X[key]), str(key))
        raise error from None


def _series(rows: list[Any]) -> Rows:
    """Rows taken from a pandas data frame, each of which carries the names of its columns."""
    names = [list(map(str, row.index)) for row in rows]
    for index, own in enumerate(names):
        if own != names[0]:
            raise ValueError(f"row {index} of X has other columns than row 0: give a data frame")
    return Rows(_dense(rows), names[0])


def _check_column(values: Array, name: str) -> None:
    try:
        numbers = _as_floats(values)
    except (TypeError, ValueError):
        raise ValueError(
            f"column {name!r:.40} of X holds other things than numbers: convert or drop it, or to "
            f"classify texts give that column alone, as X[{name!r:.40}]"
        ) from None
    row = first_true(np.any(~fit_float32(numbers).reshape(len(numbers), -1), axis=1))
    if row is not None:
        raise _not_finite(row, f", in the column {name!r:.40}") from None


def _dense(X: Any) -> FloatArray:
    try:
        matrix = _as_floats(np.asarray(X))
    except TypeError as error:
        raise _NotANumberError(f"{_EXPECTED}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{_EXPECTED}: {error}") from None
    _check_two_axes(matrix)
    row = first_true(np.any(~fit_float32(matrix), axis=1))
    if row is not None:
        raise _not_finite(row)
    return matrix


def _sparse(X: Matrix) -> Matrix:
    from scipy.sparse import csr_array  # It is slow to import, and seldom needed.

    _check_two_axes(X)
    given = X.tocsr()
    matrix = csr_array((_as_floats(given.data), given.indices, given.indptr), shape=given.shape)
    matrix.check_format(full_check=True)  # Kernels trust the indices.
    entry = first_true(~fit_float32(matrix.data))
    if entry is not None:
        raise _not_finite(int(matrix.indptr.searchsorted(entry, "right")) - 1)
    return matrix


def _check_two_axes(matrix: Matrix) -> None:
    if matrix.ndim == 1:
        raise ValueError(
            f"{_EXPECTED}, not an array of shape {matrix.shape}. Reshape your data, to (1, -1) if "
            "it is one row or to (-1, 1) if it is one column"
        )
    if matrix.ndim != 2:
        raise ValueError(f"{_EXPECTED}, not an array of shape {matrix.shape}")


def _as_floats(values: Array) -> FloatArray:
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported, so give its two parts a column each")
    if values.dtype.kind not in _NUMBERS_OR_OBJECTS:
        raise ValueError(f"found values of the type {values.dtype}")
    return as_exact_floats(values)  # An offset must be taken away before any rounding.


def _not_finite(row: int, place: str = "") -> ValueError:
    fault = "NaN, an infinity or a number too large for float32"
    return ValueError(f"row {row} of X holds {fault}{place}")


def check_dev(dev: object) -> None:
    is_pair = isinstance(dev, tuple | list) and len(dev) == 2
    if dev is not None and not is_pair:
        raise ValueError("dev must be a pair (X, y)")
