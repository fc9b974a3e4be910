import sys

import pytest

from distrolearn import Chain, Model, Part, Tagger
from distrolearn.datasets import read_tagged
from distrolearn.files.plugins import Plugins

PLUGIN = """
from distrolearn import Emission


class Counted(Emission):
    calls = 0

    def score(self, operands):
        Counted.calls += 1
        return super().score(operands)
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "counting_part.py"
    path.write_text(PLUGIN)
    yield path
    sys.modules.pop(path.stem, None)


def assert_timed(report):
    assert report["your_stages"][-1]["stage"] == "whole call"
    assert [row["threads"] for row in report["your_model"]] == [1, 2]
    for row in report["your_model"]:
        assert row["agrees"]
        assert row["tokens_per_second"] * row["seconds"] == pytest.approx(40)


def test_a_users_model_is_timed_on_their_file(bench, corpus, tmp_path):
    Tagger(epochs=1).fit(*read_tagged(corpus / "train.conllu")).save(tmp_path / "model")
    plot = tmp_path / "stages.svg"
    report = bench("--model", tmp_path / "model", "--input", corpus / "test.conllu", "--plot", plot)
    assert "features" in plot.read_text()
    assert_timed(report)
    assert "tagging" not in report


@pytest.mark.parametrize(
    "make",
    [lambda part: Tagger(parts=[part], epochs=1), lambda part: Model([part], Chain())],
    ids=["Tagger", "Model"],
)
def test_a_users_part_runs_in_the_calls_that_are_timed(bench, corpus, plugin, tmp_path, make):
    part = Plugins.load(plugin).find("Counted", Part, "--part")
    make(part).fit(*read_tagged(corpus / "train.conllu")).save(tmp_path / "model")
    flags = "--model", tmp_path / "model", "--input", corpus / "test.conllu"
    with pytest.raises(ValueError, match=r"Counted.*--plugin"):
        bench(*flags)

    calls_in_training = part.calls
    assert_timed(bench(*flags, "--plugin", plugin))
    fewest_predictions = 2 * 3  # For each number of threads, one untimed and two samples.
    assert part.calls - calls_in_training >= fewest_predictions
