import copy

import numpy as np
import pytest

from distrolearn import load
from distrolearn.estimators.parser import defaults
from distrolearn.estimators.parser.pruning import FirstPass, all_arcs, prune
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.packing import pack
from distrolearn.features.tags import Tags
from distrolearn.inference.tree.arcs import is_projective

WORDS = ["the", "owl", "saw", "the", "mouse", "from", "the", "barn"]
TAGS = ["DET", "NOUN", "VERB", "DET", "NOUN", "ADP", "DET", "NOUN"]
HEADS = np.array([2, 3, 0, 5, 3, 8, 8, 2])  # The last arc spans six words, and crosses the root's.


@pytest.fixture
def nodes(parser):
    text = pack([WORDS])
    return Nodes.of(text, Tags.from_lists([TAGS], text.lengths, None), parser.common_tags_)


def test_gold_arcs_stretch_the_reach(nodes, monkeypatch):
    def longest(arcs):
        batch = arcs.lay_out()
        return np.abs(batch["head"] - batch["dependent"])[batch["head"] > 0].max()

    monkeypatch.setattr(defaults, "REACH", 2)
    assert longest(all_arcs(nodes)) == 2
    assert longest(all_arcs(nodes, HEADS)) == 6


@pytest.mark.parametrize("projective", [False, True])
def test_the_tree_to_learn_is_kept_however_unlikely(parser, nodes, projective):
    first_pass = FirstPass(parser.sieve_, parser.pruner_, least_probability=2)
    pruned = prune(first_pass, nodes, HEADS, projective=projective)
    batch = pruned.instances(nodes).lay_out()
    assert batch.size <= 2 * len(WORDS)

    (labels,) = pruned.target(np.arange(len(WORDS))).labels
    is_gold = labels >= 0
    assert labels[is_gold].tolist() == batch["anchor"][is_gold].tolist()
    heads = batch["head"][is_gold][np.argsort(labels[is_gold])]
    assert is_projective(heads)[0] == projective
    assert (heads != HEADS).sum() == (1 if projective else 0)


def test_a_parser_prunes_as_it_did_when_it_was_saved(parser, tmp_path):
    def least_probability_after_saving(parser):
        parser.save(tmp_path / "model")
        return load(tmp_path / "model")._front_end.first_pass.least_probability

    assert least_probability_after_saving(parser) == defaults.LEAST_PROBABILITY_IN_PREDICTION
    earlier = copy.copy(parser)
    del earlier.least_probability_
    assert least_probability_after_saving(earlier) == 0.005
