import tracemalloc
from itertools import islice, repeat

import numpy as np
import pytest

from distrolearn.estimators.tokenizer import defaults
from distrolearn.estimators.tokenizer.streaming import stream
from distrolearn.features.text import pieces

ODDITIES = ["\n\n", "\r\n", "e\u0301", "🇫🇷🇩🇪", " " * 90, " https://a.b/" + "c.D?" * 60, "a.B" * 9]


def analysis(documents):
    """Each sentence's tokens, with offsets into the documents' texts end to end."""
    sentences = []
    offset = 0
    for document in documents:
        for sentence in document.sentences:
            spans = [(offset + token.start, offset + token.end) for token in sentence.tokens]
            sentences.append((spans, [word.form for word in sentence.words]))
        offset += len(document.text)
    return sentences


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize(("window", "size"), [(50, 1), (300, 7), (300, 5000)])
def test_windows_and_pieces_change_nothing(
    tokenizer, read, prose, monkeypatch, window, size, lines
):
    generator = np.random.default_rng(size)
    characters = list(read(prose(120, seed=3)).text)
    for place in generator.integers(len(characters), size=60):
        characters[place] += generator.choice(ODDITIES)
    text = "".join(characters)
    monkeypatch.setattr(defaults, "LONGEST_SENTENCE", 200)
    whole = tokenizer.predict([text], lines=lines)

    monkeypatch.setattr(defaults, "WINDOW", window)
    given = (text[start : start + size] for start in range(0, len(text), size))
    documents = list(stream(tokenizer, given, lines=lines))
    assert len(documents) > 5
    assert "".join(document.text for document in documents) == text
    assert analysis(documents) == analysis(whole)


def test_blank_text_is_kept(tokenizer):
    assert list(stream(tokenizer, ["", ""])) == []
    assert [document.text for document in stream(tokenizer, [" ", "\n"])] == [" \n"]


@pytest.mark.parametrize("unit", ["owl ", "x", "中", "-"])
def test_an_endless_sentence_or_token_is_ended_in_bounded_memory(tokenizer, unit):
    tokenizer.predict([unit])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        for document in islice(stream(tokenizer, repeat(unit * 1000)), 6):
            found = document.segmentation
            assert (found.ends - found.starts).max() <= pieces.LONGEST
            assert len(document.text) / len(found.token_counts) < 2 * defaults.LONGEST_SENTENCE
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 << 20


def test_a_run_of_marks_is_never_cut(tokenizer):
    text = "a" + "\u0301\u0323" * 50_000
    assert tokenizer.predict([text])[0].segmentation.ends.tolist() == [len(text)]
