from functools import partial

from distrolearn.benchmarks.speed.timing import OURS, Timing, race, speeds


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
    assert list(rows.values()) == [
        {"system": "peer", "tokens_per_second": 2, "spread": None, "ours_times_faster": 2.5},
        {"system": OURS, "tokens_per_second": 5, "spread": 1.5, "ours_times_faster": 1},
    ]
