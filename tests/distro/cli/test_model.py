"""A plain `Model` on the command line."""

import json
from itertools import chain

import numpy as np
import pytest

from distrolearn import Emission, Estimator, Model, Multiclass, Stage, load
from distrolearn.datasets import read_parsed, read_tagged
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for
from distrolearn.files.plugins import Plugins

PLUGIN = """\
from dataclasses import dataclass

import numpy as np
from distrolearn import *

class Shy(Structure):
    '''Leaves each sentence's last word out, and has no marginals.'''

    def argmax(self, graph):
        labels = graph.unary().argmax(1).astype(np.int32)
        labels[graph.batch.offsets[1:] - 1] = OFF
        return labels[None], self.score_assignment(graph, labels[None])

@dataclass(frozen=True)
class Lengths(Encoder):
    @property
    def widths(self):
        return {"dense": 4}

    def learn(self, X, gold, *, extend=False):
        return self, self.encode(X)

    def encode(self, X):
        rows = np.eye(4)[[min(len(word), 3) for sentence in X for word in sentence]]
        return Batch(np.array([len(sentence) for sentence in X]), {"dense": DenseFeatures(rows)})

@dataclass(frozen=True, kw_only=True)
class OwnAdaGrad(AdaGrad):
    pass

@dataclass(frozen=True, kw_only=True)
class OwnCRF(CRF):
    pass

quick = {"stages": [Stage(epochs=3)]}
chain = Model([Emission("tag"), Transition("tag")], Chain(), learner="crf", **quick)
each = Model([Emission()], Multiclass(), **quick)
tree = Model([Emission()], Tree(), **quick)
shy = Model([Emission()], Shy(), **quick)
own = Model(
    [Emission(features="dense")],
    Chain(),
    encoder=Lengths(),
    learner=OwnCRF(),
    stages=[Stage(optimiser=OwnAdaGrad(), epochs=3)],
)
strict = Model([Emission(), Constraint([("B-VP", "B-VP")])], Chain(), **quick)
joint = Model([Emission("tag"), Emission("case")], FactorGraph())
given = Model([TensorProduct("role", given="verb", features="sparse")], Chain())
"""
CHUNKS = "The DT B-NP\nowl NN I-NP\nhunts VB B-VP\n. . O\n\nMice NN B-NP\nhide VB B-VP\n\n" * 9
OWN = "--plugin assemblies.py"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("model")
    for name, text in {**splits, "assemblies.py": PLUGIN, "chunks": CHUNKS}.items():
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize("name", ["chain", "own"])
def test_the_commands_agree_with_python(run, name):
    run(f"train model train {OWN} --model {name} --dev test -o model")
    words, tags = read_tagged("test")
    twin = Plugins.load("assemblies.py").find(name, Model, "")
    twin.fit(*read_tagged("train"), dev=(words, tags))
    run(f"predict model test {OWN} -o tagged -j 2")
    assert read_tagged("tagged")[1] == twin.predict(words)
    report = json.loads(run(f"evaluate model test {OWN} --json").out)
    assert report["accuracy"] == pytest.approx(twin.score(words, tags))
    assert json.loads(run(f"inspect model {OWN} --json").out)["model"] == "Model"

    sentence = ["Owls", "hunt", "."]
    text = "\n".join(sentence) + "\n"
    paths = json.loads(run(f"predict model {OWN} --k-best 3", text).out)["paths"]
    assert [tuple(path.values()) for path in paths] == twin.predict_k_best([sentence], k=3)[0]
    rows = run(f"predict model {OWN} --confidence", text).out.splitlines()
    for row, marginals in zip(rows, twin.predict_marginals([sentence])[0], strict=True):
        _, tag, confidence = row.split()
        assert confidence == f"{marginals[tag]:.3f}"
    found = json.loads(run(f"explain model Owls hunt . --position 1 {OWN} --json").out)
    assert found["tag"] == paths[0]["tags"][1]
    assert sum(row["score"] for row in found["contributions"]) == pytest.approx(
        found["margin"], 1e-4
    )


def test_columns_are_remembered_and_spans_are_scored(run):
    run(f"train model chunks {OWN} --model chain --inputs 2 -o model")
    assert run("predict model", "The DT\nowl NN\n").out == "The DT B-NP\nowl NN I-NP\n"
    assert json.loads(run("evaluate model chunks --json").out)["f1"] == 1
    kept = run("predict model --keep", "The DT O\nowl NN _\n").out
    assert kept.startswith("The DT O O\n")
    run(f"train model chunks {OWN} --model chain --label 2 -o model")
    assert "DT" in json.loads(run("evaluate model chunks --json").out)["labels"]


def test_a_model_from_python_takes_its_columns_from_flags(run):
    model = Plugins.load("assemblies.py").find("chain", Model, "")
    model.fit(*read_tagged("chunks", inputs=2)).save("model")
    assert "--inputs" in run("evaluate model chunks", status=1).error
    assert json.loads(run("evaluate model chunks --inputs 2 --json").out)["accuracy"] == 1


def test_a_flat_structure_takes_each_word_alone(run):
    run(f"train model train {OWN} --model each -o model")
    run("predict model test -o tagged")
    words, tags = (list(chain(*column)) for column in read_tagged("tagged"))
    assert tags == load("model").predict(words)
    lines = run("predict model --k-best 1", "Owls\nhunt\n").out.splitlines()
    assert [json.loads(line)["line"] for line in lines] == [1, 2]
    assert "model of sentences" in run("explain model Owls", status=1).error


def test_a_structure_may_leave_words_out_and_have_no_marginals(run):
    run(f"train model chunks {OWN} --model shy -o model")
    assert run(f"predict model {OWN}", "The\nowl\n").out == "The\tB-NP\nowl\t_\n"
    assert "calibration_error" not in json.loads(run(f"evaluate model chunks {OWN} --json").out)
    assert "has no marginals" in run(f"predict model {OWN} --confidence", status=1).error
    assert "leaves one out" in run(f"explain model The owl {OWN}", status=1).error


def test_tags_that_break_a_constraint_are_refused_by_line(run):
    run(f"train model chunks {OWN} --model strict -o model")
    error = run("predict model --keep", "a _\n\nb B-VP\nc B-VP\n", status=1).error
    assert "<stdin>:3: no output of the model agrees" in error


@pytest.mark.parametrize("inputs", [None, "upos"])
def test_a_tree_model_parses(run, inputs):
    flag = f"--inputs {inputs}" if inputs else ""
    run(f"train model train {OWN} --model tree {flag} --dev test -o model")
    run("predict model test -o parsed")
    expected = load("model").predict(read_tagged("test", label="deprel", inputs=inputs)[0])
    found, gold = (read_parsed(name)[1] for name in ("parsed", "test"))
    assert [[row[1:] for row in tree] for tree in found] == expected
    pairs = [pair for trees in zip(found, gold, strict=True) for pair in zip(*trees, strict=True)]
    report = json.loads(run("evaluate model test --json").out)
    assert report["uas"] == pytest.approx(np.mean([ours[1] == true[1] for ours, true in pairs]))
    assert 0 < report["las"] < report["uas"]
    assert "a Model on Tree" in run("predict model test --confidence", status=1).error
    assert "needs a tagger" in run("explain model Owls hunt", status=1).error
    if not inputs:
        assert run("predict model", "Owls\n").out.split("\t")[6] == "0"
        assert "<stdin>:3: " in run("predict model", "a\n\n" + "b\n" * 1001, status=1).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model joint", "predicts the label sets ['tag', 'case']"),
        ("--model given", "is given the label set 'verb'"),
        ("--model tree --label upos", "--label does not apply"),
        ("--model tree --inputs deprel", "deprel"),
        ("--model quick", "not a Model"),
        ("--model missing", "the models there are: chain, each,"),
    ],
)
def test_what_files_cannot_train_is_refused(run, flags, message):
    assert message in run(f"train model train {OWN} {flags} -o model", status=1).error


def test_what_reads_no_words_is_refused(run):
    model = Model([Emission()], Multiclass(), stages=[Stage(epochs=1)])
    model.fit([{"a": 1}, {"b": 1}], ["A", "B"]).save("model")
    assert "a dict or list of features, not as words" in run("predict model", status=1).error
    with pytest.raises(ValueError, match="your own estimator"):
        adapter_for(type("Own", (Estimator,), {})(), ReadOptions())
