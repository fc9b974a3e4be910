from itertools import product

import numpy as np
import pytest

from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.run_marginals import run_marginals

LABELS = 3


def by_enumeration(emissions, transitions):
    """Every path (paths, tokens) through one sentence, and its probability."""
    tokens = np.arange(len(emissions))
    paths = np.array(list(product(range(LABELS), repeat=len(tokens))))
    scores = emissions[tokens, paths].sum(1, dtype=np.float64)
    scores += transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    masses = np.exp(scores - scores.max())
    return paths, masses / masses.sum()


@pytest.mark.parametrize(("scale", "gives_up"), [(0.5, False), (5, False), (1000, True)])
def test_it_agrees_with_enumeration_or_gives_up(scale, gives_up):
    random = np.random.default_rng(0)
    lengths = np.array([7, 2, 6])
    runs = {0: [(0, 2), (2, 3), (4, 7)], 7: [], 9: [(10, 12), (12, 15)]}
    emissions = random.normal(0, scale, (15, LABELS)).astype(np.float32)
    emissions[5, 1] = -np.inf
    transitions = random.normal(0, scale, (LABELS, LABELS)).astype(np.float32)
    transitions[0, 2] = -np.inf

    path = []
    expected = []
    for (first, own), length in zip(runs.items(), lengths, strict=True):
        paths, probabilities = by_enumeration(emissions[first : first + length], transitions)
        best = paths[probabilities.argmax()]
        path += best.tolist()
        for start, end in own:
            agrees = (paths == best)[:, start - first : end - first].all(1)
            expected.append(probabilities[agrees].sum())

    _, marginals, _ = chain_marginals(emissions, transitions, lengths, np.ones(len(lengths)))
    places = np.array([(first, *run) for first, own in runs.items() for run in own])
    found = run_marginals(emissions, transitions, marginals, np.array(path), places)
    is_found = ~np.isnan(found)
    assert is_found.all() != gives_up
    np.testing.assert_allclose(found[is_found], np.array(expected)[is_found], atol=1e-5)
