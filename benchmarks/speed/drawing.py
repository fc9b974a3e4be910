"""One picture of a run: speed against accuracy, and search against the number of labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from distrolearn.benchmarks.speed.search import FLAT, PEAKED
from distrolearn.benchmarks.speed.timing import OURS, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OURS, _OTHERS = "#2166ac", "#666666"
_LINES = {
    PEAKED: (f"{OURS}, peaked tables", _OURS, "o-"),
    FLAT: (f"{OURS}, flat tables", _OURS, "o--"),
    "hmmlearn": ("hmmlearn", "#b2182b", "s-"),
    "textbook numba": ("textbook numba", _OTHERS, "^-"),
}


def draw(figure: "Figure", report: Mapping[str, Any]) -> None:
    """A panel for each of the tables "tagging" and "by_labels" that the report has."""
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    panels = {"tagging": _taggers, "by_labels": _labels}
    present = [name for name in panels if report.get(name)]
    figure.set_size_inches(5.5 * len(present), 4.2)
    for name, axes in zip(present, figure.subplots(1, len(present), squeeze=False)[0], strict=True):
        panels[name](axes, report[name])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        for axis in (own for own in (axes.xaxis, axes.yaxis) if own.get_scale() == "log"):
            axis.set_major_formatter(EngFormatter(sep=""))  # The default needs formulas.
            axis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def _taggers(axes: "Axes", rows: list[Row]) -> None:
    corpus = rows[0]["corpus"]
    for row in (row for row in rows if row["corpus"] == corpus):
        point = row["tokens_per_second"], 100 * row["accuracy"]
        colour = _OURS if row["system"] == OURS else _OTHERS
        axes.plot(*point, "o", color=colour, markersize=8)
        place: dict[str, Any] = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
        axes.annotate(row["system"], point, color=colour, **place)
    axes.set(title=f"Tagging {corpus}, one thread", xlabel="tokens a second", xscale="log")
    axes.set_ylabel("accuracy, %")
    axes.margins(0.25, 0.15)


def _labels(axes: "Axes", rows: list[Row]) -> None:
    for key, (name, colour, style) in _LINES.items():
        if key in rows[0]:
            points = ([row[column] for row in rows] for column in ("labels", key))
            axes.loglog(*points, style, color=colour, label=name, markersize=4)
    axes.set(title="Exact Viterbi on generated tables", xlabel="labels", ylabel="tokens a second")
    axes.legend(frameon=False)
