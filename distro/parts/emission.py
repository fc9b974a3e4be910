"""The part that scores one label against the input."""

from distrolearn.base.products import product_backward
from distrolearn.base.types import FloatArray
from distrolearn.core.encoder import Encoder
from distrolearn.core.part import Backward, Operands
from distrolearn.parts.tensor_product import TensorProduct


class Emission(TensorProduct):
    """One label and the input: `w · vec(φ(x) ⊗ A[y])`."""

    def __init__(
        self, labels: str = "label", *, features: str | Encoder = "sparse", rate: float = 1.0
    ) -> None:
        super().__init__([labels], features=features, rate=rate)
        (self.labels,) = self.scored

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        core = operands.core  # (sites, dimension)
        (vectors,) = operands.scored  # (labels, dimension)
        if operands.one_hot:
            return core, lambda residual: Operands(core=residual)

        def backward(residual: FloatArray) -> Operands:
            d_core, d_vectors = product_backward(residual, core, vectors)
            return Operands(core=d_core, scored=(d_vectors,))

        return core.dot(vectors.T), backward
