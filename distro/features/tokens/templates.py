"""The features of a word in its sentence. A model keeps its own copy, so these may change."""

from distrolearn.features.traits import Trait

Template = tuple[int, Trait, int]
"""The word's offset from the token being tagged, one of its traits, and the trait's number."""


def _at(offset: int, **traits: tuple[int, ...]) -> list[Template]:
    return [(offset, Trait[name.upper()], n) for name, numbers in traits.items() for n in numbers]


# A word's own tags are left out but for the commonest: with the word itself beside them, they
# give away the tags of the held-out run from which they were not counted.
TRAITS: list[Template] = [
    *_at(-2, lower=(0,), shape=(1,), tags=(0,)),
    *_at(-1, word=(0,), lower=(0,), suffix=(1, 2, 3), shape=(1,), tags=(1,), lower_tags=(0,)),
    *_at(0, bias=(0,), word=(0,), lower=(0,), prefix=(1, 2, 3, 4, 5), suffix=(1, 2, 3, 4, 5, 6)),
    *_at(0, stem=(0, 1, 2, 3), grams=(4,), pieces=(1, 2), shape=(1, 4), length=(10,), kinds=(0,)),
    *_at(0, cased_suffix=(2,), lower_tags=(0,), stem_tags=(1, 2, 3), piece_tags=(1, 2)),
    *_at(0, tail_tags=(4,), head_tags=(4,)),
    *_at(1, word=(0,), lower=(0,), suffix=(1, 2, 3), shape=(1,), tags=(1,), lower_tags=(0,)),
    *_at(2, lower=(0,), shape=(1,), tags=(0,)),
]

# With hundreds of tags, which spell out morphology, these gain a quarter of a point as well.
FINER_TRAITS = _at(0, suffix=(7,), grams=(3,), tags=(0,))
MOST_COARSE_TAGS = 100

_WORD, _END, _SHAPE = (Trait.LOWER, 0), (Trait.SUFFIX, 2), (Trait.SHAPE, 1)
_TAG, _TAGS = (Trait.TAGS, 0), (Trait.TAGS, 1)

PAIRS: list[list[Template]] = [
    [(-1, *_WORD), (0, *_WORD)],
    [(0, *_WORD), (1, *_WORD)],
    [(-1, *_WORD), (1, *_WORD)],
    [(0, *_WORD), (1, *_TAG)],
    [(-1, *_TAG), (0, *_WORD)],
    [(-1, *_WORD), (0, *_TAGS)],
    [(0, *_TAGS), (1, *_WORD)],
    [(-1, *_WORD), (0, *_SHAPE)],
    [(-1, *_END), (0, *_END)],
    [(0, *_END), (1, *_END)],
    [(0, *_END), (1, *_TAG)],
    [(-1, *_TAG), (0, *_TAGS), (1, *_TAG)],
    [(0, *_TAGS), (1, *_TAG), (2, *_TAG)],
    [(-1, *_SHAPE), (0, *_SHAPE), (1, *_SHAPE)],
]

COLUMN = -1
"""In place of a trait, stands for the input column whose index is the template's number."""


def column_pairs(column: int) -> list[list[tuple[int, int, int]]]:
    """The features of an input column: its runs of up to three, and its pairs with the word."""
    runs = [range(first, first + size) for size in (1, 2, 3) for first in range(-2, 4 - size)]
    return [
        *([(offset, COLUMN, column) for offset in run] for run in runs),
        *([(0, *_WORD), (offset, COLUMN, column)] for offset in (-1, 0, 1)),
        *([(offset, *_WORD), (0, COLUMN, column)] for offset in (-1, 1)),
    ]
