import pytest

from distrolearn.benchmarks import own_features
from distrolearn.benchmarks.own_features import OURS, PEERS, Result, Task


def test_every_system_is_scored_by_spans_on_the_split_that_is_asked_for(tmp_path):
    pytest.importorskip("sklearn_crfsuite")
    (tmp_path / "names").mkdir()
    for split, tag in {"train": "B-PER", "test": "B-LOC"}.items():
        rows = f"Ada {tag}\nleft O\n\nOslo B-LOC\nslept O\n\n"
        (tmp_path / "names" / f"{split}.conll").write_text(rows * 10)
    trials = own_features.compare(Task("Names", "names", "2", sizes=[16]), tmp_path, "test")
    assert list(trials) == [("few", 16), ("usual", 16), ("many", 16)]
    assert {result.score for results in trials.values() for result in results.values()} == {0.5}


def test_the_table_gives_the_peer_its_better_score_and_its_shorter_time():
    def trial(ours, *peers):
        return {OURS: ours, **dict(zip(PEERS, peers, strict=True))}

    trials = {
        ("few", 100): trial(Result(0.8, 1), Result(0.7, 9), Result(0.6, 4)),
        ("many", 100): trial(Result(0.9, 1), Result(0.5, 2), Result(0.92, 7)),
    }
    *_, row = own_features.table({"A": trials})
    assert row == "| A | 85.0 / 81.0 | – | – | -2.0 | 3× as fast |"
