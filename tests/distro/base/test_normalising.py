import sys
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.base import normalising
from distrolearn.base.normalising import normalised

# Marks of several classes, characters that decompose into marks, symbols, and letters.
ALPHABET = "\u0301\u0316\u0323\u0327\u0344\u0f73\u0f71\uff9e\u3099\u00a8\u2260😀\u1161"
FORMS = ["NFC", "NFKC"]


@pytest.mark.parametrize("form", FORMS)
@given(st.lists(st.tuples(st.sampled_from("aệカᄀ "), st.text(ALPHABET), st.integers(1, 70))))
def test_it_is_the_standard_normal_form(form, runs):
    text = "".join(base + marks * count for base, marks, count in runs)
    assert normalised(text, form) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\u0344\u0323", "\u0301\uff9e"])
def test_the_library_is_left_no_long_run_to_sort(form, marks, monkeypatch):
    normalize = unicodedata.normalize
    given = []
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: given.append(text) or normalize(form, text)
    )
    normalised("word a" + marks * 500, form)
    decomposed = "".join(normalize(form.replace("C", "D"), character) for character in given[-1])
    classes = map(unicodedata.combining, decomposed)
    assert not any(first > second > 0 for first, second in pairwise(classes))


def test_every_character_that_can_lengthen_a_run_counts_as_a_mark():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]):
            assert normalising._TWO_MARKS.match(character * 2), hex(ord(character))
