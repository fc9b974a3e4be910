import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.document.gaps import BLANKS, LINE_END, PARAGRAPH_BREAK
from distrolearn.features.text.addresses import find_addresses
from distrolearn.features.text.graphemes import BROKEN, GLUED, SPACED, read_graphemes


def spelled(text):
    found = read_graphemes(text)
    return [text[start:end] for start, end in zip(found.starts, found.ends, strict=True)]


def test_marks_and_emoji_stay_with_their_bases():
    scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    expected = [
        "e\u0323\u0301",
        "कि",
        "👩🏽‍🚀",
        "🙂\u200d↔\ufe0f",
        "🇫🇷",
        "🇩🇪",
        "#️⃣",
        scotland,
        "\u1112\u1161\u11ab",
        "\ud800",
    ]
    assert spelled("".join(expected)) == expected
    assert spelled("a \u0301b") == ["a", "\u0301", "b"]


@given(st.text(" \t\r\n\f\x1c\x85\u2028\u2029\ufeff", max_size=6), st.booleans())
def test_gaps_are_those_that_documents_define(gap, lines):
    is_break = PARAGRAPH_BREAK.search(gap) or (lines and LINE_END.search(gap))
    expected = BROKEN if is_break else SPACED if gap else GLUED
    assert read_graphemes(f"{gap}a{gap}b{gap}", lines=lines).gaps.tolist() == [expected, BROKEN]


def test_every_character_that_decomposes_reads_the_same_decomposed():
    decomposing = filter(unicodedata.decomposition, map(chr, range(sys.maxunicode // 5)))
    text = "x".join([*decomposing, "한", "하"])
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert [unicodedata.normalize("NFC", own) for own in spelled(decomposed)] == spelled(composed)
    assert "".join(spelled(text)) == BLANKS.sub("", text)


def test_soft_hyphens_and_joiners_do_not_change_how_a_word_reads():
    found = read_graphemes("hy\xadp\u200dhen\xad.")
    assert found.exact.tolist() == read_graphemes("hyphen.").exact.tolist()


def test_look_alikes_fold_together():
    assert read_graphemes("É’，。؟７…").folded.tolist() == read_graphemes("é',.?0.").folded.tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(see http://a.b/c_(d)).", ["http://a.b/c_(d)"]),
        ("<HTTPS://a.b/?q=1>, www.c.de!", ["HTTPS://a.b/?q=1", "www.c.de"]),
        (
            "见http://a.cn/中文 和http://b.cn或ftp://c吧",
            ["http://a.cn/中文", "http://b.cn", "ftp://c"],
        ),
        ("https://hi.a.org/विकि। Köln", ["https://hi.a.org/विकि"]),
        ("to:jö.e+x@mail.co.uk.", ["jö.e+x@mail.co.uk"]),
        ("awww.no 3@4.50 @you :// www. x", []),
    ],
)
def test_addresses_leave_out_the_prose_around_them(text, expected):
    assert [text[start:end] for start, end in find_addresses(text)] == expected
