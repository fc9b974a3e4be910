"""The fused path of a chain over words: what it keeps of a model, and the room that it works in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.compiling import for_types_of
from distrolearn.base.simd import padded_rows, padded_width
from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds
from distrolearn.core.features import NO_BUNDLES, Bundles
from distrolearn.core.gathering import fill_sums
from distrolearn.features.characters import character_table
from distrolearn.features.hashing import empty_slots
from distrolearn.features.packing import PLAIN_WORD, Packed, pack_strings
from distrolearn.features.tokens.encoder import TokenEncoder, piece_vectors
from distrolearn.features.tokens.lexicon import BOUNDARY_WORDS
from distrolearn.features.tokens.own_traits import with_trait_columns
from distrolearn.features.tokens.windows import SLOTS, empty_sentence
from distrolearn.features.traits import MOST_CHARACTERS, empty_description, new_scratch
from distrolearn.fused.labelling import (
    LONGEST_RUN,
    Recent,
    Run,
    Tables,
    Workspace,
    label_sentences,
)
from distrolearn.fused.piece_sums import PieceSums, add_piece_sums, new_piece_sums
from distrolearn.fused.product import TOKENS_AT_ONCE
from distrolearn.inference.chain.pruned_viterbi import empty_trellis, prepare

_BYTES_OF_RECENT_WORDS = 1 << 23  # For each thread that predicts.
_MOST_RECENT_WORDS = 1 << 14
_NO_COLUMNS = np.empty((0, 0), np.uint64)


class ChainScores(NamedTuple):
    """The scores that are the same in every sentence.

    Attributes:
        labels: (labels,), at each token.
        transitions: (labels, labels)
        start, end: (labels,), at a sentence's first token and at its last.
    """

    labels: FloatArray
    transitions: FloatArray
    start: FloatArray
    end: FloatArray


class _Room(NamedTuple):
    """What one thread works in. All but the first two serve a call on one sentence."""

    kernel: Workspace
    pieces: PieceSums | None
    lengths: IntArray  # (1,)
    labels: LabelIds  # (1, LONGEST_RUN)
    view: memoryview  # Of `labels`, which Python reads faster so.


class WordChain:
    """Labels words by an emission and constant scores. Threads may share it.

    Args:
        weights: (features, dimension): the emission's.
        names, vectors: (labels,) and (labels, dimension)
        piece_weights: Those of an emission that reads the encoder's `PieceVectors`, if any does.
    """

    def __init__(
        self,
        encoder: TokenEncoder,
        weights: FloatArray,
        names: Sequence[Label],
        vectors: FloatArray,
        scores: ChainScores,
        piece_weights: FloatArray | None = None,
    ) -> None:
        words = encoder.words
        assert words is not None
        self._encoder = encoder
        self._words = words
        self._names = names
        self._piece_weights = piece_weights
        self._reads_plain_words = encoder.kind is PLAIN_WORD and not encoder.traits
        weights = np.ascontiguousarray(weights)
        size, dimension = vectors.shape
        projection = padded_rows(dimension, size, weights.dtype)
        projection[:, :size] = vectors.T
        projection[:, size:] = 0
        offsets = np.full(padded_width(size), -np.inf, weights.dtype)
        offsets[:size] = scores.labels
        self._tables = Tables(
            word_slots=words.lexicon.table.slots,
            attributes=words.common_words.attributes,
            sums=_aligned_sums(words.common_words.bundles, weights),
            templates=words.plan.templates,
            characters=character_table(),
            lexicon=words.lexicon.entries,
            joins=words.plan.joins,
            feature_slots=words.table.slots,
            weights=weights,
            no_values=NO_BUNDLES.values,
            projection=projection,
            offsets=offsets,
            pruning=prepare(scores.transitions, scores.start, scores.end, weights.dtype),
        )
        room = self._new_room()
        self._idle = [room]  # A thread takes one from here, and puts it back when it is done.
        if room.pieces is not None:  # The words that bound a sentence have no vector.
            common = words.lexicon.words[BOUNDARY_WORDS : len(self._tables.attributes)]
            sums = self._tables.sums[BOUNDARY_WORDS * SLOTS :]
            add_piece_sums(words.lexicon.text, common, room.pieces, sums)
        workspace, pieces, lengths, labels, _ = room
        self._label = for_types_of(
            label_sentences, b"", lengths, _NO_COLUMNS, self._tables, workspace, pieces, labels
        )

    def decode(self, text: Packed) -> LabelIds | None:
        """The best labels (1, tokens), or None for a text that needs the general path.

        That path takes very long sentences, and says what is wrong with a token or a sentence.
        """
        encoder = self._encoder
        if not text.size or text.kind != encoder.kind:
            return None
        if encoder.traits:
            text = with_trait_columns(text, len(text.columns) - 1, encoder.traits)
        columns = self._words.column_keys(text)
        lengths = np.ascontiguousarray(text.lengths, np.int64)
        labels = np.empty((1, text.size), np.int32)
        try:
            room = self._idle.pop()
        except IndexError:
            room = self._new_room()
        is_done = self._label(
            text.columns[0], lengths, columns, self._tables, room.kernel, room.pieces, labels
        )
        self._idle.append(room)
        return labels if is_done else None

    def predict_sentence(self, words: list[Any]) -> list[Label] | None:
        """The names of one sentence's labels, or None unless it has plain words and a best path.

        It makes no array, since for a dozen words that would take as long as the kernel does.
        """
        if not self._reads_plain_words:
            return None
        try:
            text = pack_strings(words)
        except TypeError:
            return None
        try:
            room = self._idle.pop()
        except IndexError:
            room = self._new_room()
        workspace, pieces, lengths, labels, view = room
        lengths[0] = len(words)
        found = None
        if self._label(text, lengths, _NO_COLUMNS, self._tables, workspace, pieces, labels):
            names = self._names
            found = [names[label] for label in view[: len(words)]]
        self._idle.append(room)
        return found

    def _new_room(self) -> _Room:
        labels = np.empty((1, LONGEST_RUN), np.int32)
        source = piece_vectors(self._encoder)
        pieces = None
        if source and self._piece_weights is not None:
            pieces = new_piece_sums(source, self._piece_weights)
        return _Room(self._new_workspace(), pieces, np.empty(1, np.int64), labels, labels[0].data)

    def _new_workspace(self) -> Workspace:
        """Only the pages that a text comes to fill are ever touched."""
        tables = self._tables
        dtype = tables.weights.dtype
        dimension = tables.weights.shape[1]
        attributes = tables.attributes.shape[1]
        joins = len(tables.joins.salts)

        affordable = _BYTES_OF_RECENT_WORDS // (SLOTS * dimension * dtype.itemsize)
        capacity = min(max(affordable, LONGEST_RUN), _MOST_RECENT_WORDS)
        recent = Recent(
            slots=empty_slots(capacity),
            filled=np.zeros(1, np.int64),
            attributes=np.empty((capacity, attributes), np.uint64),
            sums=aligned_zeros((capacity * SLOTS, dimension), dtype),
        )
        new_words = empty_description(tables.templates, LONGEST_RUN, LONGEST_RUN * MOST_CHARACTERS)
        singles = np.empty((LONGEST_RUN, joins), np.int32)
        rows = LONGEST_RUN + TOKENS_AT_ONCE
        run = Run(
            word_keys=np.empty(LONGEST_RUN, np.uint64),
            bounds=np.empty(LONGEST_RUN + 1, np.int64),
            types=np.empty(LONGEST_RUN, np.int32),
            new_words=np.empty((LONGEST_RUN, 3), np.int64),
            new_rows=np.empty(len(new_words.keys), np.int32),
            members=np.empty((LONGEST_RUN, SLOTS), np.int32),
            joined_keys=np.empty(singles.size, np.uint64),
            joined_rows=singles.reshape(-1),
            singles=singles,
            core=aligned_zeros((rows, dimension), dtype),
            emissions=padded_rows(rows, len(tables.offsets), dtype),
            scores=np.empty(LONGEST_RUN),
        )
        return Workspace(
            recent=recent,
            run=run,
            description=new_words,
            scratch=new_scratch(),
            sentence=empty_sentence(LONGEST_RUN, attributes + self._words.inputs),
            trellis=empty_trellis(LONGEST_RUN, tables.pruning),
        )


def _aligned_sums(bundles: Bundles, weights: FloatArray) -> FloatArray:
    """`sum_bundles`, on cache lines. An aligned copy would double their tens of megabytes."""
    sums = aligned_zeros((len(bundles.starts) - 1, weights.shape[1]), weights.dtype)
    if len(weights):
        fill_sums(*bundles, weights, 1.0, sums)
    return sums
