"""`bench`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, show

_ONLY = (
    "Run only these of tagging, stages, files, viterbi, marginals, sweeps, size, memory, start, "
    "extension, assembly, parser and gpu."
)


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
    import logging

    from distrolearn.benchmarks.speed.drawing import draw
    from distrolearn.benchmarks.speed.report import disagreements, measure
    from distrolearn.inspection.plots import figure_to

    # An option takes one value, so the further ones of `--only a b` arrive as arguments.
    sections = [name for item in [*(only or ()), *(more or ())] for name in item.split(",")]
    if bool(model) != bool(source):
        raise ValueError("--model and --input go together")
    if plot and (sections or (model and not data)) and not {"tagging", "sweeps"} & {*sections}:
        raise ValueError("--plot draws the sections tagging and sweeps: name one with --only")
    announce_compiling()
    progress = logging.getLogger("distrolearn.benchmarks")
    progress.setLevel(logging.INFO)
    progress.handlers = [logging.StreamHandler()]
    inputs = [path for path in (model, source, udpipe) if path]
    with figure_to(plot, inputs=inputs) if plot else nullcontext() as figure:
        report = measure(
            sections, data=Path(data) if data else None, label=label, encoding=encoding,
            udpipe=udpipe, fit_udpipe=fit_udpipe, own=(model, source) if model and source else None,
            plugin=plugin or (),
        )  # fmt: skip
        show(report, as_json=as_json)
        if figure:
            draw(figure, report)
    if tables := disagreements(report):
        raise ValueError(f"results that must be the same differ in: {', '.join(tables)}")
