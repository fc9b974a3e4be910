"""--inputs features:COLUMN."""

import json
from pathlib import Path

import conllu
import numpy as np
import pytest

from distrolearn import Tagger, load
from distrolearn.datasets import read_tagged
from distrolearn.datasets.feature_cells import tokens_from

CELLS = [("font=bold|big", "HEAD"), ("font=thin", "BODY")]
ROW = "{}\t{}\t_\tX\t_\tNumber=Sing\t0\tdep\t_\t{}\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Only a feature tells a word's tag."""
    folder = tmp_path_factory.mktemp("features")
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        columns = treebank = ""
        for _ in range(40):
            for number, word in enumerate(rng.choice(["owl", "wren", "vole"], 4), 1):
                cell, tag = CELLS[rng.integers(2)]
                columns += f"{word}\t{cell}\tNN\t{tag}\n"
                treebank += ROW.format(number, word, f"{cell}|Part={tag}")
            columns += "\n"
            treebank += "\n"
        (folder / name).write_text(columns)
        (folder / f"{name}.conllu").write_text(treebank)
    return folder


@pytest.mark.parametrize(
    ("cell", "features"),
    [
        ("_", {}),
        ("Case=Nom|Person=3|big", {"Case": "Nom", "Person": "3", "big": True}),
        ("a=True|b=false|c:-2.5e1", {"a": True, "b": False, "c": -25.0}),
        ("url=a:80|a=1|a=2", {"url": "a:80", "a": "1", "a=2": True}),
        ('{"a": 0.5, "b": "x|y"}', {"a": 0.5, "b": "x|y"}),
        ("{a}", {"{a}": True}),
    ],
)
def test_a_cell_is_read_as_a_dict(cell, features):
    assert tokens_from([["owl"], [cell], ["NN"]], ["features:2", "3"]) == [("owl", "NN", features)]


def test_the_model_remembers_its_column_of_features(run):
    run("train tagger train --inputs features:2,3 -o model")
    assert json.loads(run("evaluate model test --json").out)["accuracy"] == 1
    rows = [line.split() for line in run("predict model test").out.splitlines() if line]
    assert all(row[-1] == row[-2] for row in rows)
    assert "font=bold" in run("explain model owl/font=bold/NN").out
    assert load("model").predict([[("owl", "NN", {"font": "bold", "big": True})]]) == [["HEAD"]]


def test_a_model_from_python_is_told_where_its_features_are(run):
    Tagger().fit(*read_tagged("train", inputs="features:2")).save("model")
    assert "as features:COLUMN" in run("evaluate model test", status=1).error
    assert json.loads(run("evaluate model test --inputs features:2 --json").out)["accuracy"] == 1
    Tagger(epochs=1).fit(*read_tagged("train")).save("plain")
    assert "drop features:" in run("predict plain test --inputs features:2", status=1).error


def test_the_label_is_never_a_feature(run):
    run("train tagger train.conllu --label misc:Part --inputs features:10 -o model")
    assert load("model").inputs == "features:misc"
    sentences = conllu.parse(Path("train.conllu").read_text())
    from_token_lists = Tagger(label="misc:Part", inputs="features:misc").fit(sentences)
    for tagger in (load("model"), from_token_lists):
        names = {name for name, _ in tagger.state_features_}
        assert "font=bold" in names
        assert "Part=HEAD" not in names
    line = "train tagger train.conllu --label upos+feats --inputs features:feats -o model"
    assert "is the label, but also" in run(line, status=1).error


@pytest.mark.filterwarnings("ignore:.*look like tags or ids")
def test_a_json_field_holds_features(run):
    rows = [
        {"tokens": ["owl", "owl"], "tags": ["A", "B"], "layout": [{"size": 0.5}, {}]},
        {"tokens": ["owl", "owl"], "tags": ["B", "A"], "layout": [[], ["big"]]},
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows * 10))
    X, _ = read_tagged("rows.jsonl", inputs="features:layout")
    assert X[:2] == [[("owl", {"size": 0.5}), ("owl", {})], [("owl", {}), ("owl", {"big": True})]]
    run("train tagger rows.jsonl --inputs features:layout -o model")
    Path("new.jsonl").write_text(json.dumps({"tokens": ["owl"], "layout": [["big"]]}))
    assert json.loads(run("predict model new.jsonl").out)["tags"] == ["A"]


def test_a_value_that_is_no_number_is_refused_at_its_line(run):
    Path("sound").write_text("owl size:1 A\n\nowl size:2 B\n\n")
    Path("broken").write_text("owl size:1 A\n\nowl size:1e999 B\n\n")
    run("train tagger sound --inputs features:2 --epochs 1 -o model")
    for line in ("train tagger broken --inputs features:2 -o other", "evaluate model broken"):
        assert "broken:3: token 0 of this sentence has inf" in run(line, status=1).error
