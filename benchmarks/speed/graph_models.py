"""The speed of `predict` for models whose graphs have loops."""

from functools import partial
from itertools import combinations

import numpy as np

from distrolearn import (
    Batch,
    Chain,
    Emission,
    FactorGraph,
    Model,
    MultiLabelClassifier,
    Part,
    Stage,
    TensorProduct,
    Transition,
    Wiring,
)
from distrolearn.benchmarks.speed.corpus import Corpus
from distrolearn.benchmarks.speed.timing import Call, Row, race, ratio

JOINED_LABELS = 14
ROWS = 1000

_FEATURES = 100
_TRAINING_SENTENCES = 2000
_STAGES = (Stage(epochs=2),)  # Enough to make the tables peaked, as a search meets them.
_CHAIN = "chain"


class SkipEdges(TensorProduct):
    """Joins each capitalised word to its previous mention in the sentence."""

    def wire(self, batch: Batch) -> Wiring:
        pairs = []
        latest: dict[tuple[int, str], int] = {}
        words = batch["token"].tolist()
        for position in np.flatnonzero(list(map(str.istitle, words))).tolist():
            mention = batch.owners[position], words[position]
            if mention in latest:
                pairs.append((latest[mention], position))
            latest[mention] = position
        return Wiring(np.array(pairs, np.int64).reshape(-1, 2))


def joined_labels() -> list[Row]:
    """Binary labels that are all joined, on generated rows: as an estimator, and part by part."""
    generator = np.random.default_rng(0)
    features = generator.standard_normal((ROWS, _FEATURES))
    is_on = features @ generator.standard_normal((_FEATURES, JOINED_LABELS)) > 0
    rows = [[row] for row in features]
    labels = [[tuple(row)] for row in is_on.astype(int).tolist()]

    names = [f"label {index}" for index in range(JOINED_LABELS)]
    parts: list[Part] = [Emission(name, features="dense") for name in names]
    parts += [TensorProduct(pair, offsets=(0, 0)) for pair in combinations(names, 2)]
    model = Model(parts, FactorGraph(), stages=[Stage(epochs=1)]).fit(rows, labels)
    classifier = MultiLabelClassifier(epochs=1).fit(features, is_on)
    calls: dict[str, Call] = {
        "MultiLabelClassifier": partial(classifier.predict, features),
        "a part for each pair": partial(model.predict, rows),
    }
    return [
        {
            "model": name,
            "labels": JOINED_LABELS,
            "rows_per_second": ROWS / timing.seconds,
            "spread": timing.spread,
        }
        for name, timing in race(calls).items()
    ]


def taggers(corpus: Corpus) -> list[Row]:
    """A skip-chain and a factorial tagger beside a plain chain, on the same features.

    The text is tagged again and again, which favours the chain: it remembers unknown words.
    """
    words, tags = corpus.train.first(_TRAINING_SENTENCES)
    chain: list[Part] = [Emission(), Transition()]
    skip_chain = [*chain, SkipEdges(["label", "label"])]
    both_at_a_word = TensorProduct(["label", "case"], offsets=(0, 0))
    factorial = [*chain, Emission("case"), Transition("case"), both_at_a_word]
    models = {
        _CHAIN: Model(chain, Chain(), stages=_STAGES).fit(words, tags),
        "skip-chain": Model(skip_chain, FactorGraph(), stages=_STAGES).fit(words, tags),
        "factorial": Model(factorial, FactorGraph(), stages=_STAGES).fit(
            words, map(_with_cases, words, tags)
        ),
    }
    test = corpus.test
    timings = race({name: partial(model.predict, test.words) for name, model in models.items()})
    return [
        {
            "model": name,
            **timing.speed(test.tokens),
            **ratio("share_of_chain", timings[_CHAIN], timing),
        }
        for name, timing in timings.items()
    ]


def _with_cases(words: list[str], tags: list[str]) -> list[tuple[str, str]]:
    """Each tag with a second label, which any corpus can supply."""
    return [(tag, _case(word)) for word, tag in zip(words, tags, strict=True)]


def _case(word: str) -> str:
    if word.islower():
        return "lower"
    if word.istitle():
        return "title"
    return "upper" if word.isupper() else "other"
