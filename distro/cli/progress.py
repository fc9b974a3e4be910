"""A progress bar and a line for each epoch, on standard error."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from distrolearn.cli.printing import Notes
from distrolearn.learning.callbacks import Monitor, Record, epoch_line, measure_of


class ProgressMonitor(Monitor):
    """Shows training while it is entered as a context.

    Attributes:
        epochs: How many have ended.
    """

    def __init__(self, *, checkpoint: str | None = None, resume: bool = False) -> None:
        super().__init__(checkpoint=checkpoint, resume=resume)
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        console = Console(
            stderr=True, markup=False, highlight=False, soft_wrap=True, quiet=Notes.are_quiet
        )
        self._bar = Progress(*columns, console=console, redirect_stdout=False)
        self._bar_id = self._bar.add_task("Training", total=1.0)
        self._start = time.perf_counter()
        self._dev_scores: list[tuple[float, int]] = []  # Each with its epoch.
        self._stage: str | None = None
        self.epochs = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._bar.update(self._bar_id, description=f"Training: {stage}")

    def advance(self, done: float) -> None:
        if not self._bar.live.is_started:  # Not before, so that an error in a file stands alone.
            self._bar.start()
        self._bar.update(self._bar_id, completed=done)

    def report(self, record: Record) -> None:
        self.epochs += 1
        if "score" in record:
            self._dev_scores.append((record["score"], int(record["epoch"])))
        self._bar.console.print(epoch_line(record, self._stage))

    @property
    def summary(self) -> str:
        """The time taken and the epoch kept, to follow the model's name."""
        taken = f" after {time.perf_counter() - self._start:.1f} s"
        # A resumed run may keep an epoch not seen here, and each stage of a pipeline keeps its own.
        if self.resume or self._stage or not self._dev_scores:
            return taken
        score, epoch = max(self._dev_scores)
        return f" (epoch {epoch}, {measure_of(score)} on dev {score:.4f}){taken}"
