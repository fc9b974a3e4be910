"""The LRE paper's experiments on families: its claim, its method, and our default."""

import logging
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from random import Random
from statistics import mean, median
from typing import Any, NamedTuple, TypeAlias

from distrolearn import LRE
from distrolearn.base.types import Report
from distrolearn.datasets import family_tree, large_family

Fact: TypeAlias = tuple[str, str, str]
"""(person, relation, relative)"""
Query: TypeAlias = tuple[str, str]
"""(person, relation)"""

_log = logging.getLogger(__name__)

PUBLISHED: dict[str, Any] = {
    "optimiser": "cg",
    "vector_decay": 0,
    "matrix_decay": 0,
    "no_self": False,
    "restarts": 3,  # The paper has none. With some, one unlucky start does not decide.
    "committee": 1,
    "rule_steps": 0,
}
"""The settings of `LRE` that switch off all that the paper lacks."""

_FLOOR = 0.3  # The paper says only that α must not reach 0.
_HELD_OUT_FROM_THE_FAMILY_TREE = (28, 40)
# Of the 644 triplets of its large family, the paper holds out 120, and validates on 30 of those.
_SHARE_HELD_OUT = 120 / 644
_SHARE_FOR_VALIDATION = 30 / 644


class Split(NamedTuple):
    """`unanswerable` holds the validation set's negative queries."""

    train: list[Fact]
    validation: list[Fact]
    unanswerable: list[Fact]


def family_tree_experiment(
    data: Path | None = None, *, splits: int = 20, **settings: Any
) -> Report:
    """Complete all 112 triplets, of which 28 or 40 were left out.

    Here and below, `settings` override those of every `LRE`.
    """
    facts = family_tree()
    methods: dict[str, dict[str, Any]] = {
        "D as published, 3D": PUBLISHED | {"dim": 3, "alpha": 1.0},
        "G as published, 3D": PUBLISHED | {"dim": 3, "alpha": _FLOOR},
        "default": {},
    }
    rows = []
    for count, method in product(_HELD_OUT_FROM_THE_FAMILY_TREE, methods):
        _log.info("family-tree: %s, %d held out", method, count)
        errors = []
        held_out_errors = 0
        for seed in range(splits):
            train = leave_out(facts, count, Random(seed))
            model = LRE(seed=seed, **methods[method] | settings).fit(train)
            wrong = wrong_facts(model, facts)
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


def dont_know_experiment(data: Path | None = None, *, splits: int = 40, **settings: Any) -> Report:
    """Answer all 288 queries, 184 of them with "don't know"."""
    facts = family_tree()
    drawn = [_split_each_relation(facts, Random(seed)) for seed in range(splits)]
    claim = "from 88 triplets and a validation set of 12 and 12, all 288 queries are right"
    results = _compare(facts, drawn, dim=3, settings=settings)
    return {"claim": claim, "splits": splits, "results": results}


def large_family_experiment(
    data: Path | None = None, *, splits: int = 10, **settings: Any
) -> Report:
    """The same on 49 people, with the paper's shares of training and validation triplets."""
    facts = large_family()
    held_out = round(_SHARE_HELD_OUT * len(facts))
    drawn = [_split_at_random(facts, held_out, Random(seed)) for seed in range(splits)]
    return {
        "claim": "almost all queries are right, and most errors make people their own sibling",
        "splits": splits,
        "triplets": len(facts),
        "held_out": held_out,
        "results": _compare(facts, drawn, dim=6, settings=settings),
    }


def leave_out(facts: Sequence[Fact], count: int, generator: Random) -> list[Fact]:
    """All but `count` random facts, among which every name still occurs."""
    while True:
        train = generator.sample(facts, len(facts) - count)
        if _names(train) == _names(facts):
            return train


def wrong_facts(model: LRE, facts: Sequence[Fact]) -> list[Fact]:
    """The facts whose answer is not strictly more probable than every wrong one."""
    wrong = []
    for query, answers in _answers(facts).items():
        probabilities = model.probabilities(*query, "?")
        rival = max(probabilities[name] for name in model.concepts_ if name not in answers)
        wrong += [(*query, answer) for answer in sorted(answers) if probabilities[answer] <= rival]
    return wrong


def wrong_queries(model: LRE, facts: Sequence[Fact]) -> dict[Query, set[str]]:
    """The people who beat "don't know", for each query at which they are not the true set."""
    answers = _answers(facts)
    wrong = {}
    for query in product(model.concepts_, model.relations_):
        probabilities = model.probabilities(*query, "?")
        said = {name for name in model.concepts_ if probabilities[name] > probabilities[None]}
        if said != answers.get(query, set()):
            wrong[query] = said
    return wrong


def _split_each_relation(facts: Sequence[Fact], generator: Random) -> Split:
    """Hold out two facts of each relation. Validate on one, and on a query with no answer."""
    facts_of = _by_relation(facts)
    train: list[Fact] = []
    while _names(train) != _names(facts):
        pairs = [generator.sample(own, 2) for own in facts_of]
        train = [fact for fact in facts if not any(fact in pair for pair in pairs)]
    validation = [first for first, _ in pairs]
    negatives = [generator.choice(own) for own in _by_relation(_unanswerable(facts))]
    return Split(train, validation, negatives)


def _split_at_random(facts: Sequence[Fact], held_out: int, generator: Random) -> Split:
    """Validate on some of the facts held out, and on as many queries with no answer."""
    train = leave_out(facts, held_out, generator)
    count = round(_SHARE_FOR_VALIDATION * len(facts))
    validation = generator.sample([fact for fact in facts if fact not in train], count)
    return Split(train, validation, generator.sample(_unanswerable(facts), count))


def _compare(
    facts: Sequence[Fact], splits: Sequence[Split], dim: int, settings: dict[str, Any]
) -> list[Report]:
    """Equation 3 needs the validation set to itself. The default rule can train on it."""
    _log.info("%d splits of %d triplets: as published", len(splits), len(facts))
    published = []
    for seed, split in enumerate(splits):
        model = LRE(dim=dim, alpha=_FLOOR, seed=seed, **PUBLISHED | settings).fit(split.train)
        published.append(model.calibrate(split.validation + split.unanswerable))

    _log.info("%d splits of %d triplets: default", len(splits), len(facts))
    default = []
    for seed, split in enumerate(splits):
        default.append(LRE(seed=seed, **settings).fit(split.train + split.validation))

    tests = [sorted(set(facts) - {*split.train, *split.validation}) for split in splits]
    return [
        _summary("G and F as published", published, facts, tests),
        _summary("default", default, facts, tests),
        _repeating(facts, tests),
    ]


def _repeating(facts: Sequence[Fact], tests: Sequence[Sequence[Fact]]) -> Report:
    """For scale: a table of the facts that the default trains on, which infers nothing."""
    queries = len(_answers(facts)) + len(_unanswerable(facts))
    queries_wrong = [len(_answers(test)) for test in tests]
    return {"method": "repeating the known", **_tally(queries, queries_wrong), "test_found": 0.0}


def _tally(queries: int, queries_wrong: Sequence[int]) -> Report:
    """From the number of wrong queries in each split."""
    return {
        "queries": queries,
        "perfect_splits": queries_wrong.count(0),
        "median_right": 1 - median(queries_wrong) / queries,
        "median_wrong": float(median(queries_wrong)),
        "most_wrong": max(queries_wrong),
    }


def _summary(
    method: str, models: Sequence[LRE], facts: Sequence[Fact], tests: Sequence[Sequence[Fact]]
) -> Report:
    """The errors of one method, which has a model for each split's test facts."""
    queries_wrong = []
    own_relatives = []
    triplets_wrong = []
    found = []
    for model, test in zip(models, tests, strict=True):
        wrong = wrong_queries(model, facts)
        for person, relation, relative in test:
            found.append((person, relation) not in wrong or relative in wrong[person, relation])
        queries_wrong.append(len(wrong))
        own_relatives.append(sum(person in said for (person, _), said in wrong.items()))
        triplets_wrong.append(len(wrong_facts(model, facts)))
    return {
        "method": method,
        **_tally(len(models[0].concepts_) * len(models[0].relations_), queries_wrong),
        "test_found": float(mean(found)),
        "mean_own_relative": float(mean(own_relatives)),
        "mean_triplets_wrong": float(mean(triplets_wrong)),
    }


def _answers(facts: Iterable[Fact]) -> dict[Query, set[str]]:
    answers: dict[Query, set[str]] = {}
    for person, relation, relative in facts:
        answers.setdefault((person, relation), set()).add(relative)
    return answers


def _by_relation(facts: Iterable[Fact]) -> list[list[Fact]]:
    """The facts in groups, in the order of their relations' names."""
    groups: dict[str, list[Fact]] = {}
    for person, relation, relative in facts:
        groups.setdefault(relation, []).append((person, relation, relative))
    return [groups[relation] for relation in sorted(groups)]


def _unanswerable(facts: Sequence[Fact]) -> list[Fact]:
    people = sorted({person for person, _, _ in facts})
    relations = sorted({relation for _, relation, _ in facts})
    answered = _answers(facts)
    return [(*query, "?") for query in product(people, relations) if query not in answered]


def _names(facts: Iterable[Fact]) -> set[str]:
    return {name for fact in facts for name in fact}
