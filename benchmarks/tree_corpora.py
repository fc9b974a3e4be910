"""Trees for HLRE to learn, with held-out ones and a spoilt copy of each of those."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_trees
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.datasets.messages import holding_messages
from distrolearn.estimators.hlre.trees import (
    common_words,
    depth_of,
    leaves,
    nodes,
    with_leaves,
    with_only,
)

DIGITS = "0123456789"
OPERATORS = "+-*"

_DEEPEST_IN_TRAINING = 5
_HELD_OUT_DEPTHS = range(2, _DEEPEST_IN_TRAINING + 2)  # At 1, training has nearly every tree.
_LONGEST_SENTENCE = 15
_MIN_COUNT = 2
_DEPTHS_OF_SENTENCES = {"1-6": range(1, 7), "7-9": range(7, 10), "10+": range(10, 100)}


class HeldOut(NamedTuple):
    """A `tree` that training has not seen, an ill-formed one made from it, and its `depth`."""

    tree: BracketedTree
    spoilt: BracketedTree
    depth: str


class TreeCorpus(NamedTuple):
    """Binary trees, whose held-out ones have only words that `train` has."""

    train: list[BracketedTree]
    dev: list[HeldOut]
    test: list[HeldOut]


def expression(generator: random.Random, depth: int) -> BracketedTree:
    """A random `(left (operator right))`, in which operators nest to exactly this depth."""
    if depth == 0:
        return generator.choice(DIGITS)
    depths = [depth - 1, generator.randrange(depth)]
    generator.shuffle(depths)
    left, right = (expression(generator, own) for own in depths)
    return (left, (generator.choice(OPERATORS), right))


def arithmetic(trees: int, held_out: int, seed: int = 0) -> TreeCorpus:
    """So many training trees of depths 1 to 5, and so many held out at each depth from 2 to 6."""
    generator = random.Random(seed)
    depths = [generator.randint(1, _DEEPEST_IN_TRAINING) for _ in range(trees)]
    train = [expression(generator, depth) for depth in depths]
    seen = {node for tree in train for node in nodes(tree)}

    def unseen(depth: int) -> HeldOut:
        while (tree := expression(generator, depth)) in seen:
            pass
        seen.add(tree)
        return HeldOut(tree, _with_a_syntax_error(tree, generator), str(depth))

    dev = [unseen(depth) for depth in _HELD_OUT_DEPTHS for _ in range(held_out)]
    test = [unseen(depth) for depth in _HELD_OUT_DEPTHS for _ in range(held_out)]
    return TreeCorpus(train, dev, test)


def short_sentences(data: Path | None, kind_of_leaves: str, seed: int = 0) -> TreeCorpus:
    """The treebank's sentences of up to 15 words, binarised, over their "words" or "tags".

    Leaves that training has fewer than twice are all one. A spoilt tree has two leaves swapped.
    """
    generator = random.Random(seed)

    def read(split: str) -> list[BracketedTree]:
        path = find_split(data, "ptb_trees", split)
        with holding_messages():  # Of sentences of one word.
            return list(
                read_trees(path, leaves=kind_of_leaves, binarise=True, max_words=_LONGEST_SENTENCE)
            )

    as_read = read("train")
    common = common_words(as_read, _MIN_COUNT)
    train = [with_only(common, tree) for tree in as_read]
    seen = {node for tree in train for node in nodes(tree)}

    def held_out(split: str) -> list[HeldOut]:
        trees = dict.fromkeys(with_only(common, tree) for tree in read(split))
        return [
            HeldOut(tree, _with_two_leaves_swapped(tree, generator), name)
            for name, depths in _DEPTHS_OF_SENTENCES.items()
            for tree in trees
            if depth_of(tree) in depths and tree not in seen and len(set(leaves(tree))) > 1
        ]

    return TreeCorpus(train, held_out("dev"), held_out("test"))


def _with_a_syntax_error(tree: BracketedTree, generator: random.Random) -> BracketedTree:
    """One digit becomes an operator, or the reverse; or the children of one node change places."""

    def spoil(node: BracketedTree) -> BracketedTree:
        if isinstance(node, str):
            return generator.choice(OPERATORS if node in DIGITS else DIGITS)
        return node[::-1]

    return _with_one_node_changed(tree, generator.randrange(len(list(nodes(tree)))), spoil)


def _with_one_node_changed(
    tree: BracketedTree, index: int, change: Callable[[BracketedTree], BracketedTree]
) -> BracketedTree:
    """`index` counts in the order of `nodes`."""
    if index == 0:
        return change(tree)
    left = tree[0]
    right = tree[1]
    left_size = len(list(nodes(left)))
    if index <= left_size:
        return (_with_one_node_changed(left, index - 1, change), right)
    return (left, _with_one_node_changed(right, index - 1 - left_size, change))


def _with_two_leaves_swapped(tree: BracketedTree, generator: random.Random) -> BracketedTree:
    words = leaves(tree)
    first = generator.randrange(len(words))
    second = generator.choice([index for index, word in enumerate(words) if word != words[first]])
    words[first], words[second] = words[second], words[first]
    return with_leaves(tree, words)
