"""The commands on files of documents, facts and trees: what they say, remember and skip."""

import json
from pathlib import Path

import pytest

from distrolearn import Classifier
from distrolearn.datasets import family_tree

TOPICS = {"birds": "the owl hunts", "cars": "an engine stalls"}
ROWS = [(n, topic, f"{TOPICS[topic]} {'o' * n}") for n, topic in enumerate([*TOPICS] * 12)]
ANSWERS = [topic for _, topic, _ in ROWS]


def table(row, rows=ROWS, header=""):
    return header + "".join(row.format(*cells) + "\n" for cells in rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    files = {
        "named.csv": table("{0},{1},{2},not {0} at all,x", header="n,kind,ask,text,label\n"),
        "bare.csv": table("{1},{0},{2},not {0} at all"),
        "kin.tsv": table("{0}\t{2}\t{1}\t0.5", family_tree()),
        "trees.txt": "((the owl) hunts)\n(broken\n((the vole) hides)\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("line", "phrases"),
    [
        (
            "classifier named.csv --text ask --label kind",
            ['texts in column 3 ("ask")', "24 documents, 2 labels", '"the owl hunts" is birds'],
        ),
        ("classifier named.csv", ["all the same; --label"]),
        ("lre kin.tsv", ["columns head,head,relation,tail", "--columns head,tail,relation,- or"]),
        ("lre kin.tsv --columns head,tail,relation,-", ["112 facts, 24 concepts, 12 relations"]),
        ("hlre trees.txt --skip-bad", ["skipped 1 broken tree", "2 trees", "((the owl) hunts)"]),
    ],
)
def test_a_dry_run_says_what_was_read(run, line, phrases):
    said = run(f"train {line} --dry-run -o model").err
    assert [phrase for phrase in phrases if phrase not in said] == []
    assert not Path("model").exists()


def test_a_classifier_remembers_names(run):
    run("train classifier named.csv --text ask --label kind --epochs 3 -o model")
    result = run("evaluate model named.csv --json")
    assert json.loads(result.out)["accuracy"] == 1
    assert 'labels in column 2 ("kind")' in result.err
    assert "unknown to the model" in run("evaluate model named.csv --label label").err
    for text in [
        Path("named.csv").read_text(),
        table("{2}", header="ask\n"),
        table("{0},{2}", header="id,question\n"),
        table('{{"text": "no", "ask": "{2}"}}'),
    ]:
        assert run("predict model", text).out.split() == ANSWERS


def test_a_classifier_remembers_columns_without_names(run):
    run("train classifier bare.csv --text 3 --label 1 --epochs 3 -o model")
    assert json.loads(run("evaluate model bare.csv --json").out)["accuracy"] == 1
    assert run("predict model", table("_,{0},{2},an engine stalls")).out.split() == ANSWERS


def test_one_answer_a_row(run, monkeypatch):
    monkeypatch.setattr("distrolearn.files.classifier._DOCUMENTS_AT_ONCE", 2)
    run("train classifier named.csv --text ask --label kind --epochs 3 -o model")
    assert len(run("predict model", 'text\nowl\n""\n\nengine\n').out.split()) == 4
    assert len(run("predict model", "id,text\n1,owl\n,\n3,\n4,engine\n,\n").out.split()) == 4
    broken = "id,text\n1,the owl\n2,a,b\n3,a,b\n4,a,b\n5,an engine\n"
    assert "--skip-bad" in run("predict model", broken, status=1).error
    assert run("predict model --skip-bad", broken).out == "birds\n\n\n\ncars\n"


def test_classes_that_keep_the_prefix_of_fasttext(run):
    texts = [text for _, _, text in ROWS]
    Classifier(epochs=3).fit(texts, [f"__label__{topic}" for topic in ANSWERS]).save("model")
    report = run("evaluate model - --json", table("__label__{1}\t{2}")).out
    assert json.loads(report)["accuracy"] == 1


def test_lre_remembers_its_columns(run):
    flags = "--columns head,tail,relation,- --restarts 1 --epochs 4"
    run(f"train lre kin.tsv --dev kin.tsv {flags} -o model")
    result = run("evaluate model kin.tsv --json")
    assert json.loads(result.out)["hits_at_1"] > 0.9
    assert "columns head,tail,relation,-" in result.err
    for question in ["Colin\t?\tfather\tnote\n", "Colin\tfather\t?\n"]:
        assert run("predict model", question).out == question.replace("?", "James")
    stated = run("predict model --columns relation,-,head,tail", "father,7,Colin,?\n")
    assert stated.out == "father\t7\tColin\tJames\n"


def test_a_header_can_be_stated(run):
    Path("pandas.csv").write_text(table("{2},{1}", header="0,1\n"))
    assert "--header" in run("train classifier pandas.csv -o model", status=1).error
    run("train classifier pandas.csv --header --epochs 3 -o model")
    assert run("predict model pandas.csv --header").out.split() == ANSWERS
    assert len(run("predict model", table("{0}\t{2}")).out.split()) == len(ROWS)
    Path("ties.csv").write_text(table("{0},{1},{2}", family_tree(), "who,tie,whom\n"))
    assert "112 facts" in run("train lre ties.csv --header --dry-run").err
