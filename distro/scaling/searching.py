"""Grid search against dev sets. One trial trains one model, on one core."""

import math
import pickle
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from distrolearn.base.errors import DivergenceError
from distrolearn.base.threads import blas_threads, count_jobs
from distrolearn.base.types import PathLike
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.base import Estimator
from distrolearn.files.plugin_errors import locating_errors
from distrolearn.files.plugins import Plugins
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
        return [
            {**trial.settings, "score": trial.score, "seconds": trial.seconds}
            for trial in self.trials
        ]

    def add(self, trial: Trial, model: Estimator | None) -> None:
        """Put a trial in its place. Those that diverged come last."""
        self.trials.append(trial)
        self.trials.sort(key=lambda each: math.inf if each.score is None else -each.score)
        if self.trials[0] is trial:
            self.model = model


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
    plugin: PathLike | Iterable[PathLike] = (),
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
            that holds its own labels. A tagger also takes `(X, y, documents)`.
        plugin: The files that define your own classes, for workers that lack them.
        client: Work on this Dask cluster.
        n_jobs: Without a client, the number of processes; -1 for all cores.
        keep_models: False saves sending each trained model back from its worker.
        progress: Takes a line of text for each trial.

    Returns:
        For each corpus, its `trials` (`settings`, `score`, `seconds`) and the best `model`.
    """
    are_pairs = all(isinstance(corpus, tuple | list) and len(corpus) == 2 for corpus in corpora)
    if not corpora or not are_pairs:
        raise ValueError("give at least one corpus, each as a pair (train, dev)")
    named = [Corpus(f"corpus {index}", estimator, *pair) for index, pair in enumerate(corpora)]
    return rank(
        named,
        combinations(estimator, grid),
        plugins=Plugins.load(plugin),
        client=client,
        n_jobs=n_jobs,
        keep_models=keep_models,
        progress=progress,
    )


def combinations(estimator: Estimator, grid: Mapping[str, Iterable[Any]]) -> list[Settings]:
    """The grid's points. A slip of the pen is refused now, and not after hours of other trials."""
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"the grid needs a list of values for {name}, not {values!r}")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if not points:
        raise ValueError("the grid needs at least one value for each setting")
    for settings in points:  # These are made only for the checks in their constructors.
        with_settings(estimator, settings)
        LabelSet(dim=settings.get("dim", "auto"))
        make_learner(settings.get("learner", "svm"), l2=settings.get("l2"))
    return points


def rank(
    corpora: Sequence[Corpus],
    points: Sequence[Settings],
    *,
    plugins: Plugins,
    client: "Client | None",
    n_jobs: int | None,
    keep_models: bool,
    progress: Callable[[str], object] | None,
) -> list[Ranking]:
    """`search`, for corpora that each have a name and an estimator."""
    jobs = [_Job(*pair) for pair in product(range(len(corpora)), range(len(points)))]
    trainer = _Trainer(corpora, points, keep_models=keep_models)
    rankings = [Ranking() for _ in corpora]
    with closing(_run(trainer, jobs, plugins, client, n_jobs)) as results:
        for done, (job, result) in enumerate(zip(jobs, results, strict=True), 1):
            settings = points[job.point_index]
            trial = Trial(settings, result.score, result.seconds)
            rankings[job.corpus_index].add(trial, result.model)
            if progress:
                outcome = "diverged" if trial.score is None else f"dev {trial.score:.4f}"
                name = _trial_name(corpora[job.corpus_index].name, settings)
                progress(f"{done}/{len(jobs)}  {name}: {outcome}")
    if all(ranking.trials[0].score is None for ranking in rankings):
        raise DivergenceError
    return rankings


def with_settings(estimator: Estimator, settings: Settings) -> Any:
    """An untrained copy of the estimator, with these settings changed."""
    return type(estimator)(**estimator.get_params(deep=False)).set_params(**settings)


class _Job(NamedTuple):
    """A trial to run."""

    corpus_index: int
    point_index: int


class _Result(NamedTuple):
    """If training diverged, there is no score and no model."""

    score: float | None
    seconds: float
    model: Estimator | None


class _Trainer:
    """Runs a trial. It holds the data pickled, since a worker needs only one corpus at a time."""

    def __init__(
        self, corpora: Sequence[Corpus], points: Sequence[Settings], *, keep_models: bool
    ) -> None:
        self._names = [corpus.name for corpus in corpora]
        self._estimators = [with_settings(corpus.estimator, {}) for corpus in corpora]
        self._data = [pickle.dumps((corpus.train, corpus.dev)) for corpus in corpora]
        self._points = points
        self._keep_models = keep_models

    @property
    def reads_a_transformer(self) -> bool:
        all_settings = [*self._points, *(own.get_params() for own in self._estimators)]
        return any(settings.get("transformer") for settings in all_settings)

    def __call__(self, job: _Job) -> _Result:
        train, dev = pickle.loads(self._data[job.corpus_index])
        settings = self._points[job.point_index]
        # A deep copy, so that no trial sees what an earlier one left in a user's part.
        model = deepcopy(with_settings(self._estimators[job.corpus_index], settings))
        start = time.perf_counter()
        try:
            with blas_threads(1), locating_errors():
                _call(partial(model.fit, dev=dev), train)
                score = float(_call(model.score, dev))
        except DivergenceError:
            return _Result(None, time.perf_counter() - start, None)
        except ValueError as error:
            name = _trial_name(self._names[job.corpus_index], settings)
            raise ValueError(f"{name}: {error}") from error
        return _Result(score, time.perf_counter() - start, model if self._keep_models else None)


def _call(method: Callable[..., Any], data: object) -> Any:
    """Call `fit` or `score` on `X`, `(X, y)` or `(X, y, documents)`."""
    match data:
        case tuple((X, y, documents)):
            return method(X, y, documents=documents)
        case tuple():
            return method(*data)
    return method(data)


def _trial_name(corpus: str, settings: Settings) -> str:
    return " ".join([corpus, *(f"{name}={value}" for name, value in settings.items())])


def _run(
    trainer: _Trainer,
    jobs: Sequence[_Job],
    plugins: Plugins,
    client: "Client | None",
    n_jobs: int | None,
) -> Generator[_Result, None, None]:
    if client is not None:
        from distrolearn.scaling.cluster import on_cluster

        yield from on_cluster(trainer, jobs, client, plugins=plugins)
        return
    processes = min(count_jobs(n_jobs), len(jobs))
    if processes == 1:
        yield from map(trainer, jobs)
    else:
        # Not threads, because the training loop holds the GIL between its kernels.
        from distrolearn.scaling.processes import on_processes

        yield from on_processes(
            trainer, jobs, processes, plugins, uses_torch=trainer.reads_a_transformer
        )
