"""Pictures of matrices. matplotlib is imported only when one is drawn."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from distrolearn.base.errors import missing_extra
from distrolearn.base.output import atomic_output, check_output
from distrolearn.base.types import Array, PathLike
from distrolearn.inspection import geometry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
_NEGATIVE, _POSITIVE = "#2166ac", "#b2182b"
_SMALLEST_FONT, _LARGEST_FONT = 5.0, 9.0
_LONGEST_NAME, _LONGEST_COLUMN_NAME = 90, 25
_MOST_VECTORS = 500
_MOST_CONFUSED = 30


@contextmanager
def figure_to(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> Iterator["Figure"]:
    """A figure that is written to `path`, in one step, if the block ends without an error.

    The path, which must be none of `inputs`, is checked on entry, so enter before any long work.
    All text in the figure stays text: `$x$` is no formula, and control characters are spelled out.
    """
    check_output(path, inputs=inputs)
    format = Path(path).suffix.lower().removeprefix(".") or "png"
    if format not in _FORMATS:
        endings = ", ".join(f".{known}" for known in _FORMATS)
        raise ValueError(f"{os.fspath(path)}: a picture's name must end in one of {endings}")
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
        from matplotlib.text import Text
    except ImportError:
        raise missing_extra("drawing a picture", "plot") from None
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # One for each such character.
        figure = Figure(figsize=(9, 8), dpi=100, layout="constrained")
        yield figure
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(_printable, text.get_text().split("\n"))))
        with atomic_output(path) as file:
            figure.savefig(file, format=format)


def hinton(
    axes: "Axes",
    matrix: Array,
    *,
    rows: Sequence[Any] | None = None,
    columns: Sequence[Any] | None = None,
) -> None:
    """A square for each entry, whose area is its size: red if it is positive, blue if negative."""
    from matplotlib.collections import PolyCollection

    matrix = np.asarray(matrix, np.float64)
    row, column = np.nonzero(matrix)
    values = matrix[row, column]
    halves = 0.47 * np.sqrt(np.abs(values) / np.abs(values).max(initial=0))
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    squares: Any = np.stack([column, row], 1)[:, None] + halves[:, None, None] * corners
    colours = np.where(values > 0, _POSITIVE, _NEGATIVE).tolist()
    axes.add_collection(PolyCollection(squares, facecolors=colours, linewidths=0))
    axes.set(xlim=(-0.5, matrix.shape[1] - 0.5), ylim=(len(matrix) - 0.5, -0.5), aspect="equal")
    axes.set_facecolor("#f2f2f2")
    _name_cells(axes, matrix.shape, rows, columns)


def confusions(axes: "Axes", names: Sequence[Any], matrix: Array) -> None:
    """The counts [gold, predicted], errors in red. Of many labels, those in most errors.

    Long names widen the figure, and are numbered so that the columns need not repeat them.
    """
    from matplotlib.colors import LogNorm

    errors = np.array(matrix)
    np.fill_diagonal(errors, 0)
    shown = np.sort((-errors.sum(0) - errors.sum(1)).argsort(kind="stable")[:_MOST_CONFUSED])
    counts, errors = np.asarray(matrix)[np.ix_(shown, shown)], errors[np.ix_(shown, shown)]
    scale = LogNorm(0.7, max(errors.max(initial=0), 2))
    axes.imshow(np.ma.masked_equal(errors, 0), cmap="Reds", norm=scale, aspect="auto")
    rows = columns = [_printable(names[index]) for index in shown]
    if (longest := max(map(len, rows), default=0)) > _LONGEST_COLUMN_NAME:
        columns = [str(number + 1) for number in range(len(rows))]
        rows = [f"{n:.{_LONGEST_NAME - 4}} {c:>3}" for n, c in zip(rows, columns, strict=True)]
    size = _name_cells(axes, counts.shape, rows, columns)
    if rows is not columns:  # Or the names would leave the matrix no room.
        figure = axes.figure.figure
        figure.set_figwidth(figure.get_figwidth() + min(longest, _LONGEST_NAME) * size / 150)
    for gold, predicted in zip(*np.nonzero(counts), strict=True):
        count = counts[gold, predicted]
        colour = "grey" if gold == predicted else "white" if scale(count) > 0.6 else "black"
        text = str(count) if count < 1000 else f"{count / 1000:.0f}k"
        axes.text(predicted, gold, text, color=colour, size=0.8 * size, ha="center", va="center")
    part = f": the {len(shown)} of {len(names)} labels in most errors" * (len(shown) < len(names))
    axes.set(xlabel="predicted", ylabel="gold", title=f"Confusions{part}")


def label_vectors(figure: "Figure", names: Sequence[Any], vectors: Array) -> None:
    """A Hinton diagram of `A` beside a map of its rows' cosines, both in clustered order.

    The figure is resized so that every label can be read.
    """
    from matplotlib.colors import CenteredNorm

    part = f" (the first {_MOST_VECTORS} of {len(names):,})" * (len(names) > _MOST_VECTORS)
    order = geometry.clustered(vectors[:_MOST_VECTORS])
    vectors, names = vectors[order, :_MOST_VECTORS], [_printable(names[i]) for i in order]
    count, dimension = vectors.shape
    cell = float(np.clip(4.5 / count, 0.1, 0.5))  # Inches.
    margin = min(max(map(len, names)), _LONGEST_NAME) * min(0.08, 0.5 * cell)
    widths = [dimension * cell, min(count * cell, 10)]
    square = widths[1] == count * cell  # Or else the map is squeezed, and names only its rows.
    figure.set_size_inches(
        max(sum(widths) + margin + 1.3, 6), count * cell + 0.6 + (margin if square else 0.2)
    )
    left, right = figure.subplots(1, 2, width_ratios=widths)

    similarity = geometry.cosines(vectors)
    # White is the typical pair. The diagonal's ones would leave the rest of the map pale.
    pairs = similarity[~np.eye(count, dtype=bool)] if count > 1 else np.zeros(1)
    middle = float(np.median(pairs))
    scale = CenteredNorm(middle, max(float(np.abs(pairs - middle).max()), 0.01))
    np.fill_diagonal(similarity, np.nan)
    image = right.imshow(similarity, "RdBu_r", scale, aspect="auto", interpolation="nearest")
    right.set_facecolor("#444444")
    bar = figure.colorbar(image, shrink=min(0.8, 4 / (count * cell)), anchor=(0, 1), aspect=30)
    bar.ax.tick_params(labelsize=8)
    hinton(left, vectors)
    left.set(aspect="auto", xticks=[])
    size = min(0.72 * 72 * cell, _LARGEST_FONT)
    _name_axis(left.yaxis, names, size, 1)
    _name_axis(right.xaxis, names if square else [], size, 1)
    right.set_yticks([])
    left.set_title("Label vectors", size=10)
    right.set_title(f"Their cosines, clustered{part}", size=10)


def _name_cells(
    axes: "Axes", shape: Sequence[int], rows: Sequence[Any] | None, columns: Sequence[Any] | None
) -> float:
    """Name as many rows and columns as have room, and return the size of their font."""
    box = axes.get_position(original=True).transformed(axes.figure.transSubfigure)
    room = 0.7 * 72 / axes.figure.dpi * min(box.height / shape[0], box.width / shape[1])  # Points.
    size, step = min(max(room, _SMALLEST_FONT), _LARGEST_FONT), math.ceil(_SMALLEST_FONT / room)
    _name_axis(axes.yaxis, [] if rows is None else rows, size, step)
    _name_axis(axes.xaxis, [] if columns is None else columns, size, step)
    return float(size)


def _name_axis(axis: Any, names: Sequence[Any], size: float, step: int) -> None:
    texts = [_printable(name) for name in names[::step]]
    texts = [t if len(t) <= _LONGEST_NAME else f"{t[: _LONGEST_NAME - 1]}…" for t in texts]
    upright = axis.axis_name == "x" and any(len(text) > 2 for text in texts)
    places = range(0, len(names), step)
    axis.set_ticks(places, texts, size=size, rotation=90 * upright, parse_math=False)
    axis.set_tick_params(length=0)


def _printable(text: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
