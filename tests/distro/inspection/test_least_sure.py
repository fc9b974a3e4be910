import numpy as np
import pytest

from distrolearn import LRE, Classifier, Tagger
from distrolearn.inspection import least_sure


def test_it_picks_by_the_log_probability_of_the_best_path_for_each_word(weak_tagger, tagged):
    X, _ = tagged
    paths = weak_tagger.predict_paths(X)
    by_word = [np.log(best.probability) / (len(best.tags) + 5) for (best,) in paths]
    assert least_sure(weak_tagger, X, 10) == np.argsort(by_word)[:10].tolist()


def test_no_text_is_picked_twice_nor_an_empty_one(weak_tagger):
    X = [[], ["café", "zzz"], ["cafe\u0301", "zzz"], ["."], ["café", "zzz"]]
    assert least_sure(weak_tagger, X, 5) == [1, 3]
    assert least_sure(weak_tagger, [], 5) == []


def test_a_sentence_whose_probability_underflows_has_its_place(weak_tagger):
    long = ["zzz"] * 3000
    assert weak_tagger.predict_paths([long])[0][0].probability == 0
    assert least_sure(weak_tagger, [["."], long, ["the", "."] * 1000], 1) == [1]


def test_sentences_of_own_features_are_told_apart_by_those():
    tagger = Tagger().fit([[{"a": 1}], [{"b": 1}]] * 3, [["A"], ["B"]] * 3)
    assert least_sure(tagger, [[{"a": 1}], [{"a": 0.01}], [{"a": 1}]], 3) == [1, 0]


def test_a_classifier_is_least_sure_of_a_mixed_text():
    classifier = Classifier().fit(["owls hunt", "mice hide"] * 3, ["owl", "mouse"] * 3)
    assert least_sure(classifier, ["owls hunt", " ", "owls hide", "owls hide"], 3) == [2, 0]
    of_numbers = Classifier().fit([[-1.0], [1.0]] * 5, [0, 1] * 5)
    assert least_sure(of_numbers, [[1.0], [0.0], [-1.0]], 1) == [1]


def test_refusals(weak_tagger):
    with pytest.raises(ValueError, match="n must be"):
        least_sure(weak_tagger, [["a"]], 0)
    with pytest.raises(TypeError, match="takes a Tagger"):
        least_sure(LRE(), [], 1)
