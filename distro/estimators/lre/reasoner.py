"""Trained path rules, and what they add to LRE's distances."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.softmax import softmax
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.estimators.lre.facts import Facts
from distrolearn.model import Model
from distrolearn.parts.path_rules import PathRules


@dataclass(frozen=True, kw_only=True, eq=False)
class Reasoner:
    """Judges every concept as the answer to questions, each of a `step` from a `source`.

    The rules and the embedding are a product of experts: an answer's squared distance grows by
    `gain · −log p`, where `p` is its probability under the rules alone.

    Attributes:
        model: One of a `PathRules` alone.
        support, confidence: (rules,), as the search found them.
        gains: (steps,), at least 0.
        link_costs: (steps,): how much farther an answer is if a fact of any other step joins it to
            the source. It is high where relations exclude each other, and may be below 0.
    """

    model: Model
    support: FloatArray
    confidence: FloatArray
    gains: FloatArray
    link_costs: FloatArray

    def __post_init__(self) -> None:
        by_rule = {self.support.shape, self.confidence.shape, self.part.priors.shape}
        by_step = {self.gains.shape, self.link_costs.shape, (2 * self.part.relations,)}
        if len(by_rule) != 1 or len(by_step) != 1:
            raise ValueError("the figures of the rules do not match their number")
        figures = (self.support, self.confidence, self.gains, self.link_costs)
        if not all(np.isfinite(each).all() for each in figures) or (self.gains < 0).any():
            raise ValueError("the figures of the rules must be finite, and no gain below 0")

    @property
    def part(self) -> PathRules:
        """The rules, and the facts that they follow."""
        (part,) = self.model.parts
        if not isinstance(part, PathRules):
            raise ValueError(f"the rules are a {type(part).__name__}, not PathRules")
        return part

    @property
    def weights(self) -> FloatArray:
        """(rules,): that of each in the part's sum."""
        return self.part.weights(self.model.weights_of(self.part)["log_factors"])

    def suits(self, facts: Facts) -> bool:
        """Whether it has the concepts and the relations of these facts."""
        part = self.part
        sizes = (part.concepts, len(self.model.labels_["concept"].names), part.relations)
        return sizes == (len(facts.concepts), len(facts.concepts), len(facts.relations))

    def scores(self, sources: IntArray, steps: IntArray) -> FloatArray:
        """(questions, concepts): the part's scores, which are 0 where no rule leads."""
        graphs = self.model.graphs(as_batch(sources, steps))
        return np.concatenate([graph.unary() for graph in graphs])

    def linked(self, sources: IntArray, steps: IntArray) -> BoolArray:
        """(questions, concepts): whether a fact of another step joins the two."""
        return self.part.links.neighbours(sources, but_for=steps)

    def has_a_say(self, steps: IntArray) -> bool:
        """Whether any of these steps has `penalties` that are not 0."""
        return bool(self.gains[steps].any() or self.link_costs[steps].any())

    def pulls(self, sources: IntArray, steps: IntArray) -> FloatArray:
        """(questions, concepts): the `penalties` of a concept that nothing leads to, less each."""
        support = self.gains[steps, None] * self.scores(sources, steps)
        pulls: FloatArray = support - self.link_costs[steps, None] * self.linked(sources, steps)
        return pulls

    def penalties(self, sources: IntArray, steps: IntArray) -> FloatArray:
        """(questions, concepts): what the distances gain. Like them, it is never below 0."""
        scores = self.scores(sources, steps)
        log_partition, _ = softmax(scores)
        penalties = np.subtract(log_partition[:, None], scores, out=scores)
        penalties *= self.gains[steps, None]

        costs = self.link_costs[steps, None]
        if not costs.any():
            return penalties
        # A reward for the linked concepts is a cost for all the others.
        pays = self.linked(sources, steps) == (costs > 0)
        return np.add(penalties, np.abs(costs), out=penalties, where=pays)


def as_batch(sources: IntArray, steps: IntArray) -> Batch:
    """An instance for each question."""
    return Batch(np.ones(len(steps), np.int64), columns={"concept": sources, "step": steps})
