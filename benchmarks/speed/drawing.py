"""One picture of a run: speed against accuracy, and search against the number of labels."""

from typing import TYPE_CHECKING, NamedTuple

from distrolearn.base.types import Report
from distrolearn.benchmarks.speed.search import FLAT, HMMLEARN, PEAKED, TEXTBOOK
from distrolearn.benchmarks.speed.timing import OURS, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE = "#2166ac"
_RED = "#b2182b"
_GREY = "#666666"
_PANEL_WIDTH = 5.5  # Inches.
_PANEL_HEIGHT = 4.2


class _Line(NamedTuple):
    """How a column of the table "by_labels" is drawn."""

    column: str
    legend: str
    colour: str
    style: str


_LINES = (
    _Line(PEAKED, f"{OURS}, peaked tables", _BLUE, "o-"),
    _Line(FLAT, f"{OURS}, flat tables", _BLUE, "o--"),
    _Line(HMMLEARN, HMMLEARN, _RED, "s-"),
    _Line(TEXTBOOK, TEXTBOOK, _GREY, "^-"),
)


def draw(figure: "Figure", report: Report) -> None:
    """A panel for each of the tables "tagging" and "by_labels" that the report has."""
    panels = {"tagging": _draw_taggers, "by_labels": _draw_decoders}
    tables = [table for table in panels if report.get(table)]
    figure.set_size_inches(_PANEL_WIDTH * len(tables), _PANEL_HEIGHT)
    for number, table in enumerate(tables, 1):
        axes = figure.add_subplot(1, len(tables), number)
        panels[table](axes, report[table])
        _tidy(axes)


def _draw_taggers(axes: "Axes", rows: list[Row]) -> None:
    """A point for each system, on the first corpus."""
    corpus = rows[0]["corpus"]
    for row in rows:
        if row["corpus"] != corpus:
            continue
        point = row["tokens_per_second"], 100 * row["accuracy"]
        colour = _BLUE if row["system"] == OURS else _GREY
        axes.plot(*point, "o", color=colour, markersize=8)
        axes.annotate(
            row["system"],
            point,
            color=colour,
            xytext=(0, 8),
            textcoords="offset points",
            ha="center",
        )
    axes.set(title=f"Tagging {corpus}, one thread", xlabel="tokens a second", ylabel="accuracy, %")
    axes.set_xscale("log")
    axes.margins(0.25, 0.15)


def _draw_decoders(axes: "Axes", rows: list[Row]) -> None:
    labels = [row["labels"] for row in rows]
    for line in _LINES:
        if line.column not in rows[0]:  # A peer that is not installed.
            continue
        speeds = [row[line.column] for row in rows]
        axes.loglog(labels, speeds, line.style, color=line.colour, label=line.legend, markersize=4)
    axes.set(title="Exact Viterbi on generated tables", xlabel="labels", ylabel="tokens a second")
    axes.legend(frameon=False)


def _tidy(axes: "Axes") -> None:
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter(EngFormatter(sep=""))  # The default needs formulas.
            axis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
