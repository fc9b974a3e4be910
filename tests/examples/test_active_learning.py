import runpy
from pathlib import Path

from distrolearn.datasets.sample import sample_path

SCRIPT = Path(__file__).parents[2] / "examples/active_learning.py"


def test_both_ways_are_scored_at_the_same_number_of_words(tmp_path):
    blocks = sample_path().read_text("utf-8").strip().split("\n\n")
    (tmp_path / "train.conllu").write_text("\n\n".join(blocks[::4]), "utf-8")
    (tmp_path / "dev.conllu").write_text("\n\n".join(blocks[1::8]), "utf-8")
    script = runpy.run_path(str(SCRIPT))
    assert script["within"](5, [2, 0, 1], [["a"] * 3, ["b"], ["c"] * 2]) == [2, 0]
    scores = script["simulate"](tmp_path, words_by_round=(100, 300), seeds=[0])
    assert 0.5 < scores["random"] != scores["least_sure"] > 0.5
