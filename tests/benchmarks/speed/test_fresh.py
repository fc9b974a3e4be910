import os
from functools import partial

import pytest

from distrolearn.benchmarks.commands import in_new_process
from distrolearn.benchmarks.speed import fresh, timing
from distrolearn.benchmarks.speed.corpus import Corpus


@pytest.fixture
def numbered(tmp_path, monkeypatch):
    """A corpus in which no word comes twice. Its dev set and its test set each fill two calls."""
    monkeypatch.setattr(fresh, "TOKENS_IN_A_CALL", 20)
    for split in ("train", "dev", "test"):
        sentences = [f"{split}{number}a X\n{split}{number}b Y\n\n" for number in range(20)]
        (tmp_path / split).write_text("".join(sentences))
    return Corpus("numbered", tmp_path / "train", tmp_path / "test", dev_file=tmp_path / "dev")


@pytest.fixture
def race(numbered, monkeypatch):
    """Races two systems that echo their input. Returns the timings, and each process's calls."""
    processes = []

    def note_a_process(call):
        processes.append([])
        return call()

    def echo(name, sentences):
        processes[-1].append((name, [word for words in sentences for word in words]))
        return sentences

    def run(patience):
        systems = {name: partial(echo, name) for name in "ab"}
        return fresh.race_on_fresh_text(systems, numbered, patience=patience), processes

    monkeypatch.setattr(fresh, "in_new_process", note_a_process)
    return run


def test_systems_take_turns_on_text_that_their_process_has_not_seen(race, numbered):
    timings, processes = race(patience=99)
    assert len(processes) == 2
    for calls in processes:
        assert "".join(name for name, _ in calls) == "ab" * 5
        warm_up, *timed = (words for name, words in calls if name == "a")
        assert timed == [words for name, words in calls[2:] if name == "b"]
        assert list(map(len, timed)) == [20] * 4
        assert len(set().union(*timed) - set(warm_up)) == 80
    assert len(timings["a"].samples) == 8
    assert timings["a"].result == numbered.test.words


@pytest.mark.parametrize(("patience", "count"), [(99, 8), (0, 1)])
def test_a_noisy_race_takes_more_processes_while_there_is_time(race, patience, count, monkeypatch):
    monkeypatch.setattr(timing, "WIDEST_ERROR", -1)
    _, processes = race(patience)
    assert len(processes) == count


@pytest.mark.parametrize(
    ("sizes", "pieces", "bounds"),
    [([1] * 6, 3, [0, 2, 4, 6]), ([9, 1, 1, 1], 3, [0, 1, 4]), ([2], 7, [0, 1])],
)
def test_cuts_are_even_and_leave_no_run_empty(sizes, pieces, bounds):
    assert fresh.even_cuts(sizes, pieces) == bounds


def test_a_call_runs_in_another_process_whatever_it_prints():
    assert in_new_process(os.getpid) != os.getpid()
    assert in_new_process(partial(print, "noise")) is None
    with pytest.raises(ChildProcessError, match="invalid literal"):
        in_new_process(partial(int, "x"))
