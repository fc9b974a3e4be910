"""The recipe for large graphs, which samples negatives."""

import numpy as np
import pytest

from distrolearn import LRE, Monitor
from distrolearn.estimators.lre import build, defaults, queries
from distrolearn.estimators.lre.facts import Facts


def test_the_large_recipe_generalises_and_resumes(monkeypatch, tmp_path):
    monkeypatch.setattr(defaults, "MOST_CELLS_IN_A_DENSE_GRAPH", 0)
    pairs = [(f"left {index}", f"right {index}") for index in range(600)]
    facts = [(a, "likes", b) for a, b in pairs] + [(b, "liked by", a) for a, b in pairs]
    train, test = facts[:-50], facts[-50:]
    settings = {"dim": 16, "epochs": 10}
    model = LRE(**settings).fit(train)
    assert model.model_.stages[0].negatives < len(model.concepts_)
    assert model.score(test) > 0.5

    class Stopping(Monitor):
        def report(self, record):
            if record["epoch"] == 8:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        LRE(**settings).fit(train, monitor=Stopping(checkpoint=tmp_path / "state"))
    resumed = LRE(**settings).fit(
        train, monitor=Monitor(checkpoint=tmp_path / "state", resume=True)
    )
    assert np.array_equal(resumed.vectors(), model.vectors())
    before = model.vectors()
    assert (
        model.add([("new", "likes", "right 3")]).predict([("new", "likes", "?")])[0][2] == "right 3"
    )
    assert np.array_equal(model.vectors()[:-1], before)


TREE = [(f"node {index}", "parent", f"node {index // 3}") for index in range(1, 1600)]
HUBS = [(f"node {index}", "is", f"class {index % 2}") for index in range(1600)]
KINDS = [(f"node {index}", f"kind {index}", f"node {index + 1}") for index in range(40)]
CROWD = [(head, f"kind {kind}", tail) for head, _, tail in TREE for kind in range(5)]


@pytest.mark.parametrize(
    ("facts", "settings", "is_sparse"),
    [
        pytest.param(TREE, {}, True, id="tree"),
        pytest.param([("node 1", "node 2", "meet at", "node 0"), *TREE], {}, True, id="wide"),
        pytest.param(TREE + KINDS, {"basis": 0}, True, id="many relations and no basis"),
        pytest.param(TREE + KINDS, {}, False, id="many relations"),
        pytest.param(TREE + HUBS[:100], {}, False, id="hubs as answers"),
        pytest.param(TREE + [fact[::-1] for fact in HUBS[:100]], {}, False, id="hubs as heads"),
        pytest.param(TREE * 5, {}, True, id="repeated facts"),
        pytest.param(TREE + TREE[:1] * 50, {}, True, id="one fact repeated"),
        pytest.param(TREE[:1200], {"restarts": 1}, False, id="too few concepts to be large"),
        pytest.param(TREE + CROWD, {}, False, id="many facts a concept"),
        pytest.param(TREE, {"basis": 2}, False, id="basis"),
        pytest.param(TREE, {"learner": "svm"}, False, id="hinge"),
    ],
)
def test_only_a_sparse_graph_starts_at_the_identity_with_a_low_alpha(facts, settings, is_sparse):
    model = LRE(dim=8, epochs=2, rule_steps=0, **settings).fit(facts)
    assert (model.matrix("parent").diagonal().mean() > 0.7) == is_sparse
    assert (model.model_.stages[-1].alpha == 0.5) == is_sparse


def test_a_sparse_graph_trains_for_twice_as_long():
    def epochs(rows):
        return build.choose(Facts().including(rows), LRE().get_params()).epochs

    assert epochs(TREE) == 2 * epochs(TREE + CROWD)


def test_hubs_neither_make_the_loss_leap_nor_are_lost_as_answers():
    held_out = HUBS[::9]
    model = LRE(dim=32, rule_steps=0).fit(TREE + [fact for fact in HUBS if fact not in held_out])
    losses = [record["loss"] for record in model.model_.history_]
    assert np.diff(losses).max() < 0.1
    assert model.evaluate(held_out)["tail_mrr"] > 0.2  # From the identity it would be under 0.1.


@pytest.mark.parametrize(("learner", "is_in_pieces"), [("crf", True), ("svm", False)])
def test_a_hinge_sees_all_of_a_query_at_once(monkeypatch, learner, is_in_pieces):
    def vectors():
        return LRE(dim=8, epochs=1, rule_steps=0, learner=learner).fit(TREE + HUBS).vectors()

    def left_whole(target, most_answers):
        return np.arange(len(target.counts)), target

    usual = vectors()
    monkeypatch.setattr(queries, "_in_pieces", left_whole)
    assert np.array_equal(vectors(), usual) != is_in_pieces
