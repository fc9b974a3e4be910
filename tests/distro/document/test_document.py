import pickle
import re
import subprocess
import sys
import unicodedata

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import Document
from distrolearn.document.gaps import BLANK

TEXT = "Owls don't.\r\n\r\nAu  New\nYork "
SPANS = [[(0, 4), (5, 10, ["do", "n't"]), (10, 11)], [(15, 17, ["À", "le"]), (19, 27)]]
AWKWARD = "ab |\\#_=s\t\r\n\0\x85\xa0\u2028\ufeff\u200d\u0301é\u212b😀中"


@pytest.fixture
def document():
    return Document(TEXT, SPANS)


def test_units_know_their_places(document):
    first, second = document.sentences
    assert (first.text, second.text) == ("Owls don't.", "Au  New\nYork")
    assert [token.text for token in first.tokens] == ["Owls", "don't", "."]
    assert [(word.id, word.form) for word in second.words] == [(1, "À"), (2, "le"), (3, "New York")]
    assert document.words[2].token.sentence == first
    assert document.tokens[3].words == second.words[:2]


def test_words_have_spans_of_their_own_only_if_they_spell_their_token(document):
    written = [TEXT[word.start : word.end] for word in document.words]
    assert written == ["Owls", "do", "n't", ".", "Au", "Au", "New\nYork"]


@pytest.mark.parametrize("gap", ["\n\n", "\r\r", "\r\n \t\r\n", "\r\r\n\r\r\n", "\f", "\u2029"])
def test_a_blank_line_starts_a_paragraph(gap):
    document = Document(f"a{gap}b", [[(0, 1)], [(len(gap) + 1, len(gap) + 2)]])
    assert [sentence.starts_paragraph for sentence in document.sentences] == [True, True]
    assert document.to_conllu().count("# newpar") == 2


@pytest.mark.parametrize("gap", ["", " ", "\n", "\r\n", "\r\r\n", " \n "])
def test_one_line_end_does_not(gap):
    document = Document(f"a{gap}b", [[(0, 1)], [(len(gap) + 1, len(gap) + 2)]])
    assert not document.sentences[1].starts_paragraph
    assert document.to_conllu().count("# newpar") == 1


def test_conllu(document):
    owls = document.words[0]
    assert (owls.lemma, owls.head) == (None, None)
    owls.lemma, owls.upos, owls.head, owls.deprel = "owl", "NOUN", 0, "root"
    assert document.to_conllu().replace("\t_", "").splitlines() == [
        "# newpar",
        "# sent_id = 1",
        "# text = Owls don't.",
        "1\tOwls\towl\tNOUN\t0\troot",
        "2-3\tdon't\tSpaceAfter=No",
        "2\tdo",
        "3\tn't",
        "4\t.\tSpacesAfter=\\r\\n\\r\\n",
        "",
        "# newpar",
        "# sent_id = 2",
        "# text = Au New York",
        "1-2\tAu\tSpacesAfter=\\s\\s",
        "1\tÀ",
        "2\tle",
        "3\tNew York\tSpacesInToken=New\\nYork",
        "",
    ]


@st.composite
def documents(draw):
    text = draw(st.text(AWKWARD, max_size=30).filter(re.compile(f"[^{BLANK}]").search))
    sentences = [[]]
    for found in re.finditer(f"[^{BLANK}]\u0301*", text):
        tokens = sentences[-1]
        choice = draw(st.sampled_from(["join", "token", "multiword", "sentence"]))
        if choice == "join" and tokens:
            tokens[-1] = (tokens[-1][0], found.end())
        elif choice == "sentence" and tokens:
            sentences.append([found.span()])
        else:
            tokens.append((*found.span(), ["x", "y"]) if choice == "multiword" else found.span())
    return Document(text, sentences)


def spans(document):
    return [[(word.start, word.end, word.form) for word in own.words] for own in document.sentences]


@given(documents())
def test_the_text_is_rebuilt_exactly(document):
    written = document.to_conllu()
    assert unicodedata.is_normalized("NFC", written)
    assert written.splitlines() == written.split("\n")[:-1]
    for again in Document.from_conllu(written), Document.from_token_lists(conllu.parse(written)):
        assert again.text == document.text
        assert spans(again) == spans(document)


def test_awkward_text_passes_the_official_validator(tmp_path):
    text = "\ufeff Cafe\u0301\xa0\0 a|b\u2028#\r\n\r\nNew \n York\\"
    spans = [[(2, 7), (10, 13), (14, 15)], [(19, 29), (29, 30)]]
    document = Document(text, spans)
    for word in document.words:
        word.upos, word.head, word.deprel = "X", word.id - 1, "dep" if word.id > 1 else "root"
    path = tmp_path / "awkward.conllu"
    path.write_bytes(document.to_conllu().encode())
    command = [sys.executable, "-m", "udtools.cli", "--level", "2", "--lang", "ud", str(path)]
    assert "PASSED" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_copy_and_a_pickle_stand_alone(document):
    document.words[0].lemma = "owl"
    for copy in document.copy(), pickle.loads(pickle.dumps(document)):
        assert copy.to_conllu() == document.to_conllu()
        copy.words[0].lemma = None
        assert document.words[0].lemma == "owl"


def test_an_empty_document():
    document = Document(" \n", [])
    assert (document.sentences, document.words, document.to_conllu()) == ([], [], "")
    assert document.to_token_lists() == []
    assert Document.from_conllu("").text == Document.from_token_lists([]).text == ""


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([["Owls"]], "token 0 of sentence 0 is 'Owls': give"),
        ([[(0, 4.0)]], r"give \(start, end\)"),
        ([(0, 4)], r"is 0: give \(start, end\)"),
        ([[(0, 4)], [(3, 9)]], "sentence 1 starts at 3, before the token before it ends at 4"),
        ([[(5, 10)]], "end <= 9"),
        ([[(0, 5)]], "leave the blanks"),
        ([[(0, 4, "Owls")]], "give two or more"),
        ([[(0, 4, ["Owls", " "])]], "give two or more"),
        ([[(0, 4)], []], "sentence 1 has no tokens"),
    ],
)
def test_bad_tokens_are_refused(sentences, message):
    with pytest.raises(ValueError, match=message):
        Document("Owls hunt", sentences)


@pytest.mark.parametrize("lemma", ["", "a\tb", "a\n"])
def test_a_value_that_would_break_its_row_is_refused(document, lemma):
    document.words[1].lemma = lemma
    with pytest.raises(ValueError, match="the lemma of word 1 is"):
        document.to_conllu()


def test_all_columns_are_there_before_any_is_asked_for(document):
    columns = dict(document.columns)
    assert " ".join(columns) == "form lemma upos xpos feats head deprel deps misc"
    assert (columns["form"][0], columns["lemma"]) == ("Owls", ["_"] * 7)


def test_a_misspelt_column_is_refused(document):
    with pytest.raises(KeyError, match="no column 'UPOS'; there are form, lemma, upos"):
        document.columns["UPOS"] = ["X"] * 7


def test_a_column_of_numbers_is_refused(document):
    document.columns["head"] = [2, 0, 2, 2, 3, 3, 0]
    with pytest.raises(ValueError, match=r"the head of word 0 is 2, but .* is a string"):
        document.to_conllu()


def test_a_word_takes_only_what_conllu_can_say(document):
    word = document.words[0]
    with pytest.raises(ValueError, match="feats is a string or None"):
        word.feats = {"Number": "Plur"}
    for head in document.words[1], 5, -1, 2.0, True:
        with pytest.raises(ValueError, match="a head is the id of a word in the same sentence"):
            word.head = head


def test_a_long_run_of_marks_is_put_in_order_before_the_library_sees_it(monkeypatch):
    normalize = unicodedata.normalize

    def refusing_disorder(form, text):
        assert "\u0301\u0316" * 50 not in text
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", refusing_disorder)
    text = "x" + "\u0301\u0316" * 100
    in_order = ["x" + "\u0316" * 100 + "\u0301" * 100]
    assert Document(text, [[(0, len(text))]]).columns["form"] == in_order
    assert Document.from_conllu(f"1\t{text}" + "\t_" * 8).columns["form"] == in_order


def test_a_column_of_another_length_is_refused(document):
    document.columns["upos"] = ["NOUN"]
    with pytest.raises(ValueError, match="upos has 1 values, for 7 words"):
        document.to_conllu()


def test_a_head_that_is_no_number_is_named(document):
    document.columns["head"][0] = "two"
    with pytest.raises(ValueError, match=r"the head of Word\('Owls', 0:4\) is 'two'"):
        document._repr_html_()
