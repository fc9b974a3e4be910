"""Read gold dependency trees from CoNLL-U and CoNLL-X."""

from collections.abc import Iterator

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.layout import Spec
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.parsing import Array
from distrolearn.datasets.formats.tagged import by_sentence, is_blank, iter_columns, unpack
from distrolearn.datasets.opening import quote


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
    for sheet, words, tags, heads, relations in iter_parsed(path, label, encoding, format):
        sentences += by_sentence(unpack(words), sheet.lengths)
        rows = zip(unpack(tags), heads.tolist(), unpack(relations), strict=True)
        trees += by_sentence(list(rows), sheet.lengths)
    return sentences, trees


def iter_parsed(
    path: PathLike, label: Spec | None, encoding: str, format: str | None
) -> Iterator[tuple[ParsedChunk, bytes, bytes, Array, bytes]]:
    """Stream a treebank: each chunk's sheet, words, tags, heads and relations."""
    line, labelled = 0, False
    stream = iter_columns(path, ["word", label], encoding=encoding, format=format)
    for sheet, (words, tags) in stream:
        heads, relations = gold_heads(sheet), sheet.column("deprel")
        line, labelled = line or sheet.lines[0], labelled or not is_blank(relations)
        if label is None and {"upos", "feats"} <= set(sheet.layout.names):
            tags = sheet.column("upos+feats")
        yield sheet, words, tags, heads, relations
    if not labelled:
        cause = 'DEPREL is "_" for every word; expected relations, or "dep" where none is known'
        raise DataError(sheet.layout.path, line, cause)


def gold_heads(sheet: ParsedChunk) -> Array:
    """The HEAD column, (words,), after checking that each sentence is a tree with one root."""
    path, lines = sheet.layout.path, sheet.lines
    if not {"head", "deprel"} <= set(sheet.layout.names):
        cause = "found no HEAD and DEPREL columns, expected trees in CoNLL-U or CoNLL-X"
        raise DataError(path, lines[0], cause)
    heads = sheet.numbers("head")
    lengths = np.repeat(sheet.lengths, sheet.lengths)
    for word in np.flatnonzero((heads < 0) | (heads > lengths))[:1]:
        found = quote(unpack(sheet.column("head"))[word])
        cause = f"found HEAD {found}, expected a number from 0 to {lengths[word]}"
        raise DataError(path, lines[word], f"{cause}: training and scoring need whole trees")

    firsts = np.repeat(sheet.lengths.cumsum() - sheet.lengths, sheet.lengths)
    roots = np.flatnonzero(heads == 0)
    for at in np.flatnonzero(np.diff(firsts[roots]) == 0)[:1]:
        cause = f"found a second word with HEAD 0 (the first is on line {lines[roots[at]]})"
        raise DataError(path, lines[roots[at + 1]], f"{cause}; a tree has one root")

    # Each round doubles the distance climbed, so every word ends on its root or on a cycle.
    above = np.where(heads == 0, np.arange(len(heads)), firsts + heads - 1)
    for _ in range(int(lengths.max(initial=0)).bit_length()):
        above = above[above]
    for word in np.sort(above[heads[above] != 0])[:1]:
        cause = f"the heads of word {word - firsts[word] + 1} lead back to it, in a cycle"
        raise DataError(path, lines[word], f"{cause}; in a tree they lead to a word with HEAD 0")
    return heads
