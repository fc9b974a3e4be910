import json
import random
from importlib.util import find_spec

import numpy as np
import pytest
from typer.testing import CliRunner

from distrolearn import Tagger
from distrolearn.benchmarks.speed import decoders, files, report, search, stages, timing, workload
from distrolearn.benchmarks.speed.parsing import attachment
from distrolearn.benchmarks.speed.peers import PEERS
from distrolearn.cli.app import app
from distrolearn.datasets import read_tagged
from distrolearn.inference import enumerate_best, forward_backward

LEXICON = {"DET": ["the", "a"], "NOUN": ["owl", "fox", "hen"], "VERB": ["sees", "hears"]}


def write_corpus(folder, ending="conllu"):
    """Each word has one tag, so any tagger that is wired rightly gets them all."""
    folder.mkdir(parents=True)
    generator = random.Random(0)
    for split, sentences in (("train", 40), ("test", 10)):
        lines = []
        for _ in range(sentences):
            for number, tag in enumerate(["DET", "NOUN", "VERB", "NOUN"], 1):
                word = generator.choice(LEXICON[tag])
                conllu = f"{number}\t{word}\t_\t{tag}" + "\t_" * 6
                lines.append(conllu if ending == "conllu" else f"{word} {tag}")
            lines.append("")
        (folder / f"{split}.{ending}").write_text("\n".join(lines) + "\n")
    return folder


def bench(*arguments):
    line = ["bench", "--json", *map(str, arguments)]
    return json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)


@pytest.fixture
def scores():
    generator = np.random.default_rng(0)
    tables = (generator.standard_normal(shape, np.float32) for shape in ((16, 4), (4, 4)))
    return decoders.Scores(*tables, np.array([5, 1, 7, 3]))


def test_the_baseline_decoders_match_enumeration(scores):
    labels, best = enumerate_best(*scores)
    assert decoders.textbook_viterbi(*scores).tolist() == labels.tolist()
    assert decoders.numpy_viterbi(*scores).tolist() == labels.tolist()
    np.testing.assert_allclose(scores.of(labels), best, atol=1e-5)


def test_hmmlearn_solves_the_same_problem_in_one_call(scores):
    pytest.importorskip("hmmlearn")
    assert decoders.hmmlearn_viterbi(scores)().tolist() == enumerate_best(*scores)[0].tolist()
    expected = forward_backward(*scores)[0]
    np.testing.assert_allclose(decoders.hmmlearn_marginals(scores)(), expected, atol=1e-5)


def test_a_decoder_that_disagrees_fails_the_run(scores, monkeypatch):
    monkeypatch.setattr(search, "_tables", lambda _: [("tiny", scores)])
    assert all(row["agrees"] for row in bench("--only", "viterbi")["viterbi"])
    monkeypatch.setattr(decoders, "numpy_viterbi", lambda emissions, *_: emissions.argmax(1))
    with pytest.raises(ValueError, match="must be the same differ in: viterbi"):
        bench("--only", "viterbi")


def test_systems_take_turns_and_the_first_call_is_not_timed(monkeypatch):
    monkeypatch.setattr(timing, "_SHORTEST_SAMPLE", 0)
    calls = []
    timings = timing.race({name: lambda n=name: calls.append(n) for name in "ab"}, rounds=3)
    assert "".join(calls) == "abababab"
    assert [len(own.samples) for own in timings.values()] == [3, 3]
    assert timing.Timing(None, [1, 4, 2]).speed(10) == {"tokens_per_second": 5, "spread": 1.5}


@pytest.mark.parametrize("ending", ["conllu", "txt"])
def test_a_users_corpus_is_measured_and_drawn(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(files, "_size", lambda _: 2000)
    monkeypatch.setattr(timing, "_SHORTEST_SAMPLE", 0)
    folder, plot = write_corpus(tmp_path / "mine", ending), tmp_path / "speed.svg"
    sections = "tagging", "stages,files", "size", "parser"
    found = bench("--data", folder, "--plot", plot, "--only", *sections)
    installed = [name for name, peer in PEERS.items() if find_spec(peer.module)]
    assert [row["system"] for row in found["tagging"]] == ["distrolearn", *installed]
    assert {row["accuracy"] for row in found["tagging"] + found["model_size"]} == {1}
    assert [(row["tokens"], row["agrees"]) for row in found["file_to_file"]] == [(2000, True)] * 2
    assert len(found["nanoseconds_a_token"]) == 6
    assert found["model_size"][0]["mb"] < found["model_size"][1]["mb"]
    assert "parser" in {row["what"] for row in found["skipped"]}
    assert "Tagging mine" in plot.read_text()


def test_missing_peers_and_corpora_are_skipped_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(workload, "find_spec", lambda _: None)
    write_corpus(tmp_path / "mine")
    (tmp_path / "empty").mkdir()
    found = bench("--data", tmp_path, "--only", "tagging")
    why = {row["what"]: row["why"] for row in found["skipped"]}
    assert [(row["corpus"], row["system"]) for row in found["tagging"]] == [("mine", "distrolearn")]
    assert all('"bench" extra' in why[peer] for peer in PEERS)
    assert all("found no" in why[corpus] for corpus in ("en_ewt", "hu_szeged", "empty"))


def test_a_full_disk_costs_only_its_section(monkeypatch):
    def fill_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setitem(report.SECTIONS, "files", fill_disk)
    found = bench("--only", "files", "parser")
    assert [row["what"] for row in found["skipped"]] == ["files", "parser"]
    assert "No space left" in found["skipped"][0]["why"]


def test_a_users_model_is_timed_on_their_file(tmp_path):
    folder = write_corpus(tmp_path / "mine")
    Tagger(epochs=1).fit(*read_tagged(folder / "train.conllu")).save(tmp_path / "model")
    found = bench("--model", tmp_path / "model", "--input", folder / "test.conllu")
    assert "tagging" not in found
    for row in found["your_model"]:
        assert row["tokens_per_second"] * row["seconds"] == pytest.approx(40)


def test_the_large_file_keeps_bringing_new_words(tmp_path):
    work = workload.Workload(tmp_path)
    work.use_corpora(write_corpus(tmp_path / "mine"), None, "utf-8")
    words = read_tagged(files.write_text(work, 4000)[0])[0]
    assert len({word for sentence in words for word in sentence}) > 4000 / 25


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
        (["--plot", "out.txt"], "must end in"),
    ],
)
def test_bad_flags_are_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        bench(*arguments)
    assert not list(tmp_path.iterdir())


def test_help_names_every_section():
    text = CliRunner().invoke(app, ["bench", "--help"]).stdout
    assert all(name in text for name in report.SECTIONS)


def test_attachment_ignores_subtypes():
    gold = [[("X", 2, "nmod:poss"), ("X", 0, "root"), ("X", 2, "obj"), ("X", 2, "punct")]]
    found = [[("X", 2, "nmod"), ("X", 0, "root"), ("X", 2, "obl"), ("X", 3, "punct")]]
    assert attachment(gold, found) == {"uas": 0.75, "las": 0.5}


def test_vector_instructions_are_told_from_scalar_ones():
    code = "\tvaddps\t%zmm1, %zmm2, %zmm3\n\tvaddss\t%xmm1, %xmm2, %xmm3\n\tfadd\tv0.4s, v1.4s\n"
    assert len(stages._PACKED.findall(code + "\tfadd\ts0, s1, s2\n")) == 2
