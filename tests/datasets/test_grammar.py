import pytest

from distrolearn.datasets import grammar_sentences


def test_a_sample_of_the_grammar_shows_every_word_in_every_slot():
    every, sample = grammar_sentences(), grammar_sentences(20, seed=3)
    assert (len(set(every)), len(set(sample) & set(every))) == (144, 20)
    assert (("pretty", "girl"), ("annoy", "scientist")) not in every
    slots = zip(*(left + right for left, right in sample), strict=True)
    assert [len(set(words)) for words in slots] == [4, 6, 4, 6]
    with pytest.raises(ValueError, match="from 6 to 144"):
        grammar_sentences(5)
