"""Bracketed trees, one a line: `((the owl) (sees (a vole)))`."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.opening import quote, read_lines

Tree: TypeAlias = "str | tuple[Tree, ...]"

# Python compares, prints and pickles nested tuples by recursion, which stops at 1,000 frames.
MAX_TREE_DEPTH = 256

BRACKETED = re.compile(r"\s*\((?=.*\w)[^\t,;/]*\)\s*")  # For the other readers to refuse.
_TOKENS = {"()": re.compile(r"[()]|[^() \t]+"), "[]": re.compile(r"[][()]|[^][() \t]+")}
_WORD = re.compile(r"[^() \t\r\n\0]+")


def read_trees(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None
) -> list[tuple[Tree, ...]]:
    """Read trees as nested tuples of words.

    Brackets are round, or square throughout a line. Blank lines and lines that begin with "#"
    are skipped. The only `format` is "brackets".

    Raises:
        DataError: a line is not one whole tree; the message holds `file:line`.
    """
    return [tree for _, tree in iter_trees(path, encoding=encoding, format=format)]


def iter_trees(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None
) -> Iterator[tuple[int, tuple[Tree, ...]]]:
    """Each tree of `read_trees` with its line number."""
    if format not in (None, "brackets"):
        raise DataError(path, None, f"unknown --format {quote(format)} for trees; choose brackets")
    empty = True
    for number, line in read_lines(path, encoding):
        if line.lstrip(" \t")[:1] not in ("", "#"):
            try:
                tree = _parse(line)
            except ValueError as error:
                raise DataError(path, number, str(error)) from None
            empty = False
            yield number, tree
    if empty:
        raise DataError(path, 1, "the file is empty; expected a bracketed tree on each line")


def _parse(line: str) -> tuple[Tree, ...]:
    brackets = "[]" if line.lstrip(" \t").startswith("[") else "()"
    if re.search(r"[^\s(\[,],\s*[^\s\d)\]]", line) and not re.search(r"[^\s(\[,]\s+[^\s)\]]", line):
        raise ValueError("found commas between the children; expected spaces, as in (a (b c))")
    open_nodes: list[list[Tree]] = []
    tree: tuple[Tree, ...] = ()
    for match in _TOKENS[brackets].finditer(line):
        token, place = match[0], f"at character {match.start() + 1}"
        if tree:
            raise ValueError(f"found {quote(token)} {place}, after the tree; expected one a line")
        if token == brackets[0]:
            open_nodes.append([])
            if len(open_nodes) > MAX_TREE_DEPTH:
                raise ValueError(f"the tree is deeper than the limit of {MAX_TREE_DEPTH}; split it")
        elif not open_nodes:
            raise ValueError(f"found {quote(token)} {place}; expected a tree such as (a (b c))")
        elif token == brackets[1]:
            if not (tree := tuple(open_nodes.pop())):
                raise ValueError(f"found empty brackets {place}; expected words between them")
            if open_nodes:
                open_nodes[-1].append(tree)
                tree = ()
        elif token in ("(", ")"):
            raise ValueError(f"found {quote(token)} {place}; expected square brackets throughout")
        else:
            open_nodes[-1].append(token)
    if open_nodes:
        cause = f'the line ends {len(open_nodes)} "{brackets[1]}" short'
        raise ValueError(f"{cause}; expected a whole tree on each line")
    return tree


def format_tree(tree: Tree) -> str:
    """A tree as one line that `read_trees` reads back. A lone word is written bare."""
    if not isinstance(tree, str):
        return f"({' '.join(map(format_tree, tree))})"
    if not _WORD.fullmatch(tree):
        raise ValueError(f"the word {quote(tree)} is empty or holds a space or a round bracket")
    return tree
