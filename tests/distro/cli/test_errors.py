"""`evaluate --errors`."""

import json
import re
from pathlib import Path

import pytest

from distrolearn import LRE, Classifier, Tagger
from distrolearn.datasets import read_tagged
from distrolearn.files.tagger import TaggerAdapter

NAMES = "Ada B-PER\nByron I-PER\nleft O\nLondon B-LOC\n\nLondon B-LOC\ngreeted O\nAda B-PER\n\n"
OTHERS = "Ada B-PER\nByron O\nleft O\nLondon B-LOC\n\nLondon B-PER\ngreeted B-LOC\nAda O\n\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("errors")
    for name, text in (splits | {"names": NAMES * 3, "others": NAMES + OTHERS}).items():
        (folder / name).write_text(text, "utf-8")
    Tagger(epochs=1).fit(*read_tagged(folder / "train")).save(folder / "tagger")
    Tagger().fit(*read_tagged(folder / "names")).save(folder / "spans")
    return folder


def errors_in(page):
    html = Path(page).read_text("utf-8")
    return re.findall(r'data-kind="([^"]*)".*?class="place">([^<]*)<', html)


def test_each_error_has_its_kind_and_line_and_the_scores_are_as_ever(run):
    result = run("evaluate spans - --errors page.html --json", NAMES + OTHERS)
    assert result.out == run("evaluate spans others --json").out
    assert "Wrote 4 errors to page.html" in result.err
    assert errors_in("page.html") == [
        *[("boundary", "line 10")],
        *[("type", "line 15"), ("missed", "line 16"), ("spurious", "line 17")],
    ]
    report = json.loads(result.out)
    page = Path("page.html").read_text("utf-8")
    assert f"Precision<b>{report['precision']:.2%}</b><small>5 of 8 predicted" in page
    assert page.count("data-probability=") == 3


def test_wrong_tags_are_the_same_for_any_chunks_and_threads(run, monkeypatch):
    report = json.loads(run("evaluate tagger test --errors whole.html --json").out)
    monkeypatch.setattr(TaggerAdapter, "chunk_bytes", 1024)
    run("evaluate tagger test --errors cut.html --jobs 2")
    assert errors_in("cut.html") == errors_in("whole.html")
    assert len(errors_in("cut.html")) == round((1 - report["accuracy"]) * report["tokens"]) > 0


def test_a_classifiers_errors_name_their_line_or_their_file(run):
    Classifier().fit(["owls hunt", "mice hide"] * 3, ["owl", "mouse"] * 3).save("classifier")
    rows = [{"text": "owls", "label": "owl"}, {"text": "mice", "label": "owl"}]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("evaluate classifier rows.jsonl --errors page.html")
    assert errors_in("page.html") == [("label", "line 2")]
    Path("corpus/owl").mkdir(parents=True)
    Path("corpus/owl/a").write_text("mice")
    run("evaluate classifier corpus --errors page.html")
    assert errors_in("page.html") == [("label", str(Path("corpus/owl/a")))]
    assert (
        "is in the input" in run("evaluate classifier corpus --errors corpus/owl/a", status=1).error
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--errors others", "also an input"),
        ("--errors spans", "also an input"),
        ("--errors .", "is a folder"),
        ("--errors nowhere/page.html", "does not exist"),
        ("--errors -", "give --errors a file"),
        ("--errors a.png --plot ./a.png", "the same file"),
    ],
)
def test_the_page_is_checked_before_anything_is_read(run, flags, message):
    result = run(f"evaluate spans others {flags}", status=1)
    assert message in result.error
    assert "Read" not in result.err


def test_a_model_with_no_such_errors_is_refused(run):
    LRE(epochs=1).fit([("a", "r", "b"), ("b", "r", "a")]).save("facts")
    assert "--errors does not apply" in run("evaluate facts test --errors a.html", status=1).error
    assert not Path("a.html").exists()
