import copy
import re
import textwrap
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import Document, ModelFileError, Monitor, Tokenizer, load
from distrolearn.datasets import DataWarning
from distrolearn.document.gaps import BLANKS, PARAGRAPH_BREAK
from distrolearn.estimators.tokenizer.screening import OPEN
from distrolearn.features.hashing import KeyTable
from distrolearn.features.text.graphemes import read_graphemes
from distrolearn.features.text.junctions import as_masks
from distrolearn.metrics.treebank import score_documents

FRAGMENTS = [
    *"aZé中ก한بि5.,?'\"(-。 \t\n\r\f\x00\x85\ufeff\u0301\u200d\u200b\ud800🇫👍🏽\ufe0f",
    *["isn't", "du", "Dr. ", "12 000", "http://a.b/c", "www.", "a@b.cc", "\n\n", " Ann"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join)


@pytest.fixture(scope="module")
def cut(tokenizer, show):
    return lambda text, **options: show(tokenizer.predict([text], **options)[0])


def test_it_cuts_new_text_as_its_treebank_is_cut(tokenizer, cut, read, prose):
    markup = prose(60, seed=1)
    assert cut(read(markup).text) == markup
    assert tokenizer.score(read(markup)) == 1
    assert tokenizer.score([read("The owl·."), read("The ow·l·.")]) == pytest.approx(10 / 13)


@pytest.mark.parametrize(
    "markup",
    [
        "Dr. Zed met Brindle's=Brindle+'s cat·.¦ Nobody wouldn't=would+n't go·.",
        "Ann talks du=de+le cat·.¦ Ann eats du cat·.",
        "Ann talks Du=De+le cat·.",
        "Ann isn’t=is+n’t sure·.¦ ANN ISN'T=IS+N'T SURE",
        "Он пришёл·, увидел·.¦ Кто-то сказал·: «·Да·!·»¦ Почему·?",
        "ذهب الولد·، ثم عاد·.¦ لماذا·؟¦ لأنه تعب·.",
        "मैं घर गया·।¦ वह आया·।",
        "അവന്\u200d·, അവള്\u200d·?¦ Ann 👍\u200d·ran\xad·.",
        "你好·，·世界·。¦再见·！",
        "Ann saw 👨‍👩‍👧·👍🏽·🇫🇷·🇩🇪·1️⃣·©️ there·.",
        "See (·https://a.org/x,y!z·)·, www.b.com·, or j.doe+x@c.co.uk·.¦ Ann did·.",
    ],
)
def test_what_the_treebank_never_had(cut, read, markup):
    assert cut(read(markup).text) == markup


def test_a_script_without_spaces_is_cut_into_its_words(read, show):
    generator = np.random.default_rng(0)
    letters = [chr(0x4E00 + index) for index in range(150)]
    words = ["".join(generator.choice(letters, size)) for size in [1, 2, 2, 3] * 12]
    sentences = ["·".join([*generator.choice(words, 8), "。"]) for _ in range(220)]
    tokenizer = Tokenizer().fit(read("¦".join(sentences[:200])))
    gold = read("¦".join(sentences[200:]))
    scores = score_documents(gold, tokenizer.predict([gold.text])[0])
    assert scores["Words"].f1 > 0.97
    assert scores["Sentences"].f1 == 1
    assert show(tokenizer.predict(["some words"])[0]) == "some words"


def test_a_rare_cut_between_letters_is_kept_in_its_context(read, show, prose):
    tokenizer = Tokenizer().fit(read(prose(300) + "¦ We can·not go·." * 3))
    assert show(tokenizer.predict(["We cannot nod."])[0]) == "We can·not nod·."


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\t", "   ", " \n ", "\x00", "\xa0"])
def test_any_gap_within_a_paragraph_is_a_space(cut, read, prose, gap):
    text = read(prose(20, seed=2)).text
    assert cut(gap.join(textwrap.wrap(text, 12, break_on_hyphens=False))) == cut(text)


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", " \n \t\n", "\f", "\u2029"])
def test_a_paragraph_break_ends_a_sentence_and_a_token(cut, gap):
    assert cut("Ann paid 12 000 for it") == "Ann paid 12_000 for it"
    assert (
        cut(f"Ann paid 12{gap}000 for it.{gap}Ann ran.") == "Ann paid 12¦ 000 for it·.¦ Ann ran·."
    )


def test_with_lines_each_line_is_one_sentence(cut):
    assert cut("Ann ran. Gus paid 12\r\n000 no", lines=True) == "Ann ran·. Gus paid 12¦ 000 no"


@given(st.lists(texts, max_size=4), st.booleans())
def test_tokens_cover_all_that_is_not_blank_in_order(tokenizer, some, lines):
    documents = tokenizer.predict(some, lines=lines)
    assert [document.text for document in documents] == some
    for text, document in zip(some, documents, strict=True):
        found = document.segmentation
        spans = [[(token.start, token.end) for token in own.tokens] for own in document.sentences]
        Document(text, spans)  # It checks their order, and that no end is blank.
        assert BLANKS.sub("", "".join(found.tokens_of(text))) == BLANKS.sub("", text)
        assert found.token_counts.sum() == len(found.starts)
        assert not any(PARAGRAPH_BREAK.search(own.text) for own in document.sentences)
        for end in found.ends[found.ends < len(text)]:
            assert not unicodedata.category(text[end]).startswith("M")


@given(st.lists(texts, min_size=2, max_size=4))
def test_a_text_does_not_depend_on_the_others(tokenizer, cut, show, some):
    assert list(map(show, tokenizer.predict(iter(some)))) == list(map(cut, some))


@given(texts)
def test_decomposed_text_is_cut_as_composed_text_is(cut, text):
    composed, decomposed = (cut(unicodedata.normalize(form, text)) for form in ("NFC", "NFD"))
    assert unicodedata.normalize("NFD", decomposed) == unicodedata.normalize("NFD", composed)


@pytest.mark.parametrize("text", ["", " \n\n\x00\ufeff"])
def test_a_blank_text_has_no_sentences(tokenizer, text):
    (document,) = tokenizer.predict([text])
    assert (document.text, document.sentences) == (text, [])


def test_no_texts_give_no_documents(tokenizer):
    assert tokenizer.predict([]) == []


def test_a_treebank_without_space_after_warns_and_still_splits_punctuation(read, show, prose):
    with pytest.warns(DataWarning, match="no SpaceAfter"):
        tokenizer = Tokenizer().fit(read(prose(100).replace("·", " ")))
    assert show(tokenizer.predict(["The cat, too. Dr. Ann?"])[0]) == "The cat·, too·.¦ Dr. Ann·?"


def test_lone_sentences_warn_that_sentence_ends_cannot_be_learned(read, prose):
    with pytest.warns(DataWarning, match="where sentences end"):
        Tokenizer().fit([read(sentence) for sentence in prose(9).split("¦")])


def test_two_sentences_are_enough_to_be_sensible(read, show):
    tokenizer = Tokenizer().fit(read("Owls hunt·.¦ Mice hide·."), dev=read("Go·."))
    (document,) = tokenizer.predict(["Bats (all 3.5 of them) fly! Do cats? No."])
    assert show(document) == "Bats (·all 3.5 of them·) fly·!¦ Do cats·?¦ No·."


def test_dev_scores_each_epoch(read, prose):
    records = []
    monitor = Monitor()
    monitor.report = records.append
    dev = read(prose(20, seed=1)).to_token_lists()
    Tokenizer(epochs=2).fit([read(prose(50))], dev=dev, monitor=monitor)
    assert [record["score"] > 0.9 for record in records] == [True, True]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("Owls hunt.", "give [text]"),
        (b"Owls", "list of texts"),
        ({"a.txt": "Owls"}, "list of texts"),
        ([["Owls"]], "text 0 of X"),
    ],
)
def test_predict_refuses_what_is_no_list_of_texts(tokenizer, X, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        tokenizer.predict(X)


@pytest.mark.parametrize("X", ["train.conllu", [["Owls", "hunt"]], 3])
def test_fit_refuses_what_is_no_treebank(read, X):
    with pytest.raises(ValueError, match=r"X must be Documents.*Document\.read"):
        Tokenizer().fit(X)
    with pytest.raises(ValueError, match=r"dev.*must be Documents"):
        Tokenizer().fit(read("A·.¦ B·."), dev=X)


def test_the_screen_settles_many_sites_as_the_model_would(tokenizer, read, prose):
    graphemes = read_graphemes(read(prose(60, seed=4)).text)
    finder = tokenizer.sites_
    pieces = finder.pieces(graphemes, finder.junctions.possible(graphemes))
    (sites,) = np.nonzero(as_masks(pieces.possible).sum(1) > 1)
    assert (finder.screen.label(pieces.traits, sites) != OPEN).mean() > 0.2
    no_screen = replace(finder.screen, features=KeyTable(), labels=np.empty(0, np.int32))
    unscreened = replace(finder, screen=no_screen).label(tokenizer.model_, pieces)
    assert finder.label(tokenizer.model_, pieces).tolist() == unscreened.tolist()


@pytest.mark.parametrize("part", ["templates", "junctions", "known_tokens"])
def test_a_file_whose_tables_do_not_fit_is_refused(tokenizer, tmp_path, part):
    broken = copy.copy(tokenizer)
    broken.sites_ = sites = copy.deepcopy(tokenizer.sites_)
    if part == "templates":
        sites.templates[0, 0] = 10_000
    elif part == "junctions":
        sites.junctions.by_type[0] = 0
    else:
        vars(sites.known_tokens)["tags"] = np.zeros(1, np.uint8)
    broken.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="malformed"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "words", "sentences"),
    [("en_ewt", 0.99, 0.89), ("fr_sequoia", 0.992, 0.875), ("zh_gsd", 0.915, 0.97)],
)
def test_accuracy_on_real_treebanks(corpora, name, words, sentences):
    train, dev = (next((corpora / name).glob(f"{part}.*")) for part in ("train", "dev"))
    gold = Document.read(dev)
    (predicted,) = Tokenizer().fit(Document.read(train)).predict([gold.text])
    scores = score_documents(gold, predicted)
    assert scores["Words"].f1 > words
    assert scores["Sentences"].f1 > sentences
