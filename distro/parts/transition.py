"""The part that scores neighbouring labels."""

import numpy as np

from distrolearn.parts.tensor_product import TensorProduct

_HIGHEST_ORDER = 24  # Past it, even two labels make a table of over 2²⁵ scores.


class Transition(TensorProduct):
    """`order + 1` consecutive labels: `w · vec(φ(x) ⊗ A[y₀] ⊗ … ⊗ A[yₖ])`.

    With `features`, the transition depends on the input at its last position.
    """

    def __init__(
        self,
        labels: str = "label",
        *,
        order: int = 1,
        features: str | None = None,
        rate: float = 1.0,
    ) -> None:
        if not isinstance(order, int | np.integer) or not 1 <= order <= _HIGHEST_ORDER:
            raise ValueError(f"a Transition's order is from 1 to {_HIGHEST_ORDER}, not {order!r}")
        super().__init__([labels] * (order + 1), features=features, rate=rate)
        self.labels, self.order = labels, order
