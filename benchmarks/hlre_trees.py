"""HLRE and RAAM on thousands of subtrees: which unseen trees they decode, accept and reject."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from distrolearn import HLRE
from distrolearn.base.types import FloatArray, Report
from distrolearn.benchmarks import tree_corpora
from distrolearn.benchmarks.raam import RAAM
from distrolearn.benchmarks.tree_corpora import HeldOut, TreeCorpus
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.forest import Forest

_log = logging.getLogger(__name__)

_CLAIM = "none: the paper tried only sentences of four words"

# Chosen on dev, as were words as binary numbers over one-hot and random codes.
_RAAM_STEPS = 24_000  # At 64 units, 48,000 did no better than 12,000.
_RAAM_BATCH_SIZE = 128
_RAAM_RATE_TIMES_WIDTH = 0.9
_RAAM_RADII = (None, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0)


class _Judge(NamedTuple):
    """What a trained model says of a tree."""

    decodes: Callable[[BracketedTree], bool]
    accepts: Callable[[BracketedTree], bool]


def arithmetic_experiment(
    data: Path | None = None,
    *,
    trees: int = 5100,
    held_out: int = 100,
    dims: Sequence[int] = (32, 64, 128, 256),
    steps: int = _RAAM_STEPS,
) -> Report:
    """Expressions of depths 1 to 5 in training, with 20,000 subtrees, and of 2 to 6 in the test."""
    corpus = tree_corpora.arithmetic(trees, held_out)
    return {"claim": _CLAIM, **_compare(corpus, dims, steps, classes=2)}


def treebank_experiment(
    data: Path | None = None,
    *,
    dims: Sequence[int] = (64, 128, 256, 512),
    steps: int = _RAAM_STEPS,
    leaves: Sequence[str] = ("tags", "words"),
) -> Report:
    """Short sentences of the Penn Treebank's sample, over their tags and over their words."""
    report: Report = {"claim": _CLAIM}
    for kind in leaves:
        corpus = tree_corpora.short_sentences(data, kind)
        own = _compare(corpus, dims, steps, classes=4)
        report |= {f"{kind}_{title}": section for title, section in own.items()}
    return report


def _compare(corpus: TreeCorpus, dims: Sequence[int], steps: int, *, classes: int) -> Report:
    """Each method's shares on the whole test set, and at each depth."""
    forest = Forest(corpus.train)

    def methods(dim: int) -> Iterator[tuple[str, Callable[[], _Judge]]]:
        yield "HLRE", lambda: _hlre(corpus, dim=dim, optimiser="exact")
        yield f"HLRE, {classes} classes", lambda: _hlre(corpus, dim=dim, word_classes=classes)
        yield "HLRE by Adam", lambda: _hlre(corpus, dim=dim, optimiser="adam")
        yield "RAAM", lambda: _raam(corpus, _binary_codes(forest.words, dim), steps)

    results = []
    by_depth = []
    for dim in dims:
        for method, train in methods(dim):
            _log.info("%s, %dD", method, dim)
            start = time.process_time()
            judge = train()
            seconds = time.process_time() - start
            name = {"dim": dim, "method": method}
            results.append(name | _shares(judge, corpus.test) | {"cpu_seconds": seconds})
            for depth in dict.fromkeys(own.depth for own in corpus.test):
                at_depth = [own for own in corpus.test if own.depth == depth]
                by_depth.append(name | {"depth": depth} | _shares(judge, at_depth))
    sizes = {"trees": len(corpus.train), "words": len(forest.words)}
    training = sizes | {"subtrees": len(forest.children)}
    return {"training": training, "results": results, "by_depth": by_depth}


def _shares(judge: _Judge, held_out: Sequence[HeldOut]) -> Report:
    count = len(held_out)
    return {
        "trees": count,
        "decoded": sum(judge.decodes(own.tree) for own in held_out) / count,
        "accepted": sum(judge.accepts(own.tree) for own in held_out) / count,
        "spoilt_rejected": sum(not judge.accepts(own.spoilt) for own in held_out) / count,
    }


def _hlre(corpus: TreeCorpus, **settings: Any) -> _Judge:
    model = HLRE(**settings).fit(corpus.train, dev=[own.tree for own in corpus.dev])

    def decodes(tree: BracketedTree) -> bool:
        return bool(model.evaluate([tree])["accuracy"])

    return _Judge(decodes, model.is_well_formed)


def _raam(corpus: TreeCorpus, codes: dict[str, FloatArray], steps: int) -> _Judge:
    """With the stopping rule and the tolerance that are best on dev."""
    rate = _RAAM_RATE_TIMES_WIDTH / len(next(iter(codes.values())))
    raam = RAAM(codes, steps=steps, rate=rate, batch_size=_RAAM_BATCH_SIZE).fit(corpus.train)
    dev_trees = [own.tree for own in corpus.dev]
    scores = []
    for radius in _RAAM_RADII:
        raam.radius = radius
        scores.append(raam.score(dev_trees))
    raam.radius = _RAAM_RADII[np.argmax(scores)]
    return _Judge(raam.decodes, _best_tolerance(raam.error, corpus.dev))


def _best_tolerance(
    error: Callable[[BracketedTree], float], dev: Sequence[HeldOut]
) -> Callable[[BracketedTree], bool]:
    """Acceptance under the bound on the error that gets most true and spoilt trees of dev right."""
    true = np.array([error(own.tree) for own in dev])
    spoilt = np.array([error(own.spoilt) for own in dev])
    tolerance = max(true, key=lambda bound: (true <= bound).sum() + (spoilt > bound).sum())
    return lambda tree: bool(error(tree) <= tolerance)


def _binary_codes(words: Sequence[str], width: int) -> dict[str, FloatArray]:
    """Each word's number from 1, in binary, and then zeros."""
    bits = len(words).bit_length()
    codes = np.zeros((len(words), width), np.float32)
    codes[:, :bits] = np.arange(1, len(words) + 1)[:, None] >> np.arange(bits) & 1
    return dict(zip(words, codes, strict=True))
