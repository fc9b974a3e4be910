"""The part that scores one label against the input."""

from distrolearn.base.types import Array
from distrolearn.core.part import Backward, Operands
from distrolearn.parts.tensor_product import TensorProduct


class Emission(TensorProduct):
    """One label and the input: `w · vec(φ(x) ⊗ A[y])`."""

    def __init__(
        self, labels: str = "label", *, features: str = "sparse", rate: float = 1.0
    ) -> None:
        super().__init__([labels], features=features, rate=rate)
        self.labels = labels

    def score(self, operands: Operands) -> tuple[Array, Backward]:
        core, (vectors,) = operands.core, operands.scored  # (sites, d) and (labels, d)

        def backward(residual: Array) -> Operands:
            return Operands(core=residual @ vectors, scored=(residual.T @ core,))

        return core.dot(vectors.T), backward
