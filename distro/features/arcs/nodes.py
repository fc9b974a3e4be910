"""Tagged sentences as tables with a row for each node, which feature templates read.

Saved models name attributes and links, so one may be added but never changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.features.hashing import hash_strings
from distrolearn.features.packing import Packed, pack_strings
from distrolearn.features.tags import Tags
from distrolearn.features.traits import Trait, spelling_keys

_TRAITS = {
    "word": (Trait.LOWER, 0),
    "stem": (Trait.PREFIX, 5),
    "suffix": (Trait.SUFFIX, 3),
    "shape": (Trait.SHAPE, 1),
}
# For `NOUN|Case=Ine|Number=Sing`, "tag" is NOUN and "full" all of it. "kind" is the tag with those
# of its features that say most about syntax. "children" is the set of a node's children's tags.
ATTRIBUTES = (*_TRAITS, "tag", "kind", "full", "children")
_SYNTACTIC = ("Case", "Poss", "PronType", "VerbForm", "Voice")
AGREEING = ("Number", "Gender", "Person", "Case")

# From "parent" on, links follow a guessed tree: the outermost two children on the left, the
# outermost on the right, and the nodes just outside the subtree.
LINKS = ("self", "-2", "-1", "+1", "+2", "parent", "first", "second", "last", "before", "after")
PARENT, _FIRST, _SECOND, _LAST, _BEFORE, _AFTER = range(LINKS.index("parent"), len(LINKS))
_PREVIOUS, _NEXT = LINKS.index("-1"), LINKS.index("+1")

CLASSES = 16  # Each of the commonest tags has a class, and all others share the last.
_NOTHING, _ROOT = 1, 2


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each sentence's root and then its words. A last node stands for nothing.

    Attributes:
        lengths: (sentences,) counts words.
        roots: (sentences,) the row of each root.
        attributes: (nodes, ATTRIBUTES) uint32 keys.
        links: (nodes, LINKS) int32 rows.
        classes: (nodes,) uint8.
        counts: (nodes, CLASSES) uint8, the running count of each class, which may wrap around.
        agreeing: (nodes, AGREEING) uint8, a number for each feature's value, or 0 for none.
    """

    lengths: Array
    roots: Array
    attributes: Array
    links: Array
    classes: Array
    counts: Array
    agreeing: Array

    @classmethod
    def of(cls, text: Packed, tags: Tags, common: Sequence[str]) -> Self:
        """From words and their tags. `common` lists the coarse tags that have a class."""
        lengths, size = text.lengths, text.size + len(text.lengths) + 1
        roots = offsets_of(lengths + 1)[:-1]
        words = ranges(roots + 1, lengths)
        used, ids = np.unique(tags.ids, return_inverse=True)
        keys, own_classes, own_agreeing = _read_tags([tags.names[i] for i in used], common)

        attributes = np.full((size, len(ATTRIBUTES)), _NOTHING, np.uint32)
        attributes[roots] = _ROOT
        spellings = spelling_keys(text.columns[0], _TRAITS.values())
        # One bit is always set, since a template gives no feature where a term is 0.
        attributes[words, :-1] = np.hstack([spellings, keys[ids]]) | np.uint64(1 << 31)
        classes = np.full(size, CLASSES - 1, np.uint8)
        agreeing = np.zeros((size, len(AGREEING)), np.uint8)
        classes[words], agreeing[words] = own_classes[ids], own_agreeing[ids]
        counts = np.eye(CLASSES, dtype=np.uint8)[classes].cumsum(0, dtype=np.uint8)

        links = np.full((size, len(LINKS)), size - 1, np.int32)
        places, ends = words - roots.repeat(lengths), lengths.repeat(lengths)
        for link, step in enumerate((0, -2, -1, 1, 2)):
            inside = words[(places + step >= 0) & (places + step <= ends)]
            links[inside, link] = inside + step
        links[roots, 0] = roots
        return cls(lengths, roots, attributes, links, classes, counts, agreeing)

    def take(self, sentences: slice) -> Self:
        """Some of the sentences. They share these tables, so rows keep their numbers."""
        return replace(self, lengths=self.lengths[sentences], roots=self.roots[sentences])

    def guessing(self, heads: Array) -> Self:
        """These nodes with the links of trees, whose `heads` are (words,)."""
        attributes, links = self.attributes.copy(), self.links.copy()
        words = ranges(self.roots + 1, self.lengths)
        links[words, PARENT] = heads + self.roots.repeat(self.lengths)
        _follow(words, self.classes, links, attributes)
        return replace(self, attributes=attributes, links=links)


def coarse(tag: str) -> str:
    """`NOUN` for `NOUN|Case=Ine`."""
    return tag.partition("|")[0]


def _read_tags(names: Sequence[str], common: Sequence[str]) -> tuple[Array, Array, Array]:
    """Each tag's keys (tags, 3), class (tags,) and agreeing features (tags, AGREEING)."""
    texts, values = [], []
    for name in names:
        tag, *rest = name.split("|")
        features = {item.partition("=")[0]: item for item in rest}
        texts += [tag, "|".join([tag, *(features.get(key, "") for key in _SYNTACTIC)]), name]
        values += [features.get(key, "") for key in AGREEING]
    keys = hash_strings(pack_strings(texts), len(texts))[0].reshape(-1, 3)
    numbers = {value: number for number, value in enumerate(sorted({"", *values}))}
    agreeing = np.array([numbers[value] for value in values]).astype(np.uint8)
    places = {tag: place for place, tag in enumerate(common)}
    classes = np.array([places.get(coarse(name), CLASSES - 1) for name in names], np.uint8)
    return keys, classes, agreeing.reshape(-1, len(AGREEING))


@kernel
def _follow(words: Array, classes: Array, links: Array, attributes: Array) -> None:
    """Fill the links after PARENT, and the attribute "children"."""
    nothing = len(links) - 1
    lefts, rights = np.arange(len(links)), np.arange(len(links))
    for word in words:
        parent = links[word, PARENT]
        # A bit for each class and side. The two lowest bits stand for nothing and for the root.
        attributes[parent, -1] |= 4 << (min(classes[word], 14) + 15 * (word > parent))
        if word > parent:
            links[parent, _LAST] = word
        elif links[parent, _FIRST] == nothing:
            links[parent, _FIRST] = word
        elif links[parent, _SECOND] == nothing:
            links[parent, _SECOND] = word
        while parent != nothing:
            lefts[parent], rights[parent] = min(lefts[parent], word), max(rights[parent], word)
            parent = links[parent, PARENT]
    for word in words:
        links[word, _BEFORE] = links[lefts[word], _PREVIOUS]
        links[word, _AFTER] = links[rights[word], _NEXT]
