"""The recipe for large graphs, which samples negatives."""

import numpy as np
import pytest

from distrolearn import LRE, Monitor
from distrolearn.estimators.lre import defaults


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


def test_a_sparse_graph_starts_with_each_concept_near_its_neighbours(monkeypatch):
    monkeypatch.setattr(defaults, "MOST_CELLS_IN_A_DENSE_GRAPH", 0)
    tree = [(f"node {index}", "parent", f"node {index // 3}") for index in range(1, 1200)]
    wider = [("node 1", "node 2", "meet at", "node 0")]

    def mean_of_the_diagonal(**settings):
        model = LRE(dim=8, epochs=1, rule_steps=0, **settings).fit(wider + tree)
        return model.matrix("parent").diagonal().mean()

    assert mean_of_the_diagonal() > 0.7
    assert abs(mean_of_the_diagonal(basis=2)) < 0.3
    monkeypatch.setattr(defaults, "MOST_FACTS_A_CONCEPT_IN_A_SPARSE_GRAPH", 0)
    assert abs(mean_of_the_diagonal()) < 0.3
