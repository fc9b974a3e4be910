import sys
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure

from distrolearn.inspection import plots


def tick_names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_hinton_areas_and_colours_follow_the_entries():
    axes = Figure().subplots()
    plots.hinton(axes, [[4, 0], [0, -1]], rows=["a", "b"], columns=["x", "y"])
    (squares,) = axes.collections
    large, small = (path.get_extents() for path in squares.get_paths())
    assert large.width == pytest.approx(2 * small.width)
    assert small.get_points().mean(0) == pytest.approx([1, 1])
    assert [red > blue for red, _, blue, _ in squares.get_facecolors()] == [True, False]
    assert (tick_names(axes.yaxis), tick_names(axes.xaxis)) == (["a", "b"], ["x", "y"])


def test_confusions_keep_the_labels_in_most_errors():
    names, matrix = [f"L{index}" for index in range(444)], np.eye(444, dtype=int) * 9000
    matrix[400, 300] = 7
    axes = Figure().subplots()
    plots.confusions(axes, names, matrix)
    shown = tick_names(axes.yaxis)
    assert (len(shown), shown[-2:]) == (30, ["L300", "L400"])
    assert [text.get_position() for text in axes.texts if text.get_text() == "7"] == [(28, 29)]


def test_many_label_vectors_are_clustered_and_their_names_do_not_overlap():
    groups = np.arange(150) % 3
    vectors = np.eye(3)[groups] + np.random.default_rng(0).normal(0, 0.1, (150, 3))
    figure = Figure(layout="constrained")
    plots.label_vectors(figure, [f"{group}|{index}" for index, group in enumerate(groups)], vectors)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    assert len(labels) == 150
    assert sum(a.get_text()[0] != b.get_text()[0] for a, b in pairwise(labels)) == 2
    assert all(
        a.get_window_extent().y0 >= b.get_window_extent().y1 - 1 for a, b in pairwise(labels)
    )


def test_a_failure_leaves_the_old_picture(tmp_path):
    (path := tmp_path / "out.png").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), plots.figure_to(path):
        _ = 1 / 0
    assert path.read_bytes() == b"old"
    with plots.figure_to(path) as figure:
        figure.suptitle("$\\broken{$ \x1b 猫")
        plots.label_vectors(figure, ["only"], np.zeros((1, 1)))
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "message"), [("no/out.png", "does not exist"), ("out.txt", ".png")]
)
def test_the_path_is_checked_on_entry(tmp_path, name, message):
    with pytest.raises(ValueError, match=message), plots.figure_to(tmp_path / name):
        pytest.fail("the block ran")


def test_the_extra_is_named_when_matplotlib_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match='"plot" extra'), plots.figure_to(tmp_path / "out.png"):
        pass


def test_long_names_leave_the_confusions_room():
    figure = Figure(figsize=(9, 8), layout="constrained")
    plots.confusions(axes := figure.subplots(), ["Case=Nom|" * 12, "b"], np.ones((2, 2), int))
    figure.draw_without_rendering()
    assert tick_names(axes.xaxis) == ["1", "2"]
    assert axes.get_window_extent().width / figure.dpi > 5
