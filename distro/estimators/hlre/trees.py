"""Trees as nested tuples of words, and lists of any length as trees of pairs."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator

from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, BracketedTree
from distrolearn.estimators.names import composed

END = "()"
"""The word that ends a list. No tree can hold it."""

RARE = "<rare>"
"""The word that stands for all those that training saw too seldom, or never."""


def as_trees(X: object, name: str = "X") -> list[BracketedTree]:
    """A user's trees, checked. None may be a bare word."""
    if isinstance(X, str | bytes) or not isinstance(X, Iterable):
        raise ValueError(f"{name} must be a list of trees, not {X!r:.40}")
    trees = []
    for index, tree in enumerate(X):
        if isinstance(tree, str):
            raise ValueError(f"tree {index + 1} of {name} is the string {tree!r:.40}, not a tuple")
        trees.append(as_tree(tree))
    return trees


def as_tree(tree: object, depth: int = 0) -> BracketedTree:
    """Nested tuples of words in composed form, from tuples or lists."""
    if isinstance(tree, str) and tree != END:
        return composed(tree)
    if not isinstance(tree, tuple | list) or not tree:
        raise ValueError(f"found {tree!r:.40} in a tree; expected a word, or a tuple of trees")
    if depth >= MAX_TREE_DEPTH:
        raise ValueError(f"a tree is deeper than the limit of {MAX_TREE_DEPTH}; split it")
    return tuple([as_tree(child, depth + 1) for child in tree])


def nodes(tree: BracketedTree) -> Iterator[BracketedTree]:
    """The tree and all its subtrees, from the left."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, str):
            pending += reversed(node)


def leaves(tree: BracketedTree) -> list[str]:
    """The tree's words."""
    return [node for node in nodes(tree) if isinstance(node, str)]


def with_leaves(tree: BracketedTree, words: Iterable[str]) -> BracketedTree:
    """The tree's brackets around these words."""
    remaining = iter(words)

    def refill(node: BracketedTree) -> BracketedTree:
        return next(remaining) if isinstance(node, str) else tuple(map(refill, node))

    return refill(tree)


def common_words(trees: Iterable[BracketedTree], min_count: int) -> set[str]:
    """Those that occur at least so often."""
    counts = Counter(word for tree in trees for word in leaves(tree))
    return {word for word, count in counts.items() if count >= min_count}


def with_only(words: Container[str], tree: BracketedTree) -> BracketedTree:
    """The tree with `RARE` for every other word."""
    return with_leaves(tree, [word if word in words else RARE for word in leaves(tree)])


def depth_of(tree: BracketedTree) -> int:
    """The number of merges above the deepest word."""
    return 0 if isinstance(tree, str) else 1 + max(map(depth_of, tree))


def to_pairs(tree: BracketedTree, depth: int = 0) -> BracketedTree:
    """Each list as pairs of an item and the rest: `(a b)` becomes `(a (b END))`."""
    if isinstance(tree, str):
        return tree
    if depth + len(tree) > MAX_TREE_DEPTH:
        raise ValueError(f"a list is longer than the limit of {MAX_TREE_DEPTH} items; split it")
    pairs: BracketedTree = END
    for index in reversed(range(len(tree))):
        pairs = (to_pairs(tree[index], depth + index + 1), pairs)
    return pairs


def from_pairs(tree: BracketedTree) -> BracketedTree:
    """Undo `to_pairs`. What is not made of whole lists loses or gains an `END`."""
    if isinstance(tree, str):
        return () if tree == END else tree
    items = []
    while not isinstance(tree, str):
        item, tree = tree
        items.append(from_pairs(item))
    if tree != END:
        items.append(tree)
    return tuple(items)
