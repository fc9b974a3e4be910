"""Read gold dependency trees from CoNLL-U and CoNLL-X."""

import numpy as np

from distrolearn.datasets.layout import Spec
from distrolearn.datasets.parsing import Array
from distrolearn.datasets.sheet import Sheet
from distrolearn.datasets.tagged import by_sentence, iter_columns, unpack
from distrolearn.datasets.text import DataError, PathLike, quote


def read_parsed(
    path: PathLike, *, label: Spec = "upos", encoding: str = "utf-8", format: str | None = None
) -> tuple[list[list[str]], list[list[str]], list[list[int]], list[list[str]]]:
    """Read words, tags, heads and relations, a list of each for every sentence.

    A head counts words from 1, and 0 is the root. `label` picks the tags as in `read_tagged`.

    Raises:
        DataError: the file is broken, or a sentence is not a tree with one root.
    """
    words: list[list[str]] = []
    tags: list[list[str]] = []
    heads: list[list[int]] = []
    relations: list[list[str]] = []
    stream = iter_columns(path, ["word", label, "deprel"], encoding=encoding, format=format)
    for sheet, columns in stream:
        heads += by_sentence(gold_heads(sheet).tolist(), sheet.lengths)
        for sentences, column in zip((words, tags, relations), columns, strict=True):
            sentences += by_sentence(unpack(column), sheet.lengths)
    return words, tags, heads, relations


def gold_heads(sheet: Sheet) -> Array:
    """The HEAD column, (words,), after checking that each sentence is a tree with one root."""
    path, lines = sheet.layout.path, sheet.lines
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
