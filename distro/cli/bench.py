"""`bench`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, show


def bench(
    data: options.Data = None,
    as_json: options.Json = False,
    only: Annotated[list[str] | None, Option(metavar="SECTION", help="Run only these.")] = None,
    udpipe: Annotated[Path | None, Option(metavar="FILE", help="A trained UDPipe model.")] = None,
    label: options.Label = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Measure speed, accuracy and memory beside the peers that are installed."""
    import logging

    from distrolearn.benchmarks.speed.report import measure

    announce_compiling()
    progress = logging.getLogger("distrolearn.benchmarks")
    progress.setLevel(logging.INFO)
    progress.handlers = [logging.StreamHandler()]
    folder = Path(data) if data else None
    report = measure(only or (), data=folder, label=label, encoding=encoding, udpipe=udpipe)
    show(report, as_json=as_json)
