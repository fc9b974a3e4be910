import unicodedata

import numpy as np
import pytest

from distrolearn import PlainTokenizer
from distrolearn.estimators.tokenizer import defaults


def cut(text, **options):
    (document,) = PlainTokenizer().predict([text], **options)
    return " // ".join(" ".join(own.text for own in each.tokens) for each in document.sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oslo-based Owl's l'Élysée", "Oslo - based Owl ' s l ' Élysée"),
        ("Pay $1,200.50 at 10:30 (B12)...", "Pay $ 1,200.50 at 10:30 ( B12 ) ..."),
        (
            "See https://a.example/b-c, or me@a.example.",
            "See https://a.example/b-c , or me@a.example .",
        ),
        ("@owl #hunts👩‍🔬👩‍🔬", "@ owl # hunts 👩‍🔬 👩‍🔬"),
        (
            "Mrs. J. Owl left St. Ives. She hid! So?",
            "Mrs . J . Owl left St . Ives . // She hid ! // So ?",
        ),
        ("東京タワーへ。Owl社", "東 京 タ ワ ー へ 。 // Owl 社"),
        ("서울에서 भारत में", "서 울 에 서 भारत में"),
        ("one\ntwo\r\n\r\nthree", "one two // three"),
        (" \n", ""),
    ],
)
def test_rules(text, expected):
    assert cut(text) == expected
    assert unicodedata.normalize("NFC", cut(unicodedata.normalize("NFD", text))) == expected


def test_a_line_can_be_a_sentence():
    assert cut("Owls hunt. Mice\nhide", lines=True) == "Owls hunt . Mice // hide"


def test_windows_and_neighbouring_texts_change_nothing(monkeypatch):
    pieces = ["Dr.", "Owl", "hunts.", "3.5", "東京。", "a-b", "\n\n", "x@a.example", "Yes!"]
    text = " ".join(np.random.default_rng(0).choice(pieces, 6000))
    whole = cut(text)
    monkeypatch.setattr(defaults, "WINDOW", 3000)
    assert cut(text) == whole
    first, second = PlainTokenizer().predict(["Dr", ". Owl"])
    assert [len(first.tokens), len(second.tokens)] == [1, 2]


def test_a_sentence_with_no_end_is_bounded():
    (document,) = PlainTokenizer().predict(["a " * (2 * defaults.LONGEST_SENTENCE + 1)])
    assert document.lengths.tolist() == [defaults.LONGEST_SENTENCE] * 2 + [1]
