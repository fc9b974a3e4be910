"""Files of bracketed trees: bare, as in `((the owl) (sees (a vole)))`, or a treebank's."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.base.validation import Boolean, OneOf, Whole, settle
from distrolearn.datasets.formats import brackets, other_formats, penn
from distrolearn.datasets.formats.brackets import (
    MAX_TREE_DEPTH,
    BracketedTree,
    Node,
    NumberedTree,
    format_tree,
)
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import Line
from distrolearn.datasets.formats.penn import Likeness
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.messages import counted, quote, unknown_format, warn
from distrolearn.datasets.opening import read_lines

__all__ = [
    "MAX_TREE_DEPTH",
    "BracketedTree",
    "TreeFile",
    "TreeShaping",
    "format_tree",
    "iter_trees",
    "read_trees",
]

_FORMATS = ("brackets", "penn")
_SAMPLE_LINES = 200
_SAMPLE_TREES = 200
_OTHER_FORMATS = (
    other_formats.JSON,
    other_formats.CONLL,
    other_formats.N_TRIPLES,
    other_formats.FASTTEXT,
    *other_formats.NEVER_READ,
)
_SHAPING_RANGES = {
    "leaves": OneOf(("words", "tags")),
    "binarise": Boolean(),
    "max_words": Whole(1, also=(None,)),
}


def read_trees(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    skip_bad: bool = False,
    leaves: str = "words",
    binarise: bool = False,
    max_words: int | None = None,
) -> list[tuple[BracketedTree, ...]]:
    """Read trees as nested tuples of words.

    Each tree begins a line, and may go on over lines that are indented further. Brackets are round,
    or square throughout a tree. Blank lines and lines that begin with "#" are skipped.

    Args:
        format: "brackets", where every item is a child, or "penn", where a node begins with its
            label. That drops labels, traces and nodes of one child. By default the trees decide.
        skip_bad: Skip what is no tree, and count it in a warning.
        leaves: "words", or a treebank's "tags".
        binarise: Make each node a pair, branching to the right. A tree of one word is left out.
        max_words: Leave out longer trees.

    Raises:
        DataError: something is not one whole tree; the message holds `file:line`.
    """
    shaping = TreeShaping(leaves=leaves, binarise=binarise, max_words=max_words)
    file = TreeFile(path, encoding=encoding, format=format)
    return [tree for _, tree in file.trees(shaping, skip_bad=skip_bad)]


def iter_trees(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, skip_bad: bool = False
) -> Iterator[NumberedTree]:
    """Each tree of `read_trees` with the number of its first line."""
    file = TreeFile(path, encoding=encoding, format=format)
    yield from file.trees(TreeShaping(), skip_bad=skip_bad)


@dataclass(frozen=True, kw_only=True)
class TreeShaping:
    """What is made of the trees once they are read, as `read_trees` describes."""

    leaves: str = "words"
    binarise: bool = False
    max_words: int | None = None

    def __post_init__(self) -> None:
        settle(self, _SHAPING_RANGES)


class TreeFile:
    """A file of trees, to be read once. Opening it settles its `format` from the first trees.

    Args:
        known_format: That of a model's training files, which decides where both are possible.
        known_words: A model's. Labels that are mostly among them are taken for words.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        encoding: str = "utf-8",
        format: str | None = None,
        known_format: str | None = None,
        known_words: Container[str] = (),
    ) -> None:
        if format not in (None, *_FORMATS):
            raise unknown_format(path, format, "trees", " or ".join(_FORMATS))
        self.path = path
        numbered = (Line(*line) for line in read_lines(path, encoding))
        lines = brackets.without_comments(numbered)
        first_lines = list(islice(lines, _SAMPLE_LINES))
        if not first_lines:
            raise DataError(path, 1, "the file is empty; expected a bracketed tree on each line")
        if format is None:
            other_formats.refuse(_OTHER_FORMATS, path, first_lines, "bracketed trees")
        parsed = brackets.parse_lines(path, chain(first_lines, lines))
        sample = list(islice(parsed, _SAMPLE_TREES))
        self._parsed = chain(sample, parsed)
        sound = [item.tree for item in sample if isinstance(item, NumberedTree)]
        self.format = format or self._guess(sound, known_format, known_words)

    def trees(self, shaping: TreeShaping, *, skip_bad: bool) -> Iterator[NumberedTree]:
        """Each tree with the number of its first line."""
        return filter(None, sift(self.items(shaping), "tree", skip_bad=skip_bad))

    def items(self, shaping: TreeShaping) -> Iterator[NumberedTree | BrokenRowError]:
        """The trees, and an error in place of each broken one."""
        if shaping.leaves == "tags" and self.format != "penn":
            cause = "these trees are read as having no labels, and so no tags"
            raise DataError(self.path, None, f"{cause}; pass --format penn, or --leaves words")
        lone_words = 0
        any_left = False
        for item in self._parsed:
            if isinstance(item, NumberedTree):
                try:
                    tree = self._shaped(item.tree, shaping)
                except ValueError as error:
                    item = BrokenRowError(self.path, item.line, str(error))
                else:
                    if shaping.max_words and brackets.count_words(tree) > shaping.max_words:
                        continue
                    if shaping.binarise and len(tree) == 1:
                        lone_words += 1
                        continue
                    item = NumberedTree(item.line, tree)
            any_left = True
            yield item
        if lone_words:
            warn(self.path, f"left out {counted(lone_words, 'tree')} of one word, which is no pair")
        if not any_left:
            advice = "raise --max-words" if shaping.max_words else "leave out --binarise"
            raise DataError(self.path, None, f"every tree is left out; {advice}")

    def _shaped(self, tree: Node, shaping: TreeShaping) -> Node:
        if self.format == "penn":
            tree = penn.without_labels(tree, shaping.leaves)
        return brackets.binarised(tree) if shaping.binarise else tree

    def _guess(
        self, sample: list[Node], known_format: str | None, known_words: Container[str]
    ) -> str:
        likeness = penn.likeness(sample)
        if likeness is Likeness.IMPOSSIBLE:
            return "brackets"
        labels = penn.labels_of(sample[0])
        label = labels[0]
        are_words = 2 * sum(own in known_words for own in labels) > len(labels)
        if known_format == "penn":
            # A model's own output has no labels, but `(the (old owl))` looks as if it had.
            is_bare = likeness is Likeness.UNLIKELY and (are_words or not label.isupper())
            return "brackets" if is_bare else "penn"
        if likeness is Likeness.UNLIKELY or are_words:
            return "brackets"
        if likeness is Likeness.POSSIBLE:
            advice = "--format penn drops labels, and --format brackets confirms this"
            warn(self.path, f"read {quote(label)} as a word, though it may be a label; {advice}")
            return "brackets"
        if likeness is Likeness.LIKELY:
            advice = "--format brackets keeps it as a word, and --format penn confirms this"
            warn(self.path, f"read {quote(label)} as a treebank's label, and dropped it; {advice}")
        return "penn"
