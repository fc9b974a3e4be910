import numpy as np
import pytest

from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.small_forward_backward import small_chain_marginals

pytest.importorskip("torch", reason="only the PyTorch layer needs this kernel compiled")


@pytest.mark.parametrize("size", [1, 16, 17, 33, 70])
def test_the_results_are_those_of_chain_marginals(size):
    random = np.random.default_rng(size)
    lengths = np.array([3, 1, 8, 2, 5, 1])
    emissions = 3 * random.normal(size=(lengths.sum(), size))
    transitions = random.normal(size=(size, size))
    transitions[1:, -1] = -np.inf
    arguments = emissions, transitions, lengths, random.normal(size=len(lengths))
    results = zip(small_chain_marginals(*arguments), chain_marginals(*arguments), strict=True)
    for found, expected in results:
        np.testing.assert_allclose(found, expected, atol=1e-12)
