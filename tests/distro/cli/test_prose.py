"""A model of tokens that is given raw text says so, on the command line and in Python."""

import copy
import warnings

import pytest

from distrolearn import Chain, Emission, Model, Parser, Tagger
from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_tagged
from distrolearn.datasets.messages import DataWarning
from distrolearn.estimators.prose import doubt_about

WORDS = [["Dr.", "Owl", "saw", "it", ",", "mostly", "."], ["Mice", "hide", "approx."]]
TREES = [
    [("X", 0 if place == 1 else 1, "dep") for place in range(1, len(words) + 1)] for words in WORDS
]
TAGS = [["P" if word in ",." else "W" for word in words] for words in WORDS]
PROSE = [
    "Owls hunt, mostly.",
    "I saw it.",
    '"Do owls hunt?"',
    "猫头鹰在夜间捕猎。",
    "นกฮูกออกล่าเหยื่อในเวลากลางคืน",
    "उल्लू रात में शिकार करते हैं।",
    "البوم يصطاد، غالبا.",
]
TOKENS = [
    "Owls hunt , mostly .",
    "Mice hide approx.",
    "Mr. Owl of Calif.",
    "made in the U.S.",
    "@owl : lol ... :) http://owl.example/a.",
    "so tired. , really . ugh!",
    "猫头鹰 在 夜间 捕猎 。",
]


@pytest.fixture(scope="module")
def models():
    return {
        "tagger": Tagger(epochs=1).fit(WORDS, TAGS),
        "parser": Parser(epochs=1).fit(WORDS * 3, TREES * 3),
        "model": Model([Emission()], Chain()).fit(WORDS, TAGS),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("prose")
    for name, model in models.items():
        model.save(folder / f"{name}.distro")
    (folder / "notes").mkdir()
    for name in "ab":
        (folder / "notes" / f"{name}.txt").write_text("Owls hunt, mostly.\nMice hide.\n")
    return folder


@pytest.mark.parametrize("kind", ["tagger", "parser", "model"])
def test_predict_warns_once_and_still_answers(run, kind):
    result = run(f"predict {kind}.distro notes/a.txt")
    assert result.err.count("running prose") == 1
    assert "notes/a.txt" in result.err
    assert "train pipeline" in result.err
    assert "mostly." in result.out
    assert run(f"predict {kind}.distro notes -o out").err.count("running prose") == 1


@pytest.mark.parametrize("text", PROSE + TOKENS)
def test_standard_input_is_told_from_tokens(run, text):
    warned = "running prose" in run("predict tagger.distro -", text).err
    assert warned == (text in PROSE)


@pytest.mark.parametrize("kind", ["tagger", "parser"])
@pytest.mark.parametrize("count", [1, 100])
def test_lists_that_were_split_at_spaces_warn_once(models, kind, count):
    model = copy.deepcopy(models[kind])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for text in TOKENS:
            model.predict([text.split()] * count)
        assert not caught
        for text in PROSE:
            model.predict([text.split()] * count)
    (warning,) = caught
    assert warning.category is DataWarning
    assert warning.filename == __file__
    assert "Pipeline" in str(warning.message)


@pytest.mark.parametrize("method", ["predict_marginals", "predict_paths", "predict_spans"])
def test_a_tagger_warns_when_it_gives_probabilities_too(method):
    tagger = Tagger(epochs=1).fit([["Ada", "left", "."]], [["B-PER", "O", "O"]])
    with pytest.warns(DataWarning, match="running prose") as caught:
        getattr(tagger, method)([PROSE[0].split()])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", ["tagger", "parser"])
@pytest.mark.parametrize("X", ["Owls hunt.", ["Owls hunt."]])
def test_a_string_is_refused_with_advice(models, kind, X):
    with pytest.raises(ValueError, match="For raw text, fit a Pipeline"):
        models[kind].predict(X)


def test_a_model_that_was_trained_on_such_words_does_not_warn(run):
    tagger = Tagger(epochs=1).fit([["Cats", "sleep,", "often."]], [["N", "V", "A"]])
    tagger.save("loose.distro")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tagger.predict([PROSE[0].split()])
    assert "prose" not in run("predict loose.distro notes/a.txt").err


@pytest.mark.parametrize("corpus", ["wnut17", "conll2002_dutch", "zh_gsd", "hu_szeged"])
def test_no_stretch_of_a_tokenised_corpus_looks_like_prose(corpora, corpus):
    sentences, _ = read_tagged(find_split(corpora, corpus, "dev"))
    words = [word for sentence in sentences for word in sentence]
    assert not any(doubt_about(words[at : at + 100], None) for at in range(0, len(words), 100))
