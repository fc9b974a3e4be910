"""The parts that score a tree's shape. `Emission` scores its labelled arcs."""

from distrolearn.core.arcs import arcs_of
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.part import Wiring
from distrolearn.parts.tensor_product import TensorProduct


class Arc(TensorProduct):
    """An arc whatever its label: `w · φ(x, head, dependent)`, a product with no label vector.

    Args:
        features: The name of a feature matrix, an `Encoder` of the part's own, or None for none.
            The default is one that a `Tree` gets from its default encoder.
        rate: Multiplies the learning rate of this part's weights.
    """

    def __init__(self, *, features: str | Encoder | None = "arcs", rate: float = 1.0) -> None:
        super().__init__((), features=features, rate=rate)


class Siblings(Arc):
    """Two dependents that are neighbours on one side of a head (McDonald and Pereira 2006)."""

    site_width = 2

    def __init__(self, *, features: str | Encoder | None = "siblings", rate: float = 1.0) -> None:
        super().__init__(features=features, rate=rate)

    def wire(self, batch: Batch) -> Wiring:
        return Wiring(arcs_of(batch).sibling_pairs())
