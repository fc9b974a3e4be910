"""The part that scores a concept by the rules whose paths lead to it."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring
from distrolearn.core.targets import OFF
from distrolearn.parts.path_products import (
    MOST_STEPS,
    Links,
    Walks,
    follow,
    links_of,
    room_for_walks,
)


class _Questions(NamedTuple):
    """Each site's concept, and the rules from `firsts` up to `stops` that answer it."""

    sources: IntArray
    firsts: IntArray
    stops: IntArray


class PathRules(Part):
    """Scores `log(1 + Σᵣ wᵣ · eᵣ(x, y))` for the answer `y` to the question of a step from `x`.

    The sum is over the rules that conclude that step. A rule's evidence `eᵣ` is the number of
    its walks from `x` to `y`, over the square root of the number of all its walks from `x`, so a
    path that leads everywhere says little. Under a softmax the rules are a mixture, in which the 1
    stands for an answer that no rule finds. Steps and walks are as in `path_products`.

    A batch has the columns "concept" and "step".

    Args:
        facts: (facts, 3), the ids of the heads, relations and tails that walks may follow.
        conclusions: (rules,), the step of each, in order.
        paths: (rules, 3) steps, padded with `OFF`.
        priors: (rules,), each `wᵣ` before training. The logarithm of a factor on it is learned.
    """

    scored = ("concept",)

    def __init__(
        self,
        facts: IntArray,
        *,
        concepts: int,
        relations: int,
        conclusions: IntArray,
        paths: IntArray,
        priors: FloatArray,
    ) -> None:
        self.facts = facts
        self.concepts = concepts
        self.relations = relations
        self.conclusions = conclusions
        self.paths = paths
        self.priors = priors
        self._check()

    @cached_property
    def links(self) -> Links:
        """The facts' adjacency matrices."""
        return links_of(self.facts, self.concepts, self.relations)

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        # With a row for each rule, AdaGrad gives each its own rate.
        return {"log_factors": Parameter((len(self.paths), 1))}

    def wire(self, batch: Batch) -> Wiring:
        if batch.shortlist is not None:
            raise ValueError("PathRules needs all concepts scored: give no negatives")
        return Wiring(batch.runs(1), values=self._questions(batch["concept"], batch["step"]))

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        questions: _Questions = operands.values
        log_factors = operands.dense["log_factors"]
        weights = self.weights(log_factors)
        walks = room_for_walks(self.links)
        totals = np.ones((len(questions.sources), self.concepts), log_factors.dtype)
        _add_evidence(self.links, self.paths, questions, weights, walks, totals)

        def backward(residual: FloatArray) -> Operands:
            d_weights = self._summed_evidence(questions, residual / totals)
            return Operands(dense={"log_factors": (weights * d_weights)[:, None]})

        return np.log(totals), backward

    def weights(self, log_factors: FloatArray) -> FloatArray:
        """(rules,): each `wᵣ`, from the part's parameter."""
        weights: FloatArray = self.priors * np.exp(log_factors[:, 0], dtype=np.float64)
        return weights

    def evidence(self, source: int, step: int, answer: int) -> FloatArray:
        """(rules,): each `eᵣ`, which is 0 for the rules of other steps."""
        picked = np.zeros((1, self.concepts), np.float32)
        picked[0, answer] = 1
        return self._summed_evidence(self._questions(np.array([source]), np.array([step])), picked)

    def _summed_evidence(self, questions: _Questions, table: FloatArray) -> FloatArray:
        """(rules,): each one's evidence, summed with the weights of a table (sites, concepts)."""
        sums = np.zeros(len(self.paths))
        _sum_evidence(self.links, self.paths, questions, table, room_for_walks(self.links), sums)
        return sums

    def _questions(self, sources: IntArray, steps: IntArray) -> _Questions:
        if not _are_within(sources, 0, self.concepts):
            raise ValueError(f"PathRules was asked about a concept beyond its {self.concepts}")
        firsts = self.conclusions.searchsorted(steps)
        stops = self.conclusions.searchsorted(steps, side="right")
        return _Questions(sources.astype(np.int64), firsts, stops)

    def _check(self) -> None:
        """Kernels trust these arrays, and a file may have given them."""
        rules = len(self.conclusions)
        steps = 2 * self.relations
        shapes = (self.facts.shape[1:], self.conclusions.shape, self.paths.shape, self.priors.shape)
        if shapes != ((3,), (rules,), (rules, MOST_STEPS), (rules,)):
            raise ValueError(f"the arrays of PathRules do not fit each other: {shapes}")
        if not (
            _are_within(self.facts[:, ::2], 0, self.concepts)
            and _are_within(self.facts[:, 1], 0, self.relations)
            and _are_within(self.paths, OFF, steps)
            and _are_within(self.conclusions, 0, steps)
        ):
            raise ValueError("a fact or a rule of PathRules holds an id that has no name")
        is_padding = self.paths == OFF
        if is_padding[:, 0].any() or (is_padding[:, :-1] & ~is_padding[:, 1:]).any():
            raise ValueError("a path of PathRules must have a step, and its padding at the end")
        are_positive = np.isfinite(self.priors).all() and (self.priors > 0).all()
        if (np.diff(self.conclusions) < 0).any() or not are_positive:
            raise ValueError("the rules of PathRules must be in order, with positive priors")


def _are_within(ids: IntArray, least: int, stop: int) -> bool:
    return ids.dtype.kind == "i" and bool(((ids >= least) & (ids < stop)).all())


@in_place
def _add_evidence(
    links: Links,
    paths: IntArray,
    questions: _Questions,
    weights: FloatArray,
    walks: Walks,
    totals: FloatArray,
) -> None:
    """Add `Σᵣ wᵣ · eᵣ` to totals (sites, concepts)."""
    for site in range(len(totals)):
        for rule in range(questions.firsts[site], questions.stops[site]):
            row = follow(links, questions.sources[site], paths[rule], walks)
            weight = weights[rule] * _evidence_of_a_walk(walks, row)
            for place in range(walks.sizes[row]):
                concept = walks.reached[row, place]
                totals[site, concept] += weight * walks.counts[row, concept]


@in_place
def _sum_evidence(
    links: Links,
    paths: IntArray,
    questions: _Questions,
    table: FloatArray,
    walks: Walks,
    sums: FloatArray,
) -> None:
    """The gradient of `_add_evidence`'s weights. Walks are too many to keep, so it repeats them."""
    for site in range(len(table)):
        for rule in range(questions.firsts[site], questions.stops[site]):
            row = follow(links, questions.sources[site], paths[rule], walks)
            summed = 0.0
            for place in range(walks.sizes[row]):
                concept = walks.reached[row, place]
                summed += table[site, concept] * walks.counts[row, concept]
            sums[rule] += summed * _evidence_of_a_walk(walks, row)


@phase
def _evidence_of_a_walk(walks: Walks, row: int) -> float:
    total = 0
    for place in range(walks.sizes[row]):
        total += walks.counts[row, walks.reached[row, place]]
    return 1 / math.sqrt(max(total, 1))
