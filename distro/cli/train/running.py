"""What every `train` command does around the model's own `fit`."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import typer

from distrolearn.base.errors import Interrupted, ModelFileError
from distrolearn.base.output import check_output
from distrolearn.cli.printing import announce_compiling, note


def train_and_save(
    model: Any,
    fit: Callable[[Any], object],
    output: str,
    inputs: Sequence[str | None],
    *,
    checkpoint: str | None = None,
    resume: bool = False,
) -> None:
    """Check the output path, call `fit(monitor)` under a progress bar, and save, also on Ctrl-C."""
    from distrolearn.cli.progress import ProgressMonitor

    sources = [path for path in inputs if path]
    check_output(output, inputs=sources)
    if checkpoint:
        check_output(checkpoint, inputs=sources)
        if os.path.realpath(checkpoint) == os.path.realpath(output):
            raise ValueError(f"{output}: the checkpoint and the model need a file each")
        if os.path.isfile(checkpoint) and not resume and not _is_checkpoint(checkpoint):
            raise ValueError(f"{checkpoint}: this is no checkpoint, and would be overwritten")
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
        raise typer.Exit(130) from None
    model.save(output)
    note(f"Saved {output}{monitor.summary}.")
    if getattr(model, "alternate", False):
        from distrolearn.inspection import label_rank

        note(f"The label vectors have rank {label_rank(model.model_)}; inspect shows the spectrum.")


def _is_checkpoint(path: str) -> bool:
    from distrolearn.storage import model_file as storage

    try:
        return isinstance(storage.read(path), dict)
    except ModelFileError:
        return not os.path.getsize(path)
