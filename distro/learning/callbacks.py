"""What watches the training loop: dev scores, checkpoints and progress."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from distrolearn.base.errors import MissingClassError, on_dev
from distrolearn.base.output import check_output
from distrolearn.base.types import PathLike
from distrolearn.base.validation import Boolean
from distrolearn.base.version import __version__
from distrolearn.core.bound_part import Weights
from distrolearn.learning.optimisers.base import State
from distrolearn.learning.schedule import Epoch
from distrolearn.storage import model_file

Record = dict[str, float]
"""The figures of one epoch: its number as "epoch", its mean "loss", and any dev "score"."""


@dataclass
class Run:
    """All that training remembers, which is therefore all that a checkpoint holds.

    Attributes:
        state: The optimiser's.
        best: The weights of the epoch with the highest "score" so far.
    """

    weights: Weights
    state: State = field(default_factory=dict)
    best: Weights | None = None
    history: list[Record] = field(default_factory=list)
    interrupted: bool = False


class Callback:
    """Is told how training goes. `done` is the share of all of it that is done."""

    def on_start(self, run: Run) -> None:
        """Called before the first epoch."""

    def on_step(self, done: float) -> None:
        """Called after each minibatch."""

    def measure(self, epoch: Epoch, weights: Callable[[], Weights]) -> Record:
        """Figures for the record of an epoch that has just ended, with these weights."""
        return {}

    def on_epoch(self, run: Run, done: float) -> None:
        """Called once the epoch's record is the last in `run.history`."""


class DevScore(Callback):
    """Gives each epoch a "score", by which the loop keeps the best."""

    def __init__(self, score: Callable[[Weights], float]) -> None:
        self._score = score

    def measure(self, epoch: Epoch, weights: Callable[[], Weights]) -> Record:
        with on_dev():
            return {"score": self._score(weights())}


class AfterStage(Callback):
    """Adds figures to the record of each stage's last epoch, given the stage's index."""

    def __init__(self, figures: Callable[[Weights, int], Record]) -> None:
        self._figures = figures

    def measure(self, epoch: Epoch, weights: Callable[[], Weights]) -> Record:
        return self._figures(weights(), epoch.stage_index) if epoch.is_last_of_stage else {}


class Checkpoint(Callback):
    """Saves the run after each epoch, and with `resume` starts from a saved one.

    Args:
        identity: A digest of the data and settings, which a saved run must match.
    """

    def __init__(self, path: PathLike, *, resume: bool, identity: str) -> None:
        self._path = path
        self._resume = resume
        self._identity = stamped(identity)

    def on_start(self, run: Run) -> None:
        check_output(self._path)
        if not self._resume or not Path(self._path).exists():
            return
        vars(run).update(read_checkpoint(self._path, self._identity))

    def on_epoch(self, run: Run, done: float) -> None:
        model_file.write(self._path, {"identity": self._identity, **vars(run)})


def stamped(identity: str) -> str:
    """A checkpoint's identity with the release, since an optimiser's state is no fixed format."""
    return f"{__version__} {identity}"


def read_checkpoint(path: PathLike, identity: str, classes: Iterable[type] = ()) -> dict[str, Any]:
    """What a checkpoint holds besides its `stamped` identity, which must be this one."""
    try:
        saved: dict[str, Any] = model_file.read(path, classes)
    except MissingClassError:  # Then it is of other settings.
        saved = {}
    if not is_checkpoint(saved) or saved.pop("identity") != identity:
        raise ValueError(
            f"{path}: this is no checkpoint of training on this data, with these "
            "settings and this release: to start afresh, do not resume"
        )
    return saved


def is_checkpoint(content: object) -> bool:
    """Whether this, read from a model file, is what `Checkpoint` writes."""
    return isinstance(content, dict) and "identity" in content


class Monitor:
    """Watches training. Override `advance` and `report` to show progress.

    Args:
        checkpoint: A file in which to keep the state of training after every epoch.
        resume: Carry on from that file, if it exists, to the model that an unbroken run gives.
    """

    def __init__(self, *, checkpoint: PathLike | None = None, resume: bool = False) -> None:
        if resume and checkpoint is None:
            raise ValueError("resuming needs a checkpoint file")
        self.checkpoint = checkpoint
        self.resume = resume

    def begin(self, stage: str) -> None:
        """Called as a pipeline starts to train each of its stages, such as "tagger"."""

    def advance(self, done: float) -> None:
        """Called after each minibatch, with the share of all training that is done."""

    def report(self, record: Record) -> None:
        """Called after each epoch with its number, its mean "loss" and any dev "score"."""


def with_printing(monitor: Monitor | None, verbose: bool) -> Monitor:
    """A monitor that does all that this one does, and if `verbose` prints each epoch too."""
    monitor = monitor or Monitor()
    is_verbose = Boolean().check("verbose", verbose)
    return _Printing(monitor) if is_verbose and not prints(monitor) else monitor


def prints(monitor: Monitor) -> bool:
    """Whether a `verbose` further out, such as a pipeline's, prints the epochs already."""
    return getattr(monitor, "_prints", False)


def epoch_line(record: Record, stage: str | None = None) -> str:
    """An epoch's figures as one line, after the name of a pipeline's stage if there is one."""
    line = f"epoch {record['epoch']:>3.0f}   loss {record['loss']:9.4f}"
    if "score" in record:
        line += f"   dev {record['score']:.4f} {measure_of(record['score'])}"
    return f"{stage:<10}   {line}" if stage else line


def measure_of(score: float) -> str:
    """What a dev score measures. A function of the user's may give a float, which does not say."""
    return getattr(score, "measure", None) or "score"


class _Printing(Monitor):
    """Stands in for another monitor, and prints to standard output what that is told of epochs."""

    _prints = True

    def __init__(self, other: Monitor) -> None:
        super().__init__(checkpoint=other.checkpoint, resume=other.resume)
        self._other = other
        self._stage: str | None = None

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._other.begin(stage)

    def advance(self, done: float) -> None:
        self._other.advance(done)

    def report(self, record: Record) -> None:
        print(epoch_line(record, self._stage), flush=True)
        self._other.report(record)


class Progress(Callback):
    """Keeps a monitor informed of a run that begins once the share `start` of training is done."""

    def __init__(self, monitor: Monitor, start: float = 0.0) -> None:
        self._monitor = monitor
        self._start = start

    def on_step(self, done: float) -> None:
        self._monitor.advance((1 - done) * self._start + done)

    def on_epoch(self, run: Run, done: float) -> None:
        self.on_step(done)
        self._monitor.report(run.history[-1])
