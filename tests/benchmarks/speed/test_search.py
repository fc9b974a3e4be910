import pytest

from distrolearn.benchmarks.speed import decoders, search


@pytest.fixture(autouse=True)
def tiny_tables(scores, monkeypatch):
    monkeypatch.setattr(search, "score_tables", lambda _: [("tiny", scores)])


def test_a_decoder_that_disagrees_fails_the_run(bench, monkeypatch):
    assert all(row["agrees"] for row in bench("--only", "viterbi")["viterbi"])
    monkeypatch.setattr(decoders, "numpy_viterbi", lambda emissions, *_: emissions.argmax(1))
    with pytest.raises(ValueError, match="must be the same differ in: viterbi"):
        bench("--only", "viterbi")


def test_marginals_that_disagree_fail_the_run(bench, monkeypatch):
    pytest.importorskip("hmmlearn")
    assert all(row["agrees"] for row in bench("--only", "marginals")["forward_backward"])
    monkeypatch.setattr(decoders, "hmmlearn_marginals", lambda scores: lambda: scores.emissions)
    with pytest.raises(ValueError, match="must be the same differ in: forward_backward"):
        bench("--only", "marginals")
