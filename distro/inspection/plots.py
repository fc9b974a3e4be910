"""Pictures of matrices. matplotlib is imported only when one is drawn."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import missing_extra
from distrolearn.base.output import atomic_output, check_output
from distrolearn.base.strings import printable
from distrolearn.base.types import FloatArray, IntArray, PathLike
from distrolearn.inspection import geometry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import XAxis, YAxis
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
_BLUE = "#2166ac"
_RED = "#b2182b"
_POINTS_AN_INCH = 72
_SMALLEST_FONT = 5.0
_LARGEST_FONT = 9.0
_TEXT_HEIGHT = 0.7  # The share of a cell that its name may fill.
_LETTER_WIDTH = 0.48  # On average, as a share of the font's size.
_LONGEST_NAME = 90
_LONGEST_COLUMN_NAME = 25
_MOST_VECTORS = 500
_MOST_CONFUSED = 30
_LARGEST_HALF_SIDE = 0.47  # Of a square in a Hinton diagram, so that neighbours never touch.
_DARK = 0.6  # From here up on the scale of colours, black text is hard to read.

# The picture of label vectors, in inches.
_USUAL_HEIGHT = 4.5
_SMALLEST_CELL = 0.1
_LARGEST_CELL = 0.5
_WIDEST_LETTER = 0.08
_WIDEST_MAP = 10
_NARROWEST_FIGURE = 6
_ROOM_FOR_THE_COLOUR_BAR = 1.3
_ROOM_FOR_THE_TITLES = 0.6
_BARE_MARGIN = 0.2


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
            text.set_text("\n".join(map(printable, text.get_text().split("\n"))))
        with atomic_output(path) as file:
            figure.savefig(file, format=format)


def hinton(
    axes: "Axes",
    matrix: ArrayLike,
    *,
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    largest: float | None = None,
) -> None:
    """A square for each entry, whose area is its size: red if it is positive, blue if negative.

    `largest` is the size that fills a cell, for diagrams that are to share one scale.
    """
    from matplotlib.collections import PolyCollection

    matrix = np.asarray(matrix, np.float64)
    row, column = np.nonzero(matrix)
    values = matrix[row, column]
    largest = largest or np.abs(values).max(initial=0)
    half_sides = _LARGEST_HALF_SIDE * np.sqrt(np.abs(values) / largest)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    centres = np.stack([column, row], 1)
    squares: Any = centres[:, None] + half_sides[:, None, None] * corners  # (entries, 4, 2)
    colours = np.where(values > 0, _RED, _BLUE).tolist()
    axes.add_collection(PolyCollection(squares, facecolors=colours, linewidths=0))
    axes.set(xlim=(-0.5, matrix.shape[1] - 0.5), ylim=(len(matrix) - 0.5, -0.5), aspect="equal")
    axes.set_facecolor("#f2f2f2")
    _name_cells(axes, matrix.shape, rows, columns)


def confusions(axes: "Axes", names: Sequence[object], matrix: ArrayLike) -> None:
    """The counts [gold, predicted], errors in red. Of many labels, those in most errors."""
    from matplotlib.colors import LogNorm

    counts = np.asarray(matrix)
    shown = _most_confused(counts)
    counts = counts[np.ix_(shown, shown)]
    errors = _without_diagonal(counts)
    scale = LogNorm(0.7, max(errors.max(initial=0), 2))  # From below 1, so that one error shows.
    axes.imshow(np.ma.masked_equal(errors, 0), cmap="Reds", norm=scale, aspect="auto")
    size = _name_labels(axes, [printable(names[index]) for index in shown])
    for gold, predicted in zip(*np.nonzero(counts), strict=True):
        count = counts[gold, predicted]
        colour = "black"
        if gold == predicted:
            colour = "grey"
        elif scale(count) > _DARK:
            colour = "white"
        text = str(count) if count < 1000 else f"{count / 1000:.0f}k"
        axes.text(predicted, gold, text, color=colour, size=0.8 * size, ha="center", va="center")
    title = "Confusions"
    if len(shown) < len(names):
        title += f": the {len(shown)} of {len(names)} labels in most errors"
    axes.set(xlabel="predicted", ylabel="gold", title=title)


def label_vectors(figure: "Figure", names: Sequence[object], vectors: FloatArray) -> None:
    """A Hinton diagram of `A` beside a map of its rows' cosines, both in clustered order.

    The figure is resized so that every label can be read.
    """
    order = geometry.clustered(vectors[:_MOST_VECTORS])
    vectors = vectors[order, :_MOST_VECTORS]
    shown = [printable(names[index]) for index in order]
    layout = _VectorLayout.of(shown, dimension=vectors.shape[1])
    figure.set_size_inches(layout.size)
    left, right = figure.subplots(1, 2, width_ratios=[layout.diagram_width, layout.map_width])

    _cosine_map(figure, right, vectors, layout.height)
    _name_axis(right.xaxis, shown if layout.names_columns else [], layout.font_size)
    right.set_yticks([])
    title = "Their cosines, clustered"
    if len(shown) < len(names):
        title += f" (the first {len(shown)} of {len(names):,})"
    right.set_title(title, size=10)

    hinton(left, vectors)
    left.set(aspect="auto", xticks=[])
    _name_axis(left.yaxis, shown, layout.font_size)
    left.set_title("Label vectors", size=10)


class _VectorLayout(NamedTuple):
    """The lengths of `label_vectors`, in inches.

    Attributes:
        margin: The room for the names.
    """

    diagram_width: float
    map_width: float
    height: float
    margin: float
    font_size: float

    @classmethod
    def of(cls, names: Sequence[str], dimension: int) -> "_VectorLayout":
        cell = float(np.clip(_USUAL_HEIGHT / len(names), _SMALLEST_CELL, _LARGEST_CELL))
        height = len(names) * cell
        letter = min(_WIDEST_LETTER, cell / 2)
        return cls(
            diagram_width=dimension * cell,
            map_width=min(height, _WIDEST_MAP),
            height=height,
            margin=min(max(map(len, names)), _LONGEST_NAME) * letter,
            font_size=min(0.72 * _POINTS_AN_INCH * cell, _LARGEST_FONT),
        )

    @property
    def names_columns(self) -> bool:
        """A map that had to be squeezed names only its rows."""
        return self.map_width == self.height

    @property
    def size(self) -> tuple[float, float]:
        """Of the figure."""
        width = self.diagram_width + self.map_width + self.margin + _ROOM_FOR_THE_COLOUR_BAR
        below = self.margin if self.names_columns else _BARE_MARGIN
        return max(width, _NARROWEST_FIGURE), self.height + _ROOM_FOR_THE_TITLES + below


def _cosine_map(figure: "Figure", axes: "Axes", vectors: FloatArray, height: float) -> None:
    """White is the typical pair. The diagonal is left out, or its ones would pale the rest."""
    from matplotlib.colors import CenteredNorm

    similarity = geometry.cosines(vectors)
    count = len(vectors)
    pairs = similarity[~np.eye(count, dtype=bool)] if count > 1 else np.zeros(1)
    middle = float(np.median(pairs))
    scale = CenteredNorm(middle, max(float(np.abs(pairs - middle).max()), 0.01))
    np.fill_diagonal(similarity, np.nan)
    image = axes.imshow(similarity, "RdBu_r", scale, aspect="auto", interpolation="nearest")
    axes.set_facecolor("#444444")
    bar = figure.colorbar(image, shrink=min(0.8, 4 / height), anchor=(0, 1), aspect=30)
    bar.ax.tick_params(labelsize=8)


def _without_diagonal(counts: IntArray) -> IntArray:
    errors = counts.copy()
    np.fill_diagonal(errors, 0)
    return errors


def _most_confused(counts: IntArray) -> IntArray:
    """The labels that take part in most errors, in their own order."""
    errors = _without_diagonal(counts)
    by_label = errors.sum(0) + errors.sum(1)
    return np.sort(np.argsort(-by_label, kind="stable")[:_MOST_CONFUSED])


def _name_labels(axes: "Axes", names: Sequence[str]) -> float:
    """Name both sides of a confusion matrix, and return the size of the font.

    Long names widen the figure, and are numbered so that the columns need not repeat them.
    """
    shape = len(names), len(names)
    longest = max(map(len, names), default=0)
    if longest <= _LONGEST_COLUMN_NAME:
        return _name_cells(axes, shape, names, names)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    room = _LONGEST_NAME - len(" 123")
    rows = [f"{name[:room]} {number:>3}" for name, number in zip(names, numbers, strict=True)]
    size = _name_cells(axes, shape, rows, numbers)
    inches = min(longest, _LONGEST_NAME) * size * _LETTER_WIDTH / _POINTS_AN_INCH
    figure = axes.figure.figure
    figure.set_figwidth(figure.get_figwidth() + inches)
    return size


def _name_cells(
    axes: "Axes",
    shape: Sequence[int],
    rows: Sequence[object] | None,
    columns: Sequence[object] | None,
) -> float:
    """Name as many rows and columns as have room, and return the size of their font."""
    box = axes.get_position(original=True).transformed(axes.figure.transSubfigure)
    cell_pixels = min(box.height / shape[0], box.width / shape[1])
    room = _TEXT_HEIGHT * _POINTS_AN_INCH / axes.figure.dpi * cell_pixels
    size = min(max(room, _SMALLEST_FONT), _LARGEST_FONT)
    step = math.ceil(_SMALLEST_FONT / room)
    _name_axis(axes.yaxis, [] if rows is None else rows, size, step)
    _name_axis(axes.xaxis, [] if columns is None else columns, size, step)
    return float(size)


def _name_axis(axis: "XAxis | YAxis", names: Sequence[object], size: float, step: int = 1) -> None:
    """Write every `step`th name. Columns' names stand upright unless all are very short."""
    texts = [_shortened(printable(name)) for name in names[::step]]
    upright = axis.axis_name == "x" and any(len(text) > 2 for text in texts)
    places = range(0, len(names), step)
    axis.set_ticks(places, texts, size=size, rotation=90 if upright else 0, parse_math=False)
    axis.set_tick_params(length=0)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
