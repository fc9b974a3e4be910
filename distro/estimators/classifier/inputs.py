"""What users hand a classifier, checked, with errors that name the row at fault."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_EXPECTED = "X must be a list of texts, a scipy sparse matrix or a 2-D array of numbers"


def as_rows(X: Any) -> Any:
    """`X` as a list of strings, or as a CSR matrix or an array of finite float32."""
    if hasattr(X, "tocsr"):
        return _sparse(X)
    if isinstance(X, str | bytes | Mapping) or not hasattr(X, "__iter__"):
        raise ValueError(f"{_EXPECTED}, not {X!r:.40}")
    if getattr(X, "ndim", 1) == 1:
        X = list(X)
        if not X or any(isinstance(item, str) for item in X):
            for index, item in enumerate(X):
                if not isinstance(item, str):
                    raise ValueError(f"text {index} of X is {item!r:.40}, not a string")
            return X
    try:
        matrix = _narrowed(np.asarray(X))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{_EXPECTED}: {error}") from None
    if matrix.ndim != 2:
        raise ValueError(f"{_EXPECTED}, not an array of shape {matrix.shape}")
    for row in np.flatnonzero(~np.isfinite(matrix).all(1))[:1]:
        raise _not_finite(row)
    return matrix


def count_rows(rows: Any) -> int:
    """The number of rows in what `as_rows` gave."""
    return len(rows) if isinstance(rows, list) else int(rows.shape[0])


def as_labels(y: Any, count: int) -> list[Any]:
    """`y` as a list of `count` plain strings, or of whole numbers."""
    if isinstance(y, str | bytes | Mapping) or not hasattr(y, "__iter__"):
        raise ValueError(f"y must be a list with a label for each row of X, not {y!r:.40}")
    labels = [label.item() if isinstance(label, np.generic) else label for label in y]
    if len(labels) != count:
        raise ValueError(f"X has {count} rows, but y has {len(labels)} labels")
    for index, label in enumerate(labels):
        if not (isinstance(label, str | int) or (isinstance(label, float) and label % 1 == 0)):
            raise ValueError(f"label {index} is {label!r:.40}, not a string or a whole number")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise ValueError(f"label {index} is {label!r}, but label 0 is {labels[0]!r}")
    return labels


def _sparse(X: Any) -> Any:
    from scipy.sparse import csr_array

    if X.ndim != 2:
        raise ValueError(f"{_EXPECTED}, not an array of shape {X.shape}")
    rows = X.tocsr()
    rows = csr_array((_narrowed(rows.data), rows.indices, rows.indptr), shape=rows.shape)
    rows.check_format(full_check=True)  # Kernels trust the indices.
    for entry in np.flatnonzero(~np.isfinite(rows.data))[:1]:
        raise _not_finite(rows.indptr.searchsorted(entry, "right") - 1)
    return rows


def _narrowed(values: Any) -> Any:
    if values.dtype.kind not in "biufO":
        raise ValueError(f"found values of the type {values.dtype}")
    with np.errstate(over="ignore"):
        return values.astype(np.float32, copy=False)


def _not_finite(row: Any) -> ValueError:
    return ValueError(f"row {row} of X holds NaN, an infinity or a number too large for float32")
