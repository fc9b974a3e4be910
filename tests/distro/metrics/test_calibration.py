import numpy as np
import pytest

from distrolearn.metrics.calibration import calibration_error


def test_agrees_with_the_papers_equation():
    random = np.random.default_rng(0)
    confidence = random.random(500)
    correct = random.random(500) < confidence**2
    expected = 0
    for m in range(1, 16):
        inside = ((m - 1) / 15 < confidence) & (confidence <= m / 15)
        expected += inside.mean() * abs(correct[inside].mean() - confidence[inside].mean())
    assert calibration_error(confidence, correct) == pytest.approx(expected)


def test_no_predictions_have_no_error():
    assert calibration_error(np.zeros(0), np.zeros(0, bool)) == 0


@pytest.mark.parametrize("confidence", [-0.1, 1.1, np.nan])
def test_what_is_no_probability_is_refused(confidence):
    with pytest.raises(ValueError, match="probability"):
        calibration_error(np.array([confidence]), np.array([True]))
