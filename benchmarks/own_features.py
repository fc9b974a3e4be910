"""`Tagger()` on a user's own features, beside CRFsuite's L-BFGS on the same ones.

Run `python -m distrolearn.benchmarks.own_features DATA dev` for the scores on which defaults are
chosen, or with `test` for the manual's table. It needs sklearn-crfsuite, and about ten minutes.
"""

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.types import Token
from distrolearn.benchmarks.corpora import find_split
from distrolearn.benchmarks.speed.corpus import StringLists
from distrolearn.benchmarks.speed.dicts import feature_dicts
from distrolearn.benchmarks.speed.peers import CRFSUITE_SETTINGS, customary_features
from distrolearn.benchmarks.speed.timing import once
from distrolearn.datasets.formats.tagged import read_tagged
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.tags import places_among
from distrolearn.metrics import labels as label_metrics
from distrolearn.metrics.notation import Notation

Featured: TypeAlias = Sequence[Sequence[Token]]

SIZES = (100, 500, 2000)
"""Sentences to train on."""

PEERS = {"c1 = c2 = 0.1": CRFSUITE_SETTINGS["lbfgs"], "c2 = 1": {}}
"""The settings of sklearn-crfsuite's tutorial, and its defaults."""

OURS = "Tagger()"
_SENTENCES_OF_A_MADE_DEV_SET = 1000


class Task(NamedTuple):
    """A corpus and its column.

    Attributes:
        has_dev: If not, the end of its training file serves.
    """

    title: str
    corpus: str
    label: str
    sizes: Sequence[int] = SIZES
    has_dev: bool = True

    def read(self, data: Path, split: str) -> tuple[StringLists, StringLists]:
        """The words and the tags of a split."""
        if self.has_dev or split == "test":
            return self._read_file(data, split)
        words, tags = self._read_file(data, "train")
        end = len(words) - _SENTENCES_OF_A_MADE_DEV_SET
        kept = slice(end) if split == "train" else slice(end, None)
        return words[kept], tags[kept]

    def _read_file(self, data: Path, split: str) -> tuple[StringLists, StringLists]:
        tokens, tags = read_tagged(find_split(data, self.corpus, split), label=self.label)
        return [list(map(str, sentence)) for sentence in tokens], tags


TASKS = [
    Task("Spanish entities", "conll2002_spanish", "3"),
    Task("Dutch entities", "conll2002_dutch", "3"),
    Task("WNUT entities", "wnut17", "2"),
    Task("English chunks", "conll2000", "3", has_dev=False),
    Task("English UPOS", "en_ewt", "upos"),
    Task("French UPOS", "fr_sequoia", "upos"),
    # With hundreds of labels, CRFsuite would take longer on more than all the rest together.
    Task("Hungarian morphology", "hu_szeged", "upos+feats", sizes=SIZES[:1]),
]


def few_features(sentences: StringLists) -> Featured:
    """Four at each token, as in a first try."""
    return [
        [
            {"bias": 1.0, "lower": word.lower(), "suffix3": word[-3:], "is_title": word.istitle()}
            for word in words
        ]
        for words in sentences
    ]


def many_features(sentences: StringLists) -> Featured:
    """Over twenty at each token, as lists of strings."""
    return [customary_features(words) for words in sentences]


FEATURES: dict[str, Callable[[StringLists], Featured]] = {
    "few": few_features,
    "usual": feature_dicts,
    "many": many_features,
}


def sample(words: StringLists, tags: StringLists, size: int) -> tuple[StringLists, StringLists]:
    """So many sentences, drawn from the whole corpus."""
    drawn = random.Random(0).sample(range(len(words)), size)
    return [words[index] for index in drawn], [tags[index] for index in drawn]


def untrained_systems() -> dict[str, Any]:
    """Ours and the peers, by name."""
    from sklearn_crfsuite import CRF

    peers = {name: CRF(all_possible_transitions=True, **own) for name, own in PEERS.items()}
    return {OURS: Tagger(), **peers}


def score(gold: StringLists, predicted: StringLists, notation: Notation | None) -> float:
    """Span F1 by conlleval's rules, or with no notation accuracy."""
    names = sorted({*chain(*gold, *predicted)})
    gold_ids = places_among([*chain(*gold)], names)[:-1]
    predicted_ids = places_among([*chain(*predicted)], names)[:-1]
    lengths = np.array([len(tags) for tags in gold])
    return label_metrics.score(names, gold_ids, predicted_ids, lengths, notation)


class Result(NamedTuple):
    """A score as a fraction, and the CPU seconds of training."""

    score: float
    seconds: float


Trials: TypeAlias = Mapping[tuple[str, int], Mapping[str, Result]]
"""By feature set and size, and then by system."""


def compare(task: Task, data: Path, split: str) -> Trials:
    """Train each system on each feature set and size, and score it on the split."""
    training = task.read(data, "train")
    unseen_words, gold = task.read(data, split)
    trials = {}
    for (name, featured), size in product(FEATURES.items(), task.sizes):
        words, tags = sample(*training, size)
        X = featured(words)
        unseen = featured(unseen_words)
        warmed = Tagger(epochs=1).fit(X, tags)  # Loading the kernels is not timed.
        results = {}
        for system, model in untrained_systems().items():
            seconds = once(partial(model.fit, X, tags)).seconds
            predicted = [list(sentence) for sentence in model.predict(unseen)]
            results[system] = Result(score(gold, predicted, warmed.tagset_.notation), seconds)
        trials[name, size] = results
    return trials


def table(by_task: Mapping[str, Trials]) -> Iterator[str]:
    """Lines of Markdown. A cell has our mean score over the feature sets, and then the peer's.

    The peer's score in each trial is that of its better setting, and its time that of its faster.
    """
    sizes = [f"{size:,}" for size in SIZES]
    yield _row(["", *sizes, "Least lead", "Training"])
    yield "|---|" + "--:|" * (len(SIZES) + 2)
    for title, trials in by_task.items():
        cells = [_mean_scores(trials, size) for size in SIZES]
        least_lead = min(own[OURS].score - _peer_score(own) for own in trials.values())
        our_seconds = sum(own[OURS].seconds for own in trials.values())
        peer_seconds = sum(min(own[peer].seconds for peer in PEERS) for own in trials.values())
        speed = f"{peer_seconds / our_seconds:.0f}× as fast"
        yield _row([title, *cells, f"{100 * least_lead:+.1f}", speed])


def main(data: str, split: str) -> None:
    """Print the table."""
    print("\n".join(table({task.title: compare(task, Path(data), split) for task in TASKS})))


def _mean_scores(trials: Trials, size: int) -> str:
    of_size = [results for (_, own_size), results in trials.items() if own_size == size]
    if not of_size:
        return "–"
    ours = mean(results[OURS].score for results in of_size)
    return f"{100 * ours:.1f} / {100 * mean(map(_peer_score, of_size)):.1f}"


def _peer_score(results: Mapping[str, Result]) -> float:
    return max(results[peer].score for peer in PEERS)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
