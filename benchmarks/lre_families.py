"""The LRE paper's experiments on families: its claim, its method, and our default."""

import logging
import random
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

from distrolearn import LRE
from distrolearn.datasets import family_tree, large_family

Fact = tuple[str, str, str]
Report = dict[str, Any]

_log = logging.getLogger(__name__)

# The paper has no restarts. It gets some here, so that one unlucky start does not decide.
PUBLISHED: dict[str, Any] = {
    "optimiser": "cg", "vector_decay": 0, "matrix_decay": 0, "no_self": False, "restarts": 3,
    "committee": 1,
}  # fmt: skip
_FLOOR = 0.3  # The paper says only that α must not reach 0.


class Split(NamedTuple):
    """`unanswerable` holds the validation set's negative queries."""

    train: list[Fact]
    validation: list[Fact]
    unanswerable: list[Fact]


def family_tree_experiment(data: Path | None = None, *, splits: int = 20) -> Report:
    """Complete all 112 triplets, of which 28 or 40 were left out."""
    facts, rows = family_tree(), []
    methods = {
        "D as published, 3D": PUBLISHED | {"dim": 3, "alpha": 1.0},
        "G as published, 3D": PUBLISHED | {"dim": 3, "alpha": _FLOOR},
        "default": {},
    }
    for count, (method, settings) in product((28, 40), methods.items()):
        _log.info("family-tree: %s, %d held out", method, count)
        errors, held_out_errors = [], 0
        for seed in range(splits):
            train = leave_out(facts, count, random.Random(seed))
            wrong = wrong_facts(LRE(seed=seed, **settings).fit(train), facts)
            errors.append(len(wrong))
            held_out_errors += len(set(wrong) - set(train))
        rows.append(
            {
                "held_out": count,
                "method": method,
                "perfect_splits": errors.count(0),
                "mean_errors": float(mean(errors)),
                "held_out_right": 1 - held_out_errors / (count * splits),
            }
        )
    claim = "with 28 held out, G generally completes all 112 triplets, and does far better than D"
    return {"claim": claim, "splits": splits, "results": rows}


def dont_know_experiment(data: Path | None = None, *, splits: int = 40) -> Report:
    """Answer all 288 queries, 184 of them with "don't know"."""
    facts, drawn = family_tree(), []
    relations = sorted({fact[1] for fact in facts})
    for generator in map(random.Random, range(splits)):
        train: list[Fact] = []
        while _names(train) != _names(facts):
            pairs = [generator.sample([f for f in facts if f[1] == r], 2) for r in relations]
            train = [fact for fact in facts if not any(fact in pair for pair in pairs)]
        empty = _unanswerable(facts)
        negatives = [generator.choice([q for q in empty if q[1] == r]) for r in relations]
        drawn.append(Split(train, [pair[0] for pair in pairs], negatives))
    claim = "from 88 triplets and a validation set of 12 and 12, all 288 queries are right"
    return {"claim": claim, "splits": splits, "results": _compare(facts, drawn, 3)}


def large_family_experiment(data: Path | None = None, *, splits: int = 10) -> Report:
    """The same on 49 people, with the paper's shares of training and validation triplets."""
    facts, drawn = large_family(), []
    held_out, validation = (round(len(facts) * count / 644) for count in (120, 30))
    for generator in map(random.Random, range(splits)):
        train = leave_out(facts, held_out, generator)
        rest = generator.sample([fact for fact in facts if fact not in train], validation)
        drawn.append(Split(train, rest, generator.sample(_unanswerable(facts), validation)))
    return {
        "claim": "almost all queries are right, and most errors make people their own sibling",
        "splits": splits,
        "triplets": len(facts),
        "held_out": held_out,
        "results": _compare(facts, drawn, 6),
    }


def _compare(facts: list[Fact], splits: Sequence[Split], dim: int) -> list[Report]:
    """Equation 3 needs the validation set to itself. The default rule can train on it."""
    _log.info("%d splits of %d triplets: as published", len(splits), len(facts))
    settings: dict[str, Any] = PUBLISHED | {"dim": dim, "alpha": _FLOOR}
    published = [
        LRE(seed=seed, **settings).fit(train).calibrate(validation + unanswerable)
        for seed, (train, validation, unanswerable) in enumerate(splits)
    ]
    _log.info("%d splits of %d triplets: default", len(splits), len(facts))
    default = [LRE(seed=seed).fit(s.train + s.validation) for seed, s in enumerate(splits)]
    rows = []
    for method, models in (("G and F as published", published), ("default", default)):
        wrong = [wrong_queries(model, facts) for model in models]
        counts = list(map(len, wrong))
        own = [sum(person in said for (person, _), said in each.items()) for each in wrong]
        rows.append(
            {
                "method": method,
                "queries": len(models[0].concepts_) * len(models[0].relations_),
                "perfect_splits": counts.count(0),
                "median_wrong": float(median(counts)),
                "most_wrong": max(counts),
                "mean_own_relative": float(mean(own)),
                "mean_triplets_wrong": float(mean(len(wrong_facts(m, facts)) for m in models)),
            }
        )
    return rows


def leave_out(facts: Sequence[Fact], count: int, generator: random.Random) -> list[Fact]:
    """All but `count` random facts, among which every name still occurs."""
    while True:
        train = generator.sample(facts, len(facts) - count)
        if _names(train) == _names(facts):
            return train


def wrong_facts(model: LRE, facts: Sequence[Fact]) -> list[Fact]:
    """The facts whose answer is not strictly more probable than every wrong one."""
    wrong = []
    for query, answers in _answers(facts).items():
        shares = model.probabilities(*query, "?")
        rival = max(shares[name] for name in model.concepts_ if name not in answers)
        wrong += [(*query, answer) for answer in sorted(answers) if shares[answer] <= rival]
    return wrong


def wrong_queries(model: LRE, facts: Sequence[Fact]) -> dict[tuple[str, str], set[str]]:
    """The people who beat "don't know", for each query at which they are not the true set."""
    answers, wrong = _answers(facts), {}
    for query in product(model.concepts_, model.relations_):
        shares = model.probabilities(*query, "?")
        said = {name for name in model.concepts_ if shares[name] > shares[None]}
        if said != answers.get(query, set()):
            wrong[query] = said
    return wrong


def _answers(facts: Iterable[Fact]) -> dict[tuple[str, str], set[str]]:
    answers: dict[tuple[str, str], set[str]] = {}
    for person, relation, relative in facts:
        answers.setdefault((person, relation), set()).add(relative)
    return answers


def _unanswerable(facts: Sequence[Fact]) -> list[Fact]:
    people, relations = (sorted({fact[column] for fact in facts}) for column in (0, 1))
    answered = _answers(facts)
    return [(*query, "?") for query in product(people, relations) if query not in answered]


def _names(facts: Iterable[Fact]) -> set[str]:
    return {name for fact in facts for name in fact}
