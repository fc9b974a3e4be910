import numpy as np
import pytest

from distrolearn import Tagger
from distrolearn.benchmarks.speed.scores import trained_scores
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.inference import enumerate_best, viterbi


def test_paths_score_as_in_enumeration(scores):
    labels, best = enumerate_best(*scores)
    np.testing.assert_allclose(scores.of(labels), best, atol=1e-5)


@pytest.mark.parametrize(("tokens", "lengths"), [(6, [5, 1]), (7, [5, 1, 7]), (99, [5, 1, 7, 3])])
def test_the_first_tokens_come_in_whole_sentences(scores, tokens, lengths):
    first = scores.first(tokens)
    assert first.lengths.tolist() == lengths
    assert first.tokens == sum(lengths)


def test_trained_scores_are_those_that_the_model_searches():
    words, tags = read_tagged(sample_path())
    model = Tagger(epochs=1).fit(words[:20], tags[:20]).model_
    labels, _ = viterbi(*trained_scores(model, words[20:60]))
    (expected,) = model.decode(model.encode(words[20:60]))
    assert labels.tolist() == expected.tolist()
