import numpy as np
import pytest

from distrolearn import Tree
from distrolearn.estimators.parser import templates
from distrolearn.features.arcs.features import ArcFeatures, Templates
from distrolearn.features.arcs.keys import NO_KEY
from distrolearn.features.arcs.nodes import LINKS, Nodes
from distrolearn.features.arcs.sites import arcs_within
from distrolearn.features.hashing import KeyTable
from distrolearn.features.packing import pack
from distrolearn.features.tags import Tags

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
        rows = zip(LINKS, nodes.tables.links[ROOT + word].tolist(), strict=True)
        return {name: row - ROOT for name, row in rows if row != len(nodes.tables.links) - 1}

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
    own, sites = Templates(templates.ARCS, KeyTable()), arcs_within(nodes, nodes.lengths).sites
    assert np.array_equal(
        own.keys(nodes, np.tile(sites, (7, 1))), np.tile(own.keys(nodes, sites), (7, 1))
    )


@pytest.mark.parametrize("width", [1, 3])
def test_prediction_and_training_sum_the_same_rows(nodes, width):
    own, sites = Templates(templates.ARCS, 256), arcs_within(nodes, nodes.lengths).sites
    weights = np.random.default_rng(0).normal(size=(256, width)).astype(np.float32)
    features, rows = ArcFeatures(own, nodes, sites), own.find(nodes, sites)
    expected = (weights[rows] * (rows >= 0)[..., None]).sum(1)
    assert np.allclose(features.project(weights, {}), expected, atol=1e-4)
    assert np.allclose(features.gather(weights)[0], expected, atol=1e-4)


def test_weights_that_bytes_hold_are_read_as_bytes_and_sum_alike(nodes):
    own, sites = Templates(templates.ARCS, 256), arcs_within(nodes, nodes.lengths).sites
    weights = np.random.default_rng(0).integers(-127, 128, (256, 1)).astype(np.float32) / 32
    features, memo = ArcFeatures(own, nodes, sites), {}
    assert np.array_equal(features.project(weights, memo), features.gather(weights)[0])
    assert memo["bytes"] is not None


@pytest.mark.parametrize(
    ("text", "rows"), [("x.tag", 4), ("h.up.tag", 4), ("tag", 4), ("way " * 7, 4), ("way", 3)]
)
def test_malformed_templates_are_refused(text, rows):
    with pytest.raises(ValueError, match=r"malformed|folded"):
        Templates([text], rows)


def test_arcs_are_all_those_within_reach(nodes):
    def listed(reach):
        batch = arcs_within(nodes, np.full(3, reach)).lay_out()
        return list(zip(batch.owners, batch["head"], batch["dependent"], strict=True))

    def within(reach):
        pairs = [(h, d) for h in range(8) for d in range(1, 8) if h != d]
        return [(0, 0, 1), *((2, h, d) for h, d in pairs if h == 0 or abs(h - d) <= reach)]

    for reach in (1, 2, 7, 100):
        assert listed(reach) == within(reach)


def test_unbounded_arcs_lie_as_a_tree_lays_them_out(nodes):
    own = arcs_within(nodes, nodes.lengths).lay_out()
    expected = Tree().lay_out(nodes.lengths)
    assert own.lengths.tolist() == expected.lengths.tolist()
    for name, column in expected.columns.items():
        assert own[name].tolist() == column.tolist()


def test_some_of_the_sentences_know_their_own_tokens(nodes):
    last = arcs_within(nodes.take(slice(1, 3)), np.full(2, 1))
    assert list(last.tokens()) == WORDS[2]
    assert last.lay_out()["anchor"][:7].tolist() == list(range(7))


def chained_key(template, values):
    """A key in Python's own integers."""
    key = (template + 1) << 32
    for value in values:
        mixed = (key ^ value) * 0x9FB21C651E98DF25 % 2**64
        mixed = (mixed ^ mixed >> 32) * 0x9FB21C651E98DF25 % 2**64
        key = ((mixed ^ mixed >> 32) + key) % 2**64
    return key


def test_keys_chain_their_terms_and_fold_by_their_lowest_bits(nodes):
    texts = ["way", "h.word d.-1.word way"]
    site = ROOT + np.array([[5, 4, 5, 1]], np.int32)
    words = nodes.tables.attributes[ROOT:, 0].tolist()
    expected = [chained_key(0, [1]), chained_key(1, [words[5], words[3], 1])]
    assert Templates(texts, KeyTable()).keys(nodes, site).tolist() == [expected]
    assert Templates(texts, 1024).find(nodes, site).tolist() == [[key % 1024 for key in expected]]


def test_additive_rows_are_equal_just_where_keys_are(nodes):
    own = Templates(templates.ARCS, 1 << 30, additive=True)
    sites = arcs_within(nodes, nodes.lengths).sites
    keys, rows = own.keys(nodes, sites).ravel(), own.find(nodes, sites).ravel()
    assert np.array_equal(keys == NO_KEY, rows < 0)
    assert len(set(keys)) == len(set(rows)) == len(set(zip(keys, rows, strict=True)))


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_the_gradient_of_single_weights_is_that_of_their_sum(nodes, dropout):
    own = Templates(templates.ARCS, 64, additive=True)
    features = ArcFeatures(own, nodes, arcs_within(nodes, nodes.lengths).sites)
    random = np.random.default_rng(0)
    weights = random.normal(size=(64, 1))
    core, scatter = features.gather(weights, dropout, seed=7)
    slopes = random.normal(size=core.shape) * (random.random(core.shape) < 0.3)
    values, rows = scatter(slopes)
    gradient = np.zeros_like(weights)
    gradient[rows] = values
    changes = [
        features.gather(weights + step[:, None], dropout, 7)[0] - core for step in np.eye(64)
    ]
    assert np.allclose(gradient[:, 0], [np.vdot(change, slopes) for change in changes])


@pytest.mark.parametrize("width", [1, 3])
def test_dropout_leaves_out_its_share_of_templates(nodes, width):
    own = Templates(templates.ARCS, 64, additive=True)
    features = ArcFeatures(own, nodes, arcs_within(nodes, nodes.lengths).sites)
    ones = np.ones((64, width))
    whole = features.project(ones, {})
    shares = np.array([features.gather(ones, 0.25, seed)[0] / whole for seed in range(50)])
    assert shares.mean() == pytest.approx(1, abs=0.03)
    assert 0.03 < shares.std(0).mean() < 0.12
