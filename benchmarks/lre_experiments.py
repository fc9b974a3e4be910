"""The experiments of Paccanaro and Hinton's paper, and link prediction on public graphs."""

import logging
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from distrolearn import HLRE, LRE
from distrolearn.base.types import FloatArray, Report
from distrolearn.benchmarks import lre_families
from distrolearn.benchmarks.corpora import find_split
from distrolearn.benchmarks.raam import RAAM
from distrolearn.datasets import grammar_sentences, read_triplets
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.trees import leaves

_log = logging.getLogger(__name__)


class _Peer(NamedTuple):
    """A test MRR as others report it: ConvE in its README, and RESCAL as tuned in LibKGE."""

    name: str
    mrr: float


_PEERS = {
    "kinships": _Peer("ConvE", 0.83),
    "umls": _Peer("ConvE", 0.94),
    "nations": _Peer("ConvE", 0.82),
    "wn18rr": _Peer("RESCAL", 0.467),
    "fb15k237": _Peer("RESCAL", 0.356),
}
_PUBLISHED_FOR_A_GRAPH: dict[str, Any] = lre_families.PUBLISHED | {
    "dim": 16,
    "basis": 0,
    "relation_weight": 0,
    "balance": 1,
    "inverse": True,
    "restarts": 1,
}
_MOST_FACTS_AS_PUBLISHED = 20_000  # Beyond this, the full gradient takes hours.
_METRICS = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")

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


def link_prediction_experiment(
    data: Path | None = None, *, only: Sequence[str] = tuple(_PEERS)
) -> Report:
    """Filtered test ranks on each graph in the folder, with the epoch picked on dev."""
    graphs = [graph for graph in only if data and (data / graph).is_dir()]
    rows = []
    for graph in graphs or only:  # With none, the first says what is missing.
        rows += _predict_links(data, graph)
        peer = _PEERS[graph]
        rows.append({"graph": graph, "method": f"{peer.name}, not run here", "mrr": peer.mrr})
    return {"claim": "none: the paper is older than these graphs", "results": rows}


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


def _predict_links(data: Path | None, graph: str) -> list[Report]:
    """A row for each method that suits the graph."""
    paths = [find_split(data, graph, split) for split in ("train", "dev", "test")]
    train, dev, test = map(read_triplets, paths)
    methods = {}
    if len(train) <= _MOST_FACTS_AS_PUBLISHED:
        methods["G as published, 16D"] = LRE(**_PUBLISHED_FOR_A_GRAPH)
    methods["default"] = LRE()
    rows = []
    for method, model in methods.items():
        _log.info("%s: %s", graph, method)
        start = time.process_time()
        model.fit(train, dev=dev)
        seconds = time.process_time() - start
        report = model.evaluate(test, known=dev)
        scores = {metric: report[metric] for metric in _METRICS}
        rows.append({"graph": graph, "method": method, **scores, "cpu_seconds": seconds})
    return rows


EXPERIMENTS: dict[str, Callable[..., Report]] = {
    "family-tree": lre_families.family_tree_experiment,
    "large-family": lre_families.large_family_experiment,
    "dont-know": lre_families.dont_know_experiment,
    "hlre": hlre_experiment,
    "link-prediction": link_prediction_experiment,
}

QUICK_SETTINGS: dict[str, dict[str, Any]] = {
    "family-tree": {"splits": 1, "restarts": 1},
    "large-family": {"splits": 1, "restarts": 1},
    "dont-know": {"splits": 1, "restarts": 1},
    "hlre": {"splits": 1, "restarts": 1},
    "link-prediction": {"only": ["nations"]},
}
"""Each experiment's arguments in a quick run: one split and one start, or the smallest graph."""
