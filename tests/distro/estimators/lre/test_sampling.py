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
