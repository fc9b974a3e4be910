import numpy as np
import pytest

from distrolearn.benchmarks.speed import segments


@pytest.fixture(autouse=True)
def tiny_tables(monkeypatch):
    monkeypatch.setattr(segments, "_LABELS", (3,))
    monkeypatch.setattr(segments, "_LENGTH", 10)
    monkeypatch.setattr(segments, "_SENTENCES", 4)


def test_all_systems_find_the_same_scores(bench):
    report = bench("--only", "segments")
    systems = [row["system"] for row in report["segments"]]
    assert systems == ["distrolearn", "numpy", "numpy, batched", "HiGHS"]
    assert all(row["agrees"] for row in report["segments"] + report["segment_marginals"])


def test_a_search_that_disagrees_fails_the_run(bench, monkeypatch):
    monkeypatch.setattr(segments, "highs_best", lambda scores: np.zeros(1))
    with pytest.raises(ValueError, match="must be the same differ in: segments"):
        bench("--only", "segments")
