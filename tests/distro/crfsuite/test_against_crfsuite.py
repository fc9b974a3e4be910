"""The drop-in beside the original."""

import inspect

import numpy as np
import pytest

from distrolearn import ModelFileError
from distrolearn.base.strings import split_packed
from distrolearn.crfsuite import CRF
from distrolearn.crfsuite.inputs import read_attributes

original = pytest.importorskip("sklearn_crfsuite")
pycrfsuite = pytest.importorskip("pycrfsuite")


def test_the_arguments_and_public_names_are_the_same():
    def arguments(function):
        return [(own.name, own.default) for own in inspect.signature(function).parameters.values()]

    for name, member in vars(original.CRF).items():
        if name == "__init__" or not (name.startswith("_") or "_request" in name):
            assert hasattr(CRF, name)
            if inspect.isfunction(member):
                assert arguments(getattr(CRF, name)) == arguments(member)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.3, "c2": 0.1},
        {"c1": 0.3, "c2": 0.1, "all_possible_states": True, "all_possible_transitions": True},
        {"min_freq": 3, "all_possible_transitions": True},
        {"min_freq": -1000},
    ],
    ids=str,
)
def test_the_converged_weights_are_the_same(settings, data):
    theirs, ours = (kind(delta=1e-9, **settings).fit(*data) for kind in (original.CRF, CRF))
    assert ours.training_log_.featgen_num_features == theirs.training_log_.featgen_num_features
    assert ours.training_log_.last_iteration.keys() == theirs.training_log_.last_iteration.keys()
    assert ours.history_[-1]["loss"] * len(data[0]) == pytest.approx(
        theirs.training_log_.last_iteration["loss"], rel=1e-5
    )
    for name in ("state_features_", "transition_features_"):
        own, other = getattr(ours, name), getattr(theirs, name)
        assert max(abs(own.get(pair, 0) - other.get(pair, 0)) for pair in own | other) < 0.02
        assert abs(len(own) - len(other)) <= 1  # One may be within rounding of 0.
    assert ours.classes_ == theirs.classes_
    assert ours.attributes_ == theirs.attributes_


def test_under_l1_it_takes_the_same_steps(data):
    theirs, ours = (
        kind(c1=0.1, c2=0.1, max_iterations=25).fit(*data) for kind in (original.CRF, CRF)
    )
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=1e-5)


def test_the_log_has_the_same_figures_for_a_dev_set(data):
    theirs, ours = (
        kind(c1=0.1, max_iterations=3).fit(*data, *data).training_log_.last_iteration
        for kind in (original.CRF, CRF)
    )
    assert ours.keys() == theirs.keys()
    for label, score in theirs.pop("scores").items():
        assert ours["scores"][label] == pytest.approx(score, abs=1e-4)
    for name in theirs.keys() - {"time", "error_norm"}:
        assert ours[name] == pytest.approx(theirs[name], rel=1e-4), name


@pytest.mark.parametrize(
    "token",
    [
        {"a": "b", "c": True, "d": False, "e": -2, "f": 0.5, "": "", "e\u0301": "é"},
        ["a", "b=c"],
        ("a", b"b"),
        {"a": {"b": "c", "d": ["e", "f"], "g": {"h": 2}}, "i": {"j"}, "k": []},
        {b"a": b"b", np.str_("c"): np.str_("d"), "e": np.float32(2), "f": np.True_, "g": 2**40},
        {"a": "b\0c", "d": 1},
    ],
    ids=ascii,
)
def test_tokens_give_the_same_attributes(token):
    _, names, values = read_attributes([[token]], 0, with_zeros=True)
    found = dict(zip(split_packed(names), values.tolist(), strict=True))
    assert [found] == pycrfsuite.ItemSequence([token]).items()


def test_its_model_file_opens_and_predicts_alike(data, tmp_path):
    X, y = data
    path = str(tmp_path / "model.crfsuite")
    theirs = original.CRF(c1=0.1, model_filename=path).fit(X, y)
    ours = CRF(model_filename=path)
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=1e-5)
    assert ours.attributes_ == theirs.attributes_
    assert ours.score(X, y) == theirs.score(X, y)
    for sentences in (X, X[-1:] * 2, [], [[]], list(map(pycrfsuite.ItemSequence, X))):
        for method in ("predict", "predict_marginals"):
            found, expected = (getattr(crf, method)(sentences) for crf in (ours, theirs))
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            for own, other in zip(found, expected, strict=True):
                assert list(own) == [pytest.approx(item, abs=1e-5) for item in other]
    assert ours.predict(iter(map(iter, X))).tolist() == theirs.predict(X).tolist()


def test_a_damaged_model_file_of_its_is_refused(data, tmp_path):
    path = tmp_path / "model.crfsuite"
    original.CRF(max_iterations=5, model_filename=str(path)).fit(*data)
    whole = path.read_bytes()
    count_at, features_at = 56, 60
    label_at = whole.index(data[1][0][0].encode() + b"\0", whole.index(b"CQDB"))

    def overwritten(at, new):
        return whole[:at] + new + whole[at + len(new) :]

    for damaged in (
        whole[:200],
        overwritten(count_at, b"\1\0\0\0"),
        overwritten(features_at, b"\7"),
        overwritten(features_at, bytes(40)),
        overwritten(label_at, b"\0"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match="truncated or damaged"):
            CRF(model_filename=path).predict(data[0])
