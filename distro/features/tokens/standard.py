"""The built-in word templates. A model keeps its own copy, so these may change."""

from distrolearn.features.tokens.templates import MOST_TERMS, REACH, offset_prefix

# A word's own tags are left out but for the commonest: with the word itself beside them, they
# give away the tags of the held-out run from which they were not counted.
_OF_THE_WORD = """
    bias word lower prefix1 prefix2 prefix3 prefix4 prefix5
    suffix1 suffix2 suffix3 suffix4 suffix5 suffix6 stem0 stem1 stem2 stem3
    grams4 pieces1 pieces2 shape1 shape4 length10 kinds cased_suffix2
    lower_tag stem_tag1 stem_tag2 stem_tag3 piece_tag1 piece_tag2 tail_tag4 head_tag4
"""
_OF_A_NEIGHBOUR = "word lower suffix1 suffix2 suffix3 shape1 tags lower_tag"
_OF_A_FAR_NEIGHBOUR = "lower shape1 tag"

# With hundreds of tags, which spell out morphology, these gain a quarter of a point as well.
_FOR_FINE_TAGS = "suffix7 grams3 tag"
_MOST_COARSE_TAGS = 100

_JOINED = [
    "-1:lower & lower",
    "lower & +1:lower",
    "-1:lower & +1:lower",
    "lower & +1:tag",
    "-1:tag & lower",
    "-1:lower & tags",
    "tags & +1:lower",
    "-1:lower & shape1",
    "-1:suffix2 & suffix2",
    "suffix2 & +1:suffix2",
    "suffix2 & +1:tag",
    "-1:tag & tags & +1:tag",
    "tags & +1:tag & +2:tag",
    "-1:shape1 & shape1 & +1:shape1",
]


def standard_templates(inputs: int, tags: int) -> list[str]:
    """The templates for tokens with this many input columns, and for this many tags."""
    own = _OF_THE_WORD.split()
    if tags > _MOST_COARSE_TAGS:
        own += _FOR_FINE_TAGS.split()
    templates = [
        *(_at(-2, trait) for trait in _OF_A_FAR_NEIGHBOUR.split()),
        *(_at(-1, trait) for trait in _OF_A_NEIGHBOUR.split()),
        *own,
        *(_at(1, trait) for trait in _OF_A_NEIGHBOUR.split()),
        *(_at(2, trait) for trait in _OF_A_FAR_NEIGHBOUR.split()),
        *_JOINED,
    ]
    for number in range(1, inputs + 1):
        templates += _of_an_input(f"input{number}")
    return templates


def _of_an_input(name: str) -> list[str]:
    """A column's runs of up to three within the window, and its pairs with the word."""
    window = [_at(offset, name) for offset in range(-REACH, REACH + 1)]
    templates = []
    for size in range(1, MOST_TERMS + 1):
        for first in range(len(window) - size + 1):
            templates.append(" & ".join(window[first : first + size]))
    templates += [f"lower & {_at(offset, name)}" for offset in (-1, 0, 1)]
    templates += [f"{_at(offset, 'lower')} & {name}" for offset in (-1, 1)]
    return templates


def _at(offset: int, trait: str) -> str:
    return offset_prefix(offset) + trait
