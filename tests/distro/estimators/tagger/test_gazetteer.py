"""Tagger(gazetteer=...)."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest

from distrolearn import Chain, Emission, Gazetteer, Model, Pipeline, Tagger, load
from distrolearn.datasets import DataWarning
from distrolearn.inspection import describe


class Corpus(NamedTuple):
    X: list
    y: list
    lists: dict


def corpus(seed, *, listed=0.85, clue=0.0):
    """Every name is new. Its type shows in a list, or by chance in the word before."""
    rng = np.random.default_rng(seed)
    made = Corpus([], [], {"LOC": [], "PER": []})
    for _ in range(200):
        kind = str(rng.choice(list(made.lists)))
        name = [
            "".join(rng.choice(list("abcdefghik"), 7)).title() for _ in range(rng.integers(1, 3))
        ]
        before = f"near_{kind}" if rng.random() < clue else "saw"
        made.X.append(["We", before, *name, "."])
        made.y.append(["O", "O", f"B-{kind}", *[f"I-{kind}"] * (len(name) - 1), "O"])
        if rng.random() < listed:
            made.lists[kind].append(" ".join(name))
    return made


TRAIN = corpus(0)
TEST = corpus(1, listed=1)
LISTS = {kind: TRAIN.lists[kind] + TEST.lists[kind] for kind in TRAIN.lists}


@pytest.fixture(scope="module")
def tagger():
    return Tagger(gazetteer=LISTS, epochs=5).fit(TRAIN.X, TRAIN.y)


def test_lists_tell_the_types_of_new_names(tagger):
    assert Tagger(epochs=5).fit(TRAIN.X, TRAIN.y).score(TEST.X, TEST.y) < 0.7
    assert tagger.score(TEST.X, TEST.y) > 0.95
    together = tagger.predict([[], *TEST.X])
    assert together[:20] == [tagger.predict([words])[0] for words in [[], *TEST.X[:19]]]
    assert pickle.loads(pickle.dumps(tagger)).predict(TEST.X) == together[1:]


def test_a_model_of_your_own_can_read_them():
    parts = [Emission(), Emission(features=Gazetteer(LISTS), rate=2)]
    model = Model(parts, Chain(), learner="crf").fit(TRAIN.X, TRAIN.y)
    assert model.score(TEST.X, TEST.y) > 0.95


def test_they_combine_with_inputs_features_and_context():
    def rich(X):
        return [[(word, "X", {"long": len(word) > 3}) for word in words] for words in X]

    tagger = Tagger(gazetteer=LISTS, context="document", epochs=5).fit(rich(TRAIN.X), TRAIN.y)
    assert tagger.score(rich(TEST.X), TEST.y) > 0.95


def test_the_model_needs_no_file_later(tagger, tmp_path):
    paths = [tmp_path / f"{kind}.txt" for kind in LISTS]
    for path, phrases in zip(paths, LISTS.values(), strict=True):
        path.write_text("\n".join(phrases))
    Tagger(gazetteer=paths, epochs=5).fit(TRAIN.X, TRAIN.y).save(tmp_path / "model")
    for path in paths:
        path.unlink()
    loaded = load(tmp_path / "model")
    assert loaded.predict_spans(TEST.X) == tagger.predict_spans(TEST.X)
    assert loaded.update(TRAIN.X[:20], TRAIN.y[:20]).score(TEST.X, TEST.y) > 0.95
    with pytest.raises(ValueError, match="update needs the gazetteer that the model was trained"):
        loaded.set_params(gazetteer=LISTS).update(TRAIN.X, TRAIN.y)


def test_a_file_holds_the_lists_once(tmp_path):
    gazetteer = Gazetteer(LISTS)
    Tagger(gazetteer=gazetteer, epochs=1).fit(TRAIN.X, TRAIN.y).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes().count(gazetteer.lists.folded) == 1
    load(tmp_path / "model").update(TRAIN.X[:5], TRAIN.y[:5]).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes().count(gazetteer.lists.folded) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda lists: Pipeline(gazetteer=lists),
        lambda lists: Pipeline(recognizer=Tagger(gazetteer=Gazetteer(lists), epochs=1)),
    ],
)
def test_a_pipelines_file_holds_them_once_too(make, tmp_path):
    pipeline = make({"places": ["Zanzibar", "Oslo"]}).fit(["in Oslo"] * 3, [[(3, 7, "LOC")]] * 3)
    pipeline.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes().lower().count(b"zanzibar") == 1
    assert load(tmp_path / "model").predict(["in Oslo"])[0].entities


def test_a_dict_is_saved_only_as_the_models_lists(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    assert tagger.gazetteer is LISTS
    assert TEST.lists["LOC"][0].encode() not in (tmp_path / "model").read_bytes()
    loaded = load(tmp_path / "model")
    assert describe(loaded)["settings"]["gazetteer"] == {"Gazetteer": ["LOC", "PER"]}
    assert loaded.fit(TRAIN.X, TRAIN.y).predict_spans(TEST.X) == tagger.predict_spans(TEST.X)
    loaded.set_params(gazetteer=LISTS).update(TRAIN.X[:5], TRAIN.y[:5])

    loaded.set_params(gazetteer={"other": ["Oslo"]}).save(tmp_path / "model")
    assert load(tmp_path / "model").gazetteer == {"other": ["Oslo"]}


def test_explain_and_inspect_name_the_lists(tagger):
    explanation = tagger.explain(TEST.X[0], 2)
    assert f"list={TEST.y[0][2][2:]}: " in explanation.contributions[0].feature
    total = sum(each.score for each in explanation.contributions)
    assert total == pytest.approx(explanation.margin, abs=1e-3)
    report = describe(tagger)
    assert report["phrases_by_list"] == {kind: len(LISTS[kind]) for kind in LISTS}
    assert report["settings"]["gazetteer"]["LOC"] == f"{len(LISTS['LOC'])} items"


def test_a_list_of_the_training_texts_own_names_is_discounted():
    train = corpus(2, listed=1, clue=1)
    with pytest.warns(DataWarning, match="'LOC', 'PER', nearly every phrase occurs"):
        tagger = Tagger(gazetteer=train.lists, epochs=2).fit(train.X, train.y)
    features = [each.feature for each in tagger.explain(train.X[0], 2).contributions]
    assert features
    assert not any("list=" in feature for feature in features)


def test_a_list_that_has_them_among_others_brings_a_warning():
    train = corpus(2, listed=1)
    lists = {"people": train.lists["PER"] + TEST.lists["PER"], "places": TEST.lists["LOC"]}
    with pytest.warns(DataWarning, match="gazetteer's 'people', even the rarest words"):
        Tagger(gazetteer=lists, epochs=1).fit(train.X, train.y)


@pytest.mark.parametrize(
    ("gazetteer", "message"),
    [
        ({"Paris": "LOC"}, "maps each name to a list or set"),
        ({"places": iter(["Paris"])}, "maps each name to a list or set"),
        ({"places": ["Paris", np.nan]}, "holds nan, which is neither"),
        ({"places": []}, "has no phrases"),
        ({str(number): ["a"] for number in range(1001)}, "the limit is 1,000"),
        ({"Paris", "Rome"}, "takes paths, or a dict"),
        (["Paris", "Rome"], "there is no file 'Paris'"),
        ([], "has no phrases"),
        (np.array(["Paris", "Rome"]), "takes paths, or a dict"),
        (True, "takes paths, or a dict"),
    ],
)
def test_a_wrong_setting_is_refused(gazetteer, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Tagger(gazetteer=gazetteer).fit(TRAIN.X, TRAIN.y)


def test_tokens_must_have_words():
    with pytest.raises(ValueError, match="a gazetteer reads words"):
        Tagger(gazetteer=LISTS).fit([[{"a": 1}]], [["O"]])
