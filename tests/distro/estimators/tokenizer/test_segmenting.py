import tracemalloc

import numpy as np
import pytest

from distrolearn.estimators.tokenizer import defaults
from distrolearn.features.text import pieces

ODDITIES = ["\n\n", "\r\n", "e\u0301", "🇫🇷🇩🇪", " " * 90, " https://a.b/" + "c.D?" * 60, "a.B" * 9]


def analysis(document):
    found = document.segmentation
    return found.starts.tolist(), found.ends.tolist(), found.token_counts.tolist(), found.expansions


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize("window", [1, 50, 300])
def test_windows_change_nothing(tokenizer, read, prose, monkeypatch, window, lines):
    generator = np.random.default_rng(window)
    characters = list(read(prose(120, seed=3)).text)
    for place in generator.integers(len(characters), size=60):
        characters[place] += generator.choice(ODDITIES)
    text = "".join(characters)
    monkeypatch.setattr(defaults, "LONGEST_SENTENCE", 200)
    (whole,) = tokenizer.predict([text], lines=lines)

    monkeypatch.setattr(defaults, "WINDOW", window)
    (windowed,) = tokenizer.predict([text], lines=lines)
    assert analysis(windowed) == analysis(whole)


@pytest.mark.parametrize("unit", ["owl ", "x", "中", "-"])
def test_an_endless_sentence_or_token_is_ended_in_bounded_memory(tokenizer, unit):
    text = unit * (10 * defaults.WINDOW // len(unit))
    tokenizer.predict([unit])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        (document,) = tokenizer.predict([text])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    found = document.segmentation
    assert (found.ends - found.starts).max() <= pieces.LONGEST
    assert len(text) / len(found.token_counts) < 2 * defaults.LONGEST_SENTENCE
    assert peak < 40 << 20


def test_a_run_of_marks_is_never_cut(tokenizer):
    text = "a" + "\u0301\u0323" * 50_000
    assert tokenizer.predict([text])[0].segmentation.ends.tolist() == [len(text)]
