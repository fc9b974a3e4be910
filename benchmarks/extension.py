"""What it costs to write a part yourself: a plain numpy Emission against the built-in one."""

import time
from collections.abc import Mapping, Sequence

from distrolearn import Chain, Emission, Model, Operands, Parameter, Part, Transition
from distrolearn.base.types import Array
from distrolearn.core.part import Backward


class OwnEmission(Part):
    """Emission as a user would write it, on the public protocol alone."""

    features = "sparse"

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        return {"core": Parameter((dimensions["label"],))}

    def score(self, operands: Operands) -> tuple[Array, Backward]:
        core, (vectors,) = operands.core, operands.scored

        def backward(residual: Array) -> Operands:
            return Operands(core=residual @ vectors, scored=(residual.T @ core,))

        return core @ vectors.T, backward


def extension_cost(
    words: Sequence[Sequence[str]], tags: Sequence[Sequence[str]], *, repeats: int = 3
) -> dict[str, float]:
    """The least CPU seconds that each takes to train a chain, features included, and the ratio."""

    def seconds(part: Part, count: int | None = None) -> float:
        start = time.process_time()
        Model([part, Transition()], Chain()).fit(words[:count], tags[:count])
        return time.process_time() - start

    seconds(Emission(), 100)  # Loads the kernels.
    runs = [(seconds(Emission()), seconds(OwnEmission())) for _ in range(repeats)]
    built_in, own = map(min, zip(*runs, strict=True))
    return {"built_in_seconds": built_in, "own_seconds": own, "ratio": own / built_in}
