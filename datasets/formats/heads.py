"""The HEAD column of a treebank, and whether it makes trees."""

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.messages import quote


def gold_heads(parsed: ParsedChunk) -> IntArray:
    """The HEAD column, (words,), after checking that each sentence is a tree with one root."""
    if not {"head", "deprel"} <= set(parsed.layout.names):
        cause = "found no HEAD and DEPREL columns, expected trees in CoNLL-U or CoNLL-X"
        raise DataError(parsed.layout.path, parsed.lines[0], cause)
    heads = parsed.numbers("head")
    _check_trees(parsed, heads)
    return heads


def check_any_trees(parsed: ParsedChunk) -> None:
    """As `gold_heads` checks, but a sentence may have "_" for all its heads."""
    if "head" not in parsed.layout.names:
        return
    starts = offsets_of(parsed.lengths)[:-1]
    is_blank = np.array(split_packed(parsed.column("head")), object) == "_"
    lacks_tree = np.logical_and.reduceat(is_blank, starts).repeat(parsed.lengths)
    chain_of_words = np.arange(len(is_blank)) - starts.repeat(parsed.lengths)
    _check_trees(parsed, np.where(lacks_tree, chain_of_words, parsed.numbers("head")))


def _check_trees(parsed: ParsedChunk, heads: IntArray) -> None:
    # For each word, the first word of its sentence.
    firsts = np.repeat(offsets_of(parsed.lengths)[:-1], parsed.lengths)
    _check_within_sentence(parsed, heads)
    _check_one_root(parsed, heads, firsts)
    _check_no_cycle(parsed, heads, firsts)


def _check_within_sentence(parsed: ParsedChunk, heads: IntArray) -> None:
    highest = np.repeat(parsed.lengths, parsed.lengths)
    outside = np.flatnonzero((heads < 0) | (heads > highest))
    if len(outside):
        word = outside[0]
        found = quote(split_packed(parsed.column("head"))[word])
        cause = f"found HEAD {found}, expected a number from 0 to {highest[word]}"
        raise _error_at(parsed, word, f"{cause}: training and scoring need whole trees")


def _check_one_root(parsed: ParsedChunk, heads: IntArray, firsts: IntArray) -> None:
    """Refuse a second root. A sentence with none has a cycle."""
    roots = np.flatnonzero(heads == 0)
    shares_sentence_with_next = np.flatnonzero(np.diff(firsts[roots]) == 0)
    if len(shares_sentence_with_next):
        index = shares_sentence_with_next[0]
        first_line = parsed.lines[roots[index]]
        cause = f"found a second word with HEAD 0 (the first is on line {first_line})"
        raise _error_at(parsed, roots[index + 1], f"{cause}; a tree has one root")


def _check_no_cycle(parsed: ParsedChunk, heads: IntArray, firsts: IntArray) -> None:
    """Pointer jumping: each round doubles the distance climbed, to end on a root or on a cycle."""
    ancestors = np.where(heads == 0, np.arange(len(heads)), firsts + heads - 1)
    longest = int(parsed.lengths.max(initial=0))
    for _ in range(longest.bit_length()):
        ancestors = ancestors[ancestors]
    on_cycles = ancestors[heads[ancestors] != 0]
    if len(on_cycles):
        word = on_cycles.min()
        cause = f"the heads of word {word - firsts[word] + 1} lead back to it, in a cycle"
        raise _error_at(parsed, word, f"{cause}; in a tree they lead to a word with HEAD 0")


def _error_at(parsed: ParsedChunk, word: int, cause: str) -> BrokenRowError:
    return BrokenRowError(parsed.layout.path, parsed.lines[word], cause)
