"""What every ready-made model promises."""

import copy
import json
import pickle
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import distrolearn
from distrolearn import (
    HLRE,
    LRE,
    Classifier,
    Document,
    Estimator,
    Lemmatizer,
    Monitor,
    MultiLabelClassifier,
    Parser,
    Pipeline,
    Tagger,
    Tokenizer,
    load,
)
from distrolearn.base.errors import Interrupted
from distrolearn.datasets import family_tree, grammar_sentences
from distrolearn.estimators import KINDS
from distrolearn.storage import model_file


class Case(NamedTuple):
    """An untrained estimator, the arguments of its `fit`, and an input to `predict`."""

    estimator: Estimator
    data: tuple[Any, ...]
    questions: list[Any]

    def fitted(self, **options):
        return clone(self.estimator).fit(*self.data, **options)

    def answers(self, estimator):
        found = estimator.predict(self.questions)
        return [own.to_conllu() if isinstance(own, Document) else own for own in found]


WORDS = [["the", "owl", "slept"], ["mice", "hid"]] * 6
TREES = [
    [("DET", 2, "det"), ("NOUN", 3, "nsubj"), ("VERB", 0, "root")],
    [("NOUN", 2, "nsubj"), ("VERB", 0, "root")],
] * 6
TAGS = [[tag for tag, _, _ in tree] for tree in TREES]
LEMMAS = [["the", "owl", "sleep"], ["mouse", "hide"]] * 6
TEXTS = [" ".join(words) for words in WORDS]
PROSE = Document(
    "Dr. Owl can't. We hid. " * 6,
    [
        [(start + first, start + end, *words) for first, end, *words in sentence]
        for start in range(0, 6 * 23, 23)
        for sentence in (
            [(0, 3), (4, 7), (8, 13, ["ca", "n't"]), (13, 14)],
            [(15, 17), (18, 21), (21, 22)],
        )
    ],
)
TREEBANK = PROSE.copy()
for name, values in {
    "lemma": "Dr. Owl can not . we hide .",
    "upos": "PROPN PROPN AUX PART PUNCT PRON VERB PUNCT",
    "xpos": "NNP NNP MD RB . PRP VBD .",
    "feats": "_ _ _ _ _ Person=1 Tense=Past _",
    "head": "3 1 0 3 3 2 0 2",
    "deprel": "nsubj flat root advmod punct nsubj root punct",
}.items():
    TREEBANK.columns[name] = values.split() * 6
CASES = {
    "pipeline": Case(Pipeline(), (TREEBANK.to_token_lists()[:4],), ["We can't. Dr. Owl hid."]),
    "tagger": Case(Tagger(epochs=4), (WORDS, TAGS), [["the", "mice", "hid"]]),
    "parser": Case(Parser(epochs=4), (WORDS, TREES), [["the", "mice", "hid"]]),
    "lemmatizer": Case(Lemmatizer(epochs=4), (WORDS, LEMMAS), [["Owls", "crept"]]),
    "classifier": Case(Classifier(epochs=4), (TEXTS, ["bird", "rodent"] * 6), ["an owl"]),
    "multi-label": Case(MultiLabelClassifier(epochs=4), (TEXTS, list(map(set, TAGS))), ["an owl"]),
    "tokenizer": Case(Tokenizer(epochs=4), (PROSE.to_token_lists(),), ["We can't. Dr. Owl hid."]),
    "lre": Case(LRE(restarts=1, committee=1), (family_tree(),), [("Colin", "father", "?")]),
    "hlre": Case(HLRE(dim=12, restarts=1), (grammar_sentences(6),), grammar_sentences(6)),
}


# No number here is rounded by float16.
LINEAR = {"dim": 8, "learner": "crf", "epochs": 2, "dropout": 0.125, "seed": 127}
ALTERNATING = {"margin": 2.0, "l2": 1.0, "alternate": True, "nuclear": 0.0625}
RELATIONAL = {"dim": 6, "alpha": 0.5, "restarts": 2, "seed": 127}
EVERY_SETTING = {
    Tagger: LINEAR | ALTERNATING | {"order": 2, "compose": False, "spans": "none", "n_jobs": 2},
    Parser: LINEAR | {"learner": "svm", "projective": True, "label": "upos", "n_jobs": 2},
    Pipeline: {"tokenizer": "auto", "seed": 127, "n_jobs": 2},
    Lemmatizer: {"dim": 8, "compose": False, "epochs": 2, "dropout": 0.125, "seed": 127},
    Classifier: LINEAR | ALTERNATING,
    MultiLabelClassifier: {"pairs": False, "learner": "crf", "epochs": 2, "dropout": 0.125}
    | {"margin": 2.0, "l2": 1.0, "seed": 127},
    Tokenizer: {"learner": "crf", "epochs": 2, "dropout": 0.125, "seed": 127},
    LRE: RELATIONAL
    | {"learner": "crf", "optimiser": "adam", "epochs": 3, "basis": 4, "hidden": 2}
    | {"vector_decay": 1.0, "matrix_decay": 0.5, "balance": 0.5, "relation_weight": 0.25}
    | {"inverse": True, "no_self": False, "committee": 2},
    HLRE: RELATIONAL | {"lists": True, "decay": 1.0, "polish": False},
}


class Watching(Monitor):
    """Presses Ctrl-C once it has seen so many epochs."""

    def __init__(self, stop_after=None, **options):
        super().__init__(**options)
        self.stop_after = stop_after
        self.progress = []
        self.records = []
        self.epochs = [[]]  # A pipeline counts them afresh in each stage.

    def begin(self, stage):
        self.epochs.append([])

    def advance(self, done):
        self.progress.append(done)

    def report(self, record):
        self.records.append(record)
        self.epochs[-1].append(record["epoch"])
        if len(self.records) == self.stop_after:
            raise KeyboardInterrupt


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def fitted(case):
    return case.fitted()


def content_of(estimator):
    return model_file.to_bytes(estimator)


def model_of(estimator):
    return getattr(estimator, "parser_", estimator).model_


def test_every_kind_and_every_exported_estimator_has_a_case():
    exported = [getattr(distrolearn, name) for name in distrolearn.__all__]
    classes = [kind for kind in exported if isinstance(kind, type) and issubclass(kind, Estimator)]
    assert set(classes) == {Estimator, *(type(case.estimator) for case in CASES.values())}
    assert set(KINDS) <= CASES.keys()


def test_the_constructor_only_keeps_its_arguments(case):
    kind = type(case.estimator)
    markers = {name: object() for name in kind().get_params()}
    assert vars(kind(**markers)) == kind().set_params(**markers).get_params() == markers
    assert repr(kind(seed=3)) == f"{kind.__name__}(seed=3)"
    with pytest.raises(ValueError, match="no setting 'colour'"):
        kind().set_params(colour="red")


def test_an_untrained_one_says_so_and_pickles(case, tmp_path):
    untrained = pickle.loads(pickle.dumps(case.estimator))
    assert untrained.get_params() == case.estimator.get_params()
    with pytest.raises(NotFittedError, match="not trained"):
        untrained.predict(case.questions)
    with pytest.raises(NotFittedError, match="not trained"):
        untrained.score(*case.data)
    with pytest.raises(NotFittedError, match="not trained"):
        untrained.save(tmp_path / "model")


@pytest.mark.parametrize("setting", [{"seed": -1}, {"dim": 0}], ids=str)
def test_a_bad_setting_is_named_and_nothing_is_kept(case, setting):
    estimator = clone(case.estimator)
    with pytest.raises(ValueError, match=next(iter(setting))):
        estimator.set_params(**setting).fit(*case.data)
    assert vars(estimator).keys() - {"_is_clone"} == estimator.get_params().keys()


def test_every_setting_of_the_wrong_type_is_refused_by_name(case):
    checked_where_used = {"label", "inputs", "unlabelled", "n_jobs"}
    for name in case.estimator.get_params().keys() - checked_where_used:
        estimator = clone(case.estimator).set_params(**{name: 2j})
        with pytest.raises(ValueError, match=name):
            estimator.fit(*case.data)


def in_other_types(value):
    """The value as a narrow numpy scalar, a wide one, a 0-d array and Python's other number."""
    match value:
        case bool():
            return np.bool_(value), np.int64(value), np.array(value), int(value)
        case int():
            return np.int8(value), np.uint64(value), np.array(value), float(value)
        case float():
            other = int(value) if value.is_integer() else Fraction(value)
            return np.float16(value), np.float64(value), np.array(value), other
    return np.str_(value), np.str_(value), np.array(value), value


@pytest.fixture(scope="module")
def with_every_setting(case):
    settings = EVERY_SETTING[type(case.estimator)]
    return settings, clone(case.estimator).set_params(**settings).fit(*case.data)


@pytest.mark.parametrize("kind", range(4), ids=["narrow", "wide", "0-d", "python"])
def test_the_types_of_settings_do_not_matter(case, with_every_setting, kind, tmp_path):
    settings, expected = with_every_setting
    given = {name: in_other_types(value)[kind] for name, value in settings.items()}
    estimator = clone(clone(case.estimator).set_params(**given)).set_params(**given)
    estimator.fit(*case.data).save(tmp_path / "model")
    assert all(estimator.get_params()[name] is given[name] for name in given)
    assert content_of(model_of(estimator)) == content_of(model_of(expected))
    loaded = load(tmp_path / "model")
    assert case.answers(loaded) == case.answers(estimator) == case.answers(expected)
    assert loaded.get_params() == expected.get_params()
    assert {type(loaded.get_params()[name]) for name in given} <= {bool, int, float, str}


def test_it_learns_its_training_data_and_keeps_its_settings(case, fitted):
    assert fitted.score(*case.data) > 0.9
    assert fitted.get_params() == case.estimator.get_params()
    assert list(fitted.predict([])) == []


def test_its_score_is_a_float_that_names_its_measure(case, fitted):
    score = pickle.loads(pickle.dumps(fitted.score(*case.data)))
    assert isinstance(score, float)
    assert score.measure in ("accuracy", "LAS", "MRR", "F1")
    assert repr(score) == f"{float(score)} ({score.measure})"
    assert str(score) == f"{score}" == json.dumps(score) == str(float(score))


def test_a_failed_fit_leaves_it_as_it_was(case, fitted):
    other = copy.copy(fitted)
    with pytest.raises(ValueError, match=r"nothing to train on|two labels"):
        other.fit(*[[] for _ in case.data])
    assert content_of(other) == content_of(fitted)


def test_fitting_again_gives_the_same_model_and_leaves_the_data_alone(case, fitted):
    data = copy.deepcopy(case.data)
    assert content_of(copy.copy(fitted).fit(*data)) == content_of(fitted)
    assert data == case.data
    reseeded = clone(case.estimator).set_params(seed=1).fit(*data)
    weights = model_of(fitted).weights_
    assert any(
        not np.array_equal(model_of(reseeded).weights_[key], weights[key]) for key in weights
    )


def test_it_is_saved_whole(case, fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert case.answers(loaded) == case.answers(fitted)
    assert content_of(loaded) == (tmp_path / "model").read_bytes()


def test_it_pickles_as_its_model_file(case, fitted):
    noted = copy.copy(fitted)
    noted.note = "the user's own"
    pickled = pickle.dumps(noted)
    assert content_of(fitted) in pickled
    assert len(pickled) < len(content_of(fitted)) + 200
    assert case.answers(pickle.loads(pickled)) == case.answers(fitted)
    assert pickle.loads(pickled).note == noted.note


def test_progress_rises_to_one_and_epochs_are_reported(case):
    monitor = Watching()
    case.fitted(monitor=monitor)
    assert (np.diff([0, *monitor.progress]) > -1e-9).all()
    assert monitor.progress[-1] == 1
    assert monitor.records
    assert all((np.diff([0, *epochs]) > 0).all() for epochs in monitor.epochs)
    assert all(np.isfinite(record["loss"]) for record in monitor.records)


def test_ctrl_c_keeps_a_model_and_resuming_gives_the_unbroken_one(case, fitted, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    stopped = clone(case.estimator)
    with pytest.raises(Interrupted):
        stopped.fit(*case.data, monitor=Watching(stop_after=1, checkpoint=checkpoint))
    stopped.save(tmp_path / "model")
    assert len(case.answers(load(tmp_path / "model"))) == len(case.questions)

    resumed, unbroken = Watching(checkpoint=checkpoint, resume=True), Watching()
    assert content_of(case.fitted(monitor=resumed)) == content_of(fitted)
    assert content_of(case.fitted(monitor=unbroken)) == content_of(fitted)
    assert resumed.records == unbroken.records[1:]


def test_verbose_prints_what_a_monitor_is_told_and_changes_nothing(case, fitted, tmp_path, capsys):
    monitor = Watching(checkpoint=tmp_path / "checkpoint")
    loud = clone(case.estimator).set_params(verbose=True).fit(*case.data, monitor=monitor)
    lines = capsys.readouterr().out.splitlines()
    assert lines
    for line, record in zip(lines, monitor.records, strict=True):
        assert line.split()[-4:] == ["epoch", str(record["epoch"]), "loss", f"{record['loss']:.4f}"]
    assert lines[0].startswith("tokenizer" if isinstance(loud, Pipeline) else "epoch")
    assert monitor.progress[-1] == 1
    assert (tmp_path / "checkpoint").exists()
    assert content_of(loud.set_params(verbose=False)) == content_of(fitted)


def test_its_history_is_that_of_the_kept_run_and_is_saved(case, fitted):
    assert not hasattr(case.estimator, "history_")
    histories = fitted.history_
    if isinstance(fitted, Pipeline):
        assert list(histories) == ["tokenizer", "tagger", "lemmatizer", "parser"]
    else:
        histories = {"only": histories}
    for history in histories.values():
        assert history
        assert [record["epoch"] for record in history] == list(range(1, len(history) + 1))
    assert model_of(fitted).history_ in histories.values()
    assert model_file.from_bytes(content_of(fitted)).history_ == fitted.history_
