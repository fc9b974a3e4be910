import numpy as np
import pytest

from distrolearn.core.batch import Batch
from distrolearn.estimators.parser import templates
from distrolearn.estimators.parser.pruning import all_arcs
from distrolearn.features.arcs.encoder import ArcEncoder
from distrolearn.features.arcs.features import ArcFeatures, Templates
from distrolearn.features.arcs.nodes import LINKS, Nodes
from distrolearn.features.hashing import KeyTable
from distrolearn.features.packing import pack
from distrolearn.features.tags import Tags
from distrolearn.parts.arcs import Arc, Siblings
from distrolearn.testing import check_part

WORDS = [["Go"], [], ["In", "the", "barn", "owls", "hunt", "the", "mice"]]
TAGS = ["V", "P", "D", "N|Number=Sing", "N|Number=Plur", "V|Number=Plur", "D", "N|Number=Plur"]
HEADS = np.array([0, 3, 3, 5, 5, 0, 7, 5])
ROOT = 3  # The row of the last sentence's root.


@pytest.fixture(scope="module")
def nodes():
    tags = Tags.from_lists([TAGS], np.array([len(TAGS)]), None)
    return Nodes.of(pack(WORDS), tags, ["N", "D", "V"]).guessing(HEADS)


def key(nodes, text, head, dependent, sibling=None):
    site = ROOT + np.array([[head, dependent, sibling or head, 1]], np.int32)
    return Templates([text], KeyTable()).keys(nodes, site)[0, 0]


def test_links_follow_the_sentence_and_the_guessed_tree(nodes):
    def links(word):
        rows = zip(LINKS, nodes.links[ROOT + word].tolist(), strict=True)
        return {name: row - ROOT for name, row in rows if row != len(nodes.links) - 1}

    near = {"self": 3, "-2": 1, "-1": 2, "+1": 4, "+2": 5}
    assert links(3) == near | {"parent": 5, "first": 1, "second": 2, "before": 0, "after": 4}
    assert links(7) == {"self": 7, "-2": 5, "-1": 6, "parent": 5, "first": 6, "before": 5}
    assert links(5)["last"] == 7


@pytest.mark.parametrize(
    ("text", "arc", "like", "unlike"),
    [
        ("d.word", (3, 2), (7, 6), (3, 1)),
        ("h.tag d.tag", (5, 4), (5, 7), (4, 5)),
        ("d.full", (5, 4), (5, 7), (5, 3)),
        ("d.-1.tag", (5, 3), (5, 7), (5, 4)),
        ("way", (5, 4), (7, 1), (4, 5)),
        ("span", (5, 3), (3, 1), (5, 4)),
        ("agreement", (5, 4), (5, 7), (5, 3)),
        ("guess", (5, 4), (7, 6), (6, 7)),
        ("peers", (5, 4), (5, 7), (5, 3)),
        ("between0", (2, 4), (5, 3), (2, 5)),
        ("s.tag", (5, 1, 3), (5, 2, 4), (5, 1, 2)),
    ],
)
def test_keys_are_equal_where_their_terms_are(nodes, text, arc, like, unlike):
    assert key(nodes, text, *arc) == key(nodes, text, *like) != key(nodes, text, *unlike)


def test_a_class_that_is_not_between_gives_no_feature(nodes):
    sites = ROOT + np.array([[5, 4, 5, 1], [5, 3, 5, 1]], np.int32)
    absent, present = Templates(["h.tag between0"], 64).find(nodes, sites)[:, 0]
    assert absent == -1 < present < 64


def test_keys_do_not_depend_on_the_block_that_a_site_falls_in(nodes):
    own, sites = Templates(templates.ARCS, KeyTable()), all_arcs(nodes).sites
    assert np.array_equal(
        own.keys(nodes, np.tile(sites, (3, 1))), np.tile(own.keys(nodes, sites), (3, 1))
    )


@pytest.mark.parametrize("width", [1, 3])
def test_prediction_and_training_sum_the_same_rows(nodes, width):
    own, sites = Templates(templates.ARCS, 256), all_arcs(nodes).sites
    weights = np.random.default_rng(0).normal(size=(256, width)).astype(np.float32)
    features, rows = ArcFeatures(own, nodes, sites), own.find(nodes, sites)
    expected = (weights[rows] * (rows >= 0)[..., None]).sum(1)
    assert np.allclose(features.project(weights, {}), expected, atol=1e-4)
    assert np.allclose(features.gather(weights)[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "rows"), [("x.tag", 4), ("h.up.tag", 4), ("tag", 4), ("way " * 7, 4), ("way", 3)]
)
def test_malformed_templates_are_refused(text, rows):
    with pytest.raises(ValueError, match=r"malformed|folded"):
        Templates([text], rows)


def test_arcs_are_all_those_within_reach(nodes, monkeypatch):
    def listed(*heads):
        batch = ArcEncoder({}).encode(all_arcs(nodes, *heads))
        return list(zip(batch.owners, batch["head"], batch["dependent"], strict=True))

    def within(reach):
        pairs = [(h, d) for h in range(8) for d in range(1, 8) if h != d]
        return [(0, 0, 1), *((2, h, d) for h, d in pairs if h == 0 or abs(h - d) <= reach)]

    assert listed() == within(7)
    monkeypatch.setattr("distrolearn.estimators.parser.pruning.REACH", 1)
    assert listed() == within(1)
    assert listed(HEADS) == within(2)


@pytest.mark.parametrize("part", [Arc(features="arcs"), Siblings(features="arcs")])
def test_the_parts_pass_the_checks(part):
    heads, dependents = np.array([(0, 1), (1, 2), (1, 3), (1, 4), (4, 2), (4, 3)] * 2).T
    check_part(part, examples=Batch(np.array([6, 6]), {}, {"head": heads, "dependent": dependents}))
