import copy
from pathlib import Path

import conllu
import numpy as np
import pytest

from distrolearn import Chain, Emission, Model, Tagger, Transition, load
from distrolearn.benchmarks import time_model
from distrolearn.benchmarks.speed.threads import have_same_weights
from distrolearn.datasets import read_tagged
from distrolearn.datasets.formats.trees import format_tree
from distrolearn.datasets.sample import sample_path

SAVED = Path(__file__).parents[2] / "distro/saved/format-1"
WORDS, TAGS = read_tagged(sample_path())


def stages_of(rows):
    assert all(row["nanoseconds"] > 0 and row["rounds"] >= 3 for row in rows)
    *stages, whole = (row["stage"] for row in rows)
    assert whole == "whole call"
    return stages


def test_a_model_is_timed_on_slices_that_no_other_call_gets(tmp_path):
    class Watched(Model):
        def encode(self, X):
            seen.append([words[0] for words in X])
            return super().encode(X)

    seen = []
    model = Watched([Emission(), Transition()], Chain()).fit(WORDS[:20], TAGS[:20])
    seen.clear()
    rows = time_model(
        model, [[str(number), "owls"] for number in range(70)], plot=tmp_path / "a.svg"
    )
    assert stages_of(rows) == ["features", "scores", "search"]
    assert {(row["per"], row["call_size"]) for row in rows} == {("token", 20)}
    timed = [word for call in seen if call != seen[0] for word in call]
    assert sorted(map(int, timed)) == list(range(10, 70))
    assert "whole call" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("name", ["tagger", "tagger-composed"])
def test_a_saved_model_of_words_is_timed_on_a_file(name):
    rows = time_model(SAVED / f"{name}.distro", sample_path())
    assert stages_of(rows) == ["features", "scores", "search"]


def test_an_estimator_is_timed_by_the_models_within_it_and_is_left_as_it_was():
    parser = load(SAVED / "parser.distro").set_params(n_jobs=2)
    stages = stages_of(time_model(parser, sample_path()))
    assert {"tagger_", "model_", "all else"} <= {stage.split(".")[0] for stage in stages}
    assert parser.n_jobs == 2
    assert "encode" not in vars(parser.model_)


def test_token_lists_and_matrices_are_timed():
    sentences = conllu.parse(sample_path().read_text("utf-8"))[:20]
    assert "all else" in stages_of(time_model(SAVED / "tagger.distro", sentences))
    classifier = load(SAVED / "classifier-matrix.distro")
    rows = time_model(classifier, np.ones((14, classifier.model_.encoder.width)))
    assert stages_of(rows) == ["model_.encode", "model_.graphs", "all else"]
    assert (rows[0]["per"], rows[0]["call_size"]) == ("instance", 2)


@pytest.mark.parametrize(
    ("name", "line", "stages"),
    [
        (
            "classifier",
            lambda _: '{"text": "Owls hunt mice"}',
            ["model_.encode", "model_.graphs", "all else"],
        ),
        ("lre", lambda model: f"{model.concepts_[0]}\t{model.relations_[0]}\t?", ["completions"]),
        ("hlre", lambda model: format_tree(tuple(model.words_[-2:])), ["encode", "decode"]),
    ],
)
def test_the_other_kinds_are_timed_on_their_files(name, line, stages, tmp_path):
    model = load(SAVED / f"{name}.distro")
    (tmp_path / "input").write_text(f"{line(model)}\n" * 7)
    assert stages_of(time_model(model, tmp_path / "input")) == stages


def test_input_that_must_be_timed_twice_is_warned_of():
    with pytest.warns(UserWarning, match="timed twice"):
        time_model(SAVED / "tagger.distro", WORDS[:2])


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (Tagger(), WORDS, "not trained"),
        (WORDS, WORDS, "must be a trained model"),
        (SAVED / "tagger.distro", [], "input is empty"),
        (SAVED / "tagger.distro", iter(WORDS), "must be a list"),
        (SAVED / "tagger-own-features.distro", sample_path(), "from Python"),
    ],
)
def test_bad_arguments_are_refused(model, X, message):
    with pytest.raises(ValueError, match=message):
        time_model(model, X)


def test_one_changed_weight_of_an_inner_model_makes_another_estimator():
    parser = load(SAVED / "parser.distro")
    other = copy.deepcopy(parser)
    assert have_same_weights(parser, other)
    other.tagger_.model_.weights_["0.core"].flat[0] += 1
    assert not have_same_weights(parser, other)
