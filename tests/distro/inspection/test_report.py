import json

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn import Classifier, Emission, Estimator, LabelSet, Model, Multiclass, Stage, Tagger
from distrolearn.cli.app import app
from distrolearn.inspection import describe, geometry, label_rank, nearest_labels

TEXTS, TOPICS = ["owl and", "car and", "pie and"] * 3, ["[red]", "$x^$", "\x1b[2J"] * 3
VECTORS = {"a": [1, 0, 0], "b": [0.9, 0.1, 0], "c": [0, 1, 0], "d": [-1, 0.5, 0]}


@pytest.fixture(scope="module")
def custom():
    labels = {"label": LabelSet(vectors=VECTORS)}
    model = Model([Emission()], Multiclass(), labels=labels, stages=[Stage(epochs=9)])
    X = [{"ant": 1}, {"bee": 1}, {"cat": 1}, {"dog": 1}]
    return model.fit(X, list("abcd"), dev=(X, list("abcd")))


def test_nearest_labels_and_rank(custom, monkeypatch):
    monkeypatch.setattr(geometry, "_ROWS_AT_ONCE", 3)
    assert nearest_labels(custom, 2) == {
        "a": ["b", "c"],
        "b": ["a", "c"],
        "c": ["d", "b"],
        "d": ["c", "b"],
    }
    assert nearest_labels(custom, 9, limit=1, farthest=True) == {"a": ["d", "c", "b"]}
    assert label_rank(custom) == 2


def test_a_custom_model(custom):
    report = json.loads(json.dumps(describe(custom, count=1)))
    assert report["label_sets"]["label"] == {
        "labels": 4, "vectors": "given", "dimension": 3, "rank": 2, "rank_tolerance": 0.001
    }  # fmt: skip
    expected = np.linalg.svd(list(VECTORS.values()), compute_uv=False)
    assert report["singular_values"]["label"] == pytest.approx(expected, abs=1e-3)
    assert report["settings"]["learner"]["StructuredSVM"]["margin"] == custom.learner.margin
    assert [row["epoch"] for row in report["training"]][::4] == [1, 9]
    assert report["strongest_features"]["d"] == ["dog"]


@pytest.mark.parametrize("dim", ["auto", "one-hot"])
def test_strongest_features_of_a_classifier(dim):
    report = describe(Classifier(dim=dim, epochs=3).fit(TEXTS, TOPICS), count=1)
    assert report["strongest_features"] == {"[red]": ["owl"], "$x^$": ["car"], "\x1b[2J": ["pie"]}
    assert ("nearest_labels" in report) == ("farthest_labels" in report) == (dim == "auto")


def test_strongest_features_of_a_tagger():
    words, tags = [["owls", "hunt"], ["hunt", "owls"]] * 3, [["N", "V"], ["V", "N"]] * 3
    report = describe(Tagger(epochs=3).fit(words, tags), count=100)
    assert any("owls" in name for name in report["strongest_features"]["N"])
    assert report["nearest_labels"] == {"N": ["V"], "V": ["N"]}


class Listed(Emission):
    def __init__(self, words):
        super().__init__()
        self.words = words


def test_a_long_argument_of_a_part_is_only_counted():
    parts = [Listed({"b", "a"}), Listed([str(number) for number in range(2000)])]
    report = describe(Tagger(parts=parts, epochs=1).fit([["owls", "hunt"]], [["N", "V"]]))
    short, long = report["settings"]["parts"]
    assert short == {"Listed": {"words": ["a", "b"]}}
    assert long == {"Listed": {"words": "2,000 items"}}


def test_an_estimator_with_no_model_shows_its_settings():
    class Constant(Estimator):
        def __init__(self, label):
            self.label = label
            self.count_ = 1

    assert describe(Constant("N")) == {"model": "Constant", "settings": {"label": "N"}}


def test_an_untrained_model_is_refused():
    with pytest.raises(ValueError, match="not trained"):
        describe(Tagger())


def test_the_command_keeps_labels_as_text(tmp_path):
    Classifier(epochs=3).fit(TEXTS, TOPICS).save(model := str(tmp_path / "model.png"))
    result = CliRunner().invoke(app, ["inspect", model, "--plot", str(tmp_path / "out.svg")])
    for output in (result.stdout, (tmp_path / "out.svg").read_text()):
        assert all(text in output for text in ("[red]", "$x^$", r"\x1b[2J"))
    result = CliRunner().invoke(app, ["inspect", model, "--json"])
    assert json.loads(result.stdout)["settings"]["epochs"] == 3
    result = CliRunner().invoke(app, ["inspect", model, "--plot", model])
    assert "also an input" in str(result.exception)
