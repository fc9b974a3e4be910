"""What every `train` command does around the model's own `fit`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from distrolearn.base.errors import Interrupted, ModelFileError
from distrolearn.base.output import check_output
from distrolearn.cli.printing import Notes, alert, announce_compiling, announce_reading, note

if TYPE_CHECKING:
    from distrolearn import Estimator, Model, Monitor, Parser, Pipeline, Tagger

Fit = Callable[["Monitor"], object]
"""Trains a model on data that has been read."""


def train_and_save(
    model: "Estimator | Model",
    read: Callable[[], Fit],
    output: str | None,
    inputs: Sequence[str | None],
    *,
    dry_run: bool,
    plugin: Sequence[str] | None = None,
    checkpoint: str | None = None,
    resume: bool = False,
) -> None:
    """Check the outputs, `read` the data, train under a progress bar, and save, also on Ctrl-C.

    A dry run ends the command once the data is read.
    """
    from distrolearn.cli.progress import ProgressMonitor
    from distrolearn.files.plugins import Plugins
    from distrolearn.storage import model_file

    plugins = Plugins.load(plugin)
    sources = [*filter(None, inputs), *plugins.files]
    announce_reading()
    if dry_run:
        Notes.are_quiet = False  # What was read is its result.
        announce_compiling()
        read()
        raise typer.Exit
    if output is None:
        raise typer.BadParameter("name a file for the model, or pass --dry-run", param_hint="-o")
    check_output(output, inputs=sources)
    if checkpoint:
        _check_checkpoint(checkpoint, output, sources, plugins.classes(), resume=resume)
    if plugin:
        model_file.digest(model)  # Refuses now an object of the user's that cannot be saved.
    announce_compiling()
    finished = False
    with suppress(Interrupted), ProgressMonitor(checkpoint=checkpoint, resume=resume) as monitor:
        fit = read()
        fit(monitor)
        finished = True
    if not finished:  # Outside any handler, where a failure to save would pass for Ctrl-C.
        _save_unfinished(model, output, checkpoint)
        raise KeyboardInterrupt
    model.save(output)
    note(f"Saved {output}{monitor.summary}.")


@contextmanager
def on_threads(estimator: "Tagger | Parser | Pipeline", jobs: int) -> Iterator[None]:
    """Set `n_jobs` for this block only, so that the saved file is the same for any number."""
    earlier = estimator.n_jobs
    estimator.n_jobs = jobs
    try:
        yield
    finally:
        estimator.n_jobs = earlier


def note_rank(model: "Model") -> None:
    """Say what rank alternating minimisation left to the label vectors."""
    from distrolearn.inspection import label_rank

    note(f"The label vectors have rank {label_rank(model)}; inspect shows the spectrum.")


def _save_unfinished(model: "Estimator | Model", output: str, checkpoint: str | None) -> None:
    """Save a model whose training was stopped, without replacing one that may be better."""
    if os.path.isfile(output) and os.path.getsize(output):
        spare = _spare_name(Path(output), checkpoint)
        model.save(spare)
        alert(f"Stopped. Saved the best model so far to {spare}; {output} is left as it was.")
    else:
        model.save(output)
        alert(f"Stopped. Saved the best model so far to {output}.")
    if lacking := getattr(model, "lacking_", None):
        alert(f"It lacks these stages: {', '.join(lacking)}.")


def _spare_name(output: Path, checkpoint: str | None) -> Path:
    """For en.distro, the first free name of en.interrupted.distro, en.interrupted-2.distro..."""
    reserved = checkpoint and os.path.realpath(checkpoint)  # It may not have been written yet.
    spare = output.with_name(f"{output.stem}.interrupted{output.suffix}")
    number = 1
    while os.path.lexists(spare) or os.path.realpath(spare) == reserved:
        number += 1
        spare = output.with_name(f"{output.stem}.interrupted-{number}{output.suffix}")
    return spare


def _check_checkpoint(
    path: str, output: str, sources: Sequence[str], classes: list[type], *, resume: bool
) -> None:
    check_output(path, inputs=sources)
    if os.path.realpath(path) == os.path.realpath(output):
        raise ValueError(f"{output}: the checkpoint and the model need a file each")
    if os.path.isfile(path) and not resume and not _is_checkpoint_or_empty(path, classes):
        raise ValueError(f"{path}: this is no checkpoint, and would be overwritten")


def _is_checkpoint_or_empty(path: str, classes: list[type]) -> bool:
    from distrolearn.learning.callbacks import is_checkpoint
    from distrolearn.storage import model_file

    try:
        return is_checkpoint(model_file.read(path, classes))
    except ModelFileError:
        return not os.path.getsize(path)
