"""The kernels from a word's bytes to its pieces, by the algorithm of each kind of vocabulary.

What no piece spells is passed over, where a tokeniser would put its mark for the unknown.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase, step, unsigned
from distrolearn.base.types import Array, FloatArray, IntArray, Keys
from distrolearn.features.hashing import Slots, mix, number_of, prefetch_slot

ALGORITHMS = ("WordPiece", "Unigram", "BPE")
_WORD_PIECE, _UNIGRAM, _BPE = range(3)

MOST_BYTES = 128
"""Of a word as it is spelled for splitting. The rest of a longer one is not read."""

LONGEST_PIECE = 48
"""In bytes. Only runs of punctuation are longer in the common vocabularies."""

NEVER = np.float32(1e9)
"""The cost of a piece that no merge makes. It is far above any sum of other costs."""

_COST_OF_THE_UNKNOWN = 1e3  # For a character. Unigram's pieces cost under 30.
_SPACE = ord(" ")
_NO_BYTES = np.uint64(1)  # The key that a string's grows from.
_CONTINUATION_MASK = 0xC0
_CONTINUATION = 0x80  # Marks the later bytes of a character in UTF-8.


class Splitter(NamedTuple):
    """A tokeniser, as the kernels read it."""

    algorithm: int  # Its place in `ALGORITHMS`.
    character_slots: Slots  # Numbers the characters that are spelled otherwise.
    spellings: Array  # uint8: what they become, each followed by a NUL byte.
    spelling_starts: IntArray  # (characters,)
    piece_slots: Slots
    costs: FloatArray  # (pieces,): minus the log-probability, or the rank of the merge.


class PieceScratch(NamedTuple):
    """Room for one word. Each array has `MOST_BYTES + 1` items."""

    spelling: Array  # uint8
    keys: Keys
    costs: FloatArray
    bounds: IntArray
    pieces: IntArray


def new_piece_scratch() -> PieceScratch:
    """One thread uses it at a time."""
    size = MOST_BYTES + 1
    return PieceScratch(
        spelling=np.empty(size, np.uint8),
        keys=np.empty(size, np.uint64),
        costs=np.empty(size, np.float32),
        bounds=np.empty(size, np.int64),
        pieces=np.empty(size, np.int64),
    )


@in_place
def fill_string_keys(strings: bytes, keys: Keys) -> None:
    """The key of each packed string, such that those of its prefixes are found on the way."""
    count = 0
    key = _NO_BYTES
    for index in range(len(strings)):
        if strings[index] == 0:
            keys[count] = key
            count += 1
            key = _NO_BYTES
        else:
            key = mix(key, strings[index])


@in_place
def split_word(
    text: bytes, start: int, stop: int, splitter: Splitter, scratch: PieceScratch
) -> int:
    """Put the pieces of `text[start:stop]` in `scratch.pieces`, and return how many they are."""
    size = _spell(text, start, stop, splitter, scratch.spelling)
    spelling = scratch.spelling[:size]
    if splitter.algorithm == _WORD_PIECE:
        return _longest_matches(spelling, splitter, scratch)
    if splitter.algorithm == _UNIGRAM:
        return _likeliest_pieces(spelling, splitter, scratch)
    return _merged_pairs(spelling, splitter, scratch)


@phase
def _spell(text: bytes, start: int, stop: int, splitter: Splitter, spelling: Array) -> int:
    """Write a space and then the word as the tokeniser would see it, and return their size."""
    spelling[0] = _SPACE
    size = 1
    while start < stop and size < MOST_BYTES:
        end = _end_of_character(text, start, stop)
        character = number_of(splitter.character_slots, _key_of(text, start, end))
        if character < 0:
            for index in range(start, end):
                size = _append(spelling, size, text[index])
        else:
            index = splitter.spelling_starts[character]
            while splitter.spellings[index]:
                size = _append(spelling, size, splitter.spellings[index])
                index += 1
        start = end
    return size - 1 if spelling[size - 1] == _SPACE else size


@phase
def _append(spelling: Array, size: int, byte: int) -> int:
    """The new size. A run of spaces counts as one."""
    if size == MOST_BYTES or (byte == _SPACE and spelling[size - 1] == _SPACE):
        return size
    spelling[unsigned(size)] = byte
    return size + 1


@phase
def _end_of_character(text: bytes | Array, start: int, stop: int) -> int:
    end = start + 1
    while end < stop and text[unsigned(end)] & _CONTINUATION_MASK == _CONTINUATION:
        end += 1
    return end


@phase
def _key_of(text: bytes | Array, start: int, stop: int) -> np.uint64:
    key = _NO_BYTES
    for index in range(start, stop):
        key = mix(key, text[unsigned(index)])
    return key


@phase
def _fill_prefix_keys(spelling: Array, start: int, slots: Slots, keys: Keys) -> int:
    """Key each piece that could start there, by where it would stop. Returns the last stop."""
    last = min(len(spelling), start + LONGEST_PIECE)
    key = _NO_BYTES
    for index in range(start, last):
        key = mix(key, spelling[unsigned(index)])
        keys[unsigned(index + 1)] = key
        prefetch_slot(slots, key)
    return last


@step
def _longest_matches(spelling: Array, splitter: Splitter, scratch: PieceScratch) -> int:
    """WordPiece: from the left, take the longest piece that fits."""
    count = 0
    start = 0
    while start < len(spelling):
        stop = _fill_prefix_keys(spelling, start, splitter.piece_slots, scratch.keys)
        piece = number_of(splitter.piece_slots, scratch.keys[stop])
        while piece < 0 and stop > start + 1:
            stop -= 1
            piece = number_of(splitter.piece_slots, scratch.keys[unsigned(stop)])
        scratch.pieces[count] = piece
        count += piece >= 0
        start = stop
    return count


@step
def _likeliest_pieces(spelling: Array, splitter: Splitter, scratch: PieceScratch) -> int:
    """Unigram: the split of the least cost, by Viterbi's algorithm from the word's end."""
    _, keys, costs, stops, pieces = scratch  # Each by the byte at which the rest starts.
    size = len(spelling)
    costs[size] = 0
    for start in range(size - 1, -1, -1):
        costs[start] = NEVER
        if spelling[start] & _CONTINUATION_MASK == _CONTINUATION:
            continue
        best_stop = _end_of_character(spelling, start, size)
        best_piece = -1
        least = costs[best_stop] + _COST_OF_THE_UNKNOWN
        last = _fill_prefix_keys(spelling, start, splitter.piece_slots, keys)
        for stop in range(best_stop, last + 1):
            piece = number_of(splitter.piece_slots, keys[unsigned(stop)])
            if piece >= 0 and splitter.costs[piece] + costs[stop] < least:
                least = splitter.costs[piece] + costs[stop]
                best_stop = stop
                best_piece = piece
        costs[start] = least
        stops[start] = best_stop
        pieces[start] = best_piece

    count = 0
    start = 0
    while start < size:
        pieces[count] = pieces[start]
        count += pieces[start] >= 0
        start = stops[start]
    return count


@step
def _merged_pairs(spelling: Array, splitter: Splitter, scratch: PieceScratch) -> int:
    """BPE: keep joining the two neighbours whose piece was learned first."""
    _, _, ranks, bounds, pieces = scratch  # `ranks` is for joining each symbol with the next.
    slots = splitter.piece_slots

    # The symbols are bytes if the vocabulary has those, and otherwise characters.
    symbols = 0
    bounds[0] = 0
    while bounds[symbols] < len(spelling):
        start = bounds[symbols]
        stop = _end_of_character(spelling, start, len(spelling))
        if stop > start + 1 and number_of(slots, _key_of(spelling, start, start + 1)) >= 0:
            stop = start + 1
        symbols += 1
        bounds[symbols] = stop
    for symbol in range(symbols - 1):
        ranks[symbol] = _rank(spelling, bounds[symbol], bounds[symbol + 2], splitter)

    while symbols > 1:
        first = 0
        for symbol in range(1, symbols - 1):
            first = symbol if ranks[symbol] < ranks[first] else first
        if ranks[first] >= NEVER:
            break
        symbols -= 1
        for symbol in range(first + 1, symbols + 1):
            bounds[symbol] = bounds[symbol + 1]
            ranks[symbol - 1] = ranks[symbol]
        for symbol in range(max(first - 1, 0), min(first + 1, symbols - 1)):
            ranks[symbol] = _rank(spelling, bounds[symbol], bounds[symbol + 2], splitter)

    count = 0
    for symbol in range(symbols):
        pieces[count] = number_of(slots, _key_of(spelling, bounds[symbol], bounds[symbol + 1]))
        count += pieces[count] >= 0
    return count


@phase
def _rank(spelling: Array, start: int, stop: int, splitter: Splitter) -> np.float32:
    piece = number_of(splitter.piece_slots, _key_of(spelling, start, stop))
    return NEVER if piece < 0 else splitter.costs[piece]
