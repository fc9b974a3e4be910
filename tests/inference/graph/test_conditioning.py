import itertools

import numpy as np
import pytest

from distrolearn.inference.graph import conditioning
from distrolearn.inference.graph.conditioning import Candidates, condition
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.flat import flatten


def candidates_of(kept):
    return Candidates(np.concatenate(kept).astype(np.int32), np.cumsum([0, *map(len, kept)]))


@pytest.mark.parametrize("seed", range(10))
def test_what_is_left_has_the_best_labelling_among_the_candidates(seed):
    random = np.random.default_rng(seed)
    scopes = [random.integers(4, size=(3, arity)) for arity in (1, 2, 3)]
    factors = [(scope, random.normal(size=(1, *[3] * scope.shape[1]))) for scope in scopes]
    kept = [np.sort(random.permutation(3)[: random.integers(1, 4)]) for _ in range(4)]

    def score(labels):
        return sum(table[0, *np.take(labels, site)] for sites, table in factors for site in sites)

    left = condition(flatten(np.full(4, 3), np.array([0, 4]), factors), candidates_of(kept))
    found = eliminate(left.graph, None)
    best = max(map(score, itertools.product(*kept)))
    assert found.scores + left.constants == pytest.approx([best])
    assert score(left.full_labels(found.labels)) == pytest.approx(best)


def test_a_shared_table_is_not_copied_for_each_edge_of_a_large_instance(monkeypatch):
    monkeypatch.setattr(conditioning, "_MOST_CELLS", 100)
    firsts = np.delete(np.arange(101), 1)
    factors = [(np.c_[firsts, firsts + 1], np.zeros((1, 5, 5)))]
    graph = flatten(np.full(102, 5), np.array([0, 2, 102]), factors)
    left = condition(graph, candidates_of([[1, 2, 4]] * 101 + [[3]]))
    assert left.graph.sizes.tolist() == [3] * 2 + [5] * 99
    assert len(left.graph.values) == 5 * 5 + 3 * 3 + 5
    assert left.full_labels(np.full(101, 2, np.int32)).tolist() == [4] * 2 + [2] * 99 + [3]
