import json
import re

import pytest
from typer.testing import CliRunner
from udtools import udeval

from distrolearn import load
from distrolearn.cli.app import app


def run(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def model(parser, tmp_path_factory):
    path = tmp_path_factory.mktemp("parser") / "model.distro"
    parser.save(path)
    return path


@pytest.fixture
def gold(treebank, conllu_of, tmp_path):
    """A file with a range line, in which the model gets some of each column wrong."""
    words, trees = treebank(20, seed=3)
    for sentence in words[::2]:
        sentence[0], sentence[2] = sentence[2], sentence[0]
    text = conllu_of(words, trees).replace("\tobj\t", "\tobj:x\t").replace("\tobl\t", "\tiobj\t")
    path = tmp_path / "gold.conllu"
    path.write_text(text.replace("\n1\t", "\n1-2\tboth" + "\t_" * 8 + "\n1\t", 1))
    return path


def test_training_from_a_file_gives_the_model_that_python_does(
    parser, treebank, conllu_of, tmp_path
):
    (tmp_path / "train.conllu").write_text(conllu_of(*treebank(60)))
    run("train", "parser", tmp_path / "train.conllu", "-o", tmp_path / "file")
    parser.save(tmp_path / "python")
    assert (tmp_path / "file").read_bytes() == (tmp_path / "python").read_bytes()


def test_flags_reach_the_model(gold, tmp_path):
    flags = "--label", 5, "--dim", 4, "--epochs", 2, "--projective", "--dev", gold
    run("train", "parser", gold, "-o", tmp_path / "model", *flags)
    saved = load(tmp_path / "model")
    assert (saved.label, saved.tagger_.classes_) == ("xpos", ["X"])
    assert saved.model_.vectors().shape[1] == 4
    assert saved.model_.structure.projective
    assert ["score" in record for record in saved.model_.history_] == [True, True]


def test_scores_are_those_of_the_official_scorer(model, gold, tmp_path):
    run("predict", model, gold, "-o", tmp_path / "out.conllu")
    official = udeval.evaluate(*map(udeval.load_conllu_file, (str(gold), f"{tmp_path}/out.conllu")))
    report = json.loads(run("evaluate", model, gold, "--json"))
    for ours, theirs in {"uas": "UAS", "las": "LAS", "accuracy": "UPOS"}.items():
        assert report[ours] == pytest.approx(official[theirs].f1)
    assert 0.5 < report["las"] < report["uas"] < 1

    gold.write_text(re.sub(r"lemma\t\w+", "lemma\t_", gold.read_text()))
    del report["accuracy"]
    assert json.loads(run("evaluate", model, gold, "--json")) == report


def test_predict_reads_only_words_and_changes_only_three_columns(model, gold, tmp_path):
    def blanked(text, columns):
        rows = [line.split("\t") for line in text.split("\n")]
        rows = [["_" if at in columns else cell for at, cell in enumerate(row)] for row in rows]
        return "\n".join(map("\t".join, rows))

    output = run("predict", model, gold)
    assert output != gold.read_text()
    assert blanked(output, (3, 6, 7)) == blanked(gold.read_text(), (3, 6, 7))
    (tmp_path / "bare.conllu").write_text(blanked(gold.read_text(), range(2, 10)))
    assert run("predict", model, tmp_path / "bare.conllu") == blanked(output, (2, 4, 5, 8, 9))


@pytest.mark.parametrize("text", ["the owl saw her mouse\n", "the\nowl\nsaw\nher\nmouse\n"])
def test_plain_text_comes_out_as_conllu(model, text):
    output = run("predict", model, stdin=text)
    comments = "# sent_id = 1\n# text = the owl saw her mouse\n"
    assert output.startswith(f"{comments}1\tthe\t_\tDET\t_\t_\t2\tdet\t_\t_\n2\towl\t")
    assert output.endswith("\n5\tmouse\t_\tNOUN\t_\t_\t3\tobj\t_\t_\n\n")


def test_inspect_shows_the_relation_vectors(model):
    report = json.loads(run("inspect", model, "--json"))
    assert "nmod:poss" in report["nearest_labels"]
    assert report["parser"]["root_relations"] == ["root"]


ROW = "{}\tw\t_\tX\t_\t_\t{}\tdep\t_\t_\n"
LONG = "".join(ROW.format(at + 1, at) for at in range(2001))


@pytest.mark.parametrize("command", ["evaluate", "train"])
@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (ROW.format(1, 0) + "\n" + ROW.format(1, 2) + ROW.format(2, 1), "bad:3: .* cycle"),
        (ROW.format(1, "_"), 'bad:1: found HEAD "_"'),
        (ROW.format(1, 0) + "\n" + LONG, "bad:3: .* 2,001 words"),
        ("owls NOUN\nhunt VERB\n", "bad:1: .* CoNLL-U"),
        ("# text = nothing\n", "bad:1: .* no words"),
    ],
    ids=["cycle", "no head", "long", "columns", "no words"],
)
def test_bad_gold_is_refused_at_its_line(model, tmp_path, command, text, phrase):
    (bad := tmp_path / "bad").write_text(text)
    arguments = [model, bad] if command == "evaluate" else ["parser", bad, "-o", tmp_path / "out"]
    with pytest.raises(ValueError, match=phrase):
        run(command, *arguments)
