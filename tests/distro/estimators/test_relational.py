import pytest

from distrolearn import Stage
from distrolearn.estimators.relational import annealed


@pytest.mark.parametrize(
    ("epochs", "share", "alphas"),
    [
        (5, 1.0, [1, 0.8, 0.6, 0.4, 0.2]),
        (5, 0.5, [1, 0.6, 0.2, 0.2, 0.2]),
        (3, 0.0, [1, 0.2, 0.2]),
        (1, 1.0, [1]),
    ],
)
def test_alpha_falls_evenly_over_a_share_of_the_epochs(epochs, share, alphas):
    stages = annealed(Stage(epochs=epochs, alpha=0.2), share)
    assert [stage.alpha for stage in stages for _ in range(stage.epochs)] == pytest.approx(alphas)
