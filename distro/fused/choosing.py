"""Whether a model's parts and structure have a fused path."""

from collections.abc import Sequence

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, Features
from distrolearn.core.part import Part, is_consecutive
from distrolearn.core.scorer import Scorer
from distrolearn.features.tokens.encoder import TokenEncoder, piece_vectors
from distrolearn.fused.word_chain import ChainScores, WordChain
from distrolearn.parts.constraints import Boundary
from distrolearn.parts.emission import Emission
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import Chain


def fuse(
    parts: Sequence[Part], structure: Structure, encoder: Encoder, scorer: Scorer, weights: Weights
) -> WordChain | None:
    """The fused path of a first-order chain in which one `Emission` alone reads the words.

    A second may read the vectors of their pieces. Types must match exactly, since a subclass may
    score or search in a way of its own.
    """
    if type(structure) is not Chain or structure.order != 1:
        return None
    if type(encoder) is not TokenEncoder or not encoder.words or not len(encoder.words.table):
        return None
    if encoder.kind and encoder.kind.adds_features:
        return None
    readers = [part for part in parts if not _ignores_the_input(part)]
    emissions = {part.features: part for part in readers if type(part) is Emission}
    of_pieces = emissions.pop("word_vectors", None) if piece_vectors(encoder) else None
    if list(emissions) != ["sparse"] or len(readers) != 1 + (of_pieces is not None):
        return None
    emission = emissions["sparse"]
    return WordChain(
        encoder,
        weights[f"{parts.index(emission)}.core"],
        scorer.labels[emission.labels].names,
        scorer.vectors(weights)[emission.labels].matrix,
        _constant_scores(parts, encoder, scorer, weights),
        None if of_pieces is None else weights[f"{parts.index(of_pieces)}.core"],
    )


def _ignores_the_input(part: Part) -> bool:
    has_fixed_sites = is_consecutive(part) or type(part) is Boundary
    return has_fixed_sites and part.features is None and not part.given


def _constant_scores(
    parts: Sequence[Part], encoder: Encoder, scorer: Scorer, weights: Weights
) -> ChainScores:
    """The summed tables of the parts that ignore the input, as they make them for no text."""
    no_rows: dict[str, Features] = {
        name: DenseFeatures(np.zeros((0, width))) for name, width in encoder.widths.items()
    }
    graph = scorer.frozen(weights)(Batch(np.zeros(0, np.int64), no_rows))
    (size,) = graph.sizes
    labels, start, end = np.zeros((3, size), graph.dtype)
    transitions = np.zeros((size, size), graph.dtype)
    for part, table in zip(parts, graph.tables, strict=True):
        if type(part) is Boundary:
            total = start if part.at == "start" else end
        elif _ignores_the_input(part):
            total = labels if len(table.sets) == 1 else transitions
        else:
            continue
        total += table.scores[0]
    return ChainScores(labels, transitions, start, end)
