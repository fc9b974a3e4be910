"""The tables of DISTRO's slides (Srikumar and Manning), and a search for where DISTRO wins.

Every row gets the same features and the same tuning: its margin is chosen on held-out data. It is
then trained with three seeds and scored on the test set. A quick run tunes nothing, and trains
one seed briefly on a sample.
"""

import logging
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from distrolearn import Classifier, Tagger
from distrolearn.base.types import Report
from distrolearn.benchmarks.commands import BYTES_IN_MB
from distrolearn.benchmarks.corpora import find_split
from distrolearn.core.labels import Dimension
from distrolearn.datasets import read_documents, read_tagged
from distrolearn.inspection import label_rank

SEEDS = (0, 1, 2)
MARGINS = (0.5, 1.0, 2.0)
"""Multiples of the model's default margin."""
BASQUE_DIMENSIONS = (16, 32, 48)

_TAGGER_MARGIN = 5.0
_CLASSIFIER_MARGIN = 3.0
_NUCLEAR_WEIGHTS = (0.0, 0.01, 0.03, 0.1)
_FEW_SENTENCES = 100
_INSTANCES_IN_A_QUICK_RUN = 200
_EPOCHS_IN_A_QUICK_RUN = 4

_log = logging.getLogger(__name__)


class Data(NamedTuple):
    """Texts and their classes, or sentences and their tags."""

    X: list[Any]
    y: list[Any]

    def take(self, indices: Sequence[int]) -> "Data":
        return Data([self.X[index] for index in indices], [self.y[index] for index in indices])

    def sample(self, count: int) -> "Data":
        """At most so many instances, evenly spread."""
        step = max(len(self.X) // count, 1)
        return self.take(range(0, len(self.X), step)[:count])


class Corpus(NamedTuple):
    """Data and the kind of model for it. Settings are tried on `trial` and scored on `dev`."""

    estimator: Callable[..., Tagger | Classifier]
    train: Data
    trial: Data
    dev: Data
    test: Data
    margin: float = _TAGGER_MARGIN
    quick: bool = False

    def shortened(self, quick: bool) -> "Corpus":
        """A sample for a quick run, or else the corpus itself."""
        if not quick:
            return self
        train = self.train.sample(_INSTANCES_IN_A_QUICK_RUN)
        test = self.test.sample(_INSTANCES_IN_A_QUICK_RUN)
        return self._replace(train=train, test=test, quick=True)


class _Published(NamedTuple):
    """A row of the slides: its accuracy, and the dimensions among which we choose for it."""

    accuracy: float
    dimensions: Sequence[int]


class _Run(NamedTuple):
    """What one seed gave."""

    dim: int
    rank: int
    accuracy: float
    megabytes: float
    cpu_seconds: float


def newsgroups(data: Path | None, *, quick: bool = False) -> Report:
    """Document classification. The slides name no dimension for their best row, so it gets 19."""
    train = Data(*read_documents(find_split(data, "newsgroups", "train")))
    test = Data(*read_documents(find_split(data, "newsgroups", "test")))
    trial, dev = _hold_out(train, groups=train.y)
    corpus = Corpus(Classifier, train, trial, dev, test, margin=_CLASSIFIER_MARGIN).shortened(quick)
    published = [_Published(0.840, [19]), _Published(0.831, [15]), _Published(0.809, [11])]
    return _slides_table(corpus, published, one_hot_accuracy=0.814)


def english(data: Path | None, *, quick: bool = False) -> Report:
    """Parts of speech, on the free sample of the Penn Treebank. The slides use the whole."""
    published = [_Published(0.967, [20]), _Published(0.951, [5])]
    return _slides_table(_english_corpus(data, quick), published, one_hot_accuracy=0.962)


def basque(data: Path | None, *, quick: bool = False) -> Report:
    """Parts of speech. The slides name no dimension, so held-out sentences choose it."""

    def read(split: str) -> Data:
        path = find_split(data, "conll2007_basque", split)
        return Data(*read_tagged(path, label=5, encoding="latin-1"))

    train = read("train")
    trial, dev = _hold_out(train, groups=["all"] * len(train.X))
    corpus = Corpus(Tagger, train, trial, dev, read("test")).shortened(quick)
    return _slides_table(corpus, [_Published(0.924, BASQUE_DIMENSIONS)], one_hot_accuracy=0.915)


def morphology(data: Path | None, *, quick: bool = False) -> Report:
    """Hundreds of labels that share attributes. This is not in the slides."""
    return {"results": _kinds_of_vector(_hungarian_corpus(data, quick), composed=True)}


def little_data(data: Path | None, *, quick: bool = False) -> Report:
    """English and Hungarian, from a few sentences spread over the training set."""
    little_english = _with_few_sentences(_english_corpus(data, quick))
    little_hungarian = _with_few_sentences(_hungarian_corpus(data, quick))
    return {
        "sentences": _FEW_SENTENCES,
        "english": _kinds_of_vector(little_english, composed=False),
        "morphology": _kinds_of_vector(little_hungarian, composed=True),
    }


def nuclear_norm(data: Path | None, *, quick: bool = False) -> Report:
    """The rank and the accuracy that each weight of the nuclear norm gives on English."""
    corpus = _english_corpus(data, quick)
    rows = []
    for weight in _NUCLEAR_WEIGHTS:
        row = tuned_row(corpus, "alternating", alternate=True, nuclear=weight)
        rows.append({"nuclear": weight, **row})
    return {"results": rows}


EXPERIMENTS: dict[str, Callable[..., Report]] = {
    "newsgroups": newsgroups,
    "english": english,
    "basque": basque,
    "morphology": morphology,
    "little-data": little_data,
    "nuclear-norm": nuclear_norm,
}


def tuned_row(
    corpus: Corpus, vectors: str, dimensions: Iterable[Dimension] = ("auto",), **settings: object
) -> Report:
    """Choose the dimension, then the margin, on held-out data, and measure on the test set.

    Args:
        vectors: The row's name.
        settings: Further arguments of the estimator, which are not tuned.
    """
    make = partial(corpus.estimator, learner="svm", **settings)
    seeds: Sequence[int] = SEEDS
    if corpus.quick:
        make = partial(make, epochs=_EPOCHS_IN_A_QUICK_RUN)
        dim = next(iter(dimensions))
        margin = corpus.margin
        seeds = SEEDS[:1]
    else:
        dim, margin = _tune(make, corpus, dimensions)

    runs = [_train_and_test(make(dim=dim, margin=margin, seed=seed), corpus) for seed in seeds]
    accuracy = statistics.mean(run.accuracy for run in runs)
    _log.info("%s, %d dimensions: %.4f", vectors, runs[0].dim, accuracy)
    return {
        "vectors": vectors,
        "dim": runs[0].dim,
        "rank": statistics.median_low(run.rank for run in runs),
        "margin": margin,
        "megabytes": statistics.mean(run.megabytes for run in runs),
        "cpu_seconds": statistics.mean(run.cpu_seconds for run in runs),
        "accuracy": accuracy,
        "spread": statistics.stdev(run.accuracy for run in runs) if len(runs) > 1 else None,
    }


def _tune(
    make: Callable[..., Tagger | Classifier], corpus: Corpus, dimensions: Iterable[Dimension]
) -> tuple[Dimension, float]:
    """The dimension and the margin that do best on held-out data."""

    @cache
    def dev_score(dim: Dimension, margin: float) -> float:
        return make(dim=dim, margin=margin).fit(*corpus.trial).score(*corpus.dev)

    dim = max(dimensions, key=lambda dim: dev_score(dim, corpus.margin))
    margins = [multiple * corpus.margin for multiple in MARGINS]
    return dim, max(margins, key=lambda margin: dev_score(dim, margin))


def _train_and_test(estimator: Tagger | Classifier, corpus: Corpus) -> _Run:
    start = time.process_time()
    estimator.fit(*corpus.train)
    cpu_seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.distro")
        estimator.save(path)
        megabytes = path.stat().st_size / BYTES_IN_MB
    return _Run(
        dim=estimator.model_.vectors().shape[1],
        rank=label_rank(estimator.model_),
        accuracy=estimator.score(*corpus.test),
        megabytes=megabytes,
        cpu_seconds=cpu_seconds,
    )


def _slides_table(corpus: Corpus, published: list[_Published], one_hot_accuracy: float) -> Report:
    """The slides' baseline, then each of their rows as we train it in two ways."""
    rows = [tuned_row(corpus, "one-hot", ["one-hot"]) | {"paper": one_hot_accuracy}]
    for accuracy, dimensions in published:
        joint = tuned_row(corpus, "joint", dimensions)
        alternating = tuned_row(corpus, "alternating", dimensions, alternate=True)
        rows += [joint | {"paper": accuracy}, alternating | {"paper": accuracy}]
    return {"results": rows}


def _kinds_of_vector(corpus: Corpus, *, composed: bool) -> list[Report]:
    rows = [
        tuned_row(corpus, "one-hot", ["one-hot"]),
        tuned_row(corpus, "joint", compose=False),
        tuned_row(corpus, "alternating", alternate=True),
    ]
    if composed:
        rows.append(tuned_row(corpus, "composed", compose=True))
    return rows


def _english_corpus(data: Path | None, quick: bool) -> Corpus:
    return _corpus_with_dev(data, "ptb_sample").shortened(quick)


def _hungarian_corpus(data: Path | None, quick: bool) -> Corpus:
    return _corpus_with_dev(data, "hu_szeged", label="upos+feats").shortened(quick)


def _corpus_with_dev(data: Path | None, name: str, label: str | None = None) -> Corpus:
    paths = [find_split(data, name, split) for split in ("train", "dev", "test")]
    train, dev, test = (Data(*read_tagged(path, label=label)) for path in paths)
    return Corpus(Tagger, train=train, trial=train, dev=dev, test=test)


def _with_few_sentences(corpus: Corpus) -> Corpus:
    few = corpus.train.sample(_FEW_SENTENCES)
    return corpus._replace(train=few, trial=few)


def _hold_out(data: Data, groups: Sequence[Hashable]) -> tuple[Data, Data]:
    """The first four fifths of each group, and the rest: later texts, as the test sets are."""
    sizes = Counter(groups)
    seen: Counter[Hashable] = Counter()
    early = []
    late = []
    for index, group in enumerate(groups):
        if seen[group] / sizes[group] < 4 / 5:
            early.append(index)
        else:
            late.append(index)
        seen[group] += 1
    return data.take(early), data.take(late)
