import json

import pytest
from typer.testing import CliRunner

from distrolearn.cli.app import app
from distrolearn.datasets import family_tree


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, family):
    monkeypatch.chdir(tmp_path)
    family.save("family.distro")


def run(command, text=None):
    if text is not None:
        with open("input.txt", "w") as file:
            file.write(text)
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_train_and_evaluate_triplets():
    facts = "head,relation,tail\n" + "".join(",".join(fact) + "\n" for fact in family_tree())
    run("train lre input.txt -o new.distro --restarts 1 --epochs 4", facts)
    assert json.loads(run("evaluate new.distro input.txt --json"))["hits_at_1"] > 0.9


def test_the_training_facts_filter_the_ranks():
    gold = "Colin\taunt\tMargaret\nCharlotte\taunt\tJennifer\nNobody\tuncle\tArthur\n"
    report = json.loads(run("evaluate family.distro input.txt --json", gold))
    assert (report["seen_mrr"], report["unseen"]) == (1, 1)


def test_known_facts_filter_them_further(tmp_path, family):
    (tmp_path / "known.tsv").write_text("".join(f"Colin\tson\t{n}\n" for n in family.concepts_))
    raw = json.loads(run("evaluate family.distro input.txt --json", "Colin\tson\tMaria\n"))
    filtered = json.loads(run("evaluate family.distro input.txt --json --known known.tsv"))
    assert raw["tail_mrr"] < filtered["tail_mrr"] == 1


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


def test_the_confidence_of_a_whole_fact_is_that_of_its_tail():
    facts = "Colin\tfather\tJames\nColin\tfather\tMarco\n"
    true, false = run("predict family.distro input.txt --confidence", facts).splitlines()
    assert float(true.split()[3]) > 0.5
    assert float(false.split()[3]) < 0.01


def test_inspect_lists_rules_and_draws_concepts(tmp_path):
    assert "wife(uncle(x))" in run("inspect family.distro --plot picture.svg")
    assert "Colin" in (tmp_path / "picture.svg").read_text()
