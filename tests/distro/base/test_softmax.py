import numpy as np
import pytest
from scipy.special import logsumexp

from distrolearn.base.softmax import softmax


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 15, 16, 37])
def test_softmax_is_the_textbooks(dtype, width):
    scores = np.random.default_rng(0).normal(-50, 20, (5, width)).astype(dtype)
    scores[0, 1:] = scores[4] = -np.inf
    totals, shares = softmax(scores, np.arange(1.0, 6))
    expected = logsumexp(scores.astype(float), 1)
    assert totals == pytest.approx(expected, rel=1e-5)
    wanted = np.exp(scores[:4] - expected[:4, None]) * np.arange(1, 5)[:, None]
    assert shares[:4] == pytest.approx(wanted, abs=1e-5)
    assert not shares[4].any()
    scores[1, 0] = np.nan
    assert np.isnan(softmax(scores, np.ones(5))[0][1])
