"""Several runs of training, which a monitor sees as one."""

from collections.abc import Callable, Iterator

from distrolearn.base.errors import Interrupted, is_interrupt
from distrolearn.learning.loop import Monitor, Record
from distrolearn.model import Model


class _Share(Monitor):
    """Passes on one run's progress, and of several runs only the epoch that each keeps."""

    def __init__(self, whole: Monitor, index: int, count: int, epochs: int) -> None:
        # One file holds one run. On resuming, the later ones repeat themselves from their seeds.
        first = not index
        super().__init__(
            checkpoint=whole.checkpoint if first else None, resume=whole.resume and first
        )
        self.whole, self.index, self.count, self.epochs = whole, index, count, epochs
        self.best: Record = {}

    def advance(self, done: float) -> None:
        self.whole.advance((self.index + done) / self.count)

    def report(self, record: Record) -> None:
        if self.count == 1 or record.get("score", 0) >= self.best.get("score", 0):
            self.best = record | {"epoch": self.index * self.epochs + record["epoch"]}
        if self.count == 1 or record["epoch"] == self.epochs:
            self.whole.report(self.best)


class Restarts:
    """Trains models in turn. Ctrl-C ends the series, and `finish` raises it once all is kept."""

    def __init__(self, count: int, seed: int, monitor: Monitor | None) -> None:
        self.count, self.seed, self.monitor = count, seed, monitor or Monitor()
        self.done, self.interrupted = 0, False

    def run(
        self, count: int, make: Callable[[int], Model], train: Callable[[Model, Monitor], object]
    ) -> Iterator[Model]:
        """Up to `count` trained models, each made from a seed of its own.

        One that Ctrl-C cut short is given only if no other came before it.
        """
        for index in range(self.done, self.done if self.interrupted else self.done + count):
            model = make(self.seed * self.count + index)
            epochs = sum(stage.epochs for stage in model.stages)
            try:
                train(model, _Share(self.monitor, index, self.count, epochs))
            except BaseException as error:
                if not is_interrupt(error) or not (index or hasattr(model, "history_")):
                    raise
                self.interrupted = True
                if not index:
                    yield model
                return
            self.done += 1
            yield model

    def finish(self) -> None:
        if self.interrupted:
            raise Interrupted
        self.monitor.advance(1.0)
