"""What it costs to write a part yourself: a plain numpy Emission against the built-in one."""

import math
import time
from collections.abc import Mapping, Sequence

from distrolearn import Chain, Emission, Model, Operands, Parameter, Part, Transition
from distrolearn.base.types import FloatArray
from distrolearn.core.part import Backward

Strings = Sequence[Sequence[str]]

_SENTENCES_TO_WARM_UP = 100


class OwnEmission(Part):
    """Emission as a user would write it, on the public protocol alone."""

    features = "sparse"

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        return {"core": Parameter((dimensions["label"],))}

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        core = operands.core
        (vectors,) = operands.scored

        def backward(residual: FloatArray) -> Operands:
            return Operands(core=residual @ vectors, scored=(residual.T @ core,))

        return core @ vectors.T, backward


def train_chain(emission: Part, words: Strings, tags: Strings) -> Model:
    """The work that is timed, features included."""
    return Model([emission, Transition()], Chain()).fit(words, tags)


def extension_cost(words: Strings, tags: Strings, *, repeats: int = 3) -> dict[str, float]:
    """The least CPU seconds that each takes to train a chain, and the ratio."""

    def seconds(emission: Part) -> float:
        start = time.process_time()
        train_chain(emission, words, tags)
        return time.process_time() - start

    # Load the kernels before anything is timed.
    train_chain(Emission(), words[:_SENTENCES_TO_WARM_UP], tags[:_SENTENCES_TO_WARM_UP])
    built_in = own = math.inf
    for _ in range(repeats):
        built_in = min(built_in, seconds(Emission()))
        own = min(own, seconds(OwnEmission()))
    return {"built_in_seconds": built_in, "own_seconds": own, "ratio": own / built_in}
