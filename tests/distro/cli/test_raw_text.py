"""`predict`, `evaluate`, `compile` and `search` with a pipeline."""

import json
from pathlib import Path

import pytest
from udtools import udeval

from distrolearn import Document, Pipeline
from distrolearn.files.pipeline import PipelineAdapter

OF_WORDS = ["Tokens", "Sentences", "Words"]
OF_TAGS = ["UPOS", "UFeats", "AllTags"]
OF_TREES = ["UAS", "LAS", "CLAS", "MLAS", "BLEX"]


@pytest.fixture(scope="module")
def folder(prose_pipeline, prose, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    prose_pipeline.save(folder / "en.distro")
    prose_pipeline.tokenizer_.save(folder / "tokenizer.distro")
    prose_pipeline.lemmatizer_.save(folder / "lemmatizer.distro")
    Pipeline.from_stages(tagger=prose_pipeline.tagger_).save(folder / "tagger.distro")
    # Without their full stops, and with capitals of another kind, many sentences are cut wrongly.
    gold = prose.copy()
    gold.columns["form"] = [form.replace(".", ";").swapcase() for form in gold.columns["form"]]
    sentences = zip(*(own.to_conllu().split("\n\n") for own in (prose, gold)), strict=True)
    mixed = [pair[number % 3 == 0] for number, pair in enumerate(sentences)][:60]
    mixed[30] = f"# newpar\n{mixed[30]}"
    (folder / "gold.conllu").write_text("\n\n".join(mixed) + "\n\n")
    return folder


def official(system):
    files = map(udeval.load_conllu_file, ("gold.conllu", system))
    return udeval.evaluate(*files)


def test_raw_text_comes_from_standard_input(run):
    result = run("predict en.distro --lines", "Owls hunt. Mice hide\nCats sleep")
    assert result.out.startswith("# newdoc\n# newpar\n# sent_id = 1\n# text = Owls hunt. Mice")
    assert "# sent_id = 2\n# text = Cats sleep\n" in result.out
    assert "<stdin>: read as raw text, a sentence a line" in result.err
    assert run("predict en.distro", "").out == ""


@pytest.mark.parametrize("flag", ["", "--gold-tokens"])
def test_the_table_is_that_of_the_official_scorer(run, flag, monkeypatch):
    Path("gold.txt").write_text(Document.read("gold.conllu").text)
    run(f"predict en.distro {'gold.conllu' if flag else 'gold.txt'} -o out.conllu")
    expected = official("out.conllu")
    assert (expected["Sentences"].f1 == 1) == bool(flag)

    monkeypatch.setattr(PipelineAdapter, "chunk_bytes", 2000)  # No cut may help the tokeniser.
    report = json.loads(run(f"evaluate en.distro gold.conllu --json -j 2 {flag}").out)
    assert list(report) == [*OF_WORDS, *OF_TAGS, "Lemmas", *OF_TREES]
    for measure, row in report.items():
        assert row == {name: pytest.approx(getattr(expected[measure], name)) for name in row}
    table = udeval.build_evaluation_table(expected, verbose=True).splitlines()
    kept = [line for line in table if not line.startswith(("XPOS", "ELAS", "EULAS"))]
    assert run(f"evaluate en.distro gold.conllu {flag}").out.splitlines() == kept


@pytest.mark.parametrize(
    ("model", "measures"),
    [("tokenizer", OF_WORDS), ("tagger", OF_TAGS), ("lemmatizer", ["Lemmas"])],
)
def test_only_what_a_model_predicts_is_scored(run, model, measures):
    result = run(f"evaluate {model}.distro gold.conllu --json")
    assert list(json.loads(result.out)) == measures
    assert "The model predicts no" in result.err
    source = "-" if model == "tokenizer" else "gold.conllu"
    assert "\twater\t" in run(f"predict {model}.distro {source}", "The water rose.").out


def test_only_what_the_gold_file_has_is_scored(run):
    gold = Document.read("gold.conllu")
    for name in ("lemma", "head", "deprel"):
        gold.columns[name] = ["_"] * len(gold.words)
    Path("tags.conllu").write_text(gold.to_conllu())
    result = run("evaluate en.distro tags.conllu --json")
    assert list(json.loads(result.out)) == OF_WORDS + OF_TAGS
    assert "The file has no LEMMA or HEAD or DEPREL to score" in result.err
    assert "nothing to score" in run("evaluate lemmatizer.distro tags.conllu", status=1).error


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("evaluate en.distro -", "this is not CoNLL-U"),
        ("evaluate en.distro gold.conllu --format text", "scored against CoNLL-U"),
        ("evaluate en.distro gold.conllu --plot a.png", "--plot does not apply to a pipeline"),
        ("evaluate tokenizer.distro gold.conllu --gold-tokens", "nothing to score"),
        ("search pipeline gold.conllu --dev gold.conllu", "and no pipeline"),
    ],
)
def test_what_cannot_be_done_is_refused(run, line, phrase):
    assert phrase in run(line, "Owls hunt at night.", status=1).error


@pytest.mark.parametrize("arguments", ["en.distro", "lemmatizer.distro --input gold.conllu"])
def test_a_pipeline_is_compiled_for(run, arguments, monkeypatch):
    monkeypatch.setattr("distrolearn.deploying.predicting._TOKENS_IN_MUCH_TEXT", 1)
    run(f"compile {arguments}")
