"""Tagged sentences as tables with a row for each node, which feature templates read.

Saved models name attributes and links, so one may be added but never changed.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import ByteArray, IntArray, Keys, Token
from distrolearn.features.hashing import hash_strings
from distrolearn.features.packing import Packed, pack_strings
from distrolearn.features.tags import Tags
from distrolearn.features.traits import Trait, spelling_keys

_SPELLINGS = {
    "word": (Trait.LOWER, 0),
    "stem": (Trait.PREFIX, 5),
    "suffix": (Trait.SUFFIX, 3),
    "shape": (Trait.SHAPE, 1),
}
# For `NOUN|Case=Ine|Number=Sing`, "tag" is NOUN and "full" all of it. "kind" is the tag with those
# of its features that say most about syntax.
_VIEWS_OF_A_TAG = ("tag", "kind", "full")
_SYNTACTIC_FEATURES = ("Case", "Poss", "PronType", "VerbForm", "Voice")
AGREEING = ("Number", "Gender", "Person", "Case")
_TAGS_REMEMBERED = 4096  # Splitting them anew would show when parsing one sentence a call.

# "children" is the set of the classes of a node's children, on each side.
ATTRIBUTES = (*_SPELLINGS, *_VIEWS_OF_A_TAG, "children")
_CHILDREN = ATTRIBUTES.index("children")

# A template gives no feature where a term is 0, so no attribute is.
_NOTHING = 1
_ROOT = 2
_NEVER_ZERO = np.uint64(1 << 31)
# "children" has a bit for each class and side, above those of _NOTHING and _ROOT.
_LOWEST_CHILD_BIT = 4
_CHILD_BITS_A_SIDE = 15

_NEIGHBOURS = {"self": 0, "-2": -2, "-1": -1, "+1": 1, "+2": 2}
# The further links follow a guessed tree.
LINKS = (*_NEIGHBOURS, "parent", "first", "second", "last", "before", "after")
_SELF = LINKS.index("self")
_PREVIOUS = LINKS.index("-1")
_NEXT = LINKS.index("+1")
PARENT = LINKS.index("parent")
_FIRST = LINKS.index("first")  # The outermost child on the left.
_SECOND = LINKS.index("second")  # The next one inwards.
_LAST = LINKS.index("last")  # The outermost child on the right.
_BEFORE = LINKS.index("before")  # The node just left of the subtree.
_AFTER = LINKS.index("after")  # The node just right of it.

CLASSES = 16  # Each of the commonest tags has a class, and all others share the last.
_OTHER_CLASS = CLASSES - 1


class NodeTables(NamedTuple):
    """What kernels read of each node. The last row stands for no node.

    Attributes:
        attributes: (nodes, ATTRIBUTES) uint32 keys.
        links: (nodes, LINKS) int32 rows.
        classes: (nodes,).
        class_counts: (nodes, CLASSES), the running count of each class, which may wrap around.
        agreeing: (nodes, AGREEING), a number for each feature's value, or 0 for none.
    """

    attributes: IntArray
    links: IntArray
    classes: ByteArray
    class_counts: ByteArray
    agreeing: ByteArray


@dataclass(frozen=True, eq=False)
class Nodes:
    """Some sentences of a text, whose tables have rows for each one's root and then its words.

    Attributes:
        sentences: (sentences,), the index of each in the text.
        lengths: (sentences,) counts words.
        roots: (sentences,), the row of each root.
    """

    text: Packed
    tables: NodeTables
    sentences: IntArray
    lengths: IntArray
    roots: IntArray

    @classmethod
    def of(cls, text: Packed, tags: Tags, common: Sequence[str]) -> Self:
        """From words and their tags. `common` lists the coarse tags that have a class."""
        lengths = text.lengths
        roots = offsets_of(lengths + 1)[:-1]
        words = ranges(roots + 1, lengths)
        size = len(roots) + len(words) + 1
        used, ids = np.unique(tags.ids, return_inverse=True)
        parts = [_split_tag(tags.names[tag]) for tag in used.tolist()]

        attributes = np.full((size, len(ATTRIBUTES)), _NOTHING, np.uint32)
        attributes[roots] = _ROOT
        spellings = spelling_keys(text.columns[0], _SPELLINGS.values())
        keys = np.hstack([spellings, _tag_keys(parts)[ids]])
        attributes[words, :_CHILDREN] = keys | _NEVER_ZERO  # Only their low 32 bits are kept.

        classes = np.full(size, _OTHER_CLASS, np.uint8)
        classes[words] = _tag_classes(parts, common)[ids]
        one_hot_classes = np.eye(CLASSES, dtype=np.uint8)[classes]
        class_counts = one_hot_classes.cumsum(0, dtype=np.uint8)

        agreeing = np.zeros((size, len(AGREEING)), np.uint8)
        agreeing[words] = _agreeing_values(parts)[ids]

        links = _neighbour_links(roots, words, lengths, size)
        tables = NodeTables(attributes, links, classes, class_counts, agreeing)
        return cls(text, tables, np.arange(len(lengths)), lengths, roots)

    @property
    def words(self) -> IntArray:
        """(words,): the row of each."""
        return ranges(self.roots + 1, self.lengths)

    def rows_of(self, heads: IntArray) -> IntArray:
        """(words,): the rows of heads that count from the root of each word's sentence."""
        rows: IntArray = heads + self.roots.repeat(self.lengths)
        return rows

    def tokens(self) -> Sequence[Token]:
        """The tokens of these sentences, end to end."""
        return self.text.take(self.sentences).tokens()

    def take(self, sentences: slice) -> Self:
        """Some of the sentences. They share these tables, so rows keep their numbers."""
        return replace(
            self,
            sentences=self.sentences[sentences],
            lengths=self.lengths[sentences],
            roots=self.roots[sentences],
        )

    def guessing(self, heads: IntArray) -> Self:
        """These nodes with the links of trees, whose `heads` are (words,)."""
        tables = self.tables._replace(
            attributes=self.tables.attributes.copy(), links=self.tables.links.copy()
        )
        words = self.words
        tables.links[words, PARENT] = self.rows_of(heads)
        _follow_parents(tables, words)
        return replace(self, tables=tables)


def coarse(tag: str) -> str:
    """`NOUN` for `NOUN|Case=Ine`."""
    return tag.partition("|")[0]


def commonest_tags(tags: Tags) -> list[str]:
    """The coarse tags that get a class of their own, commonest first."""
    names = [coarse(name) for name in tags.names]
    counts = Counter(names[tag] for tag in tags.ids.tolist())
    return [name for name, _ in counts.most_common(CLASSES - 1)]


class _TagParts(NamedTuple):
    """A tag's _VIEWS_OF_A_TAG, and for each AGREEING feature its "Case=Ine" or else ""."""

    coarse: str
    kind: str
    full: str
    agreeing: list[str]


@lru_cache(_TAGS_REMEMBERED)
def _split_tag(tag: str) -> _TagParts:
    first, *items = tag.split("|")
    by_feature = {item.partition("=")[0]: item for item in items}
    syntactic = [by_feature.get(feature, "") for feature in _SYNTACTIC_FEATURES]
    agreeing = [by_feature.get(feature, "") for feature in AGREEING]
    return _TagParts(first, "|".join([first, *syntactic]), tag, agreeing)


def _tag_keys(tags: Sequence[_TagParts]) -> Keys:
    """(tags, _VIEWS_OF_A_TAG)."""
    views = [view for tag in tags for view in (tag.coarse, tag.kind, tag.full)]
    keys, _ = hash_strings(pack_strings(views), len(views))
    return keys.reshape(len(tags), len(_VIEWS_OF_A_TAG))


def _tag_classes(tags: Sequence[_TagParts], common: Sequence[str]) -> ByteArray:
    """(tags,)."""
    classes = {name: index for index, name in enumerate(common)}
    return np.array([classes.get(tag.coarse, _OTHER_CLASS) for tag in tags], np.uint8)


def _agreeing_values(tags: Sequence[_TagParts]) -> ByteArray:
    """(tags, AGREEING): equal numbers for equal values, and 0 for none."""
    values = [value for tag in tags for value in tag.agreeing]
    numbers = {value: number for number, value in enumerate(sorted({"", *values}))}
    numbered = np.array([numbers[value] for value in values]).astype(np.uint8)
    return numbered.reshape(len(tags), len(AGREEING))


def _neighbour_links(roots: IntArray, words: IntArray, lengths: IntArray, size: int) -> IntArray:
    """(nodes, LINKS), in which only the links within the sentence's order lead anywhere."""
    no_node = size - 1
    links = np.full((size, len(LINKS)), no_node, np.int32)
    links[roots, _SELF] = roots
    own_roots = roots.repeat(lengths)
    last_words = own_roots + lengths.repeat(lengths)
    for link, step in enumerate(_NEIGHBOURS.values()):
        neighbours = words + step
        inside = (own_roots <= neighbours) & (neighbours <= last_words)
        links[words[inside], link] = neighbours[inside]
    return links


@phase
def _adopt(tables: NodeTables, word: int) -> None:
    """Note a word among its parent's children. Words must come from left to right."""
    links = tables.links
    no_node = len(links) - 1
    parent = links[word, PARENT]
    is_right = word > parent
    bit = min(tables.classes[word], _CHILD_BITS_A_SIDE - 1) + _CHILD_BITS_A_SIDE * is_right
    tables.attributes[parent, _CHILDREN] |= _LOWEST_CHILD_BIT << bit
    if is_right:
        links[parent, _LAST] = word
    elif links[parent, _FIRST] == no_node:
        links[parent, _FIRST] = word
    elif links[parent, _SECOND] == no_node:
        links[parent, _SECOND] = word


@kernel
def _follow_parents(tables: NodeTables, words: IntArray) -> None:
    """Fill the links after PARENT, and the attribute "children"."""
    links = tables.links
    no_node = len(links) - 1
    for word in words:
        _adopt(tables, word)

    # Find the ends of each subtree.
    leftmost = np.arange(len(links))
    rightmost = np.arange(len(links))
    for word in words:
        ancestor = links[word, PARENT]
        while ancestor != no_node:
            leftmost[ancestor] = min(leftmost[ancestor], word)
            rightmost[ancestor] = max(rightmost[ancestor], word)
            ancestor = links[ancestor, PARENT]

    for word in words:
        links[word, _BEFORE] = links[leftmost[word], _PREVIOUS]
        links[word, _AFTER] = links[rightmost[word], _NEXT]
