import json
import math
import pickle
import random

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn.benchmarks.speed import fresh, stages, timing
from distrolearn.benchmarks.speed.scores import Scores
from distrolearn.cli.app import app

LEXICON = {"DET": ["the", "a"], "NOUN": ["owl", "fox", "hen"], "VERB": ["sees", "hears"]}
TAGS = ["DET", "NOUN", "VERB", "NOUN"]
LAYOUTS = {"conllu": "{number}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n", "txt": "{word} {tag}\n"}


@pytest.fixture(autouse=True)
def one_call_a_sample(monkeypatch):
    monkeypatch.setattr(timing, "SHORTEST_SAMPLE", 0)
    monkeypatch.setattr(timing, "WIDEST_ERROR", math.inf)


@pytest.fixture(autouse=True)
def copies_in_place_of_processes(monkeypatch):
    def call_a_copy(call):
        return pickle.loads(pickle.dumps(call))()

    for module in (fresh, stages):
        monkeypatch.setattr(module, "in_new_process", call_a_copy)


@pytest.fixture
def bench():
    """Runs the command, and returns its report."""

    def run(*arguments):
        line = ["bench", "--json", *map(str, arguments)]
        return json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)

    return run


@pytest.fixture
def corpus(tmp_path, request):
    """A folder with 40 test tokens. Each word has one tag, so any sound tagger gets them all."""
    ending = getattr(request, "param", "conllu")
    folder = tmp_path / "mine"
    folder.mkdir()
    generator = random.Random(0)
    for split, sentences in (("train", 40), ("test", 10)):
        text = ""
        for _ in range(sentences):
            for number, tag in enumerate(TAGS, 1):
                word = generator.choice(LEXICON[tag])
                text += LAYOUTS[ending].format(number=number, word=word, tag=tag)
            text += "\n"
        (folder / f"{split}.{ending}").write_text(text)
    return folder


@pytest.fixture
def scores():
    generator = np.random.default_rng(0)
    emissions = generator.standard_normal((16, 4), np.float32)
    transitions = generator.standard_normal((4, 4), np.float32)
    return Scores(emissions, transitions, lengths=np.array([5, 1, 7, 3]))
