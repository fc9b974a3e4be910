"""One picture of a run, with a panel for each table that suits one."""

import math
from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from typing import TYPE_CHECKING, NamedTuple

from distrolearn.base.types import Report
from distrolearn.benchmarks.speed.search import FLAT, HMMLEARN, NUMPY, PEAKED, TEXTBOOK
from distrolearn.benchmarks.speed.timing import OURS, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE = "#2166ac"
_RED = "#b2182b"
_GREY = "#666666"
_COLOURS = {OURS: _BLUE, HMMLEARN: _RED, TEXTBOOK: _GREY, NUMPY: "#aaaaaa"}
_COLOURS_FOR_THE_USER = ("#e08214", "#1b7837", "#762a83", "#000000")
_PANELS_IN_A_ROW = 2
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
    """Draw those of "tagging", "by_labels", "decoders" and "your_stages" that the report has."""
    panels = _panels_of_decoders(report["decoders"]) if report.get("decoders") else []
    by_table = {"tagging": _draw_taggers, "by_labels": _draw_sweep, "your_stages": _draw_stages}
    for table, draw_table in by_table.items():
        if report.get(table):
            panels.append(partial(draw_table, rows=report[table]))
    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = math.ceil(len(panels) / _PANELS_IN_A_ROW)
    figure.set_size_inches(_PANEL_WIDTH * columns, _PANEL_HEIGHT * rows)
    for number, draw_panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        draw_panel(axes)
        _tidy(axes)


def _panels_of_decoders(rows: list[Row]) -> list[Callable[["Axes"], None]]:
    """Of labels and length, the one with more values runs along the axis."""
    values = {key: sorted({row[key] for row in rows}) for key in ("labels", "length")}
    varied, fixed = sorted(values, key=lambda key: -len(values[key]))
    panels: list[Callable[[Axes], None]] = []
    for value, tables in product(values[fixed], (PEAKED, FLAT)):
        own = [row for row in rows if row[fixed] == value and row["tables"] == tables]
        title = f"{tables.capitalize()} tables, {fixed} {value:,}"
        panels.append(partial(_draw_decoders, rows=own, varied=varied, title=title))
    return panels


def _draw_decoders(axes: "Axes", rows: list[Row], varied: str, title: str) -> None:
    spare_colours = cycle(_COLOURS_FOR_THE_USER)
    for system in dict.fromkeys(row["system"] for row in rows):
        own = [row for row in rows if row["system"] == system]
        legend = system if all(row["agrees"] for row in own) else f"{system} (not the best paths)"
        colour = _COLOURS.get(system) or next(spare_colours)
        sizes = [row[varied] for row in own]
        speeds = [row["tokens_per_second"] for row in own]
        axes.loglog(sizes, speeds, "o-", color=colour, label=legend, markersize=4)
    axes.set(title=title, xlabel=varied, ylabel="tokens a second")
    axes.legend(frameon=False)


def _draw_stages(axes: "Axes", rows: list[Row]) -> None:
    """A bar for each stage. The last row is the whole call."""
    colours = [_GREY] * (len(rows) - 1) + [_BLUE]
    stages = [row["stage"] for row in rows]
    bars = axes.barh(stages, [row["nanoseconds"] for row in rows], color=colours)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.set(title="Stages of prediction", xlabel=f"nanoseconds per {rows[0]['per']}")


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


def _draw_sweep(axes: "Axes", rows: list[Row]) -> None:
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
    if axes.get_xscale() == "log":
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
