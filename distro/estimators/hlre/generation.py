"""Pollack's enumeration: merge well-formed trees, and keep those that come apart again."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.codec import Codec


class _Coded(NamedTuple):
    tree: BracketedTree
    code: FloatArray


class _Level:
    """The well-formed trees of one number of words.

    Args:
        last_terms: (trees, valence · dimension): what each adds to a merge's error as last child.
    """

    def __init__(
        self, trees: Sequence[BracketedTree], codes: FloatArray, last_terms: FloatArray
    ) -> None:
        from scipy.spatial import KDTree

        self.members = list(map(_Coded, trees, codes))
        self._search = KDTree(last_terms)

    def cancelling(self, error: FloatArray, tolerance: float) -> list[_Coded]:
        """The last children that bring this error of the others to within the tolerance."""
        found = self._search.query_ball_point(-error, tolerance)
        return [self.members[index] for index in sorted(found)]


def generate(codec: Codec, most_words: int, tolerance: float) -> Iterator[BracketedTree]:
    """Every well-formed tree of up to so many words, the smallest first.

    The maps are linear, so the error of a merge is a sum of one term for each child. A k-d tree
    then finds the last children that cancel the terms of the others.
    """
    errors = _errors_of_units(codec)
    by_first_children = errors[: -codec.dimension]
    by_last_child = errors[-codec.dimension :]
    levels = {1: _Level(codec.words, codec.vectors, codec.vectors @ by_last_child)}
    for size in range(2, most_words + 1):
        trees: list[BracketedTree] = []
        merged = []
        for sizes in _compositions(size, codec.valence):
            if not all(own in levels for own in sizes):
                continue
            *first_levels, last_level = (levels[own] for own in sizes)
            for firsts in product(*(level.members for level in first_levels)):
                first_trees = [child.tree for child in firsts]
                first_codes = np.concatenate([child.code for child in firsts])
                for last in last_level.cancelling(first_codes @ by_first_children, tolerance):
                    tree = (*first_trees, last.tree)
                    yield tree
                    if size < most_words:  # The largest are most, and no tree is made of them.
                        trees.append(tree)
                        merged.append(np.concatenate([first_codes, last.code]))
        if trees:
            codes = codec.compress(np.array(merged))
            levels[size] = _Level(trees, codes, codes @ by_last_child)


def _errors_of_units(codec: Codec) -> FloatArray:
    """Row i is the error of reconstructing the children whose codes are the i-th unit vector."""
    units = np.eye(codec.valence * codec.dimension)
    by_child = codec.reconstructors.images(codec.compress(units))
    errors: FloatArray = np.hstack(list(by_child)) - units
    return errors


def _compositions(total: int, count: int) -> Iterator[list[int]]:
    """Each way to write the total as a sum of so many positive terms."""
    for cuts in combinations(range(1, total), count - 1):
        yield [stop - start for start, stop in pairwise((0, *cuts, total))]
