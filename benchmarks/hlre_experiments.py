"""HLRE beside a RAAM: on the grammar of Paccanaro and Hinton's paper, and on larger sets."""

import logging
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from distrolearn import HLRE
from distrolearn.base.types import FloatArray, Report
from distrolearn.benchmarks import hlre_trees
from distrolearn.benchmarks.raam import RAAM
from distrolearn.datasets import grammar_sentences
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.trees import leaves

_log = logging.getLogger(__name__)


_TRAINING_SENTENCES = 20
_WORDS_IN_A_SENTENCE = 4
_MOST_GENERATED = 20_000
_RAAM_UNITS = 10


def hlre_experiment(
    data: Path | None = None, *, splits: int = 10, restarts: int | None = None
) -> Report:
    """Learn 20 sentences, decode them, and list the four-word trees that are well formed."""
    methods: dict[str, Callable[[int], HLRE | RAAM]] = {
        "RAAM, 10 units": lambda seed: RAAM(_word_codes(), seed=seed),
        "as published, 7D": lambda seed: HLRE(dim=7, alpha=0, decay=0, restarts=1, seed=seed),
        "default, 7D": lambda seed: HLRE(dim=7, restarts=restarts, seed=seed),
        "default": lambda seed: HLRE(restarts=restarts, seed=seed),
    }
    rows = []
    for method, make in methods.items():
        _log.info("hlre: %s", method)
        rows.append({"method": method, **_learn_the_grammar(make, splits)})
    claim = "in 7D, all 20 sentences decode, and the 144 of the grammar alone are generated"
    return {"claim": claim, "training_sets": splits, "results": rows}


def _learn_the_grammar(make: Callable[[int], HLRE | RAAM], splits: int) -> Report:
    """How the models that `make` gives for each seed do, each on its own training set."""
    grammar: set[BracketedTree] = set(grammar_sentences())
    decoded = []
    generated = []
    for seed in range(splits):
        train = grammar_sentences(_TRAINING_SENTENCES, seed=seed)
        model = make(seed).fit(train)
        decoded.append(model.score(train))
        trees = islice(model.generate(_WORDS_IN_A_SENTENCE), _MOST_GENERATED)
        generated.append({tree for tree in trees if len(leaves(tree)) == _WORDS_IN_A_SENTENCE})
    return {
        "sets_all_decoded": decoded.count(1),
        "sets_exactly_144": generated.count(grammar),
        "median_of_the_144": float(median(len(own & grammar) for own in generated)),
        "median_others": float(median(len(own - grammar) for own in generated)),
    }


def _word_codes() -> dict[str, FloatArray]:
    """RAAM must be told its words: a unit for the category, and one for the word within it."""
    sentences = [leaves(sentence) for sentence in grammar_sentences()]
    adjectives, nouns, verbs, _ = zip(*sentences, strict=True)  # Objects are nouns again.
    categories = [sorted(set(words)) for words in (adjectives, nouns, verbs)]
    units = np.eye(_RAAM_UNITS)
    return {
        word: units[category] + units[len(categories) + index]
        for category, words in enumerate(categories)
        for index, word in enumerate(words)
    }


EXPERIMENTS: dict[str, Callable[..., Report]] = {
    "hlre": hlre_experiment,
    "hlre-arithmetic": hlre_trees.arithmetic_experiment,
    "hlre-treebank": hlre_trees.treebank_experiment,
}

QUICK_SETTINGS: dict[str, dict[str, Any]] = {
    "hlre": {"splits": 1, "restarts": 1},
    "hlre-arithmetic": {"trees": 300, "held_out": 10, "dims": (32,), "steps": 1000},
    "hlre-treebank": {"dims": (64,), "steps": 500, "leaves": ("tags",)},
}
"""Each experiment's arguments in a quick run."""
