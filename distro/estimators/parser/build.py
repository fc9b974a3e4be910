"""How a parser's settings become its two `Model`s, with defaults that follow the data's size."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.estimators.parser import templates
from distrolearn.features.arcs.encoder import ArcEncoder
from distrolearn.features.arcs.features import Templates
from distrolearn.features.hashing import KeyTable
from distrolearn.learning.losses import CRF, make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.arcs import Arc, Siblings
from distrolearn.parts.emission import Emission
from distrolearn.structures.tree import Tree

if TYPE_CHECKING:
    from distrolearn.estimators.parser.estimator import Parser

_LEAST_WEIGHT = 0.1
_DIMENSION = 16  # On Hungarian and French, 32 was no better.


def first_pass(lengths: Array, seed: int, skip: slice = slice(0, 0)) -> Model:
    """An untrained CRF over bare arcs, which leaves out the sentences `skip`."""
    stage = Stage(optimiser=_optimiser(lengths), epochs=2, skip=np.arange(skip.start, skip.stop))
    return Model(
        [Emission("arc", features="arcs")],
        Tree(),
        labels={"arc": LabelSet(dim="one-hot", names=["arc"])},
        learner=CRF(tolerance=0.005),  # Most arcs are hopeless, and not worth a step.
        encoder=ArcEncoder({"arcs": Templates(templates.FIRST_PASS, _rows(lengths, 21))}),
        stages=[stage],
        seed=seed,
    )


def second_pass(parser: "Parser", lengths: Array, relations: Sequence[str]) -> Model:
    """The untrained model of labelled trees. Its encoder has yet to learn its features."""
    epochs = parser.epochs
    if epochs == "auto":
        epochs = int(np.clip(round(1200 / np.sqrt(lengths.sum())), 6, 15))
    if not isinstance(epochs, int | np.integer) or epochs < 1:
        raise ValueError(f'epochs must be "auto" or at least 1, not {epochs!r}')
    if not isinstance(parser.projective, bool | np.bool_):
        raise ValueError(f"projective must be True or False, not {parser.projective!r}")
    learner = make_learner(parser.learner)
    parts: list[Part] = [Emission("relation", features="relations", rate=2.0), Arc(features="arcs")]
    features = {
        "relations": Templates(templates.RELATIONS, KeyTable()),
        "arcs": Templates(templates.ARCS, _rows(lengths, 22)),
    }
    if parser.projective or not isinstance(learner, CRF):  # A CRF needs marginals.
        parts.append(Siblings(features="siblings"))
        features["siblings"] = Templates(templates.SIBLINGS, _rows(lengths, 21))
    dim = _DIMENSION if parser.dim == "auto" else parser.dim
    labels = LabelSet(dim=dim, names=relations, compose=dim != "one-hot", rate=0.2)
    return Model(
        parts,
        Tree(projective=bool(parser.projective)),
        labels={"relation": labels},
        learner=learner,
        encoder=ArcEncoder(features),
        stages=[Stage(optimiser=_optimiser(lengths), epochs=epochs)],
        dropout=parser.dropout,
        seed=parser.seed,
    )


def compacted(model: Model) -> Model:
    """The trained model without its weak features, and with weights that take less room."""
    for weights in model.weights_.values():  # `compact` does not round those of folded features.
        weights[...] = weights.astype(np.float16)
    return model.compact(_LEAST_WEIGHT)


def _optimiser(lengths: Array) -> AdaGrad:
    # Small data needs small batches to get enough steps.
    return AdaGrad(rate=0.1, batch_size=int(np.clip(len(lengths) // 25, 1, 16)))


def _rows(lengths: Array, most_bits: int) -> int:
    """Rows to fold features into: 32 to 64 for each word of the data."""
    return 1 << min(int(32 * lengths.sum()).bit_length(), most_bits)
