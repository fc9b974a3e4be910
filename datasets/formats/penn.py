"""The Penn Treebank's brackets, in which a node begins with its label: `(NP (DT the) (NN owl))`."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from distrolearn.datasets.formats.brackets import BracketedTree, Node, format_tree
from distrolearn.datasets.messages import quote, shorten

_TRACE = "-NONE-"  # The tag of an element that is understood, and not written.
_COMMONEST_PHRASE = "NP"
_CATEGORY = re.compile(r"[^-=+\[]*")  # What comes before function tags, as in NP-SBJ=2.


class Likeness(Enum):
    """How far some trees look like a treebank's."""

    IMPOSSIBLE = auto()  # Some node has no label.
    UNLIKELY = auto()
    POSSIBLE = auto()  # A treebank's shape, with other labels than usual.
    LIKELY = auto()
    CERTAIN = auto()


def likeness(trees: Sequence[Node]) -> Likeness:
    """Judge by the shapes and the labels. Up to half of the trees may be broken, with no label."""
    labelled = [tree for tree in trees if all(map(_has_label, _phrases(tree)))]
    if 2 * len(labelled) <= len(trees):
        return Likeness.IMPOSSIBLE
    nodes = [node for tree in labelled for node in _phrases(tree)]
    words = [child for node in nodes for child in node[1:] if isinstance(child, str)]
    is_wrapped = any(len(tree) == 1 for tree in labelled)
    is_nested = len(nodes) > len(labelled)
    branches = is_nested and any(len(node) > 2 for node in nodes)
    if not branches and not is_wrapped:  # `(a (b c))` would be a single word.
        return Likeness.UNLIKELY
    tags_each_word = all(len(node) == 2 for node in nodes if _has_words(node))
    categories = [_category(label) for tree in labelled for label in labels_of(tree)]
    has_capitals = _are_in_capitals(categories)
    if has_capitals and tags_each_word:
        is_familiar = is_wrapped or _COMMONEST_PHRASE in categories
        return Likeness.CERTAIN if is_familiar else Likeness.LIKELY
    if has_capitals and any(word != word.upper() for word in words):
        return Likeness.LIKELY
    return Likeness.POSSIBLE if tags_each_word and branches else Likeness.UNLIKELY


def labels_of(tree: Node) -> list[str]:
    """What would be the tree's labels, the topmost first."""
    return [node[0] for node in _nodes(tree) if isinstance(node[0], str)]


def without_labels(tree: Node, leaves: str) -> Node:
    """The tree's bare bracketing, over its "words" or its "tags".

    Traces go, with the phrases that hold nothing else, and a node of one child becomes that child.
    """

    def strip(node: Node) -> "BracketedTree | None":
        if not _has_label(node):
            found = quote(shorten(format_tree(node)))
            raise ValueError(f"found {found}; expected a label and then children, as in (NN owl)")
        label, *children = node
        if label == _TRACE:
            return None
        if leaves == "tags" and _has_words(node):
            if len(children) > 1:
                raise ValueError(f"a word of {quote(shorten(format_tree(node)))} has no tag")
            return label
        stripped = [child if isinstance(child, str) else strip(child) for child in children]
        return _joined(stripped)

    # Outer brackets may hold a sentence and then its stop, or its number.
    tops = [tree] if isinstance(tree[0], str) else tree
    bare = _joined([top if isinstance(top, str) else strip(top) for top in tops])
    if bare is None:
        raise ValueError("the tree has only traces; expected a word")
    return (bare,) if isinstance(bare, str) else bare


def _joined(children: Sequence["BracketedTree | None"]) -> "BracketedTree | None":
    kept = tuple(child for child in children if child is not None)
    if len(kept) > 1:
        return kept
    return kept[0] if kept else None


def _phrases(tree: Node) -> list[Node]:
    """The nodes that would have labels: all but any outer brackets."""
    nodes = list(_nodes(tree))
    tops = [child for child in tree if not isinstance(child, str)]
    if len(tops) < len(tree):
        return nodes
    # `((old dog) (annoy girl))` is bare. Beside a whole sentence may stand its stop, or its number.
    has_a_sentence = any(len(top) > 2 and not _has_words(top) for top in tops)
    return nodes[1:] if len(tree) == 1 or has_a_sentence else nodes


def _nodes(tree: Node) -> Iterator[Node]:
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending += [child for child in node if not isinstance(child, str)]


def _has_label(node: Node) -> bool:
    return len(node) > 1 and isinstance(node[0], str)


def _has_words(node: Node) -> bool:
    return any(isinstance(child, str) for child in node[1:])


def _are_in_capitals(categories: Sequence[str]) -> bool:
    """Whether most are, of those that have letters. Tags such as `,` have none."""
    return sum(map(str.isupper, categories)) > sum(own != own.upper() for own in categories)


def _category(label: str) -> str:
    match = _CATEGORY.match(label)
    assert match is not None
    return match[0]
