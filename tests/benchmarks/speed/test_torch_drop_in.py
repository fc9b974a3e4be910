import pytest

from distrolearn.benchmarks.speed import torch_drop_in


@pytest.fixture(autouse=True)
def _one_length(monkeypatch):
    monkeypatch.setattr(torch_drop_in, "PADDED_LENGTHS", (4,))


def test_both_layers_are_timed_and_agree(bench):
    pytest.importorskip("torchcrf")
    rows = bench("--only", "torch")["crf_layer"]
    assert [row["system"] for row in rows] == ["distrolearn", "pytorch-crf"] * 2
    assert all(row["agrees"] and row["ms"] > 0 for row in rows)


def test_without_pytorch_the_section_is_skipped(bench, monkeypatch):
    monkeypatch.setattr(torch_drop_in, "find_spec", lambda name: None)
    (skipped,) = bench("--only", "torch")["skipped"]
    assert '"torch" extra' in skipped["why"]


def test_without_the_original_ours_is_timed_alone(bench, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(torch_drop_in, "find_spec", {"torch": True}.get)
    found = bench("--only", "torch")
    assert [row["system"] for row in found["crf_layer"]] == ["distrolearn"] * 2
    assert "pip install pytorch-crf" in found["skipped"][0]["why"]
