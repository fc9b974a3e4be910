"""The one training loop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from os import PathLike
from pathlib import Path

import numpy as np

from distrolearn.base.arrays import aligned
from distrolearn.base.errors import DivergenceError, is_interrupt
from distrolearn.core.scorer import Weights
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import State
from distrolearn.learning.schedule import Stage
from distrolearn.storage import model_file as storage

Record = dict[str, float]


class Monitor:
    """Watches training. Override `advance` and `report` to show progress.

    Args:
        checkpoint: A file in which to keep the state of training after every epoch.
        resume: Carry on from that file, if it exists, to the model that an unbroken run gives.
    """

    def __init__(self, *, checkpoint: str | PathLike[str] | None = None, resume: bool = False):
        if resume and checkpoint is None:
            raise ValueError("resuming needs a checkpoint file")
        self.checkpoint, self.resume = checkpoint, resume

    def advance(self, done: float) -> None:
        """Called after each minibatch, with the share of all training that is done."""

    def report(self, record: Record) -> None:
        """Called after each epoch with its number, its mean "loss" and any dev "score"."""


@dataclass
class Run:
    """All that training remembers, which is therefore all that a checkpoint holds."""

    weights: Weights
    state: State = field(default_factory=dict)
    best: Weights | None = None
    history: list[Record] = field(default_factory=list)
    interrupted: bool = False


def train(
    run: Run,
    stages: Sequence[Stage],
    objective: Callable[[Stage, int, Callable[[float], None]], Objective],
    measure: Callable[[int, bool, Callable[[], Weights]], Record],
    monitor: Monitor,
    identity: str,
) -> Weights:
    """Run the stages, and return the weights of the epoch with the best "score", or the last.

    Args:
        objective: Makes an epoch's objective from its stage, its number and a progress callback.
        measure: Gives figures for an epoch's record from its stage's index, whether it ends the
            stage, and a function that returns its weights.
        identity: A digest of the data and settings, which a checkpoint must match.
    """
    epochs = [index for index, stage in enumerate(stages) for _ in range(stage.epochs)]
    if monitor.checkpoint:
        identity = _open_checkpoint(run, monitor.checkpoint, monitor.resume, identity)
    optimiser = stages[epochs[max(len(run.history) - 1, 0)]].optimiser
    result: Callable[[], Weights] = partial(optimiser.result, run.weights, run.state)
    try:
        for epoch, index in list(enumerate(epochs))[len(run.history) :]:
            stage = stages[index]
            if stage.optimiser != optimiser:
                settled = optimiser.result(run.weights, run.state)
                run.weights, run.state = {key: aligned(w) for key, w in settled.items()}, {}
                optimiser = stage.optimiser
            # Averaging copies all weights, so it waits until they are wanted.
            result = cache(partial(optimiser.result, run.weights, run.state))
            problem = objective(stage, epoch, partial(_advance, monitor, epoch, len(epochs)))
            loss = optimiser.epoch(problem, run.weights, run.state) / len(problem.instances)
            figures = measure(index, epochs[epoch + 1 : epoch + 2] != [index], result)
            record = {"epoch": epoch + 1, "loss": loss, **figures}
            if record.get("score", math.nan) >= max(map(_score, run.history), default=-math.inf):
                run.best = result()
            run.history.append(record)
            if monitor.checkpoint:
                storage.write(monitor.checkpoint, {"identity": identity, **vars(run)})
            monitor.advance((epoch + 1) / len(epochs))
            monitor.report(record)
    except BaseException as error:
        if not is_interrupt(error):
            raise
        run.interrupted = True
    weights = run.best or result()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DivergenceError
    return weights


def _score(record: Record) -> float:
    return max(-math.inf, record.get("score", math.nan))  # A NaN is as bad as no score.


def _advance(monitor: Monitor, epoch: int, epochs: int, done: float) -> None:
    monitor.advance((epoch + done) / epochs)


def _open_checkpoint(run: Run, path: str | PathLike[str], resume: bool, identity: str) -> str:
    """Check the path, and load it if `resume` is set. Returns the identity to write in it."""
    from importlib.metadata import version

    from distrolearn.base.output import check_output

    check_output(path)
    identity = f"{version('distrolearn')} {identity}"  # An optimiser's state is no fixed format.
    if resume and Path(path).exists():
        saved = storage.read(path)
        if not isinstance(saved, dict) or saved.pop("identity", None) != identity:
            raise ValueError(
                f"{path}: this is no checkpoint of training on this data, with these settings and "
                "this release: to start afresh, do not resume"
            )
        vars(run).update(saved)
    return identity
