"""`reproduce`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_progress, show, show_as_they_come

_HELP = "By default, all whose data is there."


def reproduce(
    names: Annotated[list[str] | None, Argument(metavar="[EXPERIMENT]...", help=_HELP)] = None,
    data: options.Data = None,
    as_json: options.Json = False,
    quick: Annotated[
        bool, Option("--quick", help="Train briefly on little data, for rough figures.")
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Run the papers' experiments, and print their figures beside ours.

    Corpora are read from --data, or else from the folder that DISTROLEARN_DATA names.
    """
    from distrolearn.benchmarks.reproduce import reproduce

    announce_progress()
    folder = data or os.environ.get("DISTROLEARN_DATA")
    reports = reproduce(names or (), Path(folder) if folder else None, quick=quick)
    if as_json:
        show_as_they_come(reports)
        return
    for name, report in reports:
        show({"experiment": name, **report})
        print(flush=True)
