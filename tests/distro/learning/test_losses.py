"""What a CRF's tolerance leaves of the residual."""

import numpy as np
import pytest

from distrolearn import CRF, Batch, Chain, Graph, Table


@pytest.mark.parametrize("labels", [3, 16, 37])
def test_a_tolerance_clears_the_rows_that_are_nearly_right_and_no_others(labels):
    random = np.random.default_rng(0)
    gold = random.integers(labels, size=60)
    scores = random.normal(size=(60, labels))
    scores[np.arange(60), gold] += random.uniform(0, 12, 60)
    batch = Batch(np.array([20, 40]), gold=gold[None], weights=np.array([1.0, 3.0]))
    graph = Graph(batch, [Table(scores, (0,))], (labels,), np.dtype(np.float64), {})

    _, (whole,) = CRF()(Chain(), graph)
    _, (kept,) = CRF(tolerance=0.1)(Chain(), graph)
    is_far = np.linalg.norm(whole, axis=1) >= 0.1 * batch.weights[batch.owners]
    assert 0 < is_far.sum() < 60
    np.testing.assert_array_equal(kept, whole * is_far[:, None])
