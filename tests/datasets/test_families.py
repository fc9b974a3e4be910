from collections import Counter

import pytest

from distrolearn.datasets import family_tree, grammar_sentences, large_family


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


def test_a_sample_of_the_grammar_shows_every_word_in_every_slot():
    every, sample = grammar_sentences(), grammar_sentences(20, seed=3)
    assert (len(set(every)), len(set(sample) & set(every))) == (144, 20)
    assert (("pretty", "girl"), ("annoy", "scientist")) not in every
    slots = zip(*(left + right for left, right in sample), strict=True)
    assert [len(set(words)) for words in slots] == [4, 6, 4, 6]
    with pytest.raises(ValueError, match="from 6 to 144"):
        grammar_sentences(5)
