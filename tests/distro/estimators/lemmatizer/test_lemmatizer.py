"""The lemmatiser on made-up languages, on odd input and on treebanks."""

import copy
import unicodedata
from dataclasses import replace

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import Document, Lemmatizer, ModelFileError, Monitor, load
from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_tagged
from distrolearn.datasets.messages import DataWarning
from distrolearn.datasets.sample import sample_path
from distrolearn.document.gaps import form_of

LATIN = ("bdfklmnprst", "aou")
ARABIC = ("بتجدرسعفقكلمن",) * 2
HANGUL = ("가나다라마바사아자차",) * 2


def stems(letters, count, seed=0):
    """Distinct ones of five letters, which come from the two alphabets in turn."""
    generator = np.random.default_rng(seed)
    columns = [generator.choice(list(letters[place % 2]), 2 * count) for place in range(5)]
    return list(dict.fromkeys(map("".join, zip(*columns, strict=True))))[:count]


def with_umlaut(stem):
    return unicodedata.normalize("NFC", f"{stem[:4]}\u0308{stem[4:]}")


def with_final_n(stem):
    return unicodedata.normalize("NFC", f"{stem}\N{HANGUL JONGSEONG NIEUN}")


# For each, its letters and how a stem gives a word and its lemma.
INFLECTIONS = {
    "suffix": (LATIN, lambda stem: (f"{stem}ies", f"{stem}y")),
    "prefix": (LATIN, lambda stem: (f"men{stem}", f"t{stem}")),
    "circumfix": (LATIN, lambda stem: (f"ge{stem}t", f"{stem}en")),
    "infix": (LATIN, lambda stem: (f"{stem[:2]}ge{stem}t", f"{stem[:2]}{stem}en")),
    "umlaut": (LATIN, lambda stem: (f"{with_umlaut(stem)}er".title(), stem.title())),
    "lowering": (LATIN, lambda stem: (f"{stem}s".upper(), stem)),
    "raising": (LATIN, lambda stem: (stem, stem.title())),
    "mixed": (LATIN, lambda stem: (f"Mc{stem.title()}s", f"Mc{stem.title()}")),
    "vowels": (ARABIC, lambda stem: (f"ال{stem}", "\u064e".join(stem))),
    "jamo": (HANGUL, lambda stem: (with_final_n(stem), f"{stem}+ㄴ")),
}


@pytest.fixture(scope="module")
def sample():
    return read_tagged(sample_path(), label="lemma", inputs="upos,xpos,feats")


@pytest.fixture(scope="module")
def english(sample):
    return Lemmatizer(epochs=3).fit(*sample)


def test_it_learns_every_kind_of_edit_at_once_and_tells_them_by_the_tags():
    train, test = [], []
    for seed, (tag, (letters, inflect)) in enumerate(INFLECTIONS.items()):
        pairs = [((word, tag), lemma) for word, lemma in map(inflect, stems(letters, 70, seed))]
        train += pairs[:60]
        test += pairs[60:]
    tokens, lemmas = zip(*train, strict=True)
    lemmatizer = Lemmatizer().fit([tokens], [lemmas])
    tokens, lemmas = zip(*test, strict=True)
    assert lemmatizer.predict([tokens]) == [list(lemmas)]


def test_a_prefix_joins_a_suffix_that_it_was_never_seen_with():
    *seen, new = stems(LATIN, 61)
    words = [f"ge{stem}t" for stem in seen[:20]] + [f"{stem}iz" for stem in seen[20:]]
    lemmatizer = Lemmatizer().fit([[*words, new]], [[*seen, new]])
    assert lemmatizer.predict([[f"ge{new}iz"]]) == [[new]]


def test_the_lexicon_goes_by_all_tags_and_then_by_the_coarse_one():
    entries = [(("saw", "VERB", "Past"), "see")] * 2
    entries += [(("saw", "VERB", "Inf"), "saw"), (("saw", "NOUN", "Sing"), "saw")]
    tokens, lemmas = zip(*entries, strict=True)
    lemmatizer = Lemmatizer(epochs=1).fit([tokens], [lemmas])
    questions = [("saw", "VERB", "Inf"), ("saw", "VERB", "New"), ("saw", "VERB"), ["saw", "NOUN"]]
    assert lemmatizer.predict([questions]) == [["saw", "see", "see", "saw"]]


def test_it_works_with_bare_words_and_then_ignores_tags(sample):
    tokens, lemmas = sample
    words = [[token[0] for token in sentence] for sentence in tokens]
    bare = Lemmatizer(epochs=3).fit(words[1::2], lemmas[1::2])
    assert bare.score(words[::2], lemmas[::2]) > 0.9
    assert bare.predict(tokens) == bare.predict(words)


@pytest.mark.parametrize("token", ["was", ("was",), ("was", "_", "_", "_")])
def test_one_that_learned_tags_warns_without_them(english, token):
    with pytest.warns(DataWarning, match="trained on tags"):
        assert english.predict([[token]]) == [["be"]]
    with pytest.warns(DataWarning, match="trained on tags"):
        english.score([[token]], [["be"]])


def test_it_warns_of_another_scheme_of_tags(english):
    with pytest.warns(DataWarning, match="trained on tags"):
        english.predict([[("Owls", "NNS"), ("hunted", "VBD")]])


@pytest.mark.parametrize("in_a_list", [False, True])
def test_a_document_is_refused_with_advice_that_works(english, in_a_list):
    document = Document("was", [[(0, 3)]])
    document.words[0].upos = "AUX"
    with pytest.raises(ValueError, match=r"is a Document: .*to_token_lists"):
        english.predict([document] if in_a_list else document)
    assert english.predict(document.to_token_lists())[0][0]["lemma"] == "be"


def test_with_no_coarse_tags_it_goes_by_the_next():
    *seen, new = stems(LATIN, 41)
    tokens = [(f"{stem}s", "_", "Plural") for stem in seen[:20]]
    tokens += [(f"{stem}s", "_", "Name") for stem in seen[20:]]
    lemmas = seen[:20] + [f"{stem}s" for stem in seen[20:]]
    tokens += [("saw", "_", "Past"), ("saw", "_", "Noun")]
    lemmatizer = Lemmatizer().fit([tokens], [[*lemmas, "see", "saw"]])
    questions = [(f"{new}s", "_", "Plural"), (f"{new}s", "_", "Name"), *tokens[-2:]]
    assert lemmatizer.predict([questions]) == [[new, f"{new}s", "see", "saw"]]


def test_token_lists_hold_their_tags_and_lemmas(english, sample):
    sentences = conllu.parse(sample_path().read_text("utf-8"))[:40]
    tokens, lemmas = (column[:40] for column in sample)
    fitted = Lemmatizer(epochs=1).fit(sentences, dev=sentences[:5])
    assert fitted.score(sentences) == fitted.score(tokens, lemmas) > 0.95
    blank = copy.deepcopy(sentences[0])
    for token in blank:
        token["lemma"] = "_"
    (filled,) = english.predict([blank])
    words = filled.filter(id=lambda id: isinstance(id, int))
    assert [[word["lemma"] for word in words]] == english.predict(tokens[:1])
    assert {token["lemma"] for token in blank} == {"_"}


def test_dev_scores_each_epoch_as_score_does(sample):
    class Scores(Monitor):
        def report(self, record):
            scores.append(record["score"])

    scores = []
    tokens, lemmas = sample
    dev = tokens[:60], lemmas[:60]
    fitted = Lemmatizer(epochs=2).fit(tokens[60:120], lemmas[60:120], dev=dev, monitor=Scores())
    assert len(scores) == 2
    assert fitted.score(*dev) == pytest.approx(max(scores), abs=0.005)  # Its weights are rounded.


def test_a_word_with_no_lemma_is_neither_learned_nor_scored():
    X = [["owls", "cats", "bats", "rats", "mice"]]
    y = [["owl", "cat", "bat", "_", None]]
    lemmatizer = Lemmatizer().fit(X, y)
    assert lemmatizer.predict([["rats"]]) == [["rat"]]
    assert lemmatizer.score(X, y) == 1
    with pytest.raises(ValueError, match="nothing to train on: no word has a lemma"):
        Lemmatizer().fit([["owls"]], [["_"]])
    with pytest.raises(ValueError, match="dev: there is nothing to score"):
        Lemmatizer().fit(X, y, dev=([["owls"]], [["_"]]))


def test_one_word_is_enough_to_train_on(tmp_path):
    Lemmatizer().fit([["owl"]], [["owl"]]).save(tmp_path / "model")
    assert load(tmp_path / "model").predict([["owl", "cats"], []]) == [["owl", "cats"], []]


@given(st.lists(st.text(st.sampled_from("se' |\n\0\u0301\u00a0ßİ\ud800") | st.characters())))
def test_a_lemma_is_tidy_whatever_the_word_and_its_neighbours(english, words):
    tokens = [(word, "NOUN", "NNS", "Number=Plur") for word in words]
    (lemmas,) = english.predict([tokens])
    assert all(lemma and lemma == form_of(lemma).strip() for lemma in lemmas)
    assert lemmas == [english.predict([[token]])[0][0] for token in tokens]


def test_decomposed_letters_change_nothing_and_a_very_long_word_stays():
    lemmatizer = Lemmatizer().fit([["e\u0301te\u0301", "cafés"]], [["e\u0302tre", "café"]])
    long = "és" * 100_000
    assert lemmatizer.predict([["été", "cafe\u0301s", long]]) == [["être", "café", long]]


@pytest.mark.parametrize("token", [None, 3, (), ("zyx", None), ("zyx", {}), {"word": "owl"}])
def test_a_bad_token_is_refused_with_its_place(english, token):
    X = [[("owl", "NOUN")], [token]]
    with pytest.raises(ValueError, match=r"sentence 1 has .*a token is a word"):
        english.predict(X)
    with pytest.raises(ValueError, match=r"sentence 1 has .*a token is a word"):
        Lemmatizer().fit(X, [["owl"], ["owl"]])


def test_a_bad_lemma_is_refused_with_its_place():
    with pytest.raises(ValueError, match="sentence 1 has 3, but a lemma is a string"):
        Lemmatizer().fit([["a"], ["b"]], [["a"], [3]])


@pytest.mark.parametrize("name", ["listed", "list_bounds"])
def test_a_file_that_would_send_the_kernel_astray_is_refused(english, tmp_path, name):
    index = english.rules_.index
    damaged = copy.copy(english)
    index = replace(index, **{name: getattr(index, name) + 10_000})
    damaged.rules_ = replace(english.rules_, index=index)
    damaged.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="edit"):
        load(tmp_path / "model")


def test_the_defaults_do_well_on_hungarian(corpora):
    train, dev = (
        read_tagged(find_split(corpora, "hu_szeged", split), label="lemma", inputs="upos,feats")
        for split in ("train", "dev")
    )
    assert Lemmatizer().fit(*train).score(*dev) > 0.95
