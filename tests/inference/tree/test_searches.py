"""Every tree search against the enumeration of head vectors."""

import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from distrolearn.inference.tree.arcs import CandidateArcs, is_projective, is_tree
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds
from distrolearn.inference.tree.eisner import eisner, eisner_marginals
from distrolearn.inference.tree.hill_climbing import hill_climb
from distrolearn.inference.tree.matrix_tree import matrix_tree_marginals
from distrolearn.inference.tree.wide_matrix_tree import sum_wide_trees

KINDS = {
    "normal": lambda random, size: random.normal(size=size),
    "float32": lambda random, size: random.normal(size=size).astype(np.float32),
    "ties": lambda random, size: random.integers(2, size=size).astype(float),
    "wide": lambda random, size: random.normal(size=size) * 500,
    "wide ties": lambda random, size: (
        random.integers(-2, 3, size) * 900.0 + random.normal(size=size)
    ),
    "forbidden": lambda random, size: np.where(
        random.random(size) < 0.25, -np.inf, random.normal(size=size)
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)
both_orders = pytest.mark.parametrize("second_order", [False, True])


def reaches_one_root(heads):
    ancestors = range(1, len(heads) + 1)
    for _ in heads:
        ancestors = [heads[word - 1] if word else 0 for word in ancestors]
    return not any(ancestors) and heads.count(0) <= 1


def crosses(heads):
    spans = [sorted(arc) for arc in enumerate(heads, 1)]
    return any(a < c < b < d for a, b in spans for c, d in spans)


@functools.cache
def all_trees(length, projective):
    vectors = itertools.product(range(length + 1), repeat=length)
    return [v for v in vectors if reaches_one_root(v) and not (projective and crosses(v))]


def adjacent_siblings(heads, tree):
    """The (inner, outer) pairs of `tree`, which holds each word's arc."""
    for head in range(1, len(heads) + 1):
        for side in (range(head - 1, 0, -1), range(head + 1, len(heads) + 1)):
            yield from itertools.pairwise(tree[w - 1] for w in side if heads[w - 1] == head)


def random_arcs(random, lengths, densities=(0.4, 0.7, 1.0)):
    sentences = []
    for length in lengths:
        listed = random.random((length + 1, length + 1)) < random.choice(densities)
        if length > 5:  # Long and sparse, it would seldom have a projective tree.
            listed |= np.eye(length + 1, k=1, dtype=bool)
        listed[:, 0] = False
        np.fill_diagonal(listed, False)
        sentences.append(random.permutation(np.argwhere(listed)))
    offsets = np.cumsum([0, *map(len, sentences)])
    return CandidateArcs(lengths, offsets, *np.concatenate(sentences).T)


class Batch:
    def __init__(self, kind, second_order=False, lengths=(0, 1, 2, 3, 4, 5) * 8):
        random = np.random.default_rng(list(KINDS).index(kind))
        self.arcs = random_arcs(random, random.permutation(lengths))
        self.scores = KINDS[kind](random, len(self.arcs))
        pairs = random.permutation(self.arcs.sibling_pairs())
        self.pairs = pairs[: len(pairs) * 3 // 4 if second_order else 0]
        self.pair_scores = KINDS[kind](random, len(self.pairs))
        self.siblings = (self.pairs, self.pair_scores) if second_order else None
        self.pair_numbers = {tuple(pair): n for n, pair in enumerate(self.pairs.tolist())}

    def trees(self, sentence, projective):
        """Each tree of finite score, as {arcs: (score, active pairs)}."""
        arcs, found = self.arcs, {}
        names = {
            (int(arcs.dependents[arc]), int(arcs.heads[arc])): arc
            for arc in range(*arcs.offsets[sentence : sentence + 2])
        }
        for heads in all_trees(int(arcs.lengths[sentence]), projective):
            tree = [names.get(arc) for arc in enumerate(heads, 1)]
            if None not in tree:
                pairs = map(self.pair_numbers.get, adjacent_siblings(heads, tree))
                pairs = [pair for pair in pairs if pair is not None]
                score = sum(self.scores[tree].tolist() + self.pair_scores[pairs].tolist())
                if score > -np.inf:
                    found[tuple(tree)] = score, pairs
        return found

    def split(self, chosen):
        return [tuple(tree.tolist()) for tree in np.split(chosen, self.arcs.word_starts[1:-1])]

    def check_best(self, chosen, totals, projective):
        assert 0 < np.isfinite(totals).mean() < 1
        for sentence, tree in enumerate(self.split(chosen)):
            trees = self.trees(sentence, projective)
            best = max((score for score, _ in trees.values()), default=-np.inf)
            assert totals[sentence] == pytest.approx(best)
            assert trees[tree][0] == pytest.approx(best) if trees else set(tree) == {-1}

    def check_marginals(self, marginals, pair_marginals, totals, projective):
        expected, expected_pairs = np.zeros(len(self.arcs)), np.zeros(len(self.pairs))
        for sentence, total in enumerate(totals):
            trees = self.trees(sentence, projective)
            log_partition = np.logaddexp.reduce([score for score, _ in trees.values()])
            assert total == pytest.approx(log_partition, abs=1e-9, rel=0)
            for tree, (score, pairs) in trees.items():
                expected[list(tree)] += np.exp(score - log_partition)
                expected_pairs[pairs] += np.exp(score - log_partition)
        assert_allclose(marginals, expected, atol=1e-10)
        assert_allclose(pair_marginals, expected_pairs, atol=1e-10)


@every_kind
@both_orders
def test_projective_search_matches_enumeration(kind, second_order):
    batch = Batch(kind, second_order)
    batch.check_best(*eisner(batch.arcs, batch.scores, siblings=batch.siblings), True)
    marginals = eisner_marginals(batch.arcs, batch.scores, siblings=batch.siblings)
    batch.check_marginals(*marginals, True)


@every_kind
def test_non_projective_search_matches_enumeration(kind):
    batch = Batch(kind)
    batch.check_best(*chu_liu_edmonds(batch.arcs, batch.scores), False)
    marginals, totals = matrix_tree_marginals(batch.arcs, batch.scores)
    batch.check_marginals(marginals, [], totals, False)


@every_kind
def test_hill_climbing_ends_on_a_peak_above_the_projective_tree(kind):
    batch = Batch(kind, True, lengths=(0, 1, 2, 3, 4) * 4 + (5,) * 60)
    chosen, totals = hill_climb(batch.arcs, batch.scores, siblings=batch.siblings)
    projective = eisner(batch.arcs, batch.scores, siblings=batch.siblings)[1]
    assert (totals >= projective - 1e-9).all()
    assert (totals > projective + 1e-6).any()
    for sentence, tree in enumerate(batch.split(chosen)):
        trees = batch.trees(sentence, False)
        if totals[sentence] == -np.inf:
            assert set(tree) == {-1}
            assert not trees or kind == "forbidden"
            continue
        neighbours = [s for other, (s, _) in trees.items() if len(set(other) - set(tree)) <= 1]
        assert totals[sentence] == pytest.approx(trees[tree][0])
        assert totals[sentence] == pytest.approx(max(neighbours))


def test_hill_climbing_finds_a_tree_where_none_is_projective():
    arcs = CandidateArcs([3], [0, 3], [3, 0, 2], [1, 2, 3])
    assert eisner(arcs, np.ones(3))[1] == [-np.inf]
    chosen, totals = hill_climb(arcs, np.ones(3), siblings=([], []))
    assert (chosen.tolist(), totals.tolist()) == ([0, 1, 2], [3])


@pytest.mark.parametrize("search", ["first order", "second order", "matrix tree"])
def test_marginals_are_the_gradient_of_the_log_partition(search):
    batch = Batch("normal", search == "second order", lengths=(9, 12, 14))
    size = len(batch.arcs)

    def run(point):
        if search == "matrix tree":
            return matrix_tree_marginals(batch.arcs, point)
        siblings = batch.siblings and (batch.pairs, point[size:])
        *marginals, totals = eisner_marginals(batch.arcs, point[:size], siblings=siblings)
        return np.concatenate(marginals), totals

    point = np.concatenate([batch.scores, batch.pair_scores])
    steps = 1e-5 * np.eye(len(point))
    slopes = [(run(point + step)[1] - run(point - step)[1]).sum() / 2e-5 for step in steps]
    assert_allclose(run(point)[0], slopes, atol=1e-7)


def test_long_sentences_with_scores_far_apart():
    random = np.random.default_rng(0)
    arcs = random_arcs(random, [150], [0.3])
    scores = random.normal(size=len(arcs)) * 1e5
    for search, summing in ((eisner, eisner_marginals), (chu_liu_edmonds, matrix_tree_marginals)):
        chosen, best = search(arcs, scores)
        marginals, *_, totals = summing(arcs, scores)
        assert is_tree(arcs.heads[chosen])
        assert_allclose([best[0], totals[0]], scores[chosen].sum(), rtol=1e-12)
        assert_allclose(marginals, np.isin(np.arange(len(arcs)), chosen), atol=1e-6)


@pytest.mark.parametrize("spread", [1, 30, 100, 300, 1000])
def test_plain_floats_agree_with_wide_ones_on_both_sides_of_their_range(spread):
    random = np.random.default_rng(spread)
    arcs = random_arcs(random, [4, 8, 20, 40] * 20, [1, 0.8, 0.5, 0.3] * 20)
    scores = random.normal(size=len(arcs)) * spread
    wide_marginals, wide_totals = np.zeros(len(arcs)), np.zeros(80)
    sum_wide_trees(arcs, scores, np.arange(80), wide_marginals, wide_totals)
    marginals, totals = matrix_tree_marginals(arcs, scores)
    assert_allclose(totals, wide_totals, rtol=1e-11)
    assert_allclose(marginals, wide_marginals, atol=1e-9)


def test_repeated_pairs_add_up_and_pairs_under_the_root_never_count():
    arcs = CandidateArcs([3], [0, 4], [0, 0, 1, 1], [1, 2, 2, 3])
    siblings = [[2, 3], [0, 1], [2, 3]], [1.0, 10.0, 2.0]
    _, pair_marginals, totals = eisner_marginals(arcs, np.zeros(4), siblings=siblings)
    assert (pair_marginals.tolist(), totals.tolist()) == ([1, 0, 1], [3])


def test_an_empty_batch():
    arcs = CandidateArcs([], [0], [], [])
    climb = functools.partial(hill_climb, siblings=(arcs.sibling_pairs(), []))
    for search in (eisner, eisner_marginals, chu_liu_edmonds, matrix_tree_marginals, climb):
        assert {result.shape for result in search(arcs, [])} == {(0,)}


def test_head_vectors_are_told_apart():
    vectors = [v for n in range(5) for v in itertools.product(range(-1, n + 2), repeat=n)]
    heads, lengths = [head for v in vectors for head in v], list(map(len, vectors))
    for check, projective in ((is_tree, False), (is_projective, True)):
        expected = [vector in all_trees(len(vector), projective) for vector in vectors]
        assert check(heads, lengths).tolist() == expected
    with pytest.raises(ValueError, match="add up to 3"):
        is_tree([0, 1], [3])


@pytest.mark.parametrize(
    ("scores", "siblings", "message"),
    [
        ([0, 0], None, "scores must have shape"),
        ([0, np.nan, 0], None, "number 1 is nan"),
        ([0, 0, np.inf], None, "number 2 is inf"),
        ([0, 0, 0], ([[2, 1]], [0]), "not an inner and then an outer"),
        ([0, 0, 0], ([[0, 1]], [0]), "not an inner and then an outer"),
        ([0, 0, 0], ([[1, 3]], [0]), "not an inner and then an outer"),
        ([0, 0, 0], ([1, 2], [0]), "pairs must have shape"),
        ([0, 0, 0], ([[1, 2]], [np.nan]), "sibling scores must be finite"),
    ],
)
def test_bad_scores_are_refused(scores, siblings, message):
    with pytest.raises(ValueError, match=message):
        eisner(CandidateArcs([3], [0, 3], [0, 1, 1], [1, 2, 3]), scores, siblings=siblings)


@pytest.mark.parametrize(("least_gain", "heads", "score"), [(1.9, [3, 0, 2], 2), (2, [2, 0, 2], 0)])
def test_an_arc_crosses_only_if_it_gains_enough(least_gain, heads, score):
    arcs = CandidateArcs([3], [0, 4], [0, 2, 2, 3], [2, 1, 3, 1])
    chosen, scores = hill_climb(arcs, [0, 0, 0, 2.0], siblings=([], []), least_gain=least_gain)
    assert arcs.heads[chosen].tolist() == heads
    assert scores.tolist() == [score]
