import numpy as np
import pytest

from distrolearn.benchmarks.speed import decoders
from distrolearn.inference import enumerate_best, forward_backward


@pytest.mark.parametrize("decode", [decoders.textbook_viterbi, decoders.numpy_viterbi])
def test_the_baseline_decoders_match_enumeration(scores, decode):
    labels, _ = enumerate_best(*scores)
    assert decode(*scores).tolist() == labels.tolist()


def test_hmmlearn_solves_the_same_problem_in_one_call(scores):
    pytest.importorskip("hmmlearn")
    labels, _ = enumerate_best(*scores)
    assert decoders.hmmlearn_viterbi(scores)().tolist() == labels.tolist()
    marginals, _ = forward_backward(*scores)
    np.testing.assert_allclose(decoders.hmmlearn_marginals(scores)(), marginals, atol=1e-5)
