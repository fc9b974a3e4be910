"""The papers' experiments, by name."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from distrolearn.base.types import Report
from distrolearn.benchmarks import distro_experiments, hlre_experiments, lre_experiments
from distrolearn.benchmarks.corpora import check_folder

EXPERIMENTS: dict[str, Callable[..., Report]] = {
    **distro_experiments.EXPERIMENTS,
    **lre_experiments.EXPERIMENTS,
    **hlre_experiments.EXPERIMENTS,
}
_QUICK_SETTINGS = lre_experiments.QUICK_SETTINGS | hlre_experiments.QUICK_SETTINGS

_QUICK = "this is a quick run, whose figures neither confirm nor refute the paper's"


def reproduce(
    names: Sequence[str] = (), data: Path | None = None, *, quick: bool = False
) -> Iterator[tuple[str, Report]]:
    """Each experiment's name and report, as it finishes.

    With no names all are run, and one whose corpus is missing reports only why it was "skipped".
    A `quick` run shows in seconds that each works, and roughly what it finds.
    """
    for name in names:
        if name not in EXPERIMENTS:
            raise ValueError(f"there is no experiment {name!r}; choose {', '.join(EXPERIMENTS)}")
    if data is not None:
        check_folder(data)
    for name in dict.fromkeys(names or EXPERIMENTS):
        try:
            report = _run_quickly(name, data) if quick else EXPERIMENTS[name](data)
        except FileNotFoundError as error:
            if names:
                raise
            report = {"skipped": str(error)}
        yield name, report


def _run_quickly(name: str, data: Path | None) -> Report:
    settings = _QUICK_SETTINGS.get(name, {"quick": True})
    return {"note": _QUICK, **EXPERIMENTS[name](data, **settings)}
