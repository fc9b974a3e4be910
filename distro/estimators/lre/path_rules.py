"""A model's path rules in the names of their relations."""

from typing import NamedTuple

import numpy as np

from distrolearn.core.targets import OFF
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.reasoner import Reasoner
from distrolearn.estimators.lre.rule_search import discounted
from distrolearn.estimators.lre.rules import Listing, as_equation, too_unsure

NO_RULES_LEARNED = "the model learned no path rules: train it with rule_steps of 1 to 3"


class PathRule(NamedTuple):
    """`relation(x) ≈ path[-1](… path[0](x))`, where no concept on the way comes twice.

    A name that ends in `⁻¹` leads from tail to head. On a large graph the figures are estimates.

    Attributes:
        support: The pairs that the path joins, and the relation does too.
        confidence: Their share of the pairs that the path joins, where `x` has the relation.
    """

    relation: str
    path: tuple[str, ...]
    support: int
    confidence: float

    def __str__(self) -> str:
        return as_equation(self.relation, self.path)


def list_path_rules(
    reasoner: Reasoner | None, facts: Facts, least_confidence: float
) -> Listing[PathRule]:
    """The rules that answer for tails, surest first."""
    if reasoner is None:
        return Listing([], NO_RULES_LEARNED)
    part = reasoner.part
    if not len(part.facts):
        return _none("no relation joins one concept to another")
    for_tails = np.flatnonzero(part.conclusions % 2 == 0)
    if not len(for_tails):
        least = defaults.LEAST_SUPPORT
        return _none(f"no path of other facts joins the ends of {least} facts of a relation")

    merit = discounted(reasoner.confidence[for_tails], reasoner.support[for_tails])
    lengths = (part.paths[for_tails] != OFF).sum(1)
    in_order = for_tails[np.lexsort((lengths, -merit))]
    sure = in_order[reasoner.confidence[in_order] >= least_confidence]
    if not len(sure):
        best = named_rule(reasoner, facts, int(for_tails[reasoner.confidence[for_tails].argmax()]))
        return _none(too_unsure(str(best), best.confidence, least_confidence))
    return Listing([named_rule(reasoner, facts, rule) for rule in sure.tolist()], None)


def named_rule(reasoner: Reasoner, facts: Facts, rule: int) -> PathRule:
    """The rule of this index."""
    part = reasoner.part
    return PathRule(
        relation=_name_of(int(part.conclusions[rule]), facts),
        path=tuple(_name_of(step, facts) for step in part.paths[rule].tolist() if step != OFF),
        support=round(reasoner.support[rule]),
        confidence=float(reasoner.confidence[rule]),
    )


def _none(cause: str) -> Listing[PathRule]:
    return Listing([], f"there is no path rule to list: {cause}")


def _name_of(step: int, facts: Facts) -> str:
    relation, is_backward = divmod(step, 2)
    return facts.relations[relation] + ("⁻¹" if is_backward else "")
