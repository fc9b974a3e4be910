"""A command names an instance by its file and line."""

from functools import partial

import pytest

from distrolearn import FactorGraph
from distrolearn.estimators.tagger import build

PLUGIN = """\
from itertools import combinations

import numpy as np

from distrolearn import Emission, FactorGraph, Model, Stage, TensorProduct, Wiring

class Clique(TensorProduct):
    def __init__(self):
        super().__init__(["label", "label"])

    def wire(self, batch):
        pairs = combinations(np.flatnonzero(batch["token"] == "X"), 2)
        return Wiring([(one, two) for one, two in pairs if batch.owners[one] == batch.owners[two]])

plain = Model([Emission(), Clique()], FactorGraph(method="eliminate"), stages=[Stage(epochs=1)])
"""
NARROW = "a A\nX B\nb A\nX B\n\n" * 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("places")
    files = {
        "clique.py": PLUGIN,
        "narrow": NARROW,
        "wide": NARROW + "X B\n" * 30 + "\n" + NARROW,
        "pairs.tsv": "head\trelation\ttail\na\tr\tb\nb\tr\tc\n",
        "triples.tsv": "a\tb\tq\tc\n\na\tb\tr\tc\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("kind", ["tagger --part Clique --epochs 1", "model --model plain"])
def test_a_sentence_that_is_too_wide_is_named_by_its_line(run, kind, monkeypatch):
    monkeypatch.setattr(build, "_factor_graph", partial(FactorGraph, method="eliminate"))
    run(f"train {kind} narrow -o model --plugin clique.py")
    for line in [
        f"train {kind} narrow wide -o other",
        f"train {kind} narrow --dev wide -o other",
        "predict model wide",
        "predict model wide --k-best 2",
        "evaluate model wide",
    ]:
        error = run(f"{line} --plugin clique.py", status=1).error
        assert error.startswith("error: wide:101: this sentence is too wide"), line


def test_a_fact_is_named_by_its_line_among_several_files(run):
    error = run("train lre pairs.tsv triples.tsv -o model", status=1).error
    assert error.startswith("error: triples.tsv:3: in this row, ('a', 'b', 'r', 'c') has 4 names")
