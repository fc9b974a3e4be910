import pytest

from distrolearn import Document, Pipeline
from distrolearn.benchmarks import time_model
from distrolearn.benchmarks.corpora import split_sentences
from distrolearn.benchmarks.speed import files, pipeline, pipeline_stages, udpipe
from distrolearn.benchmarks.speed.corpus import Corpus
from distrolearn.datasets.sample import sample_path

pytestmark = pytest.mark.filterwarnings("ignore:the treebank has no XPOS")

HASTY = (
    "epochs=1;dimension=16",
    "iterations=1",
    "iterations=1;hidden_layer=4;embedding_form=2;transition_oracle=static;structured_interval=0",
)
LATER_STAGES = ["tagger", "lemmatizer", "parser", "writing CoNLL-U", "whole call"]


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("treebank")
    sentences = split_sentences(sample_path().read_bytes())
    for split, own in (
        ("train", sentences[:20]),
        ("dev", sentences[20:24]),
        ("test", sentences[24:38]),
    ):
        (folder / f"{split}.conllu").write_bytes(b"\n\n".join(own) + b"\n\n")
    return folder


@pytest.fixture(scope="module")
def model(treebank):
    return Pipeline().fit(Document.read(treebank / "train.conllu"))


@pytest.fixture
def beside_udpipe(bench, treebank, model, tmp_path, monkeypatch):
    """Runs the section with a hasty UDPipe, and with the pipeline that is trained already."""
    pytest.importorskip("ufal.udpipe")
    monkeypatch.setattr(udpipe, "TRAINING_OPTIONS", HASTY)
    monkeypatch.setattr(pipeline, "TOKENS_FOR_MEMORY", 1)
    monkeypatch.setattr(Pipeline, "fit", lambda *_, **__: model)

    def run(*flags):
        return bench("--data", treebank, "--only", "pipeline", "--udpipe", tmp_path / "ud", *flags)

    return run


def why_skipped(report):
    return {row["what"]: row["why"] for row in report["skipped"]}


def test_both_systems_are_timed_and_scored(beside_udpipe, treebank, model, tmp_path, monkeypatch):
    report = beside_udpipe("--train-udpipe")
    for table in ("text_to_conllu", "pipeline_training", "pipeline_size"):
        assert [row["system"] for row in report[table]] == ["distrolearn", "UDPipe"]
    assert [row["output"] for row in report["tokenising"]] == ["objects"] * 2 + ["CoNLL-U"] * 2
    ours, theirs = report["text_to_conllu"]
    ratio = ours["tokens_per_second"] / theirs["tokens_per_second"]
    assert theirs["ours_times_faster"] == pytest.approx(ratio)
    scores = {row["measure"]: row for row in report["pipeline_scores"]}
    assert scores["LAS"]["distrolearn"] == model.score(Document.read(treebank / "test.conllu"))
    assert 0 < scores["UPOS"]["UDPipe"] < scores["Words"]["UDPipe"]
    assert report["pipeline_size"][0]["peak_mb"] > report["pipeline_size"][0]["mb"]
    trained = report["pipeline_training"][1]
    assert not trained["from_an_earlier_run"]

    monkeypatch.setattr(pipeline, "can_measure_memory", lambda: False)
    reused = beside_udpipe()["pipeline_training"][1]
    assert (reused["seconds"], reused["from_an_earlier_run"]) == (trained["seconds"], True)

    other = Corpus("other", treebank / "dev.conllu", treebank / "test.conllu")
    udpipe.record_training(other, tmp_path / "ud", 5)
    report = beside_udpipe()
    assert len(report["pipeline_training"]) == 1
    assert "this training file" in why_skipped(report)["UDPipe's training"]


def test_a_udpipe_model_with_no_tokeniser_is_named(beside_udpipe, monkeypatch):
    monkeypatch.setattr(udpipe, "TRAINING_OPTIONS", ("none", *HASTY[1:]))
    monkeypatch.setattr(pipeline, "can_measure_memory", lambda: False)
    report = beside_udpipe("--train-udpipe")
    assert [row["system"] for row in report["text_to_conllu"]] == ["distrolearn"]
    assert "has no tokeniser" in why_skipped(report)["UDPipe on raw text"]


@pytest.mark.parametrize("corpus", ["txt"], indirect=True)
def test_a_corpus_that_is_no_treebank_is_skipped(bench, corpus):
    report = bench("--data", corpus, "--only", "pipeline")
    assert "train.txt:1: this is not CoNLL-U" in why_skipped(report)["pipeline"]


def test_a_pipeline_is_timed_stage_by_stage(treebank, model):
    gold = Document.read(treebank / "test.conllu")

    def stages(model, X):
        return [row["stage"] for row in time_model(model, X)]

    assert stages(model, [gold.text]) == ["tokenizer", *LATER_STAGES]
    assert stages(model, treebank / "test.conllu") == LATER_STAGES
    assert stages(model.tokenizer_, [gold.text]) == ["tokenizer", *LATER_STAGES[-2:]]


def test_slices_hold_the_whole_input(treebank, model):
    gold = Document.read(treebank / "test.conllu")
    sentences = pipeline_stages.sentences_of(model, [gold.text, gold])
    text, document = pipeline_stages.as_input(sentences)
    assert text.strip() == gold.text.strip()
    assert document.to_conllu() == gold.to_conllu()


def test_a_saved_pipeline_is_timed_on_raw_text(bench, treebank, model, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "can_measure_memory", lambda: False)
    text = Document.read(treebank / "test.conllu").text
    (tmp_path / "notes.txt").write_text(text, "utf-8")
    model.save(tmp_path / "model")
    report = bench("--model", tmp_path / "model", "--input", tmp_path / "notes.txt")
    assert [row["stage"] for row in report["your_stages"]] == ["tokenizer", *LATER_STAGES]
    (document,) = model.predict([text])
    for row in report["your_model"]:
        assert row["tokens_per_second"] * row["seconds"] == pytest.approx(len(document.words))
