from importlib.util import find_spec

import pytest
from typer.testing import CliRunner

from distrolearn.benchmarks.speed import files, report, workload
from distrolearn.benchmarks.speed.peers import PEERS
from distrolearn.cli.app import app


@pytest.mark.parametrize("corpus", ["conllu", "txt"], indirect=True)
def test_a_users_corpus_is_measured_and_drawn(bench, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_FILE_TOKENS", 2000)
    plot = tmp_path / "speed.svg"
    sections = "tagging", "stages,files", "size", "parser"
    found = bench("--data", corpus, "--plot", plot, "--only", *sections)

    installed = [name for name, peer in PEERS.items() if find_spec(peer.module)]
    assert [row["system"] for row in found["tagging"]] == ["distrolearn", *installed]
    assert {row["accuracy"] for row in found["tagging"] + found["model_size"]} == {1}
    assert [(row["tokens"], row["agrees"]) for row in found["file_to_file"]] == [(2000, True)] * 2
    assert len(found["nanoseconds_a_token"]) == 6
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
        (["--plot", "out.png", "--model", "m", "--input", "f"], "draws the sections"),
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
    assert all(name in text for name in report.SECTIONS)
