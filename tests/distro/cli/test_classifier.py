import json

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn import Classifier
from distrolearn.cli.app import app


def run(*arguments, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write(path, texts, labels):
    rows = zip(texts, labels, strict=True)
    path.write_text("".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in rows))
    return path


@pytest.fixture(scope="module")
def model(documents, tmp_path_factory):
    """Trained on a JSON Lines file and a folder for each class, with a table as the dev set."""
    folder = tmp_path_factory.mktemp("classifier")
    for index, (text, label) in enumerate(zip(*documents(30, 1), strict=True)):
        (folder / "classes" / label).mkdir(parents=True, exist_ok=True)
        (folder / "classes" / label / f"{index}.txt").write_text(text)
    rows = map(",".join, zip(*documents(12, 2), strict=True))
    (folder / "dev.csv").write_text("\n".join(["text,label", *rows]))
    train = write(folder / "train.jsonl", *documents(30)), folder / "classes"
    flags = "--dev", folder / "dev.csv", "--epochs", 4
    run("train", "classifier", *train, *flags, "-o", folder / "model")
    return folder / "model"


def test_predict_prints_one_label_a_line(model, tmp_path, monkeypatch):
    monkeypatch.setattr("distrolearn.files.classifier._DOCUMENTS_AT_ONCE", 2)
    (tmp_path / "in.txt").write_text("owl nest\nthe engine\nonion stew\nbeak\nroad\n")
    expected = ["birds", "cars", "[red]$x$", "birds", "cars"]
    assert run("predict", model, tmp_path / "in.txt", "--jobs", 2).splitlines() == expected
    rows = [
        r.split("\t")
        for r in run("predict", model, tmp_path / "in.txt", "--confidence").splitlines()
    ]
    assert [label for label, _ in rows] == expected
    assert all(0.5 < float(share) <= 1 for _, share in rows)


def test_evaluate_counts_an_unknown_label_as_wrong(model, tmp_path):
    gold = write(
        tmp_path / "gold.jsonl",
        ["owl", "wheel", "brake", "nest"],
        ["birds", "cars", "cars", "B-new"],
    )
    report = json.loads(run("evaluate", model, gold, "--json"))
    assert (report["accuracy"], report["documents"]) == (0.75, 4)
    assert report["macro_f1"] == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert report["confusions"] == [{"gold": "B-new", "predicted": "birds", "count": 1}]
    assert "f1" not in report


def test_a_classifier_of_matrices_reads_no_files(tmp_path):
    Classifier(epochs=1).fit(np.eye(2), [0, 1]).save(tmp_path / "model")
    with pytest.raises(ValueError, match="reads matrices"):
        run("predict", tmp_path / "model", input="owl\n")
