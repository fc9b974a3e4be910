"""The experiments of Paccanaro and Hinton's paper, and link prediction on public graphs."""

import logging
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from distrolearn import HLRE, LRE
from distrolearn.benchmarks import lre_families
from distrolearn.benchmarks.corpora import find_split
from distrolearn.benchmarks.raam import RAAM
from distrolearn.datasets import grammar_sentences, read_triplets

Report = dict[str, Any]

_log = logging.getLogger(__name__)

# Test MRR as others report it: ConvE in its README, and RESCAL as tuned in LibKGE.
_GRAPHS = {
    "kinships": ("ConvE", 0.83),
    "umls": ("ConvE", 0.94),
    "nations": ("ConvE", 0.82),
    "wn18rr": ("RESCAL", 0.467),
    "fb15k237": ("RESCAL", 0.356),
}
_MOST_FACTS_AS_PUBLISHED = 20_000  # Beyond this, the full gradient takes hours.
_MOST_GENERATED = 20_000


def hlre_experiment(data: Path | None = None, *, splits: int = 10) -> Report:
    """Learn 20 sentences, decode them, and list the four-word trees that are well formed."""
    grammar, rows = set(grammar_sentences()), []
    methods: dict[str, Callable[[int], Any]] = {
        "RAAM, 10 units": lambda seed: RAAM(_word_codes(), seed=seed),
        "as published, 7D": lambda seed: HLRE(dim=7, alpha=0, decay=0, restarts=1, seed=seed),
        "default, 7D": lambda seed: HLRE(dim=7, seed=seed),
        "default": lambda seed: HLRE(seed=seed),
    }
    for method, make in methods.items():
        _log.info("hlre: %s", method)
        decoded, generated = [], []
        for seed in range(splits):
            model = make(seed).fit(train := grammar_sentences(20, seed=seed))
            decoded.append(model.score(train))
            trees = islice(model.generate(4), _MOST_GENERATED)
            generated.append({tree for tree in trees if _count_words(tree) == 4})
        rows.append(
            {
                "method": method,
                "sets_all_decoded": decoded.count(1),
                "sets_exactly_144": generated.count(grammar),
                "median_of_the_144": float(median(len(own & grammar) for own in generated)),
                "median_others": float(median(len(own - grammar) for own in generated)),
            }
        )
    claim = "in 7D, all 20 sentences decode, and the 144 of the grammar alone are generated"
    return {"claim": claim, "training_sets": splits, "results": rows}


def link_prediction_experiment(data: Path | None = None) -> Report:
    """Filtered test ranks on each graph in the folder, with the epoch picked on dev."""
    graphs, rows = [graph for graph in _GRAPHS if data and (data / graph).is_dir()], []
    for graph in graphs or _GRAPHS:  # With none, the first says what is missing.
        paths = [find_split(data, graph, split) for split in ("train", "dev", "test")]
        train, dev, test = map(read_triplets, paths)
        methods = {"default": LRE()}
        if len(train) <= _MOST_FACTS_AS_PUBLISHED:
            plain = {"dim": 16, "basis": 0, "relation_weight": 0, "balance": 1, "inverse": True}
            settings: dict[str, Any] = lre_families.PUBLISHED | plain | {"restarts": 1}
            methods = {"G as published, 16D": LRE(**settings), **methods}
        for method, model in methods.items():
            _log.info("%s: %s", graph, method)
            start = time.process_time()
            model.fit(train, dev=dev)
            seconds, scores = time.process_time() - start, model.evaluate(test, known=train + dev)
            row = {key: scores[key] for key in ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")}
            rows.append({"graph": graph, "method": method, **row, "cpu_seconds": seconds})
        peer, mrr = _GRAPHS[graph]
        rows.append({"graph": graph, "method": f"{peer}, not run here", "mrr": mrr})
    return {"claim": "none: the paper is older than these graphs", "results": rows}


def _word_codes() -> dict[str, Any]:
    """RAAM must be told its words: a unit for the category, and one for the word within it."""
    sentences = [left + right for left, right in grammar_sentences()]
    categories = [sorted({words[slot] for words in sentences}) for slot in range(3)]
    units = np.eye(10)
    return {
        word: units[category] + units[3 + index]
        for category, words in enumerate(categories)
        for index, word in enumerate(words)
    }


def _count_words(tree: Any) -> int:
    return 1 if isinstance(tree, str) else sum(map(_count_words, tree))


EXPERIMENTS: dict[str, Callable[[Path | None], Report]] = {
    "family-tree": lre_families.family_tree_experiment,
    "large-family": lre_families.large_family_experiment,
    "dont-know": lre_families.dont_know_experiment,
    "hlre": hlre_experiment,
    "link-prediction": link_prediction_experiment,
}
