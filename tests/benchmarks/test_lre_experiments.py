import pytest

from distrolearn import LRE
from distrolearn.benchmarks import lre_experiments, lre_families
from distrolearn.datasets import family_tree


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    for module in (lre_experiments, lre_families):
        monkeypatch.setattr(module, "LRE", lambda **own: LRE(**own | {"restarts": 1, "epochs": 3}))


def test_errors_are_counted_as_the_paper_does():
    class Oracle:
        concepts_, relations_ = ["a", "b", "c"], ["r"]

        def probabilities(self, head, relation, _):
            return {"a": 0.1, "b": 0.4, "c": 0.1, None: 0.3 if head != "c" else 0.5}

    facts = [("a", "r", "b"), ("b", "r", "c")]
    assert lre_families.wrong_facts(Oracle(), facts) == [("b", "r", "c")]
    assert lre_families.wrong_queries(Oracle(), facts) == {("b", "r"): {"b"}}


def results(name):
    return lre_experiments.EXPERIMENTS[name](None, splits=1)["results"]


def test_on_the_family_tree_g_beats_d_and_the_default_beats_both():
    d, g, default = (row for row in results("family-tree") if row["held_out"] == 28)
    assert [row["method"][0] for row in (d, g)] == ["D", "G"]
    assert d["held_out_right"] < 0.4 < g["held_out_right"] < default["held_out_right"]
    assert default["held_out_right"] > 0.85


@pytest.mark.parametrize(
    ("name", "queries", "most_wrong"), [("dont-know", 288, 0.05), ("large-family", 588, 0.12)]
)
def test_the_default_answers_more_queries_than_the_published_rule(name, queries, most_wrong):
    published, default, repeating = results(name)
    assert (published["method"], default["method"]) == ("G and F as published", "default")
    assert published["queries"] == default["queries"] == queries
    assert default["median_wrong"] < min(published["median_wrong"], most_wrong * queries)
    assert default["median_wrong"] < repeating["median_wrong"]
    assert default["test_found"] > 0.5
    assert default["mean_own_relative"] == 0 < published["mean_own_relative"]


def test_link_prediction_reads_the_graphs_that_there_are(tmp_path):
    with pytest.raises(FileNotFoundError, match="--data"):
        lre_experiments.link_prediction_experiment(None)
    facts = family_tree()
    (tmp_path / "umls").mkdir()
    dev, test = facts[::29], facts[14::29]
    train = [fact for fact in facts if fact not in dev + test]
    for name, split in {"train": train, "dev": dev, "test": test}.items():
        (tmp_path / "umls" / f"{name}.tsv").write_text("\n".join(map("\t".join, split)))
    rows = lre_experiments.link_prediction_experiment(tmp_path)["results"]
    assert [row["graph"] for row in rows] == ["umls"] * 5
    mrr = {row["method"]: row["mrr"] for row in rows}
    assert 0.5 < mrr["default"] <= 1
    alone = lre_experiments.LRE(rule_steps=0).fit(train, dev=dev)
    assert mrr["embedding alone"] == alone.evaluate(test, known=dev)["mrr"]
