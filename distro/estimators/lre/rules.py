"""Rules read out of the matrices: `aunt(x) ≈ wife(uncle(x))` where `R_aunt ≈ R_wife · R_uncle`."""

from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.estimators.lre.ranking import Embedding

_MOST_RELATIONS = 50  # The search is cubic in them.
_PROBES = 16
_CANDIDATES = 12
_RULES_A_RELATION = 3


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
        return f"{self.relation}(x) ≈ {'('.join(reversed(self.path))}(x{')' * len(self.path)}"


def find_rules(embedding: Embedding, least_confidence: float) -> list[Rule]:
    """The matrices propose rules for the commonest binary relations, and the facts judge them."""
    from scipy.sparse import csr_array

    facts, vectors = embedding.facts, embedding.models[0].vectors("concept")
    commonest = np.argsort(-np.bincount(facts.table[:, -2]), kind="stable")
    relations = commonest[facts.arities[commonest] == 1][:_MOST_RELATIONS].tolist()
    matrices = np.array([embedding.matrix(relation) for relation in relations])
    if not relations or matrices.shape[1] != matrices.shape[2]:  # NLRE's do not multiply.
        return []
    links: list[Any] = []
    for relation in relations:
        heads, tails = facts.table[facts.table[:, -2] == relation][:, [0, -1]].T
        links.append(csr_array((np.ones(len(heads), bool), (heads, tails)), (len(vectors),) * 2))
    names, rules = [facts.relations[relation] for relation in relations], []
    for target, relation in enumerate(relations):
        heads = np.flatnonzero(np.diff(links[target].indptr))
        probes = vectors[np.random.default_rng(0).permutation(heads)[:_PROBES]]
        found = []
        for path, similarity in _proposals(matrices, target, probes):
            joined = links[path[0]] @ links[path[1]] if len(path) > 1 else links[path[0]]
            loops = int(joined.diagonal().sum()) if facts.irreflexive[relation] else 0
            support = int(joined.multiply(links[target]).sum())
            confidence = support / max(joined.nnz - loops, 1)
            if support > 1 and confidence >= least_confidence:
                steps = tuple(names[step] for step in path)
                found.append(Rule(names[target], steps, similarity, support, confidence))
        rules += sorted(found, key=_doubt)[:_RULES_A_RELATION]
    return sorted(rules, key=_doubt)


def _proposals(matrices: Array, target: int, probes: Array) -> list[tuple[tuple[int, ...], float]]:
    """The paths of one or two other relations that move the probes most like the target does."""
    count, width = len(matrices), len(probes.T)
    once = probes @ matrices.transpose(0, 2, 1)  # (first, probes, d)
    twice = once.reshape(-1, width) @ matrices.transpose(0, 2, 1)  # (second, first · probes, d)
    images = np.concatenate([once[None], twice.reshape(count, *once.shape)])
    images = images.reshape(count + 1, count, -1)
    lengths = np.linalg.norm(images, axis=2) + 1e-30
    cosines = images @ images[0, target] / (lengths * lengths[0, target])
    cosines[:, target] = cosines[target + 1] = -np.inf
    proposals: list[tuple[tuple[int, ...], float]] = []
    for cell in np.argsort(-cosines, axis=None)[:_CANDIDATES].tolist():
        second, first = divmod(cell, count)
        if cosines[second, first] > 0:
            path = (first, second - 1) if second else (first,)
            proposals.append((path, float(cosines[second, first])))
    return proposals


def _doubt(rule: Rule) -> tuple[float, float]:
    """Confidence discounted for a small support, then similarity; negated."""
    return -rule.confidence * rule.support / (rule.support + 2), -rule.similarity
