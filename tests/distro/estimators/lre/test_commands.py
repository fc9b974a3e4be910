import json

import pytest
from typer.testing import CliRunner

from distrolearn import load
from distrolearn.cli.app import app
from distrolearn.datasets import family_tree
from distrolearn.datasets.formats import triplets
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.lre import LREAdapter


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


def test_explain_prints_rules_and_facts():
    lines = run("explain family.distro Sophia mother ? --top 100").splitlines()
    assert lines[0].startswith("mother(Sophia) = Lucia: inferred")
    assert "father(Sophia) = Marco; wife(Marco) = Lucia" in map(str.strip, lines)
    report = json.loads(run("explain family.distro Sophia mother Lucia --json"))
    assert ["father", "wife"] in [reason["rule"]["path"] for reason in report["reasons"]]
    with pytest.raises(ValueError, match="--position does not apply"):
        run("explain family.distro Sophia mother ? --position 1")
    with pytest.raises(ValueError, match="HEAD RELATION TAIL as separate arguments, but got 2"):
        run("explain family.distro Sophia mother")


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


def test_the_flag_calibrates_as_the_method_does(tmp_path):
    rows = [("Colin", "father", "James"), ("Andrew", "father", "?")]
    (tmp_path / "held.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    train = "train lre input.txt --restarts 1 --epochs 2 -o"
    run(f"{train} plain.distro", "".join("\t".join(fact) + "\n" for fact in family_tree()))
    run(f"{train} new.distro --calibrate held.tsv")
    found = load("new.distro").probabilities(*rows[1])
    assert found != load("plain.distro").probabilities(*rows[1])
    assert found == load("plain.distro").calibrate(rows).probabilities(*rows[1])

    for row, message in {"?\tson\tColin": "in .* only the last", "Al\tson\t?": "unknown"}.items():
        (tmp_path / "held.tsv").write_text(f"Colin\tfather\tJames\n{row}\n")
        with pytest.raises(ValueError, match=f"held.tsv:2: {message}"):
            run("train lre input.txt --calibrate held.tsv --dry-run")


@pytest.mark.filterwarnings("ignore:.*skipped 1 broken row")
def test_pieces_of_a_file_give_what_the_whole_does(monkeypatch):
    rows = "".join(f"{tail},{head},{relation}\n" for head, relation, tail in family_tree())
    text = f"tail,head,relation\n{rows}broken\ntail,head,relation\n{rows}"
    commands = [
        "predict family.distro input.txt --k-best 1 --skip-bad",
        "evaluate family.distro input.txt --json --skip-bad --known input.txt",
    ]

    def outputs():
        lines, report = (run(command, text) for command in commands)
        records = map(json.loads, lines.splitlines())
        return [(record["line"], record["answers"]) for record in records], json.loads(report)

    whole = outputs()
    monkeypatch.setattr(triplets, "_ROWS_IN_A_PIECE", 50)
    assert outputs() == whole
    assert len(whole[0]) == whole[1]["triplets"] == 224


def test_predict_reads_no_further_than_it_must(tmp_path, family, monkeypatch):
    monkeypatch.setattr(triplets, "_ROWS_IN_A_PIECE", 50)
    (tmp_path / "long.tsv").write_text("Colin\tfather\t?\n" * 500 + "Colin\n")
    chunks = LREAdapter(family, ReadOptions()).chunks("long.tsv")
    assert next(chunks).lines == list(range(1, 51))
    with pytest.raises(ValueError, match=r"long\.tsv:501"):
        list(chunks)
