from collections import Counter

import pytest

from distrolearn.datasets import family_tree, large_family


def test_the_family_tree_has_the_papers_counts():
    facts = family_tree()
    assert len(set(facts)) == len(facts) == 112
    assert len({fact[:2] for fact in facts}) == 104
    assert [len(set(column)) for column in zip(*facts, strict=True)] == [24, 12, 24]
    assert {c for a, b, c in facts if (a, b) == ("Colin", "uncle")} == {"Arthur", "Charles"}


@pytest.mark.parametrize("seed", range(20))
def test_the_large_family_has_49_people_in_five_generations(seed):
    facts = large_family(seed=seed)
    assert facts == large_family(seed=seed) != large_family(seed=seed + 1)
    assert len(set(facts)) == len(facts)
    assert len({head for head, _, _ in facts}) == 49
    assert max(Counter(f[:2] for f in facts if f[1] in ("father", "wife")).values()) == 1
    generation = {head for head, _, _ in facts}
    for _ in range(5):
        assert generation
        generation = {c for a, b, c in facts if b in ("son", "daughter") and a in generation}
    assert not generation
