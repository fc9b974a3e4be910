"""Models that read the vectors of word pieces."""

import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from distrolearn import Chain, Emission, Model, Parser, Tagger, TokenEncoder, Transition, load
from distrolearn.cli import main
from distrolearn.inspection import describe


@pytest.fixture(scope="module")
def corpus(write_model):
    """Each word occurs once, and only the vector of its stem tells its tag."""
    generator = np.random.default_rng(0)
    stems = ["".join(letters) for letters in generator.choice(list("abcdefgh"), (600, 8))]
    tags = generator.integers(0, 3, 600)
    table = generator.normal(0, 0.1, (601, 5)).astype(np.float32)
    table[np.arange(600), tags] += 1
    words = np.strings.add(stems, generator.choice(["", "s"], 600))
    names = np.array(["A", "B", "C"])[tags]
    folder = write_model([*stems, "##s"], table)
    return folder, words.reshape(-1, 4).tolist(), names.reshape(-1, 4).tolist()


@pytest.fixture(scope="module")
def tagger(corpus):
    folder, X, y = corpus
    return Tagger(word_vectors=f"hf:{folder}", epochs=5).fit(X[:100], y[:100])


def test_words_that_training_never_saw_are_tagged(corpus, tagger):
    _, X, y = corpus
    assert tagger.score(X[100:], y[100:]) > 0.95
    assert Tagger(epochs=5).fit(X[:100], y[:100]).score(X[100:], y[100:]) < 0.6
    assert tagger.explain(X[120], 1).contributions[0].feature == "word vectors"
    assert pickle.loads(pickle.dumps(tagger)).predict(X) == tagger.predict(X)


@pytest.mark.parametrize("dim", [2, 21])
def test_the_fused_path_gives_the_labels_of_the_general_one(corpus, dim):
    folder, X, y = corpus
    # With labels one token late, the neighbours' vectors decide too.
    late = [[*tags[-1:], *tags[:-1]] for tags in y]
    model = Tagger(word_vectors=f"hf:{folder}", dim=dim, epochs=3).fit(X[:60], late[:60]).model_
    text = [*X, [], ["", "\ud800", "語" * 300], X[0][:1], *X[::-1]]
    assert model.is_fused
    np.testing.assert_array_equal(model.predict_ids(text), model.decode(model.encode(text)))
    assert model.predict([X[140]]) == model.predict(X)[140:141]


def test_a_model_of_your_own_reads_them(corpus):
    folder, X, y = corpus
    parts = [Emission(features="word_vectors"), Transition()]
    model = Model(parts, Chain(), encoder=TokenEncoder(word_vectors=f"hf:{folder}"))
    assert model.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95


def test_a_trained_encoder_reads_no_source(corpus, tagger):
    with pytest.raises(ValueError, match="must hold its word vectors"):
        replace(tagger.model_.encoder, word_vectors=f"hf:{corpus[0]}")


def test_inspect_shows_where_a_parsers_pieces_came_from(tagger):
    source = tagger.word_vectors
    parser = Parser(word_vectors=source, epochs=1).fit(
        [["a", "b"]], [[("A", 2, "x"), ("B", 0, "root")]]
    )
    assert describe(parser)["word_vectors"] == describe(tagger)["word_vectors"]


def test_a_folder_needs_the_prefix(corpus):
    folder, X, y = corpus
    with pytest.raises(ValueError, match="is a folder: if it holds a transformer, give hf:"):
        Tagger(word_vectors=folder).fit(X, y)


def test_a_saved_model_needs_nothing_of_the_pretrained_one(corpus, tmp_path, monkeypatch):
    folder, X, y = corpus
    shutil.copytree(folder, tmp_path / "bert")
    monkeypatch.chdir(tmp_path)
    rows = (map("{} {}\n".format, *sentence) for sentence in zip(X[:100], y[:100], strict=True))
    (tmp_path / "train").write_text("\n".join(map("".join, rows)))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["distrolearn", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == 0

    run("train tagger train --word-vectors hf:bert --context document --epochs 4 -o first")
    shutil.rmtree(tmp_path / "bert")
    run("train tagger train --from first --epochs 1 -o second")
    tagger = load("second")
    report = describe(tagger)
    assert report["word_vectors"] == f"hf:{tmp_path / 'bert'}"
    assert report["reads"] == ["sparse", "word_vectors", "WordsAround", "DocumentContext"]
    assert tagger.score(X[100:], y[100:]) > 0.95
