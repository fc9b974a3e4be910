"""The kernel from words to labels. Each step is the general path's own, on a short run of text."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, inlined, step
from distrolearn.base.types import FloatArray, IntArray, Keys, LabelIds
from distrolearn.core.gathering import fill_sums, gather_sums
from distrolearn.features.hashing import Slots, fill_keys, fill_numbers, number_others
from distrolearn.features.tokens.windows import SLOTS, Joins, Sentence, fill_windows
from distrolearn.features.traits import Description, Entries, Scratch, Templates, fill_description
from distrolearn.fused.piece_sums import PieceSums, add_any_piece_sums
from distrolearn.fused.product import multiply
from distrolearn.inference.chain.pruned_viterbi import PruningTables, Trellis, decode_pruned

LONGEST_RUN = 1024
"""The most tokens, and the most sentences, that a `Workspace` has room for."""

_USUAL_RUN = 256  # Enough look-ups to overlap their waits, and few enough to stay in the cache.

# The other steps also prepare a model's common words, so they are compiled already.
_fill_windows = step(fill_windows)
_gather_sums = step(gather_sums)
_decode_pruned = step(decode_pruned)


class Tables(NamedTuple):
    """What the kernel reads of a trained model. `width` is the labels padded to whole vectors."""

    word_slots: Slots  # Numbers the lexicon's words, the common ones first.
    attributes: Keys  # (common words, attributes)
    sums: FloatArray  # (common words * SLOTS, dimension): the summed weights of their bundles.
    templates: Templates
    characters: IntArray  # The `character_table`.
    lexicon: Entries
    joins: Joins
    feature_slots: Slots
    weights: FloatArray  # (features, dimension)
    no_values: FloatArray  # Empty, as all features have the value 1.
    projection: FloatArray  # (dimension, width): the label vectors as columns.
    offsets: FloatArray  # (width,): each label's constant score, and -inf for the padding.
    pruning: PruningTables


class Recent(NamedTuple):
    """The words met lately that are not common, as `Tables` holds those. It empties when full."""

    slots: Slots
    filled: IntArray  # (1,): the number of words.
    attributes: Keys  # (capacity, attributes)
    sums: FloatArray  # (capacity * SLOTS, dimension)


class Run(NamedTuple):
    """What each step leaves for the next, about the sentences at hand."""

    word_keys: Keys  # (tokens,)
    bounds: IntArray  # (tokens + 1,): where each word starts in the text.
    types: IntArray  # (tokens,): the common words come first, and then the recent ones.
    new_words: IntArray  # (words, 3): those that were neither.
    new_rows: IntArray  # (features,): their features' rows of the weights.
    members: IntArray  # (tokens, SLOTS)
    joined_keys: Keys  # (tokens * joins,)
    joined_rows: IntArray  # (tokens * joins,)
    singles: IntArray  # The same memory as (tokens, joins).
    core: FloatArray  # (tokens, dimension)
    emissions: FloatArray  # (tokens, width)
    scores: FloatArray  # (sentences,)


class Workspace(NamedTuple):
    """All that the kernel writes to, but for the labels. One thread uses it at a time."""

    recent: Recent
    run: Run
    description: Description
    scratch: Scratch
    sentence: Sentence
    trellis: Trellis


@in_place
def label_sentences(
    text: bytes,
    lengths: IntArray,
    columns: Keys,
    tables: Tables,
    workspace: Workspace,
    pieces: PieceSums | None,
    labels: LabelIds,
) -> bool:
    """Fill `labels` (1, tokens). Give up, with False, at a sentence too long or with no best path.

    Args:
        columns: (tokens, inputs): the keys of the tokens' further strings.
        pieces: For a model that also reads the vectors of word pieces.
    """
    recent, run, description, scratch, sentence, trellis = workspace
    run.bounds[0] = 0
    first_sentence = 0
    first_token = 0
    while first_sentence < len(lengths):
        sentences, tokens = _next_run(lengths, first_sentence)
        if tokens > LONGEST_RUN:
            return False
        own_lengths = lengths[first_sentence : first_sentence + sentences]

        # Number the words.
        if recent.filled[0] + tokens > len(recent.attributes):
            recent.filled[0] = 0
            for slot in range(len(recent.slots)):
                recent.slots[slot] = 0
        known = recent.filled[0]
        word_keys = run.word_keys[:tokens]
        fill_keys(text, word_keys, run.bounds)
        fill_numbers(tables.word_slots, word_keys, run.types)
        new = number_others(
            word_keys,
            run.bounds,
            len(tables.attributes),
            recent.slots,
            known,
            run.types,
            run.new_words,
        )

        # Sum the weights of the new ones, which join the recent.
        if new:
            starts, keys, _, origins = description
            features = fill_description(
                text,
                run.new_words[:new],
                tables.templates,
                tables.characters,
                tables.lexicon,
                scratch,
                Description(starts, keys, recent.attributes[known:], origins),
            )
            fill_numbers(tables.feature_slots, keys[:features], run.new_rows)
            new_sums = recent.sums[known * SLOTS : (known + new) * SLOTS]
            new_rows = run.new_rows[:features]
            fill_sums(starts, new_rows, tables.no_values, tables.weights, 1.0, new_sums)
            add_any_piece_sums(text, run.new_words[:new], pieces, new_sums)
            recent.filled[0] = known + new

        # Find each token's features, and score its labels.
        members = run.members[:tokens]
        _fill_windows(
            run.types,
            own_lengths,
            tables.attributes,
            recent.attributes,
            columns[first_token:],
            tables.joins,
            sentence,
            members,
            run.joined_keys,
        )
        joined_keys = run.joined_keys[: tokens * run.singles.shape[1]]
        fill_numbers(tables.feature_slots, joined_keys, run.joined_rows)
        _gather_sums(tables.sums, recent.sums, members, run.singles, tables.weights, run.core)
        multiply(run.core, tokens, tables.projection, tables.offsets, run.emissions)

        # Search.
        own_labels = labels[0, first_token:]
        _decode_pruned(run.emissions, own_lengths, tables.pruning, trellis, own_labels, run.scores)
        for index in range(sentences):
            if not run.scores[index] > -np.inf:
                return False

        run.bounds[0] = run.bounds[tokens]
        first_sentence += sentences
        first_token += tokens
    return True


@inlined
def _next_run(lengths: IntArray, first: int) -> tuple[int, int]:
    """How many sentences to take from `first` on, which is at least one, and their tokens."""
    sentences = 1
    tokens = lengths[first]
    while first + sentences < len(lengths) and sentences < LONGEST_RUN:
        if tokens + lengths[first + sentences] > _USUAL_RUN:
            break
        tokens += lengths[first + sentences]
        sentences += 1
    return sentences, tokens
