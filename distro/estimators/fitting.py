"""The fitting routine of every estimator: progress, checkpoints, Ctrl-C and calibration."""

from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, Self

from distrolearn.base.errors import Interrupted, Renumbering, is_interrupt, on_dev
from distrolearn.base.threads import count_jobs
from distrolearn.core.batch import Batch
from distrolearn.estimators import calibration
from distrolearn.estimators.calibration import Calibration
from distrolearn.learning.callbacks import Monitor, Record, prints, with_printing
from distrolearn.model import Model


class Fitting:
    """One call of an estimator's `fit`, which a monitor sees as a whole.

    Within the `with` block, train any preliminary models, then the last, and keep them.
    If Ctrl-C stops `train`, the block goes on with the best weights so far, and `Interrupted` is
    raised at its end.

    Args:
        restarts: How often `train` will be called, if the estimator keeps the best of several runs.
        n_jobs: The threads with which `train` calls `Model.train`; -1 for all cores.
        verbose: Print a line for each epoch that is reported, with or without a monitor.

    Attributes:
        jobs: The number of those threads.
    """

    def __init__(
        self,
        monitor: Monitor | None = None,
        *,
        restarts: int = 1,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.jobs = count_jobs(n_jobs)
        self._monitor = with_printing(monitor, verbose)
        self._restarts = restarts
        self._preliminary_share = 0.0
        self._finished_runs = 0
        self._interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Interrupted):  # A preliminary model stopped, so nothing was kept.
            raise KeyboardInterrupt from None
        if error is not None:
            return
        if self._interrupted:
            raise Interrupted
        if self._finished_runs < self._restarts:  # An early one was good enough.
            self._monitor.advance(1.0)

    @property
    def is_interrupted(self) -> bool:
        """Whether Ctrl-C has stopped a run, so that no further work should begin."""
        return self._interrupted

    def preliminary(self, share: float) -> Monitor:
        """The monitor for a model that must be trained first, and takes this share of the time."""
        start = self._preliminary_share
        self._preliminary_share += share
        return Stretch(self._monitor, start, self._preliminary_share)

    def seeds(self, seed: int, count: int) -> Iterator[int]:
        """A seed of its own for each of the next `count` restarts. Ctrl-C ends the series."""
        for _ in range(count):
            if self._interrupted:
                return
            yield seed * self._restarts + self._finished_runs

    def train(self, model: Model, data: Batch, **options: Any) -> bool:
        """Call `model.train` with these options, and say whether the model may be kept.

        One that Ctrl-C cut short may be kept only if no restart came before it.
        """
        if self._interrupted or self._finished_runs == self._restarts:
            raise ValueError(
                "train is for the last model, and for its restarts under `seeds`: train any "
                "earlier one with model.train(data, monitor=fitting.preliminary(share))"
            )
        is_first = not self._finished_runs
        if self.jobs > 1:  # A subclass's `train` need not know of threads until they are wanted.
            options.setdefault("n_jobs", self.jobs)
        try:
            model.train(data, monitor=self._monitor_of_run(model), **options)
        except BaseException as error:
            has_result = isinstance(error, Interrupted) or not is_first
            if not is_interrupt(error) or not has_result:
                raise
            self._interrupted = True
            return is_first
        self._finished_runs += 1
        return True

    def train_calibrated(
        self, model: Model, data: Batch, *, dev: Batch | None = None, **options: Any
    ) -> Calibration | None:
        """`train`, and fit a temperature on `dev` or else on some of `data`, held out at first.

        The result is None if there was nothing to fit it on, or if Ctrl-C came before that.
        """
        model.structure.check_marginals(model.parts)
        figures = self.train_measured(model, data, calibration.calibrate, dev=dev, **options)
        return Calibration.among(figures)

    def train_measured(
        self,
        model: Model,
        data: Batch,
        measure: Callable[[Model, Batch], Record],
        *,
        dev: Batch | None = None,
        **options: Any,
    ) -> Record:
        """`train`, and take figures by `measure` on `dev`, or else on held-out `data`.

        The result holds those figures, unless there was too little data or Ctrl-C came before.
        """
        if dev is not None:
            self.train(model, data, **options)
            with on_dev():
                return {} if self._interrupted else measure(model, dev)
        held_out = calibration.hold_out(data, model.seed)
        if not len(held_out):
            self.train(model, data, **options)
            return {}
        skipping, final = calibration.holding_out(model.stages, held_out)

        def after_stage(model: Model, stage: int) -> Record:
            if stage != len(skipping) - 1:
                return {}
            with Renumbering(held_out):
                return measure(model, data.take(held_out))

        stages = model.stages
        model.stages = skipping + final
        try:  # The figures go into the history, since that is what a checkpoint keeps.
            self.train(model, data, after_stage=after_stage, **options)
        finally:
            model.stages = stages
        measured_at = sum(stage.epochs for stage in skipping)
        return next((record for record in model.history_ if record["epoch"] == measured_at), {})

    def _monitor_of_run(self, model: Model) -> Monitor:
        index = self._finished_runs
        share = (1 - self._preliminary_share) / self._restarts
        start = self._preliminary_share + index * share
        stop = 1.0 if index + 1 == self._restarts else start + share
        if self._restarts == 1:
            monitor: Monitor = ReportingStretch(self._monitor, start, stop)
        else:
            epochs = sum(stage.epochs for stage in model.stages)
            monitor = _Restart(self._monitor, start, stop, epochs, epochs_before=index * epochs)
        if index == 0:  # A file holds one run. On resuming, the rest are repeated from their seeds.
            monitor.checkpoint = self._monitor.checkpoint
            monitor.resume = self._monitor.resume
        return monitor


class Stretch(Monitor):
    """Shows some training as the stretch from `start` to `stop` of the whole's progress."""

    def __init__(self, whole: Monitor, start: float, stop: float) -> None:
        super().__init__()
        self._whole = whole
        self._prints = prints(whole)
        self._start = start
        self._stop = stop

    def advance(self, done: float) -> None:
        self._whole.advance((1 - done) * self._start + done * self._stop)


class ReportingStretch(Stretch):
    """A stretch that also reports every epoch."""

    def report(self, record: Record) -> None:
        self._whole.report(record)


class _Restart(Stretch):
    """Reports only the epoch that the run keeps, numbered on from the earlier runs."""

    def __init__(
        self, whole: Monitor, start: float, stop: float, epochs: int, *, epochs_before: int
    ) -> None:
        super().__init__(whole, start, stop)
        self._epochs = epochs
        self._epochs_before = epochs_before
        self._best: Record = {}

    def report(self, record: Record) -> None:
        if record.get("score", 0) >= self._best.get("score", 0):
            self._best = record | {"epoch": self._epochs_before + record["epoch"]}
        if record["epoch"] == self._epochs:
            self._whole.report(self._best)
