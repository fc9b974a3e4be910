"""`bench`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_progress, show

_DRAWN_SECTIONS = {"tagging", "sweeps"}
_YOUR_OWN = "Your own model or decoder"


def _own(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, rich_help_panel=_YOUR_OWN)


def bench(
    more: Annotated[list[str] | None, Argument(metavar="[SECTION]", hidden=True)] = None,
    data: options.Data = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    only: Annotated[
        list[str] | None, Option(metavar="SECTION...", help="Run only these sections.")
    ] = None,
    model: Annotated[
        Path | None,
        _own("--model", "MODEL", "Time this model stage by stage, and from file to file."),
    ] = None,
    source: Annotated[Path | None, _own("--input", "FILE", "What it is to predict.")] = None,
    decoder: Annotated[
        list[str] | None,
        _own("--decoder", "NAME", "Time the plugin's function that is like viterbi. Repeatable."),
    ] = None,
    labels: Annotated[
        str | None, _own("--labels", "N[,N...]", "Label counts for decoders; 5,20,100 by default.")
    ] = None,
    lengths: Annotated[
        str | None, _own("--lengths", "N[,N...]", "Sentence lengths for decoders; 20 by default.")
    ] = None,
    tokens: Annotated[int | None, _own("--tokens", "N", "Tokens in a call of a decoder.")] = None,
    plugin: options.Plugin = None,
    udpipe: Annotated[
        Path | None, Option(metavar="FILE", help="A UDPipe model trained on the treebank.")
    ] = None,
    fit_udpipe: Annotated[
        bool, Option("--train-udpipe", help="Train that model first, in many minutes.")
    ] = False,
    label: options.Label = None,
    encoding: options.Encoding = "utf-8",
    quiet: options.Quiet = False,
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
    decoders = _decoder_timing(decoder, plugin, labels, lengths, tokens)
    times_own = bool(own or decoders)
    sections = _named_sections(only, more) or default_sections(folder, times_own=times_own)
    if plot and not times_own and not _DRAWN_SECTIONS.intersection(sections):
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
            decoders=decoders,
            progress=None if as_json else show,
        )
        if as_json:
            show(report, as_json=True)
        else:
            machine = {key: value for key, value in report.items() if not isinstance(value, list)}
            show({"machine": machine})
        if figure:
            draw(figure, report)
    if tables := disagreements(report):
        raise ValueError(f"results that must be the same differ in: {', '.join(tables)}")


def _decoder_timing(
    names: list[str] | None,
    plugin: list[str] | None,
    labels: str | None,
    lengths: str | None,
    tokens: int | None,
) -> Callable[[], list[dict[str, Any]]] | None:
    """The call of `time_decoders` that the flags ask for, if any."""
    from distrolearn.benchmarks import time_decoders
    from distrolearn.files.plugins import Plugins

    sizes: dict[str, Any] = {}
    for flag, numbers in (("labels", labels), ("lengths", lengths)):
        if numbers is not None:
            sizes[flag] = [options.number_or_word(text.strip()) for text in numbers.split(",")]
    if not names and not sizes and tokens is None:
        return None
    plugins = Plugins.load(plugin)
    decoders = {name: plugins.function(name, "--decoder") for name in names or ()}
    return partial(time_decoders, decoders, tokens=tokens, **sizes)


def _named_sections(only: list[str] | None, more: list[str] | None) -> list[str]:
    """An option takes one value, so the further ones of `--only a b` arrive as arguments."""
    sections = []
    for value in (only or []) + (more or []):
        sections += value.split(",")
    return sections
