"""Tokens such as ("Paris", {"in_title": True})."""

import numpy as np
import pytest

from distrolearn import (
    Chain,
    DictKeys,
    Emission,
    Model,
    Parser,
    Segments,
    Tagger,
    Transition,
    Tree,
    load,
)

KINDS = {"owl": "bird", "wren": "bird", "vole": "beast", "hare": "beast"}
VECTOR = np.ones(2)


def corpus(token, seed=0):
    """A tag needs both the word's kind and a coin that only the user's feature shows."""
    rng = np.random.default_rng(seed)
    X, y = [], []
    for _ in range(60):
        words = rng.choice(list(KINDS), 5).tolist()
        coins = (rng.random(5) < 0.5).tolist()
        X.append(list(map(token, words, coins)))
        y.append(["loud" if coin else KINDS[word] for word, coin in zip(words, coins, strict=True)])
    return X, y


def with_dict(word, loud):
    return word, {"loud": loud}


def bare_if_quiet(word, loud):
    return (word, {"loud": True}) if loud else word


TOKENS = {
    "dict": with_dict,
    "list": lambda word, loud: (word, ["loud"] if loud else []),
    "empty dict": lambda word, loud: (word, {"voice": "loud"} if loud else {}),
    "nested": lambda word, loud: (word, {"voice": {"loud": np.bool_(loud)}}),
    "large number": lambda word, loud: (word, {"volume": 9000.0 if loud else 10.0}),
    "inputs": lambda word, loud: (word, "NN", {"loud": loud}),
    "vector": lambda word, loud: (word, "NN", {"loud": loud}, VECTOR),
    "vector first": lambda word, loud: (word, VECTOR, {"loud": loud}),
    "vector in the dict": lambda word, loud: (word, {"loud": loud, "v": VECTOR}),
    "bare words": bare_if_quiet,
    "bare inputs": lambda word, loud: (word, "NN", ["loud"]) if loud else (word, "NN"),
}


@pytest.fixture(scope="module")
def tagger():
    return Tagger(epochs=8).fit(*corpus(with_dict))


@pytest.mark.parametrize("token", TOKENS.values(), ids=TOKENS)
def test_both_kinds_of_feature_count_in_a_saved_tagger(token, tmp_path):
    Tagger(epochs=12).fit(*corpus(token)).save(tmp_path / "model")
    assert load(tmp_path / "model").score(*corpus(token, seed=1)) > 0.97


@pytest.mark.parametrize("parts", [[], [Emission(features=DictKeys("loud"))]])
def test_a_models_default_emission_reads_both(parts):
    model = Model([Emission(), Transition(), *parts], Chain()).fit(*corpus(with_dict))
    assert not model.is_fused
    assert model.score(*corpus(with_dict, seed=1)) > 0.9
    assert {"loud", "word=owl"} <= set(model.encoder.feature_names())


def test_segments_read_both():
    def as_spans(X, y):
        return X, [[(i, i + 1, tag) for i, tag in enumerate(tags) if tag == "loud"] for tags in y]

    model = Model([Emission()], Segments(longest=2)).fit(*as_spans(*corpus(with_dict)))
    assert model.compact().score(*as_spans(*corpus(with_dict, seed=1))) > 0.95


def test_empty_dicts_give_the_tagger_of_the_words_alone():
    X, y = corpus(lambda word, _: word)
    paired = [[(word, {}) for word in words] for words in X]
    plain = Tagger(epochs=2).fit(X, y)
    assert Tagger(epochs=2).fit(paired, y).predict(paired) == plain.predict(X)


def test_explain_and_state_features_name_both(tagger):
    explanation = tagger.explain([("owl", {"loud": True, "unseen": 1})], 0)
    assert (explanation.word, explanation.tag) == ("owl", "loud")
    assert explanation.contributions[0].feature == "loud"
    assert "word=owl" in [each.feature for each in explanation.contributions]
    total = sum(each.score for each in explanation.contributions)
    assert total == pytest.approx(explanation.margin, abs=1e-3)
    assert max(tagger.state_features_, key=tagger.state_features_.get) == ("loud", "loud")


def test_state_features_are_in_the_users_units():
    def weight(volume):
        X, y = corpus(lambda word, loud: (word, {"volume": volume * loud}))
        return Tagger(epochs=2).fit(X, y).state_features_["volume", "loud"]

    assert weight(100) == pytest.approx(weight(1) / 100, rel=0.05)


def test_state_features_and_explain_give_what_a_feature_does_to_the_score(tagger):
    def lead(value):
        (paths,) = tagger.predict_paths([[("owl", {"loud": value})]], k=3)
        scores = {path.tags[0]: path.score for path in paths}
        return scores["loud"] - scores["bird"]

    weights = tagger.state_features_
    gained = pytest.approx(lead(1) - lead(0), rel=1e-3)
    assert weights["loud", "loud"] - weights["loud", "bird"] == gained
    explanation = tagger.explain([("owl", {"loud": 1})], 0)
    assert explanation.runner_up == "bird"
    assert explanation.contributions[0].score == gained


def test_an_update_adds_features_of_both_kinds_and_keeps_the_old():
    tagger = Tagger(epochs=8).fit(*corpus(with_dict))
    X, y = corpus(with_dict, seed=2)
    new = [("newt", {"wet": True}), ("owl", {"wet": True}), ("hare", {"wet": True})]
    tagger.update(X + [new[:1], new[1:2], new[2:]] * 40, y + [["wet"]] * 120)
    assert tagger.score(*corpus(with_dict, seed=1)) > 0.97
    assert tagger.state_features_["wet", "wet"] > 0
    assert tagger.state_features_["word=newt", "wet"] > 0


def test_compaction_drops_weak_features_of_both_kinds():
    X, y = corpus(lambda word, loud: (word, {"faint": 0.02, "loud": 50 * loud}))
    model = Model([Emission()], Chain(), learner="crf").fit(X, y).compact(most=60)
    names = model.encoder.feature_names()
    assert len(names) <= 60
    assert "loud" in names
    assert "faint" not in names
    assert model.score(X, y) > 0.9


def test_words_alone_are_taken_only_if_training_had_bare_words(tagger):
    assert Tagger(epochs=8).fit(*corpus(bare_if_quiet)).predict([["owl"]]) == [["bird"]]
    with pytest.raises(ValueError, match=r"but here is a word: give .* an empty dict"):
        tagger.predict([["owl"]])


def test_features_are_never_ignored():
    X, _ = corpus(with_dict)
    plain = Tagger(epochs=1).fit(*corpus(lambda word, _: word))
    for sentences in (X, X[:1]):
        with pytest.raises(ValueError, match="here is a word with a dict or list of features"):
            plain.predict(sentences)
    heads = [[(0, "root")] + [(1, "dep")] * 4] * len(X)
    for model in (Parser(), Model([Emission()], Tree())):
        with pytest.raises(ValueError, match="a word with a dict or list of features"):
            model.fit(X, heads)


@pytest.mark.parametrize(
    "token",
    [
        ("owl", {}, {}),
        ("owl", {}, "NN"),
        ("owl", [0.5]),
        ("owl", None),
        {"loud": True},
        ({}, "owl"),
    ],
)
def test_a_token_of_another_kind_is_named(tagger, token):
    with pytest.raises(ValueError, match="token 1 of sentence 0 is"):
        tagger.predict([[("owl", {}), token]])


def test_a_pair_that_json_has_made_a_list_brings_a_warning():
    with pytest.warns(UserWarning, match="go in a tuple"):
        Tagger().fit([[["owl", {"loud": True}]]], [["bird"]])
