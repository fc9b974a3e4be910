import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn import Chain, Classifier, Emission, Model, Multiclass, Pipeline, Tagger, Transition
from distrolearn.cli.app import app
from distrolearn.deploying import compiling
from distrolearn.deploying.ready_made import ready_made_models

WORDS = [["Owls", "hunt", "mice", "."], ["Mice", "hide", "."]]
TAGS = [["NOUN", "VERB", "NOUN", "PUNCT"], ["NOUN", "VERB", "PUNCT"]]

# Counts the kernels' signatures in a process of its own, before and after some real use.
USE_AFTER_COMPILING = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from distrolearn import load
from distrolearn.deploying.compiling import compile_for_model
from distrolearn.scaling import predict_files

def signatures():
    kernels = [each for each in gc.get_objects() if type(each).__base__ is Dispatcher]
    return sum(len(kernel.signatures) for kernel in kernels)

model, text, output = sys.argv[1:]
compile_for_model(load(model))
print(signatures())
load(model).predict([["Öl", "x"]] * 500)
load(model).predict_marginals([["owls"]])
load(model).predict_spans([["Owls", "hunt"]])
predict_files(model, text, output, confidence=True, n_jobs=2)
print(signatures())
"""


def run(*arguments):
    return CliRunner().invoke(app, ["compile", *map(str, arguments)])


@pytest.fixture
def saved(tmp_path):
    def save(model):
        model.save(tmp_path / "model.distro")
        return tmp_path / "model.distro"

    return save


@pytest.mark.parametrize("context", [None, "document"])
def test_prediction_needs_no_further_kernel(saved, tmp_path, context):
    text = tmp_path / "text.txt"
    text.write_text("Owls hide .\nMice hunt owls .\n")
    spans = [["B-PREDATOR", "O", "B-PREY", "O"], ["B-PREY", "O", "O"]]
    arguments = [saved(Tagger(context=context).fit(WORDS, spans)), text, tmp_path / "output"]
    command = [sys.executable, "-c", USE_AFTER_COMPILING, *arguments]
    before, after = map(int, subprocess.check_output(command).split())
    assert before == after > 0


@pytest.mark.parametrize(
    "train",
    [
        lambda: Model([Emission(), Transition()], Chain()).fit(WORDS, TAGS),
        lambda: Model([Emission()], Multiclass()).fit([{"a": 1}, {"b": 1}], ["x", "y"]),
        lambda: Classifier().fit(np.eye(2), ["x", "y"]),
        lambda: Tagger().fit([[("a", np.ones(2)), ("b", np.zeros(2))]], [["x", "y"]]),
    ],
)
def test_made_up_input_suits_a_model(train, saved):
    assert run(saved(train())).exception is None


def test_each_ready_made_model_is_compiled_for(monkeypatch):
    # Predicting with each is what takes the time, so taggers and pipelines have their own tests.
    models = [pair for pair in ready_made_models() if not isinstance(pair[1], Tagger | Pipeline)]
    monkeypatch.setattr(compiling, "ready_made_models", lambda: models)
    result = run()
    assert result.exception is None
    assert all(f"Ready for {name}." in result.stderr for name in ("a parser", "LRE", "HLRE"))


def test_a_file_stands_in_for_made_up_input(saved, tmp_path):
    model = saved(Tagger().fit(WORDS, TAGS))
    text = tmp_path / "text.txt"
    text.write_text("Owls hide .\n")
    assert run(model, "--input", text).exception is None
    assert "none.txt" in str(run(model, "--input", tmp_path / "none.txt").exception)
    assert "need a MODEL" in str(run("--input", text).exception)
