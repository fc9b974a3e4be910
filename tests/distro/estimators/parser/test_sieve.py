import copy
from bisect import bisect_left

import numpy as np
import pytest

from distrolearn import load
from distrolearn.estimators.parser import sieve
from distrolearn.estimators.parser.pruning import FirstPass, all_arcs, prune
from distrolearn.estimators.parser.trees import Trees
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import BELIEF, DEPENDENT, HEAD, arcs_within
from distrolearn.features.packing import pack
from distrolearn.features.tags import Tags
from distrolearn.inference.tree.arcs import is_tree


def nodes_of(tags, common):
    text = pack(tags)
    return Nodes.of(text, Tags.from_lists(tags, text.lengths, None), common)


def test_an_arc_passes_by_the_cell_that_counting_gives():
    random = np.random.default_rng(0)
    tags = [random.choice(list("ABCDE"), length).tolist() for length in (1, 0, 30, 7)]
    nodes = nodes_of(tags, list("ABCD"))
    arcs = all_arcs(nodes)
    table = random.random(sieve.SHAPE) < 0.5
    classes = nodes.tables.classes.tolist()
    expected = []
    for head, dependent in arcs.sites[:, [HEAD, DEPENDENT]].tolist():
        ends = classes[head], classes[dependent]
        between = classes[min(head, dependent) + 1 : max(head, dependent)]
        band = bisect_left([1, 2, 3, 5, 10, 20], abs(head - dependent))
        counts = [min(between.count(end), 2) for end in ends]
        expected.append(head in nodes.roots or table[(*ends, int(dependent > head), band, *counts)])
    assert sieve.passing(table, arcs).tolist() == expected


@pytest.mark.parametrize("has_gold", [False, True])
@pytest.mark.parametrize("reach", [2, 100])
def test_sifting_lists_the_arcs_within_reach_that_pass_or_are_gold(reach, has_gold):
    random = np.random.default_rng(0)
    tags = [random.choice(list("ABCDE"), length).tolist() for length in (1, 0, 30, 7)]
    nodes = nodes_of(tags, list("ABCD"))
    table = random.random(sieve.SHAPE) < 0.5
    reaches = np.full(len(tags), reach)
    chains = np.concatenate([np.maximum(np.arange(len(own)) - 1, 0) for own in tags])
    arcs = arcs_within(nodes, reaches)
    expected = arcs.only(sieve.passing(table, arcs) | (has_gold & arcs.in_trees(chains)))
    sifted = sieve.sift(table, nodes, reaches, chains if has_gold else None)
    assert sifted.counts.tolist() == expected.counts.tolist()
    assert sifted.sites.tolist() == expected.sites.tolist()


def test_it_stops_what_is_common_and_never_gold_but_no_neighbours():
    nodes = nodes_of([list("ABC")] * 1000, list("ABC"))
    learned = sieve.learn_sieve(all_arcs(nodes), np.tile([3, 3, 0], 1000))
    arcs = all_arcs(nodes.take(slice(0, 1)))
    stopped = arcs.only(~sieve.passing(learned, arcs))
    assert stopped.sites[:, [HEAD, DEPENDENT]].tolist() == [[1, 3]]


@pytest.mark.parametrize("projective", [False, True])
def test_a_gold_arc_that_it_stops_is_kept_with_the_lowest_belief(parser, treebank, projective):
    words, trees = treebank(10)
    text = pack(words)
    gold = Trees.from_lists(trees, text.lengths)
    nodes = Nodes.of(text, gold.tags, parser.common_tags_)
    narrowest = np.zeros(sieve.SHAPE, np.bool_)
    narrowest[:, :, :, 0] = True
    pruned = prune(FirstPass(narrowest, parser.pruner_), nodes, gold.heads, projective=projective)
    stopped = ~sieve.passing(narrowest, pruned.instances(nodes))
    assert pruned.is_gold.sum() == text.size
    assert set(pruned.sites[stopped, BELIEF]) == {1}
    assert is_tree(pruned.guessed_heads, text.lengths).all()


def test_a_parser_that_was_saved_without_one_scores_every_arc(parser, treebank, tmp_path):
    earlier = copy.copy(parser)
    del earlier.sieve_
    earlier.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.sieve_.all()
    assert loaded.score(*treebank(10)) > 0.95
