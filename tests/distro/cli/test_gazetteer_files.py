"""Files of phrases, and --gazetteer."""

import gzip
import json
from pathlib import Path

import pytest

from distrolearn.datasets import DataError, DataWarning
from distrolearn.datasets.formats.phrases import read_phrases

TYPED = {"LOC": ["São Paulo", "Paris, Texas", "Rome"], "PER": ["Ada"]}
TABLE = "São Paulo\tLOC\nParis, Texas\tLOC\nAda\tPER\nRome\tLOC"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gazetteer")
    (folder / "train").write_text("in O\nRome B-LOC\n\nby O\nAda B-PER\n\n" * 5)
    (folder / "names.tsv").write_text(TABLE, "utf-8")
    (folder / "LOC.txt").write_text("Oslo\n")
    return folder


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TABLE),
        ("a.txt", TABLE.replace("Rome\tLOC", "\tORG\nRome\tloc")),
        ("a.txt", f"# Some names\n\n{TABLE}\t\n".replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", TABLE.encode("utf-16")),
        ("a.tsv.gz", gzip.compress(TABLE.encode(), mtime=0)),
        ("a.tsv", "LOC\tSão Paulo\nLOC\tParis, Texas\nPER\tAda\nLOC\tRome"),
        ("a.csv", 'São Paulo,LOC\n"Paris, Texas", LOC\nAda,PER\n,\nRome,LOC'),
        ("a.txt", 'São Paulo,LOC\n"Paris, Texas",LOC\nAda,PER\nRome,LOC'),
        ("a.csv", "id;Label;Name\n1;LOC;São Paulo\n2;LOC;Paris, Texas\n3;PER;Ada\n4;LOC;Rome"),
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert read_phrases(tmp_path / name) == TYPED


@pytest.mark.parametrize(
    ("name", "content", "phrases"),
    [
        ("towns.txt", "Paris, Texas\n Rome, Ohio \n", ["Paris, Texas", "Rome, Ohio"]),
        ("towns.txt", "1,3-diene\n2,4-D\nN,N-amide\n", ["1,3-diene", "2,4-D", "N,N-amide"]),
        ("towns.txt.gz", '#ely\n"Bath\nname\n', ["#ely", '"Bath', "name"]),
        ("towns.csv", 'name\n"Paris, Texas"\nRome\n', ["Paris, Texas", "Rome"]),
        ("any.csv", "town,type\nRome,towns\n", ["Rome"]),
        ("any.csv", "Word,towns\nRome,towns\n", ["Word", "Rome"]),
    ],
)
def test_a_file_of_one_list(tmp_path, name, content, phrases):
    (tmp_path / name).write_text(content)
    assert read_phrases(tmp_path / name) == {"towns": phrases}


@pytest.mark.parametrize(
    ("content", "message", "first"),
    [
        ("Rome\t2800000\nEly\t20000\n", "column 2 holds numbers", "Rome"),
        ("id\tname\tsize\n1\tRome\t\n2\tEly\t3\n", 'only the column "name" is read', "Rome"),
        ("LOC New York\nPER Ada\n" * 6, "put a tab after that", "LOC New York"),
    ],
)
def test_a_doubtful_file_brings_a_warning(tmp_path, content, message, first):
    (tmp_path / "a").write_text(content)
    with pytest.warns(DataWarning, match=message):
        assert read_phrases(tmp_path / "a")["a"][0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "a.csv:1: the file has no phrases"),
        (b"Rome,LOC\nAda\n", "a.csv:2: found 1 column where the first row has 2"),
        (b"Rome\nParis, Texas\n", "a.csv:2: found 2 columns where the first row has 1"),
        (b"Rome,LOC,Italy\n", "a.csv:1: found 3 columns and no header"),
        (b'Rome,LOC\n"Ada,PER\n', "a.csv:2: the quotation marks"),
        (b"Rome\nS\xe3o Paulo\n", "a.csv:2: this is not UTF-8; save the list as UTF-8"),
        (b'{"label": "LOC", "pattern": "Rome"}', "a.csv:1: this is JSON"),
        (b"".join(b"a%d,Q%d\n" % (n, n) for n in range(1001)), "a.csv:1001: .* over 1,000 lists"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_phrases(tmp_path / "a.csv")


def test_the_commands_need_the_files_only_to_train(run):
    flags = "--gazetteer names.tsv --gazetteer LOC.txt"
    said = 'Read names.tsv: 4 phrases such as "São Paulo", in 2 lists ("LOC", "PER").'
    assert said in run(f"train tagger train {flags} --dry-run").err
    assert "also an input" in run(f"train tagger train {flags} -o LOC.txt", status=1).error
    assert said in run(f"train tagger train {flags} -o model").err
    Path("names.tsv").unlink()
    run("train tagger train --from model -o more")
    assert json.loads(run("inspect more --json").out)["phrases_by_list"] == {"LOC": 4, "PER": 1}
    assert "list=LOC: whole" in run("explain more Oslo --top 99").out
    assert json.loads(run("evaluate more train --json").out)["accuracy"] == 1
    line = "train tagger train --from model --gazetteer LOC.txt -o other"
    assert "--gazetteer cannot change with --from" in run(line, status=1).error


def test_search_gives_every_trial_the_lists(run):
    run("search tagger train --dev train --gazetteer names.tsv --epochs 1,2 -j 1 -o best")
    assert json.loads(run("inspect best --json").out)["phrases_by_list"] == {"LOC": 3, "PER": 1}


def test_search_takes_the_other_evidence_too(run):
    Path("vectors").write_text("Rome 1 0\nAda 0 1\n")
    line = "search tagger train --dev train --context document --word-vectors vectors -j 1"
    run(f"{line} --epochs 1 -o best")
    settings = json.loads(run("inspect best --json").out)["settings"]
    assert (settings["context"], settings["word_vectors"]) == ("document", "vectors")
    assert "also an input" in run(f"{line} --epochs 1 -o vectors", status=1).error
