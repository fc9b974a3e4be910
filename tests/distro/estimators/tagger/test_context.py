"""`Tagger(context="document")` in Python."""

import pickle
from itertools import chain

import conllu
import numpy as np
import pandas as pd
import pytest

from distrolearn import (
    AtLeast,
    Chain,
    DocumentContext,
    Emission,
    LabelSet,
    Model,
    Monitor,
    Multiclass,
    Tagger,
    Transition,
    WordTemplates,
    load,
)
from distrolearn.base.errors import InstanceError
from distrolearn.core.second_pass import Unread
from distrolearn.estimators.tagger import calibrating
from distrolearn.estimators.tagger import tagging as module
from distrolearn.learning import first_pass
from distrolearn.scaling import search

PERSON = ["Mr", "Zorbek", "spoke"]
PLACE = ["it", "rained", "in", "Zorbek", "today"]
NEUTRAL = ["we", "like", "Zorbek", "a", "lot"]


def test_context_tells_what_one_sentence_cannot(context_tagger, stories):
    X, y, ids = stories(30, seed=1)
    plain = Tagger(epochs=4).fit(*stories(60)[:2])
    assert plain.score(X, y, documents=ids) < 0.8
    assert context_tagger.score(X, y, documents=ids) > 0.88
    assert context_tagger.score(X, y) > 0.88  # From the neighbouring sentences.
    alone = context_tagger.score(X, y, documents=range(len(X)))
    assert alone == pytest.approx(plain.score(X, y), abs=0.1)


def test_every_method_reads_its_own_document_and_no_other(context_tagger):
    X = [PERSON, PLACE, [], NEUTRAL, NEUTRAL]
    ids = ["a", "b", "b", "b", "a"]
    tags = context_tagger.predict(X, documents=ids)
    assert [tags[3][2], tags[4][2]] == ["B-LOC", "B-PER"]
    spans = context_tagger.predict_spans(X, documents=ids)
    assert [spans[3][0].label, spans[4][0].label] == ["LOC", "PER"]
    assert [paths[0].tags for paths in context_tagger.predict_paths(X, documents=ids)] == tags
    together = context_tagger.predict_marginals(X, documents=np.array(ids))[4]
    apart = context_tagger.predict_marginals([PERSON, NEUTRAL])[1]
    assert together[2] == pytest.approx(apart[2], abs=1e-6)
    allowed = [[None] * len(sentence) for sentence in X]
    assert context_tagger.predict(X, documents=ids, allowed=allowed) == tags


def test_token_lists_mark_their_own_documents(context_tagger):
    def sentence(words, **metadata):
        rows = [{"id": number, "form": word} for number, word in enumerate(words, 1)]
        return conllu.TokenList(rows, metadata=metadata)

    X = [sentence(PERSON), sentence(NEUTRAL), sentence(NEUTRAL, newdoc=None), sentence(PLACE)]
    X += [sentence(NEUTRAL, **{"newdoc id": "3"}), sentence(PERSON)]
    tagged = context_tagger.predict(X)
    assert [tagged[index][2]["upos"] for index in (1, 2, 4)] == ["B-PER", "B-LOC", "B-PER"]


@pytest.mark.parametrize("kind", ["none", "marked", "scattered"])
def test_runs_and_threads_change_nothing(context_tagger, stories, monkeypatch, kind):
    X, _, ids = stories(100, seed=2)
    order = np.random.default_rng(0).permutation(len(X))  # So that mentions lie far apart.
    X = [X[index] for index in order] + [[]]
    documents = {
        "none": None,
        "marked": np.arange(len(X)) // 350,
        "scattered": [*(ids[index][-1] < "5" for index in order), True],
    }[kind]
    whole = [paths[0].tags for paths in context_tagger.predict_paths(X, documents=documents)]
    monkeypatch.setattr(module, "_TOKENS_AT_ONCE_WITH_CONTEXT", 200)
    monkeypatch.setattr(context_tagger, "n_jobs", 3)
    assert context_tagger.predict(X, documents=documents) == whole


def test_an_error_names_its_sentence_among_scattered_documents(context_tagger, monkeypatch):
    monkeypatch.setattr(module, "_TOKENS_AT_ONCE_WITH_CONTEXT", 50)
    X = [*[NEUTRAL] * 70, ["a", 5], *[NEUTRAL] * 9]
    with pytest.raises(InstanceError, match="sentence 70"):
        context_tagger.predict(X, documents=np.arange(80) % 3)


def test_a_sentence_with_no_output_is_named_by_the_second_pass(stories):
    X, y, _ = stories(4)
    tagger = Tagger(context="document", epochs=1, parts=[AtLeast("O", n=2)]).fit(X, y)
    with pytest.raises(InstanceError, match="sentence 1"):
        tagger.predict([NEUTRAL, ["one"]])


def test_training_never_reads_a_sentence_s_own_tags_back(stories, monkeypatch):
    """Not through weights that learned them, nor through another fold's labels."""
    X, y, _ = stories(12)
    seen = []

    def keep(first, batch, waiting, folds=None, after=first_pass.after):
        second = after(first, batch, waiting, folds)
        seen.append(second.features[waiting[0].name].features.singles[: len(X[0]) + len(X[1])])
        return second

    monkeypatch.setattr(first_pass, "after", keep)
    swapped = {"B-PER": "B-LOC", "B-LOC": "B-PER", "O": "O"}
    # These templates read no lexicon, which has folds of its own.
    model = Model(
        [Emission(), Emission(features=DocumentContext()), Transition()],
        Chain(),
        encoder=WordTemplates(["word", "-1:word"], min_count=1),
        labels={"label": LabelSet(names=list(swapped))},
    )
    model.fit(X, y)
    model.fit(X, [[swapped[tag] for tag in tags] for tags in y[:8]] + y[8:])
    assert (seen[0] >= 0).any()
    assert np.array_equal(*seen)


def test_the_temperature_is_fitted_with_context(stories, monkeypatch):
    X, y, ids = stories(12)
    matrices = []

    def keep(model, unseen, calibrate=calibrating.calibration.calibrate):
        matrices.extend(unseen.features.values())
        return calibrate(model, unseen)

    monkeypatch.setattr(calibrating.calibration, "calibrate", keep)
    Tagger(context="document", epochs=3).fit(X, y, documents=ids)
    Tagger(context="document", epochs=1).fit(X, y, documents=ids, dev=(X, y, ids))
    assert len(matrices) == 6
    assert not any(isinstance(matrix, Unread) for matrix in matrices)


def test_dev_is_scored_with_its_documents_and_progress_only_rises(stories):
    class Watch(Monitor):
        def __init__(self):
            super().__init__()
            self.done = []
            self.scores = []

        def advance(self, done):
            self.done.append(done)

        def report(self, record):
            self.scores.append(record["score"])

    X, y, ids = stories(30)
    dev_X, dev_y, dev_ids = stories(10, seed=1)
    best = []
    for documents in (dev_ids, range(len(dev_X))):
        watch = Watch()
        tagger = Tagger(context="document", epochs=2)
        tagger.fit(X, y, documents=ids, dev=(dev_X, dev_y, documents), monitor=watch)
        assert (len(watch.scores), watch.done[-1]) == (2, 1)
        assert watch.done == sorted(watch.done)
        best.append(max(watch.scores))
    assert best[0] > 0.95 > best[1]


def test_a_saved_tagger_predicts_alike_and_can_learn_a_new_type(context_tagger, stories, tmp_path):
    context_tagger.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    X, y, ids = stories(30, seed=3)
    expected = context_tagger.predict(X)
    assert loaded.predict(X) == pickle.loads(pickle.dumps(loaded)).predict(X) == expected

    def as_firms(rows, **names):
        return [[names.get(item.replace("-", "_"), item) for item in row] for row in rows]

    new_X, new_y = as_firms(X, Mr="firm", spoke="merged"), as_firms(y, B_PER="B-ORG")
    loaded.set_params(epochs=10).update(new_X, new_y, documents=ids)
    assert loaded.predict([["firm", "Zorbek", "merged"], NEUTRAL])[1][2] == "B-ORG"
    with pytest.raises(ValueError, match="update needs the parts"):
        loaded.set_params(context=None).update(X, y)


def test_explain_names_what_the_document_adds(context_tagger):
    explanation = context_tagger.explain(NEUTRAL, 2, before=[PLACE])
    assert explanation.tag == "B-LOC"
    assert {each.feature: each.score for each in explanation.contributions}[
        "nearest=LOC & capital"
    ] > 0
    total = sum(each.score for each in explanation.contributions)
    assert total == pytest.approx(explanation.margin, abs=1e-3)
    assert context_tagger.explain(NEUTRAL, 2, after=[PERSON]).tag == "B-PER"


@pytest.mark.filterwarnings("error")
def test_training_warns_if_each_document_is_one_sentence(stories):
    X, y, documents = stories(30)
    tagger = Tagger(context="document", epochs=1)
    with pytest.warns(UserWarning, match="single sentence") as caught:
        tagger.fit(X, y, documents=range(len(X)))
    assert caught[0].filename == __file__

    tagger.update(X[:1], y[:1])
    tagger.fit(X, y, documents=documents)
    tagger.fit([list(chain(*X))], [list(chain(*y))])  # A whole text is its own context.
    Tagger(epochs=1).fit(X, y, documents=range(len(X)))


def test_a_checkpoint_resumes_only_with_the_same_documents(stories, tmp_path):
    X, y, documents = stories(10)
    tagger = Tagger(context="document", epochs=2)
    path = tmp_path / "checkpoint"
    tagger.fit(X, y, documents=documents, monitor=Monitor(checkpoint=path))
    expected = tagger.predict_paths(X)
    tagger.fit(X, y, documents=documents, monitor=Monitor(checkpoint=path, resume=True))
    assert tagger.predict_paths(X) == expected
    with pytest.raises(ValueError, match="checkpoint"):
        tagger.fit(X, y, monitor=Monitor(checkpoint=path, resume=True))


@pytest.mark.filterwarnings("ignore:each document of the training data")
@pytest.mark.parametrize("sentences", [1, 2])
def test_there_may_be_too_little_data_for_folds(sentences):
    X = [PERSON, PLACE][:sentences]
    y = [["O", "B-PER", "O"], ["O", "O", "O", "B-LOC", "O"]][:sentences]
    tagger = Tagger(context="document").fit(X, y)
    assert tagger.predict(X) == y
    assert (tagger.predict([]), tagger.predict([[]])) == ([], [[]])


def test_search_passes_documents_on(stories):
    corpus = stories(30), stories(10, seed=1)
    (ranking,) = search(Tagger(epochs=2), {"context": [None, "document"]}, corpus)
    assert ranking.trials[0].settings == {"context": "document"}


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([1], "X has 2 sentences, but documents has 1 ids"),
        ("ab", "a list of an id for each sentence"),
        (True, "a list of an id for each sentence"),
        ([[1], [2]], "ids such as numbers or strings"),
        (np.array([1, np.nan]), "holds nan"),
        (["a", None], "holds None"),
        (pd.Series([1, None], dtype="Int64"), "holds <NA>"),
        (pd.DataFrame({"file": [1, 1], "page": [1, 1]}), "one column of this table"),
    ],
)
def test_bad_ids_are_refused(context_tagger, documents, message):
    with pytest.raises(ValueError, match=message):
        context_tagger.predict([PERSON, PLACE], documents=documents)


def test_what_has_no_context_is_refused():
    with pytest.raises(ValueError, match='context must be "document"'):
        Tagger(context="sentence").fit([["a"]], [["A"]])
    with pytest.raises(ValueError, match="context needs words"):
        Tagger(context="document").fit([[{"a": 1}]], [["A"]])
    with pytest.raises(ValueError, match="use Chain or FactorGraph"):
        Model([Emission(features=DocumentContext())], Multiclass())
