"""Gather, scatter and project against dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.core.features import NO_BUNDLES, Bundles, DenseFeatures, SparseFeatures

COUNT = 9
KINDS = ["dense", "rows", "valued rows", "bundles", "common", "common and bundles"]


def random_bundles(generator, count, valued=False):
    """Bundles with repeats, empty ones and unknown features, and their dense matrix."""
    sizes = generator.integers(0, 5, count)
    rows = generator.integers(-1, COUNT, sizes.sum()).astype(np.int32)
    values = generator.normal(size=len(rows)).astype(np.float32) if valued else NO_BUNDLES.values
    matrix = np.zeros((count, COUNT + 1))
    np.add.at(matrix, (np.arange(count).repeat(sizes), rows), values if valued else 1)
    return Bundles(np.append(0, sizes.cumsum()), rows, values), matrix[:, :-1]


def random_features(generator, kind, positions):
    if kind == "dense":
        matrix = generator.normal(size=(positions, COUNT))
        return DenseFeatures(matrix), matrix
    if "rows" in kind:
        bundles, matrix = random_bundles(generator, positions, "valued" in kind)
        values = bundles.values if "valued" in kind else None
        return SparseFeatures.from_rows(bundles.starts, bundles.rows, values), matrix
    none = NO_BUNDLES, np.zeros((0, COUNT))
    common, first = random_bundles(generator, 4) if "common" in kind else none
    own, second = random_bundles(generator, 5) if "bundles" in kind else none
    sums = np.vstack([first, second])
    members = generator.integers(0, len(sums), (positions, 3), np.int32)
    singles = generator.integers(-1, COUNT, (positions, 2), np.int32)
    matrix = sums[members].sum(1) + np.eye(COUNT + 1)[singles].sum(1)[:, :-1]
    return SparseFeatures(own, members, singles, common), matrix


def densified(gradient):
    if gradient.rows is None:
        return gradient.values
    assert len(set(gradient.rows)) == len(gradient.rows)
    full = np.zeros((COUNT, gradient.values.shape[1]))
    full[gradient.rows] = gradient.values
    return full


cases = given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(KINDS),
    positions=st.integers(0, 12),
    width=st.sampled_from([1, 3, 8, 16, 17, 40]),
    dtype=st.sampled_from([np.float32, np.float64]),
)


@cases
def test_gather_scatter_and_project_are_matrix_products(seed, kind, positions, width, dtype):
    generator = np.random.default_rng(seed)
    whole, matrix = random_features(generator, kind, positions)
    weights, memo = generator.normal(size=(COUNT, width)).astype(dtype), {}
    for rows in (slice(None), slice(1, 2), generator.permutation(positions)[::2]):
        features, expected = whole.take(rows), matrix[rows] @ weights
        core, scatter = features.gather(weights)
        assert core.dtype == dtype
        np.testing.assert_allclose(core, expected, atol=1e-4)
        np.testing.assert_allclose(features.project(weights, memo), expected, atol=1e-4)
        gradient = generator.normal(size=core.shape).astype(dtype)
        gradient[::3] = 0
        found = densified(scatter(gradient))
        np.testing.assert_allclose(found, matrix[rows].T @ gradient, atol=1e-4)


@cases
def test_scatter_drops_what_gather_dropped(seed, kind, positions, width, dtype):
    generator = np.random.default_rng(seed)
    features = random_features(generator, kind, positions)[0]
    kept = features.gather(np.eye(COUNT, dtype=dtype), 0.4, seed)[0]
    weights = generator.normal(size=(COUNT, width)).astype(dtype)
    core, scatter = features.gather(weights, 0.4, seed)
    np.testing.assert_allclose(core, kept @ weights, atol=1e-4)
    np.testing.assert_allclose(densified(scatter(core)), kept.T @ core, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("sparse", [True, False])
def test_dropout_is_unbiased_and_independent(sparse):
    ones = np.ones((20_000, 4))
    features = DenseFeatures(ones)
    if sparse:
        features = SparseFeatures.from_rows(np.arange(0, ones.size + 1, 4), np.nonzero(ones)[1])
    first, second = (features.gather(np.eye(4), 0.3, seed)[0] for seed in (2**40, 2**41))
    assert (first == 0).mean(0) == pytest.approx(0.3, abs=0.015)
    assert first.mean() == pytest.approx(1, abs=0.015)
    draws = np.hstack([first, second, np.roll(first, 1, 0)])
    assert np.abs(np.corrcoef(draws.T) - np.eye(12)).max() < 0.04
    assert (ones == 1).all()


def test_project_notices_other_common_bundles():
    generator, memo = np.random.default_rng(0), {}
    weights = generator.normal(size=(COUNT, 3))
    for _ in range(2):
        features, matrix = random_features(generator, "common", 6)
        np.testing.assert_allclose(features.project(weights, memo), matrix @ weights)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([0, 1], [-2]), "rows must be"),
        (([0, 1], [[0]]), "rows must be"),
        (([0, 2], [0, 1], [1.0]), "values has the shape"),
        (([0, 3], [0, 1]), "starts must rise"),
        (([1, 2], [0, 1]), "starts must rise"),
        (([0, 2, 1, 2], [0, 1]), "starts must rise"),
        (([], []), "starts must rise"),
    ],
)
def test_from_rows_refuses_what_the_kernels_would_read_past(arrays, message):
    with pytest.raises(ValueError, match=message):
        SparseFeatures.from_rows(*arrays)


def test_a_feature_past_the_weights_is_refused():
    features = SparseFeatures.from_rows([0, 1], [3]).take(slice(None))
    with pytest.raises(ValueError, match="numbered 3, but the encoder's width is 3"):
        features.gather(np.eye(3))
