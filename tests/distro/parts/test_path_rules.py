import tracemalloc
from itertools import pairwise, permutations, product

import numpy as np
import pytest

from distrolearn import Batch, LabelSet, Operands
from distrolearn.core.targets import OFF
from distrolearn.parts.path_products import links_of, reversed_paths
from distrolearn.parts.path_rules import PathRules
from distrolearn.testing import check_part

CONCEPTS = 6
RELATIONS = 2
PATHS = np.array(
    [
        [*path, *[OFF] * (3 - length)]
        for length in (1, 2, 3)
        for path in product(range(2 * RELATIONS), repeat=length)
    ]
)


def random_facts(seed):
    """With loops and repeats."""
    bounds = (CONCEPTS, RELATIONS, CONCEPTS)
    return np.random.default_rng(seed).integers(bounds, size=(30, 3), dtype=np.int32)


def every_rule(facts, **changes):
    arguments = {
        "concepts": CONCEPTS,
        "relations": RELATIONS,
        "conclusions": np.arange(len(PATHS)) * 3 // len(PATHS),
        "paths": PATHS,
        "priors": np.linspace(0.1, 2, len(PATHS)),
    }
    return PathRules(facts, **arguments | changes)


def enumerated_walks(facts, path):
    """Every run of distinct concepts that the path's steps join."""
    links = {(a, 2 * r, b) for a, r, b in facts} | {(b, 2 * r + 1, a) for a, r, b in facts}
    steps = [step for step in path if step != OFF]
    return [
        list(walk)
        for walk in permutations(range(CONCEPTS), len(steps) + 1)
        if all((a, step, b) in links for step, (a, b) in zip(steps, pairwise(walk), strict=True))
    ]


def enumerated_evidence(facts):
    """(rules, sources, answers)"""
    counts = np.zeros((len(PATHS), CONCEPTS, CONCEPTS))
    for rule, path in enumerate(PATHS):
        for walk in enumerated_walks(facts.tolist(), path):
            counts[rule, walk[0], walk[-1]] += 1
    return counts / np.sqrt(np.maximum(counts.sum(2, keepdims=True), 1))


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_is_that_of_walks_that_meet_no_concept_twice(seed):
    facts = random_facts(seed)
    part = every_rule(facts)
    expected = enumerated_evidence(facts)
    for source, step, answer in product(range(CONCEPTS), range(4), range(CONCEPTS)):
        own = expected[:, source, answer] * (part.conclusions == step)
        assert part.evidence(source, step, answer) == pytest.approx(own)


def test_the_scores_weigh_the_evidence():
    facts = random_facts(0)
    part = every_rule(facts)
    sources, steps = np.indices((CONCEPTS, 4)).reshape(2, -1)
    batch = Batch(np.ones(len(steps), np.int64), columns={"concept": sources, "step": steps})
    log_factors = np.random.default_rng(0).normal(size=(len(PATHS), 1))
    operands = Operands(dense={"log_factors": log_factors}, values=part.wire(batch).values)
    scores, _ = part.score(operands)

    weights = (part.conclusions == steps[:, None]) * part.priors * np.exp(log_factors[:, 0])
    totals = np.einsum("qr,rqa->qa", weights, enumerated_evidence(facts)[:, sources])
    assert scores == pytest.approx(np.log1p(totals))


def test_it_passes_the_checks():
    columns = {"concept": np.array([0, 3, 5, 1]), "step": np.array([0, 1, 2, 3])}
    batch = Batch(np.ones(4, np.int64), columns=columns)
    concepts = LabelSet(dim=1, names=range(CONCEPTS))
    check_part(every_rule(random_facts(1)), examples=batch, labels={"concept": concepts})


def test_the_walks_of_a_path_are_listed_and_those_of_its_reverse_go_back():
    facts = random_facts(2)
    links = links_of(facts, CONCEPTS, RELATIONS)
    for path, back in zip(PATHS[::5], reversed_paths(PATHS[::5]), strict=True):
        expected = enumerated_walks(facts.tolist(), path)
        ends = product(range(CONCEPTS), repeat=2)
        found = [w for a, b in ends for w in links.walks([a], path[path != OFF].tolist(), b)]
        assert sorted(found) == expected
        assert sorted(walk[::-1] for walk in enumerated_walks(facts.tolist(), back)) == expected


def test_neighbours_leave_out_one_step():
    links = links_of(np.array([[0, 0, 1], [2, 1, 0], [0, 1, 0]]), 3, 2)
    table = links.neighbours(np.array([0, 0, 1]), but_for=np.array([0, 2, 0]))
    assert table.tolist() == [[False, False, True], [False, True, True], [True, False, False]]


def test_neighbours_take_no_memory_for_each_relation():
    links = links_of(np.array([[0, 999, 1]]), 2, 1000)
    sources = np.zeros(1000, np.int64)
    links.neighbours(sources, but_for=sources)  # Compiling takes memory too.
    tracemalloc.start()
    table = links.neighbours(sources, but_for=sources)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table[:, 1].all()
    assert peak < len(sources) * links.step_count


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"concepts": 3}, "an id that has no name"),
        ({"paths": PATHS + 1}, "an id that has no name"),
        ({"paths": PATHS[1:]}, "do not fit"),
        ({"conclusions": np.arange(len(PATHS)) % 2}, "in order"),
        ({"paths": PATHS[:, [0, 2, 1]]}, "padding at the end"),
        ({"priors": np.zeros(len(PATHS))}, "positive priors"),
    ],
)
def test_arrays_that_would_mislead_a_kernel_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        every_rule(random_facts(0), **changes)
