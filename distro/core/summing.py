"""Summing the gradients that the pieces of a minibatch give one parameter."""

import math
from collections.abc import Sequence

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.core.features import NO_BUNDLES, Gradient
from distrolearn.core.scattering import Addends, add_addends

Term = Gradient | Addends
"""A gradient, whose summing by row may be put off until those of all pieces are at hand."""


def as_gradient(term: Term) -> Gradient:
    """The term summed by row."""
    return Gradient(*term.summed()) if isinstance(term, Addends) else term


def add_into(total: FloatArray, term: Term) -> None:
    """Add the term to a contiguous array that is shaped like its parameter."""
    if isinstance(term, Gradient) and term.rows is None:
        term.add_to(total)
        return
    addends = _as_addends(term, total)
    # The kernel trusts the rows, and a user's features may have listed them.
    if not 0 <= addends.rows.min(initial=0) <= addends.rows.max(initial=0) < max(len(total), 1):
        raise ValueError(f"a gradient has a row outside the {len(total)} of its weights")
    if total.size:
        add_addends(*addends, total.reshape(len(total), -1))


def add_terms(terms: Sequence[Term], weights: FloatArray) -> Term:
    """The sum, in order, of some gradients of these weights. It is sparse if they all are."""
    if len(terms) == 1:
        return terms[0]
    if not any(term.rows is None for term in terms):
        return Addends.joined([_as_addends(term, weights) for term in terms])
    total = np.zeros_like(weights)
    for term in terms:
        as_gradient(term).add_to(total)
    return Gradient(total)


def _as_addends(term: Term, weights: FloatArray) -> Addends:
    if isinstance(term, Addends):
        return term
    rows = np.asarray(term.rows, np.int32)
    width = math.prod(weights.shape[1:])
    vectors = np.ascontiguousarray(term.values, weights.dtype).reshape(len(rows), width)
    return Addends(rows, np.arange(len(rows), dtype=np.int32), NO_BUNDLES.values, vectors)
