"""The drop-in by itself."""

import copy
import itertools
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from distrolearn import ModelFileError, Tagger, load
from distrolearn.base.errors import DataWarning, Interrupted
from distrolearn.crfsuite import CRF, attributes, metrics, scorers, training_log
from distrolearn.deploying.compiling import compile_for_model

FITTED = "tagger classes size num_attributes attributes state_features transition_features"


@pytest.fixture(scope="module")
def crf(data):
    return CRF(c1=0.2, c2=0.1).fit(*data)


def test_before_fit_the_attributes_are_none():
    assert [getattr(CRF(), f"{name}_") for name in [*FITTED.split(), "training_log"]] == [None] * 8
    with pytest.raises(AttributeError, match="call fit first"):
        CRF().predict([[{"a": 1}]])


def test_probabilities_and_labels_follow_from_the_weights_that_it_shows(crf, data):
    sentence = [{"word": "é3", "size": 2.0}, {"word": "new", "big": True}, ["bias", "word:é4"]]
    values = [{"word:é3": 1, "size": 2}, {"big": 1}, {"bias": 1, "word:é4": 1}]
    scores = {}
    for path in itertools.product(crf.classes_, repeat=3):
        score = sum(crf.transition_features_.get(pair, 0) for pair in itertools.pairwise(path))
        for own, label in zip(values, path, strict=True):
            score += sum(crf.state_features_.get((name, label), 0) * own[name] for name in own)
        scores[path] = np.exp(score)
    total = sum(scores.values())
    best = max(scores, key=scores.get)

    assert crf.predict_single(sentence) == crf.tagger_.tag() == list(best)
    assert crf.tagger_.probability(best) == pytest.approx(scores[best] / total, rel=1e-4)
    for position, marginals in enumerate(crf.predict_marginals_single(sentence)):
        for label in crf.classes_:
            expected = sum(scores[path] for path in scores if path[position] == label) / total
            assert marginals[label] == pytest.approx(expected, abs=1e-5)
            assert crf.tagger_.marginal(label, position) == pytest.approx(expected, abs=1e-5)
    assert all(crf.state_features_.values())
    assert set(crf.attributes_) == {name for name, _ in crf.state_features_}


def test_it_survives_files_pickles_and_copies(crf, data, tmp_path):
    X, _ = data
    crf.save(tmp_path / "crf")
    assert (tmp_path / "crf").stat().st_size == crf.size_
    twins = [load(tmp_path / "crf"), pickle.loads(pickle.dumps(crf)), copy.deepcopy(crf)]
    for twin in twins:
        assert twin.get_params() == crf.get_params()
        assert twin.training_log_.iterations == crf.training_log_.iterations
    for twin in [*twins, CRF(model_filename=tmp_path / "crf")]:
        assert twin.state_features_ == crf.state_features_
        assert twin.predict(X).tolist() == crf.predict(X).tolist()
    assert clone(crf).classes_ is None


def test_fit_writes_model_filename_and_forgets_the_old_model(data, tmp_path):
    crf = CRF(model_filename=tmp_path / "crf", max_iterations=3).fit(*data)
    assert "O" in crf.classes_
    crf.fit([[["a"], ["b"]]], [["Z", "A"]])
    assert crf.classes_ == CRF(model_filename=tmp_path / "crf").classes_ == ["Z", "A"]
    assert load(tmp_path / "crf").model_filename is None

    Tagger(epochs=1).fit([["a", "b"]], [["A", "B"]]).save(tmp_path / "tagger")
    with pytest.raises(ModelFileError, match="holds a Tagger"):
        CRF(model_filename=tmp_path / "tagger").predict([])


def test_a_sparse_model_has_a_small_file():
    X = [[[f"word{n}"]] for n in range(2000)]
    crf = CRF(max_iterations=2).fit(X, [[f"L{n % 100}"] for n in range(2000)])
    assert crf.size_ < 30 * len(crf.state_features_)
    assert pickle.loads(pickle.dumps(crf)).state_features_ == crf.state_features_


def test_a_search_of_scikit_learn_runs(data):
    search = GridSearchCV(
        CRF(max_iterations=10), {"c1": np.array([1e4, 0.1])}, cv=2, scoring=scorers.flat_accuracy
    )
    assert search.fit(*data).best_params_ == {"c1": 0.1}
    X, y = data
    assert search.best_estimator_.score(X, y) == metrics.flat_accuracy_score(y, search.predict(X))


def test_metrics_count_tokens_or_whole_sentences():
    gold = [["A", "B"], ["B", "B"]]
    found = np.array([["A", "B"], ["A", "B"]], dtype=object)
    assert metrics.sequence_accuracy_score(gold, found) == 0.5
    assert metrics.flat_precision_score(gold, found, pos_label="A") == 0.5
    assert metrics.flat_recall_score(gold, found, pos_label="A") == 1
    assert metrics.flat_f1_score(gold, found, pos_label="B") == pytest.approx(0.8)
    assert metrics.flat_fbeta_score(gold, found, 2, pos_label="A") == pytest.approx(5 / 6)
    assert "0.667" in metrics.flat_classification_report(gold, found, ["B"], digits=3)


def test_only_metrics_and_scorers_need_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; from distrolearn.crfsuite import CRF;"
        "print(CRF(c1=1)); from distrolearn.crfsuite import scorers"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "CRF(c1=1)\n"
    assert 'needs the "sklearn" extra' in done.stderr


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "PA", "arow"])
def test_each_algorithm_learns_and_warns_once_of_what_cannot_apply(algorithm, data):
    with warnings.catch_warnings(action="error"):
        crf = CRF(algorithm, max_iterations=10).fit(*data)
    assert crf.score(*data) > 0.8
    assert not any(label == "START" for _, label in crf.transition_features_)
    with pytest.warns(UserWarning, match="arguments: calibration_eta, gamma") as caught:
        CRF(algorithm, max_iterations=1, calibration_eta=0.2, gamma=1).fit(*data)
    assert len(caught) == 1


def test_the_stopping_arguments_stop_it(data):
    def iterations(**settings):
        return len(CRF(**settings).fit(*data).training_log_.iterations)

    assert iterations(max_iterations=4) == 4
    assert iterations(delta=1, period=3) == 3
    assert iterations(epsilon=0.5) < iterations() == iterations(max_iterations=0) < 100


def test_a_dev_set_is_logged_and_changes_nothing(crf, data, capsys):
    X, y = data
    wrong = [["O"] * len(labels) for labels in y]
    watched = clone(crf).set_params(verbose=True).fit(X, y, X, wrong)
    assert watched.state_features_ == crf.state_features_
    log = watched.training_log_
    assert log.last_iteration["item_accuracy_float"] == crf.score(X, wrong)
    assert capsys.readouterr().out == "".join(log.log)


def test_control_c_leaves_the_model_so_far(data, monkeypatch):
    def interrupt(self, done):
        raise KeyboardInterrupt

    expected = CRF(max_iterations=1).fit(*data).state_features_
    monkeypatch.setattr(training_log.Logger, "advance", interrupt)
    crf = CRF()
    with pytest.raises(Interrupted):
        crf.fit(*data)
    assert crf.state_features_ == expected


@pytest.mark.parametrize("settings", [{"c1": 1e6}, {"min_freq": 1e6}, {"c2": 0}, {"c2": 1e4}])
def test_extreme_settings_give_a_model(settings, data):
    X, y = data
    with warnings.catch_warnings(action="error"):
        crf = pickle.loads(pickle.dumps(CRF(**settings).fit(X, y)))
    assert list(map(len, crf.predict(X))) == list(map(len, y))


def test_it_warns_if_huge_values_leave_it_stuck():
    with pytest.warns(DataWarning, match="scale down"):
        CRF().fit([[{"time": 1e12}, {"time": 2e12}, {"time": 3e12}]], [["A", "B", "A"]])


def test_min_freq_is_the_remedy_for_too_little_memory(monkeypatch):
    monkeypatch.setattr("distrolearn.core.scorer.memory_limit", lambda: 1000)
    X = [[["common", f"rare{n}"]] for n in range(100)]
    with pytest.raises(ValueError, match="GB: set min_freq=2"):
        CRF().fit(X, [["A"], ["B"], ["A"], ["A"]] * 25)
    assert CRF(min_freq=2).fit(X, [["A"], ["B"], ["A"], ["A"]] * 25).attributes_ == ["common"]


def test_a_subclass_may_have_its_own_constructor(crf, data):
    class Sparse(CRF):
        def __init__(self, strength):
            super().__init__(c1=strength, c2=0.1)

    assert Sparse(0.2).fit(*data).state_features_ == crf.state_features_


def test_tokens_may_have_no_features_and_sentences_no_tokens():
    crf = CRF().fit([[{}, []], []], [["A", "B"], []])
    assert crf.predict([[], [{}, {"new": 1}]]).tolist() == [[], ["A", "B"]]
    assert crf.predict([]).shape == crf.predict_marginals([]).shape == (0,)
    assert crf.predict_single([]) == crf.predict_marginals_single([]) == []


@pytest.mark.parametrize(
    ("token", "error", "message"),
    [
        ({"a": None}, TypeError, "has None as the feature 'a'"),
        ({"a": {"b": ("c",)}}, TypeError, "has .* as the feature 'a:b'"),
        ({1: "a"}, TypeError, "has a feature whose name is 1"),
        (3, TypeError, "is 3, not a dict"),
        ({"a": np.nan}, ValueError, "has nan"),
        ({"a": 10**400}, ValueError, "has inf"),
    ],
)
def test_a_bad_token_is_placed(crf, token, error, message, monkeypatch):
    monkeypatch.setattr(attributes, "_TOKENS_AT_ONCE", 2)
    with pytest.raises(error, match=f"token 1 of sentence 2 {message}"):
        crf.predict([[{}], [{}, {}], [{}, token]])


def test_other_bad_input_is_refused(crf):
    X = [[{"a": 1}, {"b": 1}]]
    for y, error, message in [
        ([["A"]], ValueError, "2 tokens, but 1 labels"),
        ([], ValueError, "1 sentences, but y has 0"),
        ([["A", 1]], TypeError, "sentence 0 of y has a label that is 1"),
        ([["A", None]], TypeError, "label that is None"),
        (None, TypeError, "y must be a list"),
    ]:
        with pytest.raises(error, match=message):
            CRF().fit(X, y)
    for settings in ({"c1": -1}, {"c2": "much"}, {"algorithm": "newton"}):
        with pytest.raises(ValueError, match=f"{min(settings)} must be"):
            CRF(**settings).fit(X, [["A", "B"]])
    with pytest.raises(ValueError, match="both X_dev and y_dev"):
        CRF().fit(X, [["A", "B"]], X)
    with pytest.raises(ValueError, match="nothing to train on"):
        CRF().fit([[]], [[]])
    with pytest.raises(ValueError, match="give a list of sentences"):
        crf.predict(X[0])
    with pytest.warns(DataWarning, match="each of its characters"):
        crf.predict([["word"]])


def test_compile_runs_its_ways_of_predicting(crf, monkeypatch):
    called = set()
    for name in ("predict", "predict_single", "predict_marginals"):
        monkeypatch.setattr(crf, name, lambda X, name=name: called.add(name), raising=False)
    compile_for_model(crf)
    assert len(called) == 3
