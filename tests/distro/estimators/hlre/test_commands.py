import json

import pytest
from typer.testing import CliRunner

from distrolearn.cli.app import app
from distrolearn.datasets import grammar_sentences
from distrolearn.datasets.formats.trees import format_tree


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, grammar):
    monkeypatch.chdir(tmp_path)
    grammar.save("grammar.distro")


def run(command, text=None):
    if text is not None:
        with open("input.txt", "w") as file:
            file.write(text)
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_errors_name_the_line():
    with pytest.raises(ValueError, match=r"input.txt:2: unknown word 'cat'"):
        run("predict grammar.distro input.txt", "(old dog)\n(old cat)\n")


def test_train_predict_and_evaluate_trees():
    trees = "".join(format_tree(tree) + "\n" for tree in grammar_sentences(8))
    run("train hlre input.txt -o new.distro --restarts 1", trees)
    assert run("predict new.distro input.txt") == trees
    report = json.loads(
        run("evaluate grammar.distro input.txt --json", trees + "((dog old) (girl annoy))\n")
    )
    assert report == pytest.approx({"accuracy": 8 / 9, "well_formed": 8 / 9, "trees": 9})


def test_inspect_gives_the_stopping_rule_and_draws_words(tmp_path):
    assert "radius" in run("inspect grammar.distro --plot picture.svg")
    assert "lawyer" in (tmp_path / "picture.svg").read_text()
