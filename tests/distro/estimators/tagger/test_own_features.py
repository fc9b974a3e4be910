from collections import Counter

import numpy as np
import pytest

from distrolearn import Tagger, load


def features(sentence, index):
    """The kinds of value that sklearn-crfsuite takes."""
    word = sentence[index]
    return {
        "bias": 1.0,
        "lower": word.lower(),
        "ends": [word[-2:], word[-3:]],
        "title": word.istitle(),
        "length": len(word) / 10,
        "before": {"word": sentence[index - 1]} if index else {"start": True},
    }


def described(sentences):
    return [[features(words, index) for index in range(len(words))] for words in sentences]


def test_the_habits_of_sklearn_crfsuite_carry_over(sample, tmp_path):
    X, y, test, gold = described(sample[0]), sample[1], described(sample[2]), sample[3]
    crf = Tagger(epochs=4).fit(X, y, X_dev=test, y_dev=gold)
    best = max(record["score"] for record in crf.model_.history_)
    assert 0.7 < crf.score(test, gold) == pytest.approx(best, abs=0.01)  # Weights were rounded.
    crf.save(tmp_path / "model")
    assert crf.size_ == (tmp_path / "model").stat().st_size
    assert load(tmp_path / "model").predict(test) == crf.predict(test)

    states, moves = crf.state_features_, crf.transition_features_
    assert Counter(moves).most_common(1)[0][1] >= moves["DET", "NOUN"] > moves["DET", "DET"]
    (path,) = crf.predict_paths([[{"lower": "the", "length": 0.5}, ["title", "new"]]])[0]
    first, second = path.tags
    expected = states["lower=the", first] + states["length", first] / 2 + states["title", second]
    assert path.score == pytest.approx(expected + moves[first, second], abs=1e-4)


def test_an_update_adds_own_features():
    tagger = Tagger().fit([[["a"], ["b"]]], [["A", "B"]]).update([[["c"], ["a"]]], [["C", "A"]])
    assert tagger.predict([[["a"]], [["b"]], [["c"]]]) == [["A"], ["B"], ["C"]]
    assert {name for name, _ in tagger.state_features_} == {"a", "b", "c"}


def test_tokens_may_have_no_features():
    assert Tagger().fit([[{}, {}]], [["A", "B"]]).predict([[{}, {"new": 1}]]) == [["A", "B"]]


def test_large_values_do_not_drown_the_other_features(sample):
    X, test = described(sample[0]), described(sample[2])
    plain = Tagger(epochs=4).fit(X, sample[1]).score(test, sample[3])
    for sentence in X + test:
        for index, token in enumerate(sentence):
            token["offset"] = 100 * index
    assert Tagger(epochs=4).fit(X, sample[1]).score(test, sample[3]) > plain - 0.05


@pytest.mark.parametrize(
    "token",
    [
        lambda vector: vector,
        lambda vector: ("word", vector),
        lambda vector: ("word", "input", vector),
        lambda vector: (["feature"], vector),
        lambda vector: {"bias": 1, "first": vector[:1], "rest": vector[1:]},
    ],
)
def test_dense_vectors_decide_where_words_cannot(token, tmp_path):
    generator = np.random.default_rng(0)
    tags = generator.integers(0, 3, (80, 5))
    vectors = 1000 + 50 * (np.eye(4)[tags] + generator.normal(0, 0.1, (80, 5, 4)))
    X = [list(map(token, rows)) for rows in vectors]
    Tagger(epochs=5).fit(X[:60], tags[:60]).save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    assert tagger.score(X[60:], tags[60:]) > 0.97
    assert tagger.predict([[], []]) == [[], []]
    with pytest.raises(ValueError, match="vector of 4 numbers in training"):
        tagger.predict([[token(np.zeros(3))]])


def test_word_vectors_tag_words_that_training_never_saw(tmp_path):
    generator = np.random.default_rng(0)
    words = ["".join(letters) for letters in generator.choice(list("abcdefgh"), (400, 8))]
    tags = generator.integers(0, 3, 400)
    rows = zip(words, np.eye(3)[tags] + generator.normal(0, 0.1, (400, 3)), strict=True)
    (tmp_path / "glove").write_text("".join(f"{w} {a} {b} {c}\n" for w, (a, b, c) in rows))
    X, y = np.reshape(words, (-1, 4)), tags.reshape(-1, 4)
    Tagger(word_vectors=tmp_path / "glove", epochs=5).fit(X[:80], y[:80]).save(tmp_path / "model")
    (tmp_path / "glove").unlink()
    tagger = load(tmp_path / "model").update(X[:5], y[:5])
    assert tagger.score(np.strings.upper(X[80:]), y[80:]) > 0.9
    assert len(tagger.predict_single(["missing", "\ud800"])) == 2
    assert "word vectors" in str(tagger.explain(X[90], 1))
