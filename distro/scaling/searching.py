"""Grid search against dev sets. One trial trains one model, on one core."""

import pickle
import signal
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from distrolearn.base.errors import DivergenceError
from distrolearn.base.threads import blas_threads, count_jobs
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.base import Estimator
from distrolearn.learning.losses import make_learner

if TYPE_CHECKING:
    from distributed import Client

Settings = dict[str, Any]


class Trial(NamedTuple):
    """Some settings, their score on the dev set (None if training diverged), and the time taken."""

    settings: Settings
    score: float | None
    seconds: float


@dataclass
class Ranking:
    """One corpus's trials, best first, and the best one's model. A tie goes to the earlier."""

    trials: list[Trial] = field(default_factory=list)
    model: Any = None

    def rows(self) -> list[dict[str, Any]]:
        """The trials as a table, such as pandas takes."""
        return [{**own, "score": score, "seconds": took} for own, score, took in self.trials]


class Corpus(NamedTuple):
    """An untrained model, and the data for its `fit` and its `score`."""

    name: str
    estimator: Estimator
    train: Any
    dev: Any


def search(
    estimator: Estimator,
    grid: Mapping[str, Iterable[Any]],
    *corpora: tuple[Any, Any],
    client: "Client | None" = None,
    n_jobs: int | None = None,
    keep_models: bool = True,
    progress: Callable[[str], object] | None = None,
) -> list[Ranking]:
    """Train with every combination of settings on each corpus, and rank them by dev score.

    Args:
        estimator: A ready-made model, which gives the other settings and is left as it is.
        grid: The values to try for each setting, such as `{"dim": [16, 32]}`.
        corpora: Each is `(train, dev)`, and each of those a tuple `(X, y)`, or `X` alone for data
            that holds its own labels.
        client: Work on this Dask cluster.
        n_jobs: Without a client, the number of processes; -1 for all cores.
        keep_models: False saves sending each trained model back from its worker.
        progress: Takes a line of text for each trial.

    Returns:
        For each corpus, its `trials` (`settings`, `score`, `seconds`) and the best `model`.
    """
    if not corpora or any(not isinstance(c, tuple | list) or len(c) != 2 for c in corpora):
        raise ValueError("give at least one corpus, each as a pair (train, dev)")
    named = [Corpus(f"corpus {at}", estimator, *corpus) for at, corpus in enumerate(corpora)]
    return rank(named, combinations(estimator, grid), client, n_jobs, keep_models, progress)


def combinations(estimator: Estimator, grid: Mapping[str, Iterable[Any]]) -> list[Settings]:
    """The grid's points. A slip of the pen is refused now, and not after hours of other trials."""
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"the grid needs a list of values for {name}, not {values!r}")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if not points:
        raise ValueError("the grid needs at least one value for each setting")
    for settings in points:
        with_settings(estimator, settings)
        LabelSet(dim=settings.get("dim", "auto"))
        make_learner(settings.get("learner", "svm"), l2=settings.get("l2"))
    return points


def rank(
    corpora: Sequence[Corpus],
    points: Sequence[Settings],
    client: "Client | None",
    n_jobs: int | None,
    keep_models: bool,
    progress: Callable[[str], object] | None,
) -> list[Ranking]:
    """`search`, for corpora that each have a name and an estimator."""
    jobs = list(product(range(len(corpora)), points))
    rankings = [Ranking() for _ in corpora]
    with closing(_run(_Trainer(corpora, keep_models), jobs, client, n_jobs)) as results:
        for done, (index, trial, model) in enumerate(results, 1):
            ranking = rankings[index]
            ranking.trials.append(trial)
            ranking.trials.sort(key=lambda each: (each.score is None, -(each.score or 0)))
            if ranking.trials[0] is trial:
                ranking.model = model
            if progress:
                outcome = "diverged" if trial.score is None else f"dev {trial.score:.4f}"
                place = _describe(corpora[index], trial.settings)
                progress(f"{done}/{len(jobs)}  {place}: {outcome}")
    if all(ranking.trials[0].score is None for ranking in rankings):
        raise DivergenceError
    return rankings


class _Trainer:
    """Runs a trial. It holds the corpora pickled, since a worker needs only one at a time."""

    def __init__(self, corpora: Sequence[Corpus], keep_models: bool) -> None:
        self._corpora = [
            pickle.dumps(c._replace(estimator=with_settings(c.estimator, {}))) for c in corpora
        ]
        self._keep_models = keep_models

    def __call__(self, job: tuple[int, Settings]) -> tuple[int, Trial, Any]:
        index, settings = job
        corpus: Corpus = pickle.loads(self._corpora[index])
        model, score, start = with_settings(corpus.estimator, settings), None, time.perf_counter()
        try:
            with blas_threads(1):
                model.fit(*_arguments(corpus.train), dev=corpus.dev)
                score = float(model.score(*_arguments(corpus.dev)))
        except DivergenceError:
            model = None
        except ValueError as error:
            raise ValueError(f"{_describe(corpus, settings)}: {error}") from error
        trial = Trial(settings, score, time.perf_counter() - start)
        return index, trial, model if self._keep_models else None


def with_settings(estimator: Estimator, settings: Settings) -> Any:
    """An untrained copy of the estimator, with these settings changed."""
    return type(estimator)(**estimator.get_params()).set_params(**settings)


def _arguments(data: Any) -> tuple[Any, ...]:
    return data if isinstance(data, tuple) else (data,)


def _describe(corpus: Corpus, settings: Settings) -> str:
    return " ".join([corpus.name, *(f"{name}={value}" for name, value in settings.items())])


def _run(
    trainer: _Trainer, jobs: Sequence[Any], client: "Client | None", n_jobs: int | None
) -> Generator[tuple[int, Trial, Any], None, None]:
    if client is not None:
        from distrolearn.scaling.cluster import on_cluster

        yield from on_cluster(trainer, jobs, client)
    elif (count := min(count_jobs(n_jobs), len(jobs))) == 1:
        yield from map(trainer, jobs)
    else:
        yield from _on_processes(trainer, jobs, count)


def _on_processes(trainer: _Trainer, jobs: Sequence[Any], count: int) -> Generator[Any, None, None]:
    """Processes, because the training loop holds the GIL between its kernels."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_adopt, initargs=(trainer,))
    try:
        yield from pool.map(_run_adopted, jobs)
    except BrokenProcessPool:
        raise ChildProcessError(
            "a process died in training: use fewer jobs if memory ran out, and in a script "
            'search under `if __name__ == "__main__":`'
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


_adopted: list[_Trainer] = []  # In a process of the pool, its trainer.


def _adopt(trainer: _Trainer) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback.
    _adopted.append(trainer)


def _run_adopted(job: tuple[int, Settings]) -> tuple[int, Trial, Any]:
    return _adopted[0](job)
