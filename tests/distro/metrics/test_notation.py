from collections import namedtuple

import numpy as np
import pytest

from distrolearn.base.errors import SettingError
from distrolearn.features.tags import Tags
from distrolearn.metrics.notation import Notation, count_tags, is_span_tag, recognise

Summary = namedtuple("Summary", "scheme strays")


def summary(text, spans="auto"):
    """Of sentences parted by commas, in which ? is no tag."""
    sentences = [[None if tag == "?" else tag for tag in tags.split()] for tags in text.split(",")]
    lengths = np.array(list(map(len, sentences)))
    names, ids, _ = Tags.from_lists(sentences, lengths, None)
    notation = recognise(names, ids, lengths, spans)
    if notation is None:
        return Summary(None, {})
    return Summary(notation.scheme, notation.strays(count_tags(names, ids)))


@pytest.mark.parametrize(
    ("text", "scheme"),
    [
        ("B-X I-X O, B-Y", "IOB2"),
        ("B-X I-X O B-X, I-Y I-Y", "IOB2"),
        ("? I-X ? I-X O B-X", "IOB2"),
        ("I-X B-X B-X B-X O", "IOB1"),
        ("I-X O I-Y", "IOB1"),
        ("I-X E-X O E-Y", "IOE2"),
        ("I-X E-X I-X O I-Y", "IOE1"),
        ("B-X E-X O", "BIOES"),
        ("S-X O", "BIOES"),
        ("B-X L-X U-X", "BILOU"),
        ("B-X M-X E-X O S-X", "BMES"),
        ("B-X M-X E-X O W-X", "BMEWO"),
        ("B I O", "IOB2"),
        ("B M E S B E", "BMES"),
        ("B_WORK-OF-ART I_WORK-OF-ART O", "IOB2"),
        ("LOC-B LOC-I O E-MAIL-B", "IOB2"),
        ("LOC_B LOC_E O LOC_S", "BIOES"),
        ("A B O", None),
        ("B O", None),
        ("B B M M", None),
        ("S M B M", None),
        ("L-shape U-shape", None),
        ("NOUN-S VERB-S", None),
        ("TYPE_I TYPE_I TYPE_I TYPE_II", None),
        ("B-NOUN I-NOUN NOUN VERB DET", None),
        ("LOC LOC O ORG", None),
        ("O O", None),
        ("", None),
    ],
)
def test_the_scheme_is_recognised(text, scheme):
    assert summary(text) == (scheme, {})


@pytest.mark.parametrize("stray", ["B_X", "X-B", "E-X", "S-X", "U-X", "X", "I-", "B", "o", "0"])
def test_a_stray_is_counted_and_does_not_change_the_scheme(stray):
    assert summary(f"B-X I-X O B-Y O B-Y O {stray}") == ("IOB2", {stray: 1})


def test_many_strays_make_an_ordinary_tag_set_unless_the_scheme_is_named():
    assert summary("B-X I-X " * 100 + "PUNCT " * 10).scheme == "IOB2"
    many = "B-X I-X " * 100 + "PUNCT " * 11
    assert summary(many).scheme is None
    assert summary(many, "iob2") == ("IOB2", {"PUNCT": 11})


@pytest.mark.parametrize(
    ("text", "spans", "scheme"),
    [
        ("B-X I-X O", "none", None),
        ("B-X I-X O", "iob1", "IOB1"),
        ("I-X O", "iob2", "IOB2"),
        ("I-X O", "io", "IO"),
        ("LOC LOC O E-MAIL", "io", "IO"),
        ("E-X O", "ioe", "IOE2"),
        ("I-X O I-X", "ioe", "IOE1"),
        ("B-X L-X", "bioes", "BILOU"),
    ],
)
def test_the_scheme_can_be_named(text, spans, scheme):
    assert summary(text, spans) == (scheme, {})


def test_a_scheme_that_the_tags_cannot_have_is_refused():
    with pytest.raises(SettingError, match=r"'LOC' have no prefix.*\"io\""):
        summary("LOC LOC O ORG", "iob2")
    with pytest.raises(ValueError, match='spans must be "auto"'):
        summary("O", "bio")


def test_strays_are_described_with_their_reading():
    counts = {"B-X": 9, "B_X": 2, "o": 1200, "E-X": 1}
    assert Notation("IOB2").describe_strays(counts) == (
        "stray tags among IOB2 spans: 'o' (1,200×, read as 'O'), 'B_X' (2×, read as 'B-X'), "
        "'E-X' (1×)"
    )
    assert Notation("IOB2").describe_strays(dict.fromkeys("pqrstuv", 1)).endswith(", 2 more")


def test_what_looks_like_a_span_tag():
    assert all(map(is_span_tag, ["B-LOC", "M_LOC", "LOC-I", "U-WORK-OF-ART"]))
    assert not any(map(is_span_tag, ["O", "B", "B-", "LOC", "-LRB-", "X-ray"]))
