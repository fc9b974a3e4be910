import json

import pytest
from typer.testing import CliRunner

from distrolearn.cli.app import app
from distrolearn.datasets import DataWarning, grammar_sentences
from distrolearn.datasets.formats.trees import format_tree
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.hlre import HLREAdapter
from distrolearn.inspection.relational import contributions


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
    picture = (tmp_path / "picture.svg").read_text()
    assert "lawyer" in picture
    assert "From child 2.1 to the root" in picture


def test_a_words_contributions_add_up_to_the_code(grammar):
    codec = Codec(grammar.words_, grammar.model_)
    paths = {"old": (0, 0), "dog": (0, 1), "annoy": (1, 0), "girl": (1, 1)}
    total = sum(contributions(codec, grammar.encode(word), path) for word, path in paths.items())
    assert total == pytest.approx(grammar.encode((("old", "dog"), ("annoy", "girl"))))


def test_the_model_remembers_how_a_treebank_was_read():
    treebank = "( (S\n  (NP (DT the) (JJ old) (NN owl))\n  (VP (VBZ hunts))))\n"
    run("train hlre input.txt -o tags.distro --leaves tags --binarise --optimiser exact", treebank)
    bare = "((DT (JJ NN)) VBZ)\n"
    assert run("predict tags.distro input.txt", treebank.replace("owl", "fox")) == bare
    assert run("predict tags.distro input.txt", bare) == bare


def test_trees_with_unknown_words_can_be_skipped():
    trees = "(old dog)\n(old cat)\n"
    with pytest.raises(ValueError, match="--skip-bad skips"):
        run("evaluate grammar.distro input.txt", trees)
    with pytest.warns(DataWarning, match="line 2 is the first: unknown word 'cat'"):
        assert run("predict grammar.distro input.txt --skip-bad") == "(old dog)\n"


def test_unknown_words_are_read_as_rare_ones_and_counted():
    with pytest.raises(ValueError, match="--min-count 2"):
        run("evaluate grammar.distro input.txt", "(old cat)\n")
    trees = "(old dog)\n(old dog)\n(old fox)\n"
    run("train hlre input.txt -o rare.distro --min-count 2 --optimiser exact", trees)
    with pytest.warns(DataWarning, match="read 1 of 4 words as"):
        decoded = run("predict rare.distro input.txt", "(old cat)\n(old dog)\n")
    assert decoded == "(old <rare>)\n(old dog)\n"


def test_the_first_chunk_comes_before_the_file_is_read(grammar, tmp_path):
    (tmp_path / "long.txt").write_text("(old dog)\n" * 3000 + "(broken\n")
    chunks = HLREAdapter(grammar, ReadOptions()).chunks("long.txt")
    assert len(next(chunks).items) < 3000
    with pytest.raises(ValueError, match=r"long.txt:3001"):
        list(chunks)
