"""DISTRO's own learning algorithm, as a schedule."""

from distrolearn.base.validation import Whole
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.optimisers.base import Optimiser
from distrolearn.learning.optimisers.proximal import ProximalSGD
from distrolearn.learning.schedule import Stage


def alternating(
    *,
    rounds: int = 8,
    epochs: int = 10,
    nuclear: float = 0.01,
    vector_rate: float = 1.0,
    optimiser: Optimiser | None = None,
) -> list[Stage]:
    """DISTRO's alternating minimisation (Srikumar and Manning).

    Each round is an epoch on `w` with `A` fixed, then one on `A` with `w` fixed, under the nuclear
    norm. Short rounds matter: a `w` that already fits the data leaves `A` almost no gradient.

    Args:
        epochs: Of the last stage, which fits `w` to the final `A`.
        nuclear: The weight of the nuclear norm. More of it leaves `A` a lower rank.
        optimiser: For `w`.
    """
    rounds = Whole(1).check("rounds", rounds)
    on_weights = optimiser or AdaGrad()
    on_vectors = ProximalSGD(rate=vector_rate, nuclear=nuclear)
    one_round = [
        Stage(optimiser=on_weights, epochs=1, frozen="vectors"),
        Stage(optimiser=on_vectors, epochs=1, frozen="weights"),
    ]
    return [*one_round * rounds, Stage(optimiser=on_weights, epochs=epochs, frozen="vectors")]
