from itertools import product

import numpy as np
import pytest

from distrolearn.learning.abstention import DONT_KNOW, Abstention, fit_sharpness, maximise_f


def test_dont_know_wins_beyond_each_relations_radius():
    abstention = Abstention(sharpness=np.array([1.0, 3.0]), radii=np.array([0.5, 2.0]))
    distances = np.array([[1.0, np.inf], [1.0, np.inf]])
    narrow, wide = abstention.probabilities(distances, np.array([0, 1]))
    assert narrow[DONT_KNOW] / narrow[0] == pytest.approx(np.exp(0.5))
    assert wide[DONT_KNOW] / wide[0] == pytest.approx(np.exp(-3))
    assert narrow[1] == wide[1] == 0


def test_the_sharpness_that_drew_the_answers_is_recovered():
    generator = np.random.default_rng(0)
    distances = 3 * generator.random((3000, 4))
    answers = (generator.gumbel(size=distances.shape) - 2 * distances).argmax(1)
    assert fit_sharpness(distances, np.full(3000, 50.0), answers) == pytest.approx(2, rel=0.1)


def test_f_is_at_the_maximum_of_equation_3():
    generator = np.random.default_rng(0)
    distances, targets = generator.random((30, 4)) * 3, np.eye(5)[generator.integers(0, 5, 30)]
    distances[targets[:, :4] > 0] /= 3

    def goodness(sharpness, radius):
        shares = Abstention(np.array([sharpness]), np.array([radius])).probabilities(distances, 0)
        return np.log(shares[targets > 0]).sum()

    best = np.array(maximise_f(distances, targets))
    for move in product((-0.02, 0.02), repeat=2):
        assert goodness(*best) > goodness(*best + move)
