"""Bracketed trees, one a line: `((the owl) (sees (a vole)))`."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import TypeAlias

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats import other_formats
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import Line
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.messages import quote, unknown_format
from distrolearn.datasets.opening import read_lines

BracketedTree: TypeAlias = "str | tuple[BracketedTree, ...]"
"""A word, or a tuple of subtrees."""

# Python compares, prints and pickles nested tuples by recursion, which stops at 1,000 frames.
MAX_TREE_DEPTH = 256

_SAMPLE_LINES = 200
_OTHER_FORMATS = (
    other_formats.JSON,
    other_formats.CONLL,
    other_formats.N_TRIPLES,
    other_formats.FASTTEXT,
    *other_formats.NEVER_READ,
)
_TOKENS = {  # By the brackets in use. Within round ones, a square bracket is part of a word.
    "()": re.compile(r"[()]|[^() \t]+"),
    "[]": re.compile(r"[][()]|[^][() \t]+"),
}
_WORD = re.compile(r"[^() \t\r\n\0]+")
_COMMA_BETWEEN_CHILDREN = re.compile(r"[^\s(\[,],\s*[^\s\d)\]]")  # Not that in 1,000.
_SPACE_BETWEEN_CHILDREN = re.compile(r"[^\s(\[,]\s+[^\s)\]]")


def read_trees(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, skip_bad: bool = False
) -> list[tuple[BracketedTree, ...]]:
    """Read trees as nested tuples of words.

    Brackets are round, or square throughout a line. Blank lines and lines that begin with "#"
    are skipped. The only `format` is "brackets". With `skip_bad`, so are lines that are no
    trees, and a warning counts them.

    Raises:
        DataError: a line is not one whole tree; the message holds `file:line`.
    """
    return [
        tree for _, tree in iter_trees(path, encoding=encoding, format=format, skip_bad=skip_bad)
    ]


def iter_trees(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, skip_bad: bool = False
) -> Iterator[tuple[int, tuple[BracketedTree, ...]]]:
    """Each tree of `read_trees` with its line number."""
    if format not in (None, "brackets"):
        raise unknown_format(path, format, "trees", "brackets")
    numbered = (Line(*line) for line in read_lines(path, encoding))
    lines = (line for line in numbered if line.text.lstrip(" \t")[:1] not in ("", "#"))
    sample = list(islice(lines, _SAMPLE_LINES))
    if not sample:
        raise DataError(path, 1, "the file is empty; expected a bracketed tree on each line")
    if format is None:
        other_formats.refuse(_OTHER_FORMATS, path, sample, "bracketed trees")
    trees = _parse_lines(path, chain(sample, lines))
    yield from filter(None, sift(trees, "tree", skip_bad=skip_bad))


def _parse_lines(
    path: PathLike, lines: Iterator[Line]
) -> Iterator[tuple[int, tuple[BracketedTree, ...]] | BrokenRowError]:
    for line, following in pairwise(chain(lines, [Line(0, "")])):
        try:
            yield line.number, _parse(line.text)
        except ValueError as error:
            if _is_continued(line.text, following.text):
                # Skipping would keep the lines that happen to be whole subtrees.
                cause = "found a tree that spans lines, as in the Penn Treebank's files"
                raise DataError(path, line.number, f"{cause}; join each into one") from None
            yield BrokenRowError(path, line.number, str(error))


def _is_continued(line: str, following: str) -> bool:
    """Whether a line leaves brackets open, and the next is indented further."""
    indent, next_indent = (len(text) - len(text.lstrip(" \t")) for text in (line, following))
    return line.count("(") > line.count(")") and next_indent > indent


def _parse(line: str) -> tuple[BracketedTree, ...]:
    if _COMMA_BETWEEN_CHILDREN.search(line) and not _SPACE_BETWEEN_CHILDREN.search(line):
        raise ValueError("found commas between the children; expected spaces, as in (a (b c))")
    opening, closing = ("[", "]") if line.lstrip(" \t").startswith("[") else ("(", ")")
    open_nodes: list[list[BracketedTree]] = []  # The children so far of each, from the root down.
    root = None
    for match in _TOKENS[opening + closing].finditer(line):
        token = match[0]
        if root is not None:
            raise ValueError(f"found {_describe(match)}, after the tree; expected one a line")
        if token == opening:
            open_nodes.append([])
            if len(open_nodes) > MAX_TREE_DEPTH:
                raise ValueError(f"the tree is deeper than the limit of {MAX_TREE_DEPTH}; split it")
        elif not open_nodes:
            raise ValueError(f"found {_describe(match)}; expected a tree such as (a (b c))")
        elif token == closing:
            node = tuple(open_nodes.pop())
            if not node:
                found = f"empty brackets at character {match.start() + 1}"
                raise ValueError(f"found {found}; expected words between them")
            if open_nodes:
                open_nodes[-1].append(node)
            else:
                root = node
        elif token in ("(", ")"):
            raise ValueError(f"found {_describe(match)}; expected square brackets throughout")
        else:
            open_nodes[-1].append(token)
    if root is None:
        cause = f'the line ends {len(open_nodes)} "{closing}" short'
        raise ValueError(f"{cause}; expected a whole tree on each line")
    return root


def _describe(token: re.Match[str]) -> str:
    return f"{quote(token[0])} at character {token.start() + 1}"


def format_tree(tree: BracketedTree) -> str:
    """A tree as one line that `read_trees` reads back. A lone word is written bare."""
    if not isinstance(tree, str):
        return f"({' '.join(map(format_tree, tree))})"
    if not _WORD.fullmatch(tree):
        raise ValueError(f"the word {quote(tree)} is empty or holds a space or a round bracket")
    return tree
