"""Finding path rules, such as `aunt(x) ≈ wife(uncle(x))`, in a graph of facts.

Products of sparse matrices count how often each proposed path is right, and the best are kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.rule_proposals import Proposer
from distrolearn.parts.path_products import (
    Links,
    Walks,
    follow,
    inverse_of,
    reversed_paths,
    room_for_walks,
    span,
)


class FoundRules(NamedTuple):
    """Each attribute has a row for each rule. On a large graph the figures are estimates.

    Attributes:
        conclusions: The step that each concludes, in order.
        paths: (rules, 3) steps, padded with `OFF`.
        support: The pairs that both the path and the conclusion join.
        confidence: Their share of the pairs that the path joins from concepts that have the
            conclusion's step. Of other concepts it may only be that nothing is known (the
            partial completeness of Galárraga and others, 2013).
    """

    conclusions: IntArray
    paths: IntArray
    support: FloatArray
    confidence: FloatArray


class _Tally(NamedTuple):
    """For each path, what it did from the concepts that it was tried on.

    Attributes:
        facts: Those that it might have found.
        hits: Those that it found.
        guesses: All the concepts that it reached.
        costs: The concepts that it met from one of them, on average.
    """

    facts: IntArray
    hits: IntArray
    guesses: IntArray
    costs: IntArray


def search_rules(
    links: Links, most_steps: int, generator: np.random.Generator, advance: Callable[[float], None]
) -> FoundRules:
    """The best rules for each step. `advance` is told the share of the work that is done."""
    proposer = Proposer(links, most_steps)
    found = []
    for along in range(0, links.step_count, 2):
        paths = proposer.proposals(along, generator.permutation(links.pairs(along)))
        # A path that says much of the tail may say little of the head, so each way has its own.
        found.append(_best(links, along, paths, generator))
        found.append(_best(links, inverse_of(along), reversed_paths(paths), generator))
        advance(len(found) / links.step_count)
    return FoundRules(*map(np.concatenate, zip(*found, strict=True)))


def discounted(confidence: FloatArray, support: FloatArray | IntArray) -> FloatArray:
    """The confidence, lowered where few facts vouch for it."""
    return confidence * support / (support + defaults.SUPPORT_FOR_HALF_THE_TRUST)


def _best(links: Links, along: int, paths: IntArray, generator: np.random.Generator) -> FoundRules:
    """The paths that are both often right and often of use, as rules for this step."""
    pairs = links.pairs(along)
    sources = generator.permutation(np.unique(pairs[:, 0]))
    tally = _Tally(*np.zeros((len(_Tally._fields), len(paths)), np.int64))
    effort = defaults.effort_of_a_path(links.step_count)
    _try_paths(links, along, sources, paths, effort, room_for_walks(links), tally)

    recall = tally.hits / np.maximum(tally.facts, 1)
    confidence = tally.hits / np.maximum(tally.guesses, 1)
    merit = discounted(confidence, tally.hits) * np.sqrt(recall)
    order = np.argsort(-merit, kind="stable")
    kept = _affordable(order[tally.hits[order] >= defaults.LEAST_SUPPORT], tally.costs)
    support = recall[kept] * len(pairs)
    return FoundRules(np.full(len(kept), along), paths[kept], support, confidence[kept])


def _affordable(in_order: IntArray, costs: IntArray) -> IntArray:
    """The first paths, but for those that would take a question past its budget."""
    kept = []
    budget = defaults.BUDGET_OF_A_QUESTION
    for path, cost in zip(in_order.tolist(), costs[in_order].tolist(), strict=True):
        if cost <= budget:
            kept.append(path)
            budget -= cost
    return np.array(kept[: defaults.RULES_A_STEP], np.int64)


@in_place
def _try_paths(
    links: Links,
    along: int,
    sources: IntArray,
    paths: IntArray,
    effort: int,
    walks: Walks,
    tally: _Tally,
) -> None:
    """Follow each path from the sources in turn, until it has met `effort` concepts."""
    for index in range(len(paths)):
        met = 0
        for tried, source in enumerate(sources):
            row = follow(links, source, paths[index], walks)
            start, stop = span(links, along, source)
            tally.facts[index] += stop - start
            for link in range(start, stop):
                tally.hits[index] += walks.counts[row, links.targets[link]] > 0
            for place in range(walks.sizes[row]):
                tally.guesses[index] += walks.counts[row, walks.reached[row, place]] > 0
            for taken in range(row + 1):
                met += walks.sizes[taken]
            tally.costs[index] = met // (tried + 1)
            if met > effort:
                break
