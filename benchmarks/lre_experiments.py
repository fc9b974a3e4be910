"""The experiments of Paccanaro and Hinton's paper, and link prediction on public graphs."""

import logging
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from distrolearn import LRE
from distrolearn.base.types import Report
from distrolearn.benchmarks import lre_families
from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_triplets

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
_RANKS = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")
_SETS = ("answer_f1", "unanswerable_declined", "held_out_recall", "new_answer_precision")


def link_prediction_experiment(
    data: Path | None = None, *, only: Sequence[str] = tuple(_PEERS)
) -> Report:
    """Filtered test ranks and sets of answers on each graph in the folder, trained with dev."""
    graphs = [graph for graph in only if data and (data / graph).is_dir()]
    rows = []
    for graph in graphs or only:  # With none, the first says what is missing.
        rows += _predict_links(data, graph)
        peer = _PEERS[graph]
        rows.append({"graph": graph, "method": f"{peer.name}, not run here", "mrr": peer.mrr})
    return {"claim": "none: the paper is older than these graphs", "results": rows}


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
        scores = {metric: report[metric] for metric in _RANKS + _SETS if metric in report}
        rows.append({"graph": graph, "method": method, **scores, "cpu_seconds": seconds})

    for method, model in _ablations(methods["default"]).items():
        report = model.evaluate(test, known=dev)
        ranks = {metric: report[metric] for metric in _RANKS}
        rows.append({"graph": graph, "method": method, **ranks})
    return rows


def _ablations(model: LRE) -> dict[str, LRE]:
    """The same embedding with less of its reasoner. Its cutoffs no longer fit, so only ranks do."""
    reasoner = model.reasoner_
    if reasoner is None:
        return {}
    without_costs = copy(model)
    without_costs.reasoner_ = replace(reasoner, link_costs=np.zeros_like(reasoner.link_costs))
    without_rules = copy(model)
    without_rules.reasoner_ = None
    return {"without link costs": without_costs, "embedding alone": without_rules}


EXPERIMENTS: dict[str, Callable[..., Report]] = {
    "family-tree": lre_families.family_tree_experiment,
    "large-family": lre_families.large_family_experiment,
    "dont-know": lre_families.dont_know_experiment,
    "link-prediction": link_prediction_experiment,
}

QUICK_SETTINGS: dict[str, dict[str, Any]] = {
    "family-tree": {"splits": 1, "restarts": 1},
    "large-family": {"splits": 1, "restarts": 1},
    "dont-know": {"splits": 1, "restarts": 1},
    "link-prediction": {"only": ["nations"]},
}
"""Each experiment's arguments in a quick run: one split and one start, or the smallest graph."""
