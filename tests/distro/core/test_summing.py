"""Sums of gradients against dense algebra."""

import numpy as np
import pytest

from distrolearn.core.features import Gradient, SparseFeatures
from distrolearn.core.summing import add_terms, as_gradient

FEATURES = 100


def random_term(generator, kind, weights):
    if kind == "dense":
        return Gradient(generator.normal(size=weights.shape).astype(weights.dtype))
    if kind == "rows":
        return Gradient(generator.normal(size=(30, weights.shape[1])), np.arange(0, 90, 3))
    values = generator.normal(size=200) if kind == "valued addends" else None
    rows = generator.integers(-1, FEATURES, 200)
    core, scatter = SparseFeatures.from_rows(range(0, 201, 10), rows, values).gather(weights, 0.2)
    core[::3] = 0
    return scatter.addends(core)


def dense(term, weights):
    gradient = as_gradient(term)
    assert gradient.rows is None or len(set(gradient.rows)) == len(gradient.rows)
    total = np.zeros_like(weights)
    gradient.add_to(total)
    return total


@pytest.mark.parametrize("width", [1, 20])
@pytest.mark.parametrize(
    "kinds",
    [["addends"] * 3, ["addends", "valued addends", "rows"], ["rows", "dense", "addends"]],
)
def test_terms_of_any_kind_add_up(kinds, width):
    generator = np.random.default_rng(0)
    weights = generator.normal(size=(FEATURES, width)).astype(np.float32)
    terms = [random_term(generator, kind, weights) for kind in kinds]
    total = add_terms(terms, weights)
    assert (total.rows is None) == ("dense" in kinds)
    expected = sum(dense(term, weights) for term in terms)
    np.testing.assert_allclose(dense(total, weights), expected, atol=1e-4)


@pytest.mark.parametrize("stripes", [2, 3])
def test_stripes_share_the_rows_and_keep_their_bits(stripes):
    generator = np.random.default_rng(0)
    weights = generator.normal(size=(FEATURES, 20)).astype(np.float32)
    addends = random_term(generator, "valued addends", weights)
    parts = [Gradient(*addends.summed(stripe, stripes)) for stripe in range(stripes)]
    assert all(len(part.rows) for part in parts)
    assert (sum(dense(part, weights) for part in parts) == dense(addends, weights)).all()
