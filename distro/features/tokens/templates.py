"""The syntax of word templates, such as `-1:suffix3` and `lower & +1:shape1`.

A template is up to three terms joined by `&`. A term names a trait, after the offset of the word
to read if that is not the token's own.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from distrolearn.base.validation import plain
from distrolearn.features.traits import (
    ALL_PIECES,
    ALL_TAGS,
    COMMONEST_TAG,
    FIRST_PIECE,
    LAST_PIECE,
    MOST_CHARACTERS,
    TAGS_AND_RARITY,
    Trait,
)

REACH = 2
"""The farthest word that a template may read."""
MOST_TERMS = 3

COLUMN = -1
"""In place of a trait, stands for the column of further strings whose index is the term's `n`."""


class Term(NamedTuple):
    """A trait, with its number, of the word at some offset from the token being tagged."""

    offset: int
    trait: int
    n: int


Template = tuple[Term, ...]

# Names that say all there is to say.
_PLAIN = {
    "bias": (Trait.BIAS, 0),
    "word": (Trait.WORD, 0),
    "lower": (Trait.LOWER, 0),
    "kinds": (Trait.KINDS, 0),
    "pieces": (Trait.PIECES, ALL_PIECES),
    "pieces1": (Trait.PIECES, FIRST_PIECE),
    "pieces2": (Trait.PIECES, LAST_PIECE),
    "tag": (Trait.TAGS, COMMONEST_TAG),
    "tags": (Trait.TAGS, ALL_TAGS),
    "tags2": (Trait.TAGS, TAGS_AND_RARITY),
    "lower_tag": (Trait.LOWER_TAGS, COMMONEST_TAG),
    "lower_tags": (Trait.LOWER_TAGS, ALL_TAGS),
    "lower_tags2": (Trait.LOWER_TAGS, TAGS_AND_RARITY),
    "piece_tag1": (Trait.PIECE_TAGS, FIRST_PIECE),
    "piece_tag2": (Trait.PIECE_TAGS, LAST_PIECE),
}
# Names that a number of characters follows.
_SIZED = {
    "prefix": Trait.PREFIX,
    "suffix": Trait.SUFFIX,
    "cased_suffix": Trait.CASED_SUFFIX,
    "stem": Trait.STEM,
    "grams": Trait.GRAMS,
    "shape": Trait.SHAPE,
    "length": Trait.LENGTH,
    "stem_tag": Trait.STEM_TAGS,
    "head_tag": Trait.HEAD_TAGS,
    "tail_tag": Trait.TAIL_TAGS,
}

_TERM = re.compile(r"(?:(?P<offset>[+-]?[0-9]+)\s*:\s*)?(?P<name>\w+)")
_INPUT = re.compile(r"\binput([1-9][0-9]{0,3})\b")


def as_templates(templates: str | Iterable[str]) -> tuple[str, ...]:
    """One template or several, as a tuple."""
    templates = plain(templates)
    if isinstance(templates, str):
        return (templates,)
    found = tuple(map(plain, templates)) if isinstance(templates, Iterable) else ()
    if not found or not all(isinstance(template, str) for template in found):
        raise ValueError(
            f'templates must be one or more strings such as "-1:suffix3", not {templates!r:.60}'
        )
    return found


def offset_prefix(offset: int) -> str:
    """What stands before the trait in a term, or in a feature's name."""
    return f"{offset:+}:" if offset else ""


def inputs_read(templates: Iterable[str]) -> int:
    """The highest N of any `inputN` in the templates, or 0."""
    numbers = _INPUT.findall(" ".join(templates))
    return max(map(int, numbers), default=0)


def column_names(inputs: int, own_traits: Iterable[str]) -> list[str]:
    """What templates call the columns after the word: the inputs, then the user's own traits."""
    return [f"input{number}" for number in range(1, inputs + 1)] + list(own_traits)


def check_templates(templates: Sequence[str], own_traits: Collection[str]) -> None:
    """Raise ValueError unless the templates can be parsed and name each of the user's traits."""
    columns = column_names(inputs_read(templates), own_traits)
    terms = chain.from_iterable(parse_templates(templates, columns))
    named = {columns[term.n] for term in terms if term.trait == COLUMN}
    unnamed = set(own_traits) - named
    if unnamed:
        raise ValueError(f"no template names the trait {min(unnamed)!r}, so it would do nothing")


def is_reserved(name: str) -> bool:
    """Whether this name belongs to a built-in trait, or would be taken for one."""
    return name in _PLAIN or name.rstrip("0123456789") in (*_SIZED, "input")


def parse_templates(templates: Iterable[str], columns: Sequence[str]) -> list[Template]:
    """The distinct templates in order, given the `column_names`."""
    parsed = []
    for template in templates:
        try:
            parsed.append(_parse_template(template, columns))
        except ValueError as error:
            raise ValueError(f"in the template {template!r:.60}, {error}") from None
    return list(dict.fromkeys(parsed))


def _parse_template(template: str, columns: Sequence[str]) -> Template:
    texts = [text.strip() for text in template.split("&")]
    if len(texts) > MOST_TERMS:
        raise ValueError(f"& joins {len(texts)} traits, and the most is {MOST_TERMS}")
    terms = []
    for text in texts:
        term = _parse_term(text, columns)
        if len(texts) > 1 and _has_many_values(term):
            raise ValueError(f"& cannot join {text}, of which a word has several")
        terms.append(term)
    return tuple(terms)


def _has_many_values(term: Term) -> bool:
    if term.trait == Trait.PIECES:
        return term.n == ALL_PIECES
    return term.trait in (Trait.GRAMS, Trait.KINDS)


def _parse_term(text: str, columns: Sequence[str]) -> Term:
    match = _TERM.fullmatch(text)
    if match is None:
        raise ValueError(f'{text!r:.40} is not a trait such as "lower" or "-1:suffix3"')
    offset = int(match["offset"] or 0)
    if abs(offset) > REACH:
        raise ValueError(f"the offset {offset:+} is not from -{REACH} to +{REACH}")
    return Term(offset, *_parse_trait(match["name"], columns))


def _parse_trait(name: str, columns: Sequence[str]) -> tuple[int, int]:
    """The trait and its number."""
    if name in columns:
        return COLUMN, columns.index(name)
    if name in _PLAIN:
        return _PLAIN[name]
    stem = name.rstrip("0123456789")
    if stem not in _SIZED:
        known = [*_PLAIN, *(f"{sized}N" for sized in _SIZED), *columns]
        raise ValueError(f"there is no trait {name!r:.40}. The traits are {', '.join(known)}")
    size = name.removeprefix(stem)
    lowest = 0 if stem == "stem" else 1  # With nothing cut off, a word meets its own inflections.
    if not size or not lowest <= int(size) <= MOST_CHARACTERS:
        raise ValueError(
            f"{stem} needs a number from {lowest} to {MOST_CHARACTERS} after it, as in {stem}3"
        )
    return _SIZED[stem], int(size)
