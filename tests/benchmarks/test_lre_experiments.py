from functools import partial

import numpy as np
import pytest

from distrolearn import HLRE, LRE
from distrolearn.benchmarks import lre_experiments, lre_families
from distrolearn.benchmarks.raam import RAAM, _layer
from distrolearn.datasets import family_tree


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    for module in (lre_experiments, lre_families):
        monkeypatch.setattr(module, "LRE", lambda **own: LRE(**own | {"restarts": 1, "epochs": 2}))
    monkeypatch.setattr(lre_experiments, "HLRE", lambda **own: HLRE(**own | {"restarts": 1}))
    monkeypatch.setattr(lre_experiments, "RAAM", partial(RAAM, steps=50))


def test_errors_are_counted_as_the_paper_does(monkeypatch):
    class Oracle:
        concepts_, relations_ = ["a", "b", "c"], ["r"]

        def probabilities(self, head, relation, _):
            return {"a": 0.1, "b": 0.4, "c": 0.1, None: 0.3 if head != "c" else 0.5}

    facts = [("a", "r", "b"), ("b", "r", "c")]
    assert lre_families.wrong_facts(Oracle(), facts) == [("b", "r", "c")]
    assert lre_families.wrong_queries(Oracle(), facts) == {("b", "r"): {"b"}}


@pytest.mark.parametrize(
    ("name", "rows"), [("family-tree", 6), ("dont-know", 2), ("large-family", 2), ("hlre", 4)]
)
def test_each_experiment_sets_the_default_beside_the_paper(name, rows):
    results = lre_experiments.EXPERIMENTS[name](None, splits=1)["results"]
    assert len(results) == rows
    assert "published" in results[0]["method"] + results[1]["method"]
    assert results[-1]["method"] == "default"


def test_link_prediction_reads_the_graphs_that_there_are(tmp_path):
    with pytest.raises(FileNotFoundError, match="--data"):
        lre_experiments.link_prediction_experiment(None)
    facts = family_tree()
    (tmp_path / "umls").mkdir()
    dev, test = facts[::29], facts[14::29]
    train = [fact for fact in facts if fact not in dev + test]
    for name, rows in {"train": train, "dev": dev, "test": test}.items():
        (tmp_path / "umls" / f"{name}.tsv").write_text("\n".join(map("\t".join, rows)))
    results = lre_experiments.link_prediction_experiment(tmp_path)["results"]
    assert [row["graph"] for row in results] == ["umls"] * 3
    assert 0.5 < results[1]["mrr"] <= 1


def test_raam_has_the_right_gradient_and_learns_trees():
    raam = RAAM(dict(zip("abc", np.eye(6), strict=False)), steps=1500)
    pairs = np.random.default_rng(0).random((4, 12))

    def error():
        return ((_layer(_layer(pairs, raam.compressor), raam.reconstructor) - pairs) ** 2).sum() / 2

    for layer, slope in zip(
        (raam.compressor, raam.reconstructor), raam.gradients(pairs)[1], strict=True
    ):
        before, move = error(), 1e-7 * np.random.default_rng(1).normal(size=layer.shape)
        layer += move
        assert error() - before == pytest.approx(np.vdot(slope, move), rel=1e-3)
    trees = [("a", "b"), (("a", "b"), "c"), ("c", "a")]
    assert raam.fit(trees).score(trees) == 1
    assert ("a", "b") in raam.generate(2)
