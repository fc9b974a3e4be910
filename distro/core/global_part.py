"""Parts that score a whole instance by linear constraints, which no table of sites can hold."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from distrolearn.base.types import Label
from distrolearn.core.batch import Batch
from distrolearn.core.part import Part, Wiring
from distrolearn.inference.linear.inequalities import Inequalities


class GlobalPart(Part):
    """Its `score` is (1,): that of each unit by which an output exceeds a limit."""

    def wire(self, batch: Batch) -> Wiring:
        return Wiring(np.empty((0, len(self.scored)), np.int64))

    @abstractmethod
    def inequalities(self, batch: Batch, names: Sequence[Sequence[Label]]) -> Inequalities:
        """Rows of weight 1, over variables numbered `position · sets scored + set scored`.

        Args:
            names: The labels of each set scored.
        """


def local_parts(parts: Sequence[Part]) -> list[Part]:
    """The parts whose tables a structure searches."""
    return [part for part in parts if not isinstance(part, GlobalPart)]
