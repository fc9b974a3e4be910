import itertools

import numpy as np
import pytest

from distrolearn.inference.tree.arcs import CandidateArcs


@pytest.fixture
def arcs():
    """Two thirds of the arcs of a few sentences, in no order."""
    random = np.random.default_rng(0)
    lengths = [5, 0, 1, 7]
    sentences = []
    for length in lengths:
        listed = random.random((length + 1, length + 1)) < 2 / 3
        listed[:, 0] = False
        np.fill_diagonal(listed, False)
        sentences.append(random.permutation(np.argwhere(listed)))
    offsets = np.cumsum([0, *map(len, sentences)])
    return CandidateArcs(lengths, offsets, *np.concatenate(sentences).T)


def test_sibling_pairs_are_listed_inner_first(arcs):
    def are_siblings(inner, outer):
        head = arcs.heads[inner]
        if head == 0 or arcs.heads[outer] != head:
            return False
        return 0 < (arcs.dependents[inner] - head) / (arcs.dependents[outer] - head) < 1

    expected = [
        list(pair)
        for first, stop in itertools.pairwise(arcs.offsets)
        for pair in itertools.product(range(first, stop), repeat=2)
        if are_siblings(*pair)
    ]
    assert expected
    assert sorted(arcs.sibling_pairs().tolist()) == expected


def test_heads_are_found_among_the_arcs():
    arcs = CandidateArcs([2, 1], [0, 3, 4], heads=[2, 0, 0, 0], dependents=[1, 2, 1, 1])
    assert arcs.find([2, 0, 0]).tolist() == [0, 1, 3]
    assert arcs.find([0, 1, 0]).tolist() == [2, -1, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2], [0, 1], [3], [1]), "the arc 3 -> 1 of sentence 0 does not lead"),
        (([0, 2], [0, 0, 1], [1], [1]), "sentence 1.* does not lead"),
        (([1] + [2**62] * 4, [0, 0, 1, 1, 1, 1], [0], [9]), "sentence 1 has 4,611,.* words"),
        (([2], [0, 1], [1], [0]), "does not lead"),
        (([2], [0, 2], [1, 1], [2, 2]), "listed twice"),
        (([2], [0, 2], [0], [1]), "offsets must be 2 numbers"),
        (([2, 2], [0, 2, 1], [0], [1]), "offsets must be 3 numbers"),
        (([-1], [0, 0], [], []), "negative length"),
        (([2], [0, 1], [0.5], [1]), "heads must be a vector of integers"),
        (([2], [0, 1], [0], [1, 2]), "dependents must have shape"),
    ],
)
def test_bad_arcs_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        CandidateArcs(*arguments)
