import copy
import pickle
import re

import numpy as np
import pytest

from distrolearn import Document, PlainTokenizer
from distrolearn.document.entities import Entity
from distrolearn.document.fitting_spans import Fault, fit_to_words

TEXT = "Ada Owl flew to Port Vole. Mice <b>hid</b>."


@pytest.fixture
def document():
    (document,) = PlainTokenizer().predict([TEXT])
    return document


def test_they_are_assigned_as_offsets_and_kept_in_order(document):
    assert document.entities == []
    document.entities = iter([[np.int64(27), 31, "A b|c"], (0, 7, "PER")])
    assert document.entities == [Entity(0, 7, "PER", "Ada Owl"), Entity(27, 31, "A b|c", "Mice")]
    assert [len(sentence.entities) for sentence in document.sentences] == [1, 1]
    read = Document.from_conllu(document.to_conllu())
    twins = [document.copy(), copy.deepcopy(document), pickle.loads(pickle.dumps(document)), read]
    assert all(twin.entities == document.entities for twin in twins)
    assert "\tNE=B-PER\n" in document.to_conllu()

    read.entities = [(16, 25, "LOC")]
    assert read.to_conllu().count("NE=") == 2
    assert "\tNE=I-LOC|SpaceAfter=No\n" in read.to_conllu()


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([(0, 99, "PER")], "0 <= start < end <= 43"),
        ([(0.0, 3, "PER")], "two whole numbers"),
        ([(0, 3)], "two whole numbers"),
        ((0, 3, "PER"), "two whole numbers"),
        (None, "expected a list"),
    ],
)
def test_what_is_no_entity_is_refused(document, spans, cause):
    with pytest.raises(ValueError, match=cause):
        document.entities = spans


@pytest.mark.parametrize(
    ("spans", "kept", "faults"),
    [
        ([(0, 8, "A"), (0, 7, "A")], [(0, 2, "A")], []),
        ([(1, 6, "A")], [(0, 2, "A")], [Fault.CUT]),
        ([(0, 3, "A"), (0, 7, "B")], [(0, 2, "B")], [Fault.OVERLAP]),
        ([(0, 1, "A"), (1, 3, "B")], [(0, 1, "B")], [Fault.OVERLAP, Fault.CUT]),
        ([(-1, 3, "A"), (40, 44, "A"), (50, 2, "A")], [], [Fault.OUTSIDE] * 3),
        ([(3, 4, "A"), (5, 5, "A"), (6, 5, "A")], [], [Fault.EMPTY] * 3),
        ([(21, 31, "A")], [(5, 8, "A")], [Fault.CROSSING]),
        ([(21, 26, "A"), (27, 31, "A")], [(5, 7, "A"), (7, 8, "A")], []),
    ],
)
def test_every_span_is_kept_or_reported(document, spans, kept, faults):
    fitted = fit_to_words(TEXT, document.segmentation, spans)
    assert fitted.spans == kept
    assert [misfit.fault for misfit in fitted.misfits] == faults


def test_a_span_may_end_between_the_words_that_spell_a_token():
    document = Document("Owl's du", [[(0, 5, ["Owl", "'s"]), (6, 8, ["de", "le"])]])
    fitted = fit_to_words(document.text, document.segmentation, [(0, 3, "A"), (6, 8, "B")])
    assert fitted == ([(0, 1, "A"), (2, 4, "B")], [])


def test_a_notebook_shows_them_and_the_text_stays_text(document):
    document.entities = [Entity(0, 7, "<i>", "", 0.93), (4, 12, "X")]
    html = document._repr_html_()
    assert html.count("<mark") == 2
    assert "93%" in html
    assert html.count("Owl") == 1
    assert not any(tag in html for tag in ("<b>", "<i>", "<svg"))
    assert "<mark" not in document.sentences[1]._repr_html_()
    document.words[0].upos = "PROPN"
    assert "<svg" in document._repr_html_()


def test_a_notebook_shows_one_entity_within_another(document):
    document.entities = [(0, 3, "A"), (0, 12, "B"), (4, 7, "C"), (8, 15, "D")]
    html = document.sentences[0]._repr_html_()
    marked = re.sub("<[^>]*>", "", re.sub("<mark[^>]*>", "[", html).replace("</mark>", "]"))
    assert marked == "[[AdaA] [OwlC] flewB][ toD] Port Vole."


def test_a_notebook_leaves_the_spaces_of_any_script_and_spells_out_an_override():
    text = "Ada\u3000paid 5\u202f000 to a uni\xadversity\u200f"
    (document,) = PlainTokenizer().predict([f"{text} \u202eb"])
    document.entities = [(0, 3, "PER")]
    assert f"{text[3:]} \\u202eb" in document._repr_html_()


@pytest.mark.parametrize(
    "spans",
    [
        {"entities": [(0, 7, "PER")]},
        [{"start": 0, "end": 7, "label": "PER", "text": "Ada Owl"}],
        np.array([[0, 7, "PER"]], object),
    ],
)
def test_they_may_come_as_spacy_and_pandas_have_them(document, spans):
    document.entities = spans
    assert document.entities == [Entity(0, 7, "PER", "Ada Owl")]
