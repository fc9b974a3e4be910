"""The syntax of bracketed trees, such as `((the owl) (sees (a vole)))`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import Line
from distrolearn.datasets.messages import quote

BracketedTree: TypeAlias = "str | tuple[BracketedTree, ...]"
"""A word, or a tuple of subtrees."""
Node: TypeAlias = tuple[BracketedTree, ...]

# Python compares, prints and pickles nested tuples by recursion, which stops at 1,000 frames.
MAX_TREE_DEPTH = 256

_BANNER = "*x*"  # Begins each line of the notice above some of the Penn Treebank's files.
_TOKENS = {  # By the brackets in use. Within round ones, a square bracket is part of a word.
    "()": re.compile(r"[()]|[^() \t]+"),
    "[]": re.compile(r"[][()]|[^][() \t]+"),
}
_WORD = re.compile(r"[^() \t\r\n\0]+")
_COMMA_BETWEEN_CHILDREN = re.compile(r"[^\s(\[,],\s*[^\s\d)\]]")  # Not that in 1,000.
_SPACE_BETWEEN_CHILDREN = re.compile(r"[^\s(\[,]\s+[^\s)\]]")


class NumberedTree(NamedTuple):
    """A tree, and the number of the line that it begins on."""

    line: int
    tree: Node


def without_comments(lines: Iterable[Line]) -> Iterator[Line]:
    """The lines that are not blank, and not comments."""
    for line in lines:
        text = line.text.lstrip(" \t")
        if text and not text.startswith(("#", _BANNER)):
            yield line


def parse_lines(path: PathLike, lines: Iterable[Line]) -> Iterator[NumberedTree | BrokenRowError]:
    """Each tree, or an error in its place."""
    for own in _lines_of_each_tree(lines):
        try:
            yield NumberedTree(own[0].number, _parse(own))
        except ValueError as error:
            yield BrokenRowError(path, own[0].number, str(error))


def _lines_of_each_tree(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Indentation decides where a tree ends, so that one lost bracket spoils only its own tree.

    A tree of several lines takes all that are indented further than its first, even once its
    brackets have closed. Otherwise the rest of a broken tree would pass for whole ones.
    """
    own: list[Line] = []
    for line in lines:
        if own and not _continues(own, line.text):
            yield own
            own = []
        own.append(line)
    if own:
        yield own


def _continues(own: Sequence[Line], text: str) -> bool:
    first = own[0].text
    opening, closing = _brackets_of(first)
    is_open = first.count(opening) > first.count(closing)
    return is_open and (_indent(text) > _indent(first) or text.lstrip(" \t").startswith(closing))


def _indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip(" \t"))].expandtabs())


def _brackets_of(text: str) -> tuple[str, str]:
    return ("[", "]") if text.lstrip(" \t").startswith("[") else ("(", ")")


def _parse(lines: Sequence[Line]) -> Node:
    text = " ".join(line.text for line in lines)
    if _COMMA_BETWEEN_CHILDREN.search(text) and not _SPACE_BETWEEN_CHILDREN.search(text):
        raise ValueError("found commas between the children; expected spaces, as in (a (b c))")
    opening, closing = _brackets_of(text)
    pattern = _TOKENS[opening + closing]
    tokens = ((line, match) for line in lines for match in pattern.finditer(line.text))

    def place(line: Line, token: re.Match[str]) -> str:
        character = f"at character {token.start() + 1}"
        return character if line is lines[0] else f"{character} of line {line.number}"

    def unexpected(line: Line, token: re.Match[str], rest: str) -> ValueError:
        return ValueError(f"found {quote(token[0])} {place(line, token)}{rest}")

    open_nodes: list[list[BracketedTree]] = []  # The children so far of each, from the root down.
    root = None
    for line, match in tokens:
        token = match[0]
        if root is not None:
            raise unexpected(line, match, ", after the tree; expected one a line")
        if token == opening:
            open_nodes.append([])
            if len(open_nodes) > MAX_TREE_DEPTH:
                raise ValueError(f"the tree is deeper than the limit of {MAX_TREE_DEPTH}; split it")
        elif not open_nodes:
            raise unexpected(line, match, "; expected a tree such as (a (b c))")
        elif token == closing:
            node = tuple(open_nodes.pop())
            if not node:
                found = f"empty brackets {place(line, match)}"
                raise ValueError(f"found {found}; expected words between them")
            if open_nodes:
                open_nodes[-1].append(node)
            else:
                root = node
        elif token in ("(", ")"):
            raise unexpected(line, match, "; expected square brackets throughout")
        else:
            open_nodes[-1].append(token)
    if root is None:
        cause = f'the tree ends {len(open_nodes)} "{closing}" short, on line {lines[-1].number}'
        raise ValueError(f"{cause}; close it, or indent the lines that continue it")
    return root


def count_words(tree: BracketedTree) -> int:
    """The number of the tree's leaves."""
    return 1 if isinstance(tree, str) else sum(map(count_words, tree))


def binarised(tree: Node) -> Node:
    """The tree as pairs: `(a b c)` becomes `(a (b c))`. Only a lone word stays in a node of one."""

    def as_pairs(node: BracketedTree, depth: int) -> BracketedTree:
        if isinstance(node, str):
            return node
        last = len(node) - 1
        if depth + last > MAX_TREE_DEPTH:
            raise ValueError(f"as pairs the tree is deeper than the limit of {MAX_TREE_DEPTH}")
        pairs = as_pairs(node[last], depth + last)
        for index in reversed(range(last)):
            pairs = (as_pairs(node[index], depth + index + 1), pairs)
        return pairs

    pairs = as_pairs(tree, 0)
    return (pairs,) if isinstance(pairs, str) else pairs


def format_tree(tree: BracketedTree) -> str:
    """A tree as one line that `read_trees` reads back. A lone word is written bare."""
    if not isinstance(tree, str):
        return f"({' '.join(map(format_tree, tree))})"
    if not _WORD.fullmatch(tree):
        raise ValueError(f"the word {quote(tree)} is empty or holds a space or a round bracket")
    return tree
