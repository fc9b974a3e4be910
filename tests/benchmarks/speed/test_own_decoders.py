import sys

import pytest

from distrolearn.benchmarks import time_decoders
from distrolearn.inference import viterbi

PLUGIN = """
from distrolearn.inference import enumerate_best, viterbi

SIZE = 3


def greedy(emissions, transitions, lengths):
    return emissions.argmax(1), viterbi(emissions, transitions, lengths)[1]
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "my_decoders.py"
    path.write_text(PLUGIN)
    yield path
    sys.modules.pop(path.stem, None)


def test_a_decoder_is_timed_at_the_chosen_sizes_and_drawn(tmp_path):
    shapes = set()

    def spoiling(emissions, transitions, lengths):
        shapes.add((*emissions.shape, *set(lengths)))
        found = viterbi(emissions, transitions, lengths)
        emissions[:] = 0
        return found

    plot = tmp_path / "decoders.svg"
    rows = time_decoders(spoiling, labels=[7, 2], lengths=[1, 5, 10], tokens=30, plot=plot)
    assert shapes == {(30, labels, length) for labels in (2, 7) for length in (1, 5, 10)}
    assert {"distrolearn", "spoiling", "textbook numba", "numpy"} <= {row["system"] for row in rows}
    assert sum(row["system"] == "spoiling" for row in rows) == 2 * len(shapes)
    assert all(row["agrees"] for row in rows)
    assert all(text in plot.read_text() for text in ("spoiling", "Flat tables, labels 7"))


@pytest.mark.parametrize(
    "spoil",
    [lambda paths, scores: (paths * 0, scores), lambda paths, scores: (paths, scores + 0.01)],
)
def test_wrong_paths_and_wrong_scores_are_both_found(spoil):
    decoders = {"wrong": lambda *tables: spoil(*viterbi(*tables))}
    with pytest.warns(UserWarning, match="of wrong are not"):
        rows = time_decoders(decoders, labels=3, tokens=40)
    assert [row["system"] for row in rows if not row["agrees"]] == ["wrong"] * 2


@pytest.mark.parametrize(
    ("decoders", "message"),
    [
        (lambda *tables: viterbi(*tables)[0], "must return a pair"),
        (lambda *tables: viterbi(*tables)[::-1], "a label for each token"),
        (lambda *tables: [part - 3 for part in viterbi(*tables)], "integers from 0 to 2"),
        ([viterbi, viterbi], "two decoders are named"),
        ("viterbi", "must be a function"),
    ],
)
def test_what_is_no_decoder_is_refused(decoders, message):
    with pytest.raises(ValueError, match=message):
        time_decoders(decoders, labels=3, tokens=40)


def test_the_command_times_a_plugins_decoder_and_fails_if_it_is_wrong(bench, plugin):
    flags = "--plugin", plugin, "--labels", "2,3", "--lengths", "4", "--tokens", "40"
    report = bench("--decoder", "enumerate_best", *flags)
    own = [row for row in report["decoders"] if row["system"] == "enumerate_best"]
    assert [(row["labels"], row["length"]) for row in own] == [(2, 4), (3, 4)] * 2
    assert "tagging" not in report
    with pytest.warns(UserWarning, match="greedy"), pytest.raises(ValueError, match="differ in"):
        bench("--decoder", "greedy", *flags)
    with pytest.raises(ValueError, match="there are: enumerate_best, greedy, viterbi"):
        bench("--decoder", "gredy", *flags)
    with pytest.raises(ValueError, match="not a function"):
        bench("--decoder", "SIZE", *flags)


def test_a_decoder_of_other_arguments_is_told_what_it_must_take():
    with pytest.raises(ValueError, match=r"two must take \(emissions, transitions, lengths\)"):
        time_decoders({"two": lambda emissions, transitions: None}, labels=3, tokens=20)
