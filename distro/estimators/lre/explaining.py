"""The rules and the facts behind an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.strings import printable
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre.completion import completions
from distrolearn.estimators.lre.dont_know import DontKnow
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.path_rules import NO_RULES_LEARNED, PathRule, named_rule
from distrolearn.estimators.lre.queries import as_steps
from distrolearn.estimators.lre.reasoner import Reasoner
from distrolearn.estimators.lre.rows import ASKED, Row

_REASONS_PRINTED = 15


class Reason(NamedTuple):
    """A rule that leads to the answer.

    Attributes:
        share: Its share of all the rules' weighted evidence for this answer.
        facts: One of the walks by which it does, in order.
        inferred: Those of them that are no training facts, but were completed by the embedding.
    """

    rule: PathRule
    share: float
    facts: tuple[Row, ...]
    inferred: tuple[Row, ...]


@dataclass(frozen=True, repr=False)
class FactExplanation:
    """Why a model believes a fact as much as it does. Print it for the strongest reasons.

    Attributes:
        is_answer: Whether it beats "don't know".
        is_known: Whether it is a training fact. No reason makes use of the fact itself.
        distance: The embedding's squared distance, or None if nothing may be its own answer.
        pull: How much nearer the rules put this answer than one that no fact and no rule leads to.
        reasons: The strongest come first.
        note: Why there are none, or that they have no say in the answer.
    """

    fact: Row
    probability: float
    is_answer: bool
    is_known: bool
    distance: float | None
    pull: float
    reasons: list[Reason]
    note: str | None

    def lines(self, count: int = _REASONS_PRINTED) -> list[str]:
        """A heading, the `count` strongest reasons with their facts, and the share of the rest."""
        lines = [f"{_written(self.fact)}: {self._verdict()}, probability {self.probability:.3f}"]
        if self.distance is not None:
            lines.append(f"squared distance {self.distance:.2f}, rules {-self.pull + 0:+.2f}")
        for rule, share, facts, inferred in self.reasons[:count]:
            steps = (_written(fact) + " (inferred)" * (fact in inferred) for fact in facts)
            lines.append(f"{share:5.0%}  {rule}, confidence {rule.confidence:.2f}")
            lines.append(f"       {'; '.join(steps)}")
        if rest := self.reasons[count:]:
            lines.append(f"{sum(reason.share for reason in rest):5.0%}  {len(rest)} more")
        if self.note:
            lines.append(self.note)
        return list(map(printable, lines))

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _verdict(self) -> str:
        if self.is_known:
            return "a training fact"
        return "inferred" if self.is_answer else "not an answer"


def explain(embedding: Embedding, dont_know: DontKnow, row: Row) -> FactExplanation:
    """A `?` stands for the likeliest name, even if "don't know" is likelier still."""
    facts = embedding.facts
    question = facts.question(row)
    (completion,) = completions(embedding, dont_know, [question])
    name = next(iter(completion.best(1))) if ASKED in row else row[-1]
    fact = tuple(name if cell == ASKED else cell for cell in row)

    ids = facts.number([fact])
    asks_for_a_relation = question.column == ids.relation_column
    column = ids.answer_column if asks_for_a_relation else question.column
    answer = int(ids.table[0, column])
    without_rules = Embedding(facts, embedding.models)
    distance = float(without_rules.distances_in_column(ids, column)[0, answer])

    reasoner = embedding.reasoner
    reasons = []
    pull = 0.0
    note: str | None = NO_RULES_LEARNED
    if reasoner is not None:
        sources, steps = as_steps(ids, column)
        reasons = _reasons(reasoner, facts, int(sources[0]), int(steps[0]), answer)
        pull = float(reasoner.pulls(sources, steps)[0, answer])
        note = _note(reasoner, int(steps[0]), int(ids.arity[0]), reasons)
    return FactExplanation(
        fact=fact,
        probability=float(completion.probabilities[completion.names.index(name)]),
        is_answer=name in completion.answers(),
        is_known=_is_known(facts, fact),
        distance=distance if np.isfinite(distance) else None,
        pull=pull,
        reasons=reasons,
        note=note,
    )


def _reasons(reasoner: Reasoner, facts: Facts, source: int, step: int, answer: int) -> list[Reason]:
    part = reasoner.part
    evidence = reasoner.weights * part.evidence(source, step, answer)
    leading = np.flatnonzero(evidence)
    reasons = []
    for rule in leading[np.argsort(-evidence[leading], kind="stable")].tolist():
        path = part.paths[rule][part.paths[rule] != OFF].tolist()
        walk = _facts_of_a_walk(path, next(part.links.walks([source], path, answer)))
        names = [_named(facts, triplet) for triplet in walk]
        inferred = [fact for fact in names if not _is_known(facts, fact)]
        share = float(evidence[rule] / evidence.sum())
        reasons.append(
            Reason(named_rule(reasoner, facts, rule), share, tuple(names), tuple(inferred))
        )
    return reasons


def _facts_of_a_walk(path: Sequence[int], concepts: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each as it is stated, whichever way the walk takes it."""
    triplets = []
    for step, (source, target) in zip(path, pairwise(concepts), strict=True):
        relation, is_backward = divmod(step, 2)
        triplets.append((target, relation, source) if is_backward else (source, relation, target))
    return triplets


def _named(facts: Facts, triplet: tuple[int, int, int]) -> Row:
    head, relation, tail = triplet
    return facts.concepts[head], facts.relations[relation], facts.concepts[tail]


def _is_known(facts: Facts, fact: Row) -> bool:
    """By a search, since `Facts.holds` sorts the whole graph."""
    ids = facts.number([fact])
    return bool(facts.answer_sets(ids.answer_column).table(ids)[0, ids.answer[0]])


def _note(reasoner: Reasoner, step: int, arity: int, reasons: list[Reason]) -> str | None:
    if arity > 1:
        return "path rules are only for facts of one argument"
    if step not in reasoner.part.conclusions:
        return "the model has no path rule for this relation"
    if not reasons:
        return "no path rule leads to this answer"
    if not reasoner.gains[step]:
        return "these rules have no say in the answer, since no dev set showed that they help"
    return None


def _written(fact: Row) -> str:
    *arguments, relation, answer = fact
    return f"{relation}({', '.join(arguments)}) = {answer}"
