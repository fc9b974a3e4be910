"""The part that scores neighbouring labels."""

from distrolearn.base.validation import Whole
from distrolearn.core.encoder import Encoder
from distrolearn.parts.tensor_product import TensorProduct

_HIGHEST_ORDER = 24  # Past it, even two labels make a table of over 2²⁵ scores.


class Transition(TensorProduct):
    """`order + 1` consecutive labels: `w · vec(φ(x) ⊗ A[y₀] ⊗ … ⊗ A[yₖ])`.

    With `features`, the transition depends on the input at its last position. Each feature then
    has a whole core, so give it few: `features=WordTemplates(...)`.
    """

    def __init__(
        self,
        labels: str = "label",
        *,
        order: int = 1,
        features: str | Encoder | None = None,
        rate: float = 1.0,
    ) -> None:
        if not Whole(1, _HIGHEST_ORDER).holds(order):
            raise ValueError(f"a Transition's order is from 1 to {_HIGHEST_ORDER}, not {order!r}")
        self.order = int(order)
        super().__init__([labels] * (self.order + 1), features=features, rate=rate)
        self.labels = self.scored[0]
