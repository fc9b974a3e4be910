"""The papers' experiments, by name."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from distrolearn.base.types import Report
from distrolearn.benchmarks import distro_experiments, lre_experiments
from distrolearn.benchmarks.corpora import check_folder

EXPERIMENTS: dict[str, Callable[[Path | None], Report]] = {
    **distro_experiments.EXPERIMENTS,
    **lre_experiments.EXPERIMENTS,
}


def reproduce(names: Sequence[str] = (), data: Path | None = None) -> Iterator[tuple[str, Report]]:
    """Each experiment's name and report, as it finishes.

    With no names all are run, and one whose corpus is missing reports only why it was "skipped".
    """
    for name in names:
        if name not in EXPERIMENTS:
            raise ValueError(f"there is no experiment {name!r}; choose {', '.join(EXPERIMENTS)}")
    if data is not None:
        check_folder(data)
    for name in dict.fromkeys(names or EXPERIMENTS):
        try:
            report = EXPERIMENTS[name](data)
        except FileNotFoundError as error:
            if names:
                raise
            report = {"skipped": str(error)}
        yield name, report
