"""The tables of DISTRO's slides (Srikumar and Manning), and a search for where DISTRO wins.

Every row gets the same features and the same tuning: its margin is chosen on held-out data. It is
then trained with three seeds and scored on the test set.
"""

import logging
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from distrolearn import Classifier, Tagger
from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_documents, read_tagged
from distrolearn.inspection import label_rank

SEEDS = (0, 1, 2)
MARGINS = (0.5, 1.0, 2.0)
"""Multiples of the model's default margin."""

_BASQUE_DIMENSIONS = (16, 32, 48)
_LITTLE = 100  # Sentences.

_log = logging.getLogger(__name__)

Data = tuple[list[Any], list[Any]]
Report = dict[str, Any]


class Corpus(NamedTuple):
    """Data and the kind of model for it. Settings are tried on `trial` and scored on `dev`."""

    estimator: Callable[..., Any]
    train: Data
    trial: Data
    dev: Data
    test: Data
    margin: float = 5.0


def newsgroups(data: Path | None) -> Report:
    """Document classification. The slides name no dimension for their best row, so it gets 19."""
    train, test = (read_documents(find_split(data, "newsgroups", s)) for s in ("train", "test"))
    corpus = Corpus(Classifier, train, *_split(train, train[1]), test, margin=3.0)
    return _table(corpus, 0.814, {(19,): 0.840, (15,): 0.831, (11,): 0.809})


def english(data: Path | None) -> Report:
    """Parts of speech, on the free sample of the Penn Treebank. The slides use the whole."""
    return _table(_tagged(data, "ptb_sample"), 0.962, {(20,): 0.967, (5,): 0.951})


def basque(data: Path | None) -> Report:
    """Parts of speech. The slides name no dimension, so held-out sentences choose it."""
    train, test = (
        read_tagged(find_split(data, "conll2007_basque", split), label=5, encoding="latin-1")
        for split in ("train", "test")
    )
    corpus = Corpus(Tagger, train, *_split(train, [0] * len(train[0])), test)
    return _table(corpus, 0.915, {_BASQUE_DIMENSIONS: 0.924})


def morphology(data: Path | None) -> Report:
    """Hundreds of labels that share attributes. This is not in the slides."""
    corpus = _tagged(data, "hu_szeged", label="upos+feats")
    return {"results": _kinds_of_vector(corpus, composed=True)}


def little_data(data: Path | None) -> Report:
    """English and Hungarian, from a few sentences spread over the training set."""
    corpora = {
        "english": _tagged(data, "ptb_sample"),
        "morphology": _tagged(data, "hu_szeged", label="upos+feats"),
    }
    report: Report = {"sentences": _LITTLE}
    for name, corpus in corpora.items():
        step = max(len(corpus.train[0]) // _LITTLE, 1)
        few = corpus.train[0][::step][:_LITTLE], corpus.train[1][::step][:_LITTLE]
        small = corpus._replace(train=few, trial=few)
        report[name] = _kinds_of_vector(small, composed=name == "morphology")
    return report


def nuclear_norm(data: Path | None) -> Report:
    """The rank and the accuracy that each weight of the nuclear norm gives on English."""
    corpus, weights = _tagged(data, "ptb_sample"), (0.0, 0.01, 0.03, 0.1)
    rows = [
        {"nuclear": w, **_row(corpus, "alternating", alternate=True, nuclear=w)} for w in weights
    ]
    return {"results": rows}


EXPERIMENTS: dict[str, Callable[[Path | None], Report]] = {
    "newsgroups": newsgroups,
    "english": english,
    "basque": basque,
    "morphology": morphology,
    "little-data": little_data,
    "nuclear-norm": nuclear_norm,
}


def _tagged(data: Path | None, name: str, **options: Any) -> Corpus:
    paths = [find_split(data, name, split) for split in ("train", "dev", "test")]
    train, dev, test = (read_tagged(path, **options) for path in paths)
    return Corpus(Tagger, train, train, dev, test)


def _split(data: Data, groups: Sequence[Any]) -> tuple[Data, Data]:
    """The first four fifths of each group, and the rest: later texts, as the test sets are."""
    totals, seen, early = Counter(groups), Counter[Any](), []
    for group in groups:
        early.append(5 * seen[group] < 4 * totals[group])
        seen[group] += 1
    first, rest = (
        (list(compress(data[0], mask)), list(compress(data[1], mask)))
        for mask in (early, [not flag for flag in early])
    )
    return first, rest


def _table(corpus: Corpus, one_hot: float, paper: dict[tuple[int, ...], float]) -> Report:
    """One of the slides' tables. `paper` maps the dimensions to choose among to their accuracy."""
    rows = [_row(corpus, "one-hot", ["one-hot"]) | {"paper": one_hot}]
    for dimensions, accuracy in paper.items():
        rows.append(_row(corpus, "joint", dimensions) | {"paper": accuracy})
        rows.append(_row(corpus, "alternating", dimensions, alternate=True) | {"paper": accuracy})
    return {"results": rows}


def _kinds_of_vector(corpus: Corpus, *, composed: bool) -> list[Report]:
    rows = [
        _row(corpus, "one-hot", ["one-hot"]),
        _row(corpus, "joint", compose=False),
        _row(corpus, "alternating", alternate=True),
    ]
    return rows + ([_row(corpus, "composed", compose=True)] if composed else [])


def _row(corpus: Corpus, name: str, dimensions: Sequence[Any] = ("auto",), **fixed: Any) -> Report:
    """Choose the dimension, then the margin, on held-out data, and measure on the test set."""
    tried: dict[tuple[Any, float], float] = {}

    def trial(dim: Any, margin: float) -> float:
        if (dim, margin) not in tried:
            model = corpus.estimator(learner="svm", dim=dim, margin=margin, **fixed)
            tried[dim, margin] = model.fit(*corpus.trial).score(*corpus.dev)
        return tried[dim, margin]

    dim = max(dimensions, key=lambda dim: trial(dim, corpus.margin))
    margin = max(
        (corpus.margin * times for times in MARGINS), key=lambda margin: trial(dim, margin)
    )
    runs = [
        _measure(corpus.estimator(learner="svm", dim=dim, margin=margin, seed=s, **fixed), corpus)
        for s in SEEDS
    ]
    dimension, ranks, accuracies, megabytes, seconds = zip(*runs, strict=True)
    _log.info("%s, %d dimensions: %.4f", name, dimension[0], statistics.mean(accuracies))
    return {
        "vectors": name,
        "dim": dimension[0],
        "rank": statistics.median_low(ranks),
        "margin": margin,
        "megabytes": statistics.mean(megabytes),
        "cpu_seconds": statistics.mean(seconds),
        "accuracy": statistics.mean(accuracies),
        "spread": statistics.stdev(accuracies),
    }


def _measure(model: Any, corpus: Corpus) -> tuple[int, int, float, float, float]:
    """The dimension, rank, test accuracy, file size in megabytes and CPU seconds of training."""
    start = time.process_time()
    model.fit(*corpus.train)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.distro"))
        megabytes = path.stat().st_size / 1e6
    dimension, rank = model.model_.vectors().shape[1], label_rank(model.model_)
    return dimension, rank, model.score(*corpus.test), megabytes, seconds
