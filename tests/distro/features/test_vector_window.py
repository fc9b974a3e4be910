import numpy as np
import pytest

from distrolearn.features.packing import pack
from distrolearn.features.tokens.lexicon import BOUNDARIES, Lexicon
from distrolearn.features.vectors import WordVectors

WORDS = ["owl", "Owl", "mice", "οδος"]
SENTENCES = [["Owl", "MICE", "other", "owl"], [], ["ΟΔΟΣ"], ["mice", "mice"]]
ROWS = [[1, 2, -1, 0], [], [3], [2, 2]]


@pytest.fixture(params=[b"", b"mice\0Owl\0unused\0"], ids=["new words", "common words"])
def features_and_matrix(request):
    vectors = WordVectors.of(WORDS, np.random.default_rng(0).normal(size=(4, 5)))
    windows = [[-1, *rows, -1][start : start + 3] for rows in ROWS for start in range(len(rows))]
    matrix = vectors.vectors[windows].reshape(len(windows), -1).astype(np.float64)
    return vectors.features(pack(SENTENCES), Lexicon(BOUNDARIES + request.param)), matrix


@pytest.mark.parametrize("positions", [slice(None), slice(0, 0), np.array([6, 0, 0, 4])])
def test_it_stands_for_the_matrix_of_each_token_and_its_neighbours(features_and_matrix, positions):
    features, matrix = features_and_matrix
    features, matrix = features.take(positions), matrix[positions]
    for seed in range(2):  # What is kept of some weights must not serve for others.
        generator = np.random.default_rng(seed)
        weights = generator.normal(size=(15, 4))
        d_core = generator.normal(size=(len(matrix), 4))
        core, scatter = features.gather(weights)
        np.testing.assert_allclose(core, matrix @ weights, atol=1e-9)
        np.testing.assert_allclose(features.project(weights, {}), core, atol=1e-9)
        np.testing.assert_allclose(scatter(d_core).values, matrix.T @ d_core, atol=1e-9)


def test_the_backward_pass_drops_what_the_forward_one_did(features_and_matrix):
    features, matrix = features_and_matrix
    generator = np.random.default_rng(0)
    weights = generator.normal(size=(15, 4))
    d_core = generator.normal(size=(len(matrix), 4))
    core, scatter = features.gather(weights, 0.5, seed=1)
    assert not np.allclose(core, matrix @ weights)
    assert np.vdot(core, d_core) == pytest.approx(np.vdot(weights, scatter(d_core).values))
