"""Rules read out of the matrices: `aunt(x) ≈ wife(uncle(x))` where `R_aunt ≈ R_wife · R_uncle`."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import matmul
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.facts import Facts
from distrolearn.parts.relation_maps import RelationMaps

if TYPE_CHECKING:
    from scipy.sparse import csr_array

AnyRule = TypeVar("AnyRule")

_MOST_RELATIONS = 50  # The search is cubic in them.
_PROBES = 16  # The concepts on which two maps are compared.
_PROPOSALS_A_RELATION = 12
_RULES_A_RELATION = 3
_LEAST_SUPPORT = 2
_PRIOR_COUNTEREXAMPLES = 2  # They lower the rank of a rule with little support.
_TINY = 1e-30  # Keeps an image of zeros from being divided by zero.


class Rule(NamedTuple):
    """`relation(x) ≈ path[-1](… path[0](x))`.

    Attributes:
        similarity: The cosine between the two sides' images of concepts that have the relation.
        support: The pairs that the path joins in the training facts, and the relation does too.
        confidence: Their share of all the pairs that the path joins.
    """

    relation: str
    path: tuple[str, ...]
    similarity: float
    support: int
    confidence: float

    def __str__(self) -> str:
        return as_equation(self.relation, self.path)


class Listing(NamedTuple, Generic[AnyRule]):
    """Some rules, or else the reason why there are none."""

    rules: list[AnyRule]
    why_none: str | None


def as_equation(relation: str, path: Sequence[str]) -> str:
    """Such as `aunt(x) ≈ wife(uncle(x))`."""
    term = "x"
    for step in path:
        term = f"{step}({term})"
    return f"{relation}(x) ≈ {term}"


def too_unsure(surest: str, confidence: float, least_confidence: float) -> str:
    """Why no rule is listed, if the surest falls short."""
    return f"the surest, {surest}, has a confidence of {confidence:.3f}, below {least_confidence}"


def find_rules(embedding: Embedding, least_confidence: float) -> Listing[Rule]:
    """The matrices propose rules for the commonest binary relations, and the facts judge them."""
    facts = embedding.facts
    commonest = np.argsort(-np.bincount(facts.ids.relation), kind="stable")
    relations = commonest[facts.arities[commonest] == 1][:_MOST_RELATIONS]
    if not len(relations):
        return _none("no relation has just one argument")
    maps = embedding.maps(relations)
    if maps.layer is not None:
        return _none("with hidden units, they do not multiply")
    vectors = embedding.models[0].vectors("concept")
    names = [facts.relations[relation] for relation in relations]
    links = [_adjacency(facts, relation) for relation in relations]

    rules = []
    supported = []
    for target, relation in enumerate(relations):
        heads = np.flatnonzero(links[target].sum(axis=1))
        probes = vectors[np.random.default_rng(0).permutation(heads)[:_PROBES]]
        found = []
        for path, similarity in _proposals(maps, target, probes):
            joined = reduce(matmul, [links[step] for step in path])
            support, confidence = _evidence(joined, links[target], facts.irreflexive[relation])
            if support >= _LEAST_SUPPORT:
                steps = tuple(names[step] for step in path)
                found.append(Rule(names[target], steps, similarity, support, confidence))
        supported += found
        sure = [rule for rule in found if rule.confidence >= least_confidence]
        rules += sorted(sure, key=_merit, reverse=True)[:_RULES_A_RELATION]
    if not supported:
        return _none(f"none that they propose holds for {_LEAST_SUPPORT} facts")
    if not rules:
        surest = max(supported, key=lambda rule: rule.confidence)
        return _none(too_unsure(str(surest), surest.confidence, least_confidence))
    return Listing(sorted(rules, key=_merit, reverse=True), None)


def _none(cause: str) -> Listing[Rule]:
    return Listing([], f"the matrices hold no rule: {cause}. Path rules are listed apart")


def _adjacency(facts: Facts, relation: int) -> "csr_array[np.bool_]":
    """(concepts, concepts): whether the relation joins a head to a tail."""
    from scipy.sparse import csr_array

    own = facts.ids.take(facts.ids.relation == relation)
    shape = (len(facts.concepts), len(facts.concepts))
    return csr_array((np.ones(len(own), np.bool_), (own.head, own.answer)), shape)


def _proposals(
    maps: RelationMaps, target: int, probes: FloatArray
) -> Iterator[tuple[tuple[int, ...], float]]:
    """The paths of one or two other relations that move the probes most like the target does."""
    count = len(maps.matrices)
    once = maps.images(probes)  # (first, probes, dimension)
    twice = maps.images(once.reshape(-1, probes.shape[1]))  # (second, first · probes, dimension)

    # Row 0 holds the paths of one step, and row 1 + s those whose second step is s.
    images = np.concatenate([once.reshape(1, count, -1), twice.reshape(count, count, -1)])
    lengths = np.linalg.norm(images, axis=2) + _TINY
    cosines = images @ images[0, target] / (lengths * lengths[0, target])
    cosines[:, target] = -np.inf
    cosines[1 + target] = -np.inf

    for cell in np.argsort(-cosines, axis=None)[:_PROPOSALS_A_RELATION].tolist():
        row, first = divmod(cell, count)
        path = (first,) if row == 0 else (first, row - 1)
        if cosines[row, first] > 0:
            yield path, float(cosines[row, first])


def _evidence(
    joined: "csr_array[np.bool_]", true: "csr_array[np.bool_]", irreflexive: bool
) -> tuple[int, float]:
    """The support and the confidence of a path that joins these pairs."""
    support = int(joined.multiply(true).sum())
    conclusions = joined.nnz
    if irreflexive:  # The model would never draw these.
        conclusions -= int(joined.diagonal().sum())
    return support, support / max(conclusions, 1)


def _merit(rule: Rule) -> tuple[float, float]:
    """Confidence, discounted for a small support, and then similarity."""
    discounted = rule.confidence * rule.support / (rule.support + _PRIOR_COUNTEREXAMPLES)
    return discounted, rule.similarity
