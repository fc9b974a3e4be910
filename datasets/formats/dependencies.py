"""Read gold dependency trees from CoNLL-U and CoNLL-X."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, split_by_lengths
from distrolearn.base.errors import DataError
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray, PathLike
from distrolearn.datasets.column_specs import Spec
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import is_blank, iter_columns
from distrolearn.datasets.messages import quote


class TreebankChunk(NamedTuple):
    """Whole sentences with their trees. The columns of text are packed."""

    parsed: ParsedChunk
    words: bytes
    tags: bytes
    heads: IntArray  # (words,)
    relations: bytes


def read_parsed(
    path: PathLike, *, label: Spec | None = None, encoding: str = "utf-8", format: str | None = None
) -> tuple[list[list[str]], list[list[tuple[str, int, str]]]]:
    """Read each sentence's words, and its tree: a (tag, head, relation) for each word.

    A head counts words from 1, and 0 is the root. `label` picks the tags as in `read_tagged`, but
    by default they are "upos+feats", which parse best.

    Raises:
        DataError: the file is broken, or a sentence is not a tree with one root.
    """
    sentences: list[list[str]] = []
    trees: list[list[tuple[str, int, str]]] = []
    for chunk in iter_parsed(path, label, encoding, format):
        tags = split_packed(chunk.tags)
        relations = split_packed(chunk.relations)
        rows = list(zip(tags, chunk.heads.tolist(), relations, strict=True))
        sentences += split_by_lengths(split_packed(chunk.words), chunk.parsed.lengths)
        trees += split_by_lengths(rows, chunk.parsed.lengths)
    return sentences, trees


def iter_parsed(
    path: PathLike, label: Spec | None, encoding: str, format: str | None
) -> Iterator[TreebankChunk]:
    """Stream what `read_parsed` reads. The stream ends in an error if there were no relations."""
    first_line = None
    has_relations = False
    stream = iter_columns(path, ["word", label], encoding=encoding, format=format)
    for parsed, (words, tags) in stream:
        heads = gold_heads(parsed)
        relations = parsed.column("deprel")
        if first_line is None:
            first_line = parsed.lines[0]
        has_relations = has_relations or not is_blank(relations)
        if label is None and {"upos", "feats"} <= set(parsed.layout.names):
            tags = parsed.column("upos+feats")
        yield TreebankChunk(parsed, words, tags, heads, relations)
    if not has_relations:
        cause = 'DEPREL is "_" for every word; expected relations, or "dep" where none is known'
        raise DataError(path, first_line, cause)


def gold_heads(parsed: ParsedChunk) -> IntArray:
    """The HEAD column, (words,), after checking that each sentence is a tree with one root."""
    if not {"head", "deprel"} <= set(parsed.layout.names):
        cause = "found no HEAD and DEPREL columns, expected trees in CoNLL-U or CoNLL-X"
        raise _error_at(parsed, 0, cause)
    heads = parsed.numbers("head")
    # For each word, the first word of its sentence.
    firsts = np.repeat(offsets_of(parsed.lengths)[:-1], parsed.lengths)
    _check_within_sentence(parsed, heads)
    _check_one_root(parsed, heads, firsts)
    _check_no_cycle(parsed, heads, firsts)
    return heads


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


def _error_at(parsed: ParsedChunk, word: int, cause: str) -> DataError:
    return DataError(parsed.layout.path, parsed.lines[word], cause)
