"""`evaluate --errors` and `predict --least-sure` for a pipeline's entities."""

import json
import re
from pathlib import Path

import pytest

from distrolearn import Document, Pipeline, PlainTokenizer, load
from distrolearn.datasets import read_entities
from distrolearn.datasets.sample import entities_path
from distrolearn.files.pipeline import PipelineAdapter
from distrolearn.files.tagger import TaggerAdapter
from distrolearn.inspection import ErrorReport, least_sure

ALL_TEXTS, ALL_SPANS = read_entities(entities_path())
TEXTS, SPANS = ALL_TEXTS[150:], ALL_SPANS[150:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    rows = [{"text": text, "label": spans} for text, spans in zip(TEXTS, SPANS, strict=True)]
    (folder / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Pipeline().fit(ALL_TEXTS[:40], ALL_SPANS[:40]).save(folder / "m")
    Pipeline(context="document").fit(ALL_TEXTS[:40], ALL_SPANS[:40]).save(folder / "context")
    Pipeline.from_stages(tokenizer=PlainTokenizer()).save(folder / "tokeniser")
    return folder


def errors_in(page):
    html = Path(page).read_text("utf-8")
    return re.findall(r'data-kind="([^"]*)".*?class="place">([^<]*)<', html)


def test_the_page_and_python_have_the_errors_that_the_scores_count(run):
    scores = json.loads(run("evaluate m test.jsonl --errors page.html --json").out)
    report = ErrorReport(load("m"), TEXTS, SPANS)
    assert errors_in("page.html") == [(each.kind, f"line {each.instance + 1}") for each in report]
    gold = report.right + sum(len(each.gold) for each in report)
    predicted = report.right + sum(len(each.predicted) for each in report)
    assert scores["recall"] == report.right / gold < 1
    assert scores["precision"] == report.right / predicted < 1

    documents = PlainTokenizer().predict(TEXTS)
    for document, spans in zip(documents, SPANS, strict=True):
        document.entities = spans
    assert list(ErrorReport(load("m"), documents)) == list(report)


def test_spans_that_no_output_could_match_are_errors_too(run):
    spans = [(0, 4, "X"), (0, 3, "X"), (1, 2, "X"), (20, 30, "X"), (-5, -1, "X")]
    with pytest.warns(Warning, match="span"):
        report = ErrorReport(load("m"), ["the and", ""], [spans, []])
    assert [each.gold[0].text for each in report] == ["", "the", "h", ""]
    assert report._repr_html_().count('data-kind="missed"') == 4


def test_an_error_in_tagged_words_has_the_line_of_its_word(run):
    run("evaluate m - --errors page.html", "the O\nand O\n\nof O\nthe B-X\n\nand B-Y\nof I-Y\n")
    assert errors_in("page.html") == [("missed", "line 5"), ("missed", "line 7")]
    assert "in 2 of 3 sentences" in Path("page.html").read_text("utf-8")


def test_the_picked_rows_are_pythons_as_predict_writes_them(run, monkeypatch):
    rows = run("predict m test.jsonl").out.splitlines(keepends=True)
    picked = least_sure(load("m"), ["", *TEXTS, *TEXTS], 5)
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", 900)
    Path("again.jsonl").write_bytes(Path("test.jsonl").read_bytes())
    out = run("predict m test.jsonl again.jsonl --least-sure 5 --jobs 2").out
    assert out == "".join(rows[index - 1] for index in picked)

    run("predict m test.jsonl --least-sure 5 -o picks.json")
    tasks = json.loads(Path("picks.json").read_text("utf-8"))
    assert [task["data"]["text"] for task in tasks] == [TEXTS[index - 1] for index in picked]
    run("predict m test.jsonl --least-sure 5 -o picks.conllu")
    assert Document.read("picks.conllu").text.startswith(TEXTS[picked[0] - 1])


def test_each_sentence_is_weighed_within_its_document_however_that_is_cut(run, monkeypatch):
    tagger = load("context").recognizer_
    tagger.save("tagger")
    documents = PlainTokenizer().predict(TEXTS)
    X = [[word.form for word in own.words] for each in documents for own in each.sentences]
    X *= 2  # Few names recur otherwise, and so context might change no pick.
    picked = least_sure(tagger, X, 20, documents=[0] * len(X))
    assert picked != least_sure(tagger, X, 20, documents=range(len(X)))

    monkeypatch.setattr(TaggerAdapter, "chunk_bytes", 512)
    text = "-DOCSTART-\n\n" + "".join("\n".join(words) + "\n\n" for words in X)
    blocks = run("predict tagger --least-sure 20", text).out.strip().split("\n\n")
    assert [block.split()[::2] for block in blocks] == [X[index] for index in picked]

    whole = run("predict context --least-sure 20", "\n\n".join(TEXTS)).out
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", 500)
    cut = run("predict context --least-sure 20", "\n\n".join(TEXTS)).out
    assert cut == whole


def test_refusals(run):
    for line in ("evaluate tokeniser a --errors a.html", "predict tokeniser a --least-sure 1"):
        assert "finds no entities" in run(line, status=1).error
    assert "--to doccano" in run("predict m --least-sure 1 --to conllu", "Hi.", status=1).error
    with pytest.raises(ValueError, match="no recognizer"):
        least_sure(load("tokeniser"), ["a"], 1)
    with pytest.raises(ValueError, match="y must be given"):
        ErrorReport(load("m"), ["a"])
