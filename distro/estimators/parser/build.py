"""How a parser's settings become its two `Model`s."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from distrolearn.base.types import IntArray, PathLike
from distrolearn.base.validation import DIMENSION, DROPOUT, EPOCHS, SEED, Boolean, settled
from distrolearn.core.encoder import Encoder
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.core.part import Part
from distrolearn.estimators import pretrained
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.parser import defaults, templates
from distrolearn.features.arcs.encoder import ArcEncoder
from distrolearn.features.arcs.features import Templates
from distrolearn.features.arcs.standard import folded_rows
from distrolearn.features.hashing import KeyTable
from distrolearn.features.vectors import VectorSource, check_word_vectors, tabulated
from distrolearn.learning.losses import CRF, make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.arcs import Arc, Siblings
from distrolearn.parts.biaffine import Biaffine
from distrolearn.parts.emission import Emission
from distrolearn.storage.quantisation import Quantised
from distrolearn.structures.tree import Tree

_RANGES = {
    "dim": DIMENSION,
    "projective": Boolean(),
    "epochs": EPOCHS,
    "dropout": DROPOUT,
    "seed": SEED,
}


class Settings(Protocol):
    """What is read of a `Parser`."""

    dim: Dimension
    learner: str
    projective: bool
    epochs: Epochs
    dropout: float
    word_vectors: VectorSource | None
    transformer: PathLike | None
    seed: int


def checked(settings: Settings) -> Settings:
    """The settings in plain types. Those that are out of range are refused before any work."""
    check_word_vectors(settings.word_vectors)
    pretrained.check(settings.transformer)
    settings = settled(settings, _RANGES)
    settings.word_vectors = tabulated(settings.word_vectors)  # Once for all the models.
    return settings


def word_encoders(settings: Settings) -> list[Encoder]:
    """Those that give each word a vector, for a `Biaffine` each."""
    encoders: list[Encoder] = []
    if settings.word_vectors:
        from distrolearn.features.vector_encoder import WordVectorEncoder  # Others start sooner.

        encoders.append(WordVectorEncoder(settings.word_vectors))
    if settings.transformer:
        encoders.append(pretrained.states_of(settings.transformer))
    return encoders


def first_pass(lengths: IntArray, seed: int, encoders: Sequence[Encoder] = ()) -> Model:
    """An untrained CRF over bare arcs, for sentences of these lengths."""
    rows = folded_rows(int(lengths.sum()), defaults.MOST_FIRST_PASS_ROWS)
    stage = Stage(
        optimiser=_optimiser(defaults.FIRST_PASS_RATE, defaults.FIRST_PASS_BATCH_WORDS, lengths),
        epochs=defaults.FIRST_PASS_EPOCHS,
    )
    parts: list[Part] = [Emission("arc", features="arcs")]
    parts += [Biaffine("arc", features=own, rank=defaults.FIRST_PASS_RANK) for own in encoders]
    return Model(
        parts,
        Tree(),
        labels={"arc": LabelSet(dim="one-hot", names=["arc"])},
        learner=CRF(tolerance=defaults.FIRST_PASS_TOLERANCE),
        encoder=ArcEncoder({"arcs": Templates(templates.FIRST_PASS, rows, additive=True)}),
        stages=[stage],
        seed=seed,
    )


def second_pass(
    settings: Settings,
    lengths: IntArray,
    relations: Sequence[str],
    encoders: Sequence[Encoder] = (),
) -> Model:
    """The untrained model of labelled trees, for sentences of these lengths."""
    words = int(lengths.sum())
    learner = make_learner(settings.learner)
    parts: list[Part] = [
        Emission("relation", features="relations", rate=defaults.RELATION_RATE),
        Arc(features="arcs"),
    ]
    matrices = {
        "relations": Templates(templates.RELATIONS, KeyTable()),
        "arcs": Templates(
            templates.ARCS, folded_rows(words, defaults.MOST_ARC_ROWS), additive=True
        ),
    }
    # Where arcs may cross, sibling scores leave no tractable marginals.
    if settings.projective or not learner.needs_marginals:
        parts.append(Siblings(features="siblings"))
        rows = folded_rows(words, defaults.MOST_SIBLING_ROWS)
        matrices["siblings"] = Templates(templates.SIBLINGS, rows, additive=True)
    parts += [Biaffine("relation", features=own, rank=defaults.RANK) for own in encoders]
    epochs = defaults.AUTO_EPOCHS.resolve(settings.epochs, words)
    return Model(
        parts,
        Tree(projective=bool(settings.projective), least_gain=defaults.LEAST_GAIN),
        labels={"relation": _label_set(settings, relations)},
        learner=learner,
        encoder=ArcEncoder(matrices),
        stages=[
            Stage(optimiser=_optimiser(defaults.RATE, defaults.BATCH_WORDS, lengths), epochs=epochs)
        ],
        dropout=settings.dropout,
        seed=settings.seed,
    )


def is_projective(model: Model) -> bool:
    """Whether a model of trees never lets arcs cross."""
    return isinstance(model.structure, Tree) and model.structure.projective


def compacted(model: Model) -> Model:
    """The trained model without its weak features, and with weights that take less room."""
    for weights in model.weights_.values():
        if weights.size == len(weights):  # `compact` does not round those of folded features.
            weights[...] = Quantised.of_whole(weights).values()
        else:
            weights[...] = weights.astype(np.float16)
    return model.compact(defaults.LEAST_WEIGHT)


def _label_set(settings: Settings, relations: Sequence[str]) -> LabelSet:
    dim = defaults.AUTO_DIMENSION if settings.dim == "auto" else settings.dim
    return LabelSet(dim=dim, names=relations, compose=dim != "one-hot", rate=defaults.VECTOR_RATE)


def _optimiser(rate: float, batch_words: int, lengths: IntArray) -> AdaGrad:
    batch_size = defaults.batch_size(batch_words, len(lengths), int(lengths.sum()))
    return AdaGrad(rate=rate, batch_size=batch_size)
