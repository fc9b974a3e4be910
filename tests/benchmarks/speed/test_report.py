from importlib.util import find_spec

import pytest
from typer.testing import CliRunner

from distrolearn.benchmarks import contents
from distrolearn.benchmarks.speed import files, report, workload
from distrolearn.benchmarks.speed.peers import PEERS
from distrolearn.cli.app import app

STAGES = ["features", "scores", "search", "whole call"]


@pytest.mark.parametrize("corpus", ["conllu", "txt"], indirect=True)
def test_a_users_corpus_is_measured_and_drawn(bench, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FILE_TOKENS", 2000)
    plot = tmp_path / "speed.svg"
    sections = "tagging", "stages,files", "size", "parser", "dicts", "threads"
    found = bench("--data", corpus, "--plot", plot, "--only", *sections)

    installed = [name for name, peer in PEERS.items() if find_spec(peer.module)]
    assert [row["system"] for row in found["tagging"]] == ["distrolearn", *installed]
    assert {row["accuracy"] for row in found["tagging"] + found["model_size"]} == {1}
    assert {row["accuracy"] for row in found["feature_dicts"] + found["one_sentence_a_call"]} == {1}
    assert len(found["feature_dicts"]) == (2 if find_spec("sklearn_crfsuite") else 1)
    lists, *on_file = found["file_to_file"]
    assert (lists["input"], lists["tokens"]) == ("word lists", 2000)
    assert [(row["tokens"], row["agrees"]) for row in on_file] == [(2000, True)] * 2
    assert [row["agrees"] for row in found["training_on_threads"]] == [True, True]
    assert [row["stage"] for row in found["stages"] if row["floor"] > 0] == STAGES
    compacted, uncompacted, *_ = found["model_size"]
    assert compacted["mb"] < uncompacted["mb"]
    assert "parser" in {row["what"] for row in found["skipped"]}
    assert "Tagging mine" in plot.read_text()


def test_missing_peers_and_corpora_are_skipped_with_the_reason(bench, corpus, monkeypatch):
    monkeypatch.setattr(workload, "find_spec", lambda _: None)
    (corpus.parent / "empty").mkdir()
    found = bench("--data", corpus.parent, "--only", "tagging")
    why = {row["what"]: row["why"] for row in found["skipped"]}
    assert [(row["corpus"], row["system"]) for row in found["tagging"]] == [("mine", "distrolearn")]
    assert all('"bench" extra' in why[peer] for peer in PEERS)
    assert all("found no" in why[name] for name in ("en_ewt", "hu_szeged", "empty"))


def test_a_full_disk_costs_only_its_section(bench, monkeypatch):
    def fill_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setitem(report.SECTIONS, "files", fill_disk)
    found = bench("--only", "files", "parser")
    assert [row["what"] for row in found["skipped"]] == ["files", "parser"]
    assert "No space left" in found["skipped"][0]["why"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "taging"], "no section 'taging'"),
        (["--data", "nowhere"], "no such folder"),
        (["--data", "."], "holds no corpus"),
        (["--model", "m"], "go together"),
        (["--model", "m", "--input", "-"], "no such file"),
        (["--label", "xpos"], "needs --data"),
        (["--udpipe", "m"], "needs --data"),
        (["--train-udpipe"], "needs --udpipe"),
        (["--plot", "out.png", "--only", "size"], "draws the sections"),
        (["--decoder", "mine"], "needs --plugin"),
        (["--labels", "5,many"], "labels must be"),
        (["--lengths", "0"], "lengths must be"),
        (["--plot", "out.txt"], "must end in"),
    ],
)
def test_bad_flags_are_refused_before_any_work(bench, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        bench(*arguments)
    assert not list(tmp_path.iterdir())


def test_help_names_every_section():
    text = CliRunner().invoke(app, ["bench", "--help"]).stdout
    assert list(contents.SECTIONS) == list(report.SECTIONS)
    assert all(f"  {name}  " in text for name in report.SECTIONS)


def test_a_ratio_that_does_not_settle_is_listed(bench, monkeypatch):
    rows = [{"system": "steady", "ratio_error": 0.05}, {"system": "noisy", "ratio_error": 0.3}]
    monkeypatch.setitem(report.SECTIONS, "viterbi", lambda _: {"viterbi": rows})
    assert bench("--only", "viterbi")["too_noisy_to_compare"] == [
        {"table": "viterbi", "row": {"system": "noisy"}, "ratio_error": 0.3}
    ]


def test_a_section_is_printed_before_the_next_begins(monkeypatch):
    def fail(_):
        raise ValueError("stopped")

    monkeypatch.setitem(report.SECTIONS, "viterbi", lambda _: {"viterbi": [{"system": "early"}]})
    monkeypatch.setitem(report.SECTIONS, "size", fail)
    result = CliRunner().invoke(app, ["bench", "--only", "viterbi", "size"])
    assert "early" in result.stdout
    assert str(result.exception) == "stopped"
