from functools import partial
from itertools import chain, cycle, repeat

import numpy as np
import pytest

from distrolearn.benchmarks.speed import timing
from distrolearn.benchmarks.speed.timing import OURS, Timing, race, ratio, speeds


def test_systems_take_turns_and_the_first_call_is_not_timed():
    order = []
    timings = race({name: partial(order.append, name) for name in "ab"}, rounds=3)
    assert "".join(order) == "abababab"
    assert [len(timing.samples) for timing in timings.values()] == [3, 3]


def test_a_slow_system_drops_out_after_two_samples():
    timings = race({"slow": lambda: None}, rounds=5, patience=0)
    assert len(timings["slow"].samples) == 2


def test_speeds_are_medians_and_are_compared_with_ours():
    rows = speeds({"peer": Timing(None, [5]), OURS: Timing(None, [1, 4, 2])}, tokens=10)
    columns = "system", "tokens_per_second", "spread", "ours_times_faster", "ratio_error"
    assert [[row[column] for column in columns] for row in rows.values()] == [
        ["peer", 2, None, 2.5, None],
        [OURS, 5, 1.5, 1, None],
    ]


@pytest.mark.parametrize(("seconds", "rounds"), [([1], 3), ([1, 1, 1.2], 7), ([1, 9], 9)])
def test_rounds_that_spread_widely_are_followed_by_more(seconds, rounds, monkeypatch):
    samples = chain(seconds, repeat(1)) if rounds < 9 else cycle(seconds)
    monkeypatch.setattr(timing, "WIDEST_ERROR", 0.01)
    monkeypatch.setattr(timing, "_sample", lambda *_: next(samples))
    assert len(race({"one": list}, rounds=3, patience=99)["one"].samples) == rounds


def test_the_error_of_a_ratio_mostly_covers_the_truth():
    generator = np.random.default_rng(0)
    covered = 0
    for _ in range(400):
        slower, faster = (
            Timing(None, list(generator.normal(mean, mean / 10, 8))) for mean in (3, 1)
        )
        found = ratio("times", slower, faster)
        covered += abs(found["times"] / 3 - 1) <= found["ratio_error"]
    assert 0.9 < covered / 400 < 1
