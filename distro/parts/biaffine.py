"""The part that scores the vectors of a head and a dependent against that of their relation."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distrolearn.base.grouping import sum_by_group
from distrolearn.base.products import product_backward
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import Number, Whole, plain, settle
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring, as_names

_RANGES = {"rank": Whole(1), "rate": Number(0)}
_AS_HEAD, _AS_DEPENDENT = range(2)

# The bands of the dependent's place less the head's. Saved models depend on them.
_BAND_STARTS = (-8, -4, -2, -1, 1, 2, 4, 8)
_BAND_OF_THE_ROOT = len(_BAND_STARTS) + 1
_BANDS = _BAND_OF_THE_ROOT + 1

# These suit vectors of length 1. The biases start above 0, so each end counts even on its own.
_SPREAD_AT_THE_START = 0.3
_BIAS_AT_THE_START = 0.5
_RATE_OF_PROJECTIONS = 10.0
_RATE_OF_BIASES = 2.0
_RATE_OF_THE_MIX = 0.5


class _Arcs(NamedTuple):
    """What `score` needs to know of each arc.

    Attributes:
        into_head: (arcs,): an arc into its head, or the number of arcs if that is the root.
        bands: (arcs,): its direction and length.
    """

    into_head: IntArray
    bands: IntArray


class Biaffine(Part):
    """An arc of a `Tree`, by both its words' vectors: `[A[y], 1] · W ((U h + p) ⊙ (V d + q))`.

    This is the biaffine score of Dozat and Manning (2017), with a tensor of low rank. `h` and `d`
    are the features of the head and the dependent, and the biases `p` and `q` go by the arc's
    direction and length. The root has a learned vector in place of `U h`.

    Args:
        features: An `Encoder` with a row of length about 1 for each word, such as
            `TransformerStates`.
        rank: The length of `U h` and `V d`.
        rate: Multiplies the learning rate of this part's weights.
    """

    def __init__(
        self, labels: str = "label", *, features: Encoder, rank: int = 128, rate: float = 1.0
    ) -> None:
        if not isinstance(features, Encoder) or features.position_kind != "token":
            raise ValueError(
                "features must be an Encoder with a row for each word, such as TransformerStates, "
                f"not {features!r:.60}"
            )
        self.labels = plain(labels)
        self.scored = as_names([labels])
        self.features = features
        self.rank = rank
        self.rate = rate
        settle(self, _RANGES)

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        rank = self.rank
        rate = self.rate
        mix_shape = (dimensions[self.labels] + 1, rank)
        return {
            "core": Parameter((2, rank), _SPREAD_AT_THE_START, rate=rate * _RATE_OF_PROJECTIONS),
            "root": Parameter((1, rank), _SPREAD_AT_THE_START, rate=rate),
            "biases": Parameter((_BANDS, 2, rank), _first_biases, rate=rate * _RATE_OF_BIASES),
            "mix": Parameter(mix_shape, rank**-0.5, rate=rate * _RATE_OF_THE_MIX),
        }

    def wire(self, batch: Batch) -> Wiring:
        """An arc has its dependent's features, so its head's are those of any arc into the head."""
        if not {"head", "dependent", "anchor"} <= batch.columns.keys():
            raise ValueError("Biaffine scores arcs, so it needs a Tree as the structure")
        distances = batch["dependent"] - batch["head"]
        is_from_root = batch["head"] == 0
        words, arcs_into = np.unique(batch["anchor"], return_index=True)
        heads = (batch["anchor"] - distances)[~is_from_root]
        if not np.isin(heads, words).all():
            raise ValueError("Biaffine needs a candidate arc into each word")
        into_head = np.full(batch.size, batch.size)
        into_head[~is_from_root] = arcs_into[words.searchsorted(heads)]
        bands = np.searchsorted(_BAND_STARTS, distances, "right")
        bands[is_from_root] = _BAND_OF_THE_ROOT
        return Wiring(np.arange(batch.size)[:, None], values=_Arcs(into_head, bands))

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        core = operands.core  # (arcs, 2, rank): U and V times the features of the dependent.
        into_head, bands = operands.values
        (vectors,) = operands.scored  # (labels, dimension)
        mix = operands.dense["mix"]  # W: (dimension + 1, rank)
        biases = operands.dense["biases"]

        as_heads = np.vstack([core[:, _AS_HEAD], operands.dense["root"]])
        heads = as_heads[into_head] + biases[bands, _AS_HEAD]
        dependents = core[:, _AS_DEPENDENT] + biases[bands, _AS_DEPENDENT]
        pairs = heads * dependents
        mixed = pairs @ mix.T
        # The constant gives the arc a score whatever its label.
        relations = np.hstack([vectors, np.ones((len(vectors), 1), vectors.dtype)])

        def backward(residual: FloatArray) -> Operands:
            d_mixed, d_relations = product_backward(residual, mixed, relations)
            d_pairs = d_mixed @ mix
            d_heads = d_pairs * dependents
            d_dependents = d_pairs * heads
            d_as_heads = sum_by_group(d_heads, into_head, len(as_heads))
            d_biases = [sum_by_group(d_end, bands, _BANDS) for d_end in (d_heads, d_dependents)]
            return Operands(
                core=np.stack([d_as_heads[:-1], d_dependents], 1),
                scored=(d_relations[:, :-1],),
                dense={
                    "root": d_as_heads[-1:],
                    "biases": np.stack(d_biases, 1),
                    "mix": d_mixed.T @ pairs,
                },
            )

        return mixed @ relations.T, backward


def _first_biases(generator: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    return np.full(shape, _BIAS_AT_THE_START)
