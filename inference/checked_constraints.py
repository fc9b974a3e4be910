"""Linear constraints as `solve_graph` takes them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.inference.validation import InferenceError, as_scores

Constraints: TypeAlias = Sequence[Any]
"""Coefficients, limits and perhaps weights. The first may be a sparse matrix."""

_FLOAT = np.dtype(np.float64)


def check_constraints(constraints: Constraints, variables: int, size: int) -> Inequalities:
    """The rows of one instance, whose variables each have `size` labels."""
    if not isinstance(constraints, tuple | list) or len(constraints) not in (2, 3):
        raise InferenceError(
            "constraints must be (coefficients, limits), or (coefficients, limits, weights) if "
            "some are soft"
        )
    count, rows, columns, coefficients = _terms(constraints[0], variables, size)
    limits = _one_a_row("limits", constraints[1], count)
    weights = _one_a_row("weights", constraints[2] if len(constraints) == 3 else np.inf, count)
    _refuse(rows[~np.isfinite(coefficients)], "a coefficient that is not finite")
    _refuse(np.flatnonzero(~np.isfinite(limits)), "a limit that is not finite")
    _refuse(np.flatnonzero(~(weights >= 0)), "a bad weight: give one from 0 up, or inf if hard")
    owners = np.zeros(count, np.int64)
    return Inequalities(
        rows, columns // size, columns % size, coefficients, limits, weights, owners
    )


def _terms(given: Any, variables: int, size: int) -> tuple[int, IntArray, IntArray, FloatArray]:
    """The number of rows, and the row, column and value of each coefficient that is not 0."""
    from scipy import sparse  # It takes a while to import.

    matrix: Any = given if sparse.issparse(given) else as_scores("coefficients", given, _FLOAT)
    if matrix.shape[1:] not in ((variables, size), (variables * size,)):
        raise InferenceError(
            f"the coefficients of constraints must have shape (C, {variables}, {size}) or "
            f"(C, {variables * size}) to fit unary, not {matrix.shape}"
        )
    count = matrix.shape[0]
    entries = sparse.coo_array(matrix.reshape(count, variables * size), copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    values = as_scores("coefficients", entries.data, _FLOAT)
    return count, entries.row.astype(np.int64), entries.col.astype(np.int64), values


def _one_a_row(name: str, given: ArrayLike, count: int) -> FloatArray:
    values = as_scores(name, given, _FLOAT)
    if values.shape not in ((), (count,)):
        raise InferenceError(
            f"the {name} of constraints must be one number, or have shape ({count},) to fit the "
            f"coefficients, not {values.shape}"
        )
    return np.full(count, values)


def _refuse(rows: IntArray, fault: str) -> None:
    if len(rows):
        raise InferenceError(f"constraint {rows[0]} has {fault}")
