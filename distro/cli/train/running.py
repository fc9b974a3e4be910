"""What every `train` command does around the model's own `fit`."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import typer

from distrolearn.base.errors import Interrupted, ModelFileError
from distrolearn.base.output import check_output
from distrolearn.cli.exit_status import INTERRUPTED
from distrolearn.cli.printing import announce_compiling, note

if TYPE_CHECKING:
    from distrolearn import Estimator, Model, Monitor


def train_and_save(
    model: "Estimator | Model",
    fit: Callable[["Monitor"], object],
    output: str,
    inputs: Sequence[str | None],
    *,
    plugin: Sequence[str] | None = None,
    checkpoint: str | None = None,
    resume: bool = False,
) -> None:
    """Check the outputs, call `fit(monitor)` under a progress bar, and save, also on Ctrl-C."""
    from distrolearn.cli.progress import ProgressMonitor
    from distrolearn.files.plugins import Plugins
    from distrolearn.storage import model_file

    sources = [*filter(None, inputs), *Plugins.load(plugin).files]
    check_output(output, inputs=sources)
    if checkpoint:
        _check_checkpoint(checkpoint, output, sources, resume=resume)
    if plugin:
        model_file.digest(model)  # Refuses now an object of the user's that cannot be saved.
    announce_compiling()
    try:
        with ProgressMonitor(checkpoint=checkpoint, resume=resume) as monitor:
            fit(monitor)
    except Interrupted:
        if not monitor.epochs and os.path.exists(output):
            note(f"Stopped before the first epoch ended, so {output} is left as it was.")
        else:
            model.save(output)
            note(f"Stopped. Saved the best model so far to {output}.")
        raise typer.Exit(INTERRUPTED) from None
    model.save(output)
    note(f"Saved {output}{monitor.summary}.")


def note_rank(model: "Model") -> None:
    """Say what rank alternating minimisation left to the label vectors."""
    from distrolearn.inspection import label_rank

    note(f"The label vectors have rank {label_rank(model)}; inspect shows the spectrum.")


def _check_checkpoint(path: str, output: str, sources: Sequence[str], *, resume: bool) -> None:
    check_output(path, inputs=sources)
    if os.path.realpath(path) == os.path.realpath(output):
        raise ValueError(f"{output}: the checkpoint and the model need a file each")
    if os.path.isfile(path) and not resume and not _is_checkpoint_or_empty(path):
        raise ValueError(f"{path}: this is no checkpoint, and would be overwritten")


def _is_checkpoint_or_empty(path: str) -> bool:
    from distrolearn.learning.callbacks import is_checkpoint
    from distrolearn.storage import model_file

    try:
        return is_checkpoint(model_file.read(path))
    except ModelFileError:
        return not os.path.getsize(path)
