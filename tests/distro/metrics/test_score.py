import json
import pickle
import statistics

from distrolearn.metrics.score import Score


def test_a_score_keeps_its_measure_in_a_pickle():
    assert repr(pickle.loads(pickle.dumps(Score(0.5, "LAS")))) == "0.5 (LAS)"


def test_scores_serve_as_plain_floats():
    scores = [Score(value, "accuracy") for value in (0.25, 0.5, 0.75)]
    assert repr(statistics.mean(scores)) == "0.5"
    assert statistics.variance(scores) == 0.0625
    assert json.dumps(scores) == "[0.25, 0.5, 0.75]"
    assert f"{scores[0]}" == "0.25"
