import json

import pytest
from typer.testing import CliRunner

from distrolearn.cli.app import app
from distrolearn.datasets import family_tree, grammar_sentences
from distrolearn.datasets.formats.trees import format_tree


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, family, grammar):
    monkeypatch.chdir(tmp_path)
    family.save("family.distro")
    grammar.save("grammar.distro")


def run(command, text=None):
    if text is not None:
        with open("input.txt", "w") as file:
            file.write(text)
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_train_and_evaluate_triplets():
    facts = "head,relation,tail\n" + "".join(",".join(fact) + "\n" for fact in family_tree())
    run("train lre input.txt -o new.distro --restarts 1 --epochs 4", facts)
    assert json.loads(run("evaluate new.distro input.txt --json"))["hits_at_1"] > 0.9


def test_known_facts_filter_the_ranks(tmp_path):
    (tmp_path / "known.tsv").write_text("".join("\t".join(f) + "\n" for f in family_tree()))
    gold = "Colin\tuncle\tArthur\nCharlotte\tuncle\tCharles\nNobody\tuncle\tArthur\n"
    raw = json.loads(run("evaluate family.distro input.txt --json", gold))
    filtered = json.loads(run("evaluate family.distro input.txt --json --known known.tsv"))
    assert raw["seen_mrr"] < filtered["seen_mrr"] == 1
    assert filtered["unseen"] == 1


def test_predict_fills_each_question_mark():
    questions = "Colin\tfather\t?\n?\twife\tMaria\nAndrew\tfather\t?\nColin\taunt\t?\n"
    lines = run("predict family.distro input.txt", questions).splitlines()
    assert lines[:3] == ["Colin\tfather\tJames", "Roberto\twife\tMaria", "Andrew\tfather\t?"]
    assert float(run("predict family.distro input.txt --confidence").split()[3]) > 0.5
    last = json.loads(run("predict family.distro input.txt --k-best 3").splitlines()[-1])
    assert (set(last["answers"]), len(last["best"])) == ({"Margaret", "Jennifer"}, 3)


def test_errors_name_the_line():
    with pytest.raises(ValueError, match=r"input.txt:2: unknown concept 'Colni'; did you mean"):
        run("predict family.distro input.txt", "Colin\tfather\t?\nColni\tfather\t?\n")
    with pytest.raises(ValueError, match=r"input.txt:1: found \?"):
        run("train lre input.txt -o new.distro")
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


@pytest.mark.parametrize(
    ("model", "said", "drawn"),
    [("family", "wife(uncle(x))", "Colin"), ("grammar", "radius", "lawyer")],
)
def test_inspect(model, said, drawn, tmp_path):
    assert said in run(f"inspect {model}.distro --plot picture.svg")
    assert drawn in (tmp_path / "picture.svg").read_text()
