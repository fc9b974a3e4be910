"""DISTRO's own learning algorithm, as a schedule."""

from distrolearn.learning.adagrad import AdaGrad
from distrolearn.learning.optimisers import Optimiser
from distrolearn.learning.proximal import ProximalSGD
from distrolearn.learning.schedule import Stage


def alternating(
    *,
    rounds: int = 3,
    epochs: int = 4,
    nuclear: float = 0.01,
    vector_rate: float = 0.01,
    optimiser: Optimiser | None = None,
) -> list[Stage]:
    """DISTRO's alternating minimisation (Srikumar and Manning).

    Each round runs `epochs` epochs on `w` with `A` fixed, then one on `A` with `w` fixed, under
    the nuclear norm. A last stage fits `w` to the final `A`.
    """
    weights = Stage(optimiser=optimiser or AdaGrad(), epochs=epochs, frozen="vectors")
    step = ProximalSGD(rate=vector_rate, nuclear=nuclear)
    return [weights, Stage(optimiser=step, epochs=1, frozen="weights")] * rounds + [weights]
