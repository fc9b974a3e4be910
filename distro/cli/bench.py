"""`bench`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_progress, show

_ONLY = (
    "Run only these of tagging, stages, files, viterbi, marginals, sweeps, size, memory, start, "
    "extension, assembly, parser and gpu."
)
_DRAWN_SECTIONS = {"tagging", "sweeps"}


def bench(
    more: Annotated[list[str] | None, Argument(metavar="[SECTION]", hidden=True)] = None,
    data: options.Data = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    only: Annotated[list[str] | None, Option(metavar="SECTION...", help=_ONLY)] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Time your model.")
    ] = None,
    source: Annotated[
        Path | None, Option("--input", metavar="FILE", help="What your model is to predict.")
    ] = None,
    plugin: options.Plugin = None,
    udpipe: Annotated[
        Path | None, Option(metavar="FILE", help="A UDPipe model trained on the treebank.")
    ] = None,
    fit_udpipe: Annotated[
        bool, Option("--train-udpipe", help="Train that model first, in many minutes.")
    ] = False,
    label: options.Label = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Measure speed, accuracy and memory beside the peers that are installed.

    --data names a folder with train.* and test.* files, or a folder of them.

    Without it, the bundled sample and generated tables are used.
    """
    from distrolearn.benchmarks.speed.drawing import draw
    from distrolearn.benchmarks.speed.files import OwnModel
    from distrolearn.benchmarks.speed.report import default_sections, disagreements, measure
    from distrolearn.inspection.plots import figure_to

    if bool(model) != bool(source):
        raise ValueError("--model and --input go together")
    own = OwnModel(model, source, plugin or ()) if model and source else None
    folder = Path(data) if data else None
    sections = _named_sections(only, more) or default_sections(folder, own)
    if plot and not _DRAWN_SECTIONS.intersection(sections):
        raise ValueError("--plot draws the sections tagging and sweeps: name one with --only")

    announce_progress()
    inputs = [path for path in (model, source, udpipe) if path]
    with figure_to(plot, inputs=inputs) if plot else nullcontext() as figure:
        report = measure(
            sections,
            data=folder,
            label=label,
            encoding=encoding,
            udpipe=udpipe,
            fit_udpipe=fit_udpipe,
            own=own,
        )
        show(report, as_json=as_json)
        if figure:
            draw(figure, report)
    if tables := disagreements(report):
        raise ValueError(f"results that must be the same differ in: {', '.join(tables)}")


def _named_sections(only: list[str] | None, more: list[str] | None) -> list[str]:
    """An option takes one value, so the further ones of `--only a b` arrive as arguments."""
    sections = []
    for value in (only or []) + (more or []):
        sections += value.split(",")
    return sections
