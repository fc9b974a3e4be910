"""From the user's tokens and lemmas to the one spelling in which the lemmatiser keeps them."""

from collections.abc import Sequence
from itertools import chain, dropwhile
from operator import itemgetter
from typing import Any

import numpy as np

from distrolearn.base.normalising import normalised
from distrolearn.base.types import Token
from distrolearn.document.gaps import BLANKS
from distrolearn.features.lemmas.words import TagSet

NONE = "_"
"""Stands for no lemma, and for no tag."""

_WORD = itemgetter(0)
_TAGS = itemgetter(slice(1, None))


class TokenError(ValueError):
    """Something is not a token, or not a lemma. Whoever knows its place raises the error again."""

    def __init__(self, item: object, problem: str) -> None:
        super().__init__(f"{item!r:.60}, but {problem}")
        self.item = item


def tidied(strings: Sequence[str]) -> list[str]:
    """Each in normal form C, with single spaces for blanks and none at its ends. It may be ""."""
    joined = "|".join(strings)
    has_loose_spaces = "  " in joined or " |" in f"{joined}|" or "| " in f"|{joined}"
    if has_loose_spaces or not joined.isprintable():
        strings = [BLANKS.sub(" ", text).strip() for text in strings]
    lines = "\n".join(strings)
    composed = normalised(lines)
    return list(strings) if composed == lines else composed.split("\n")


def as_tuples(tokens: Sequence[Token]) -> Sequence[tuple[Any, ...]]:
    """Each token as a tuple that starts with a string. Its tags are not yet checked."""
    kinds = set(map(type, tokens))
    if kinds == {str}:
        return list(zip(tokens))
    if kinds == {tuple} and all(tokens) and set(map(type, map(_WORD, tokens))) == {str}:
        return tokens
    return list(map(_as_tuple, tokens))


def words_and_tags(tuples: Sequence[tuple[Any, ...]]) -> tuple[list[str], list[TagSet]]:
    """The tidied words of `as_tuples`, and their tags from the first that is given.

    So in a treebank with no UPOS, the coarse tag is XPOS.
    """
    check_tags(tuples)
    tags = [
        tuple(dropwhile(NONE.__eq__, own)) if own and own[0] == NONE else own
        for own in map(_TAGS, tuples)
    ]
    return tidied(list(map(_WORD, tuples))), tags


def check_tags(tuples: Sequence[tuple[Any, ...]]) -> None:
    """Raise TokenError unless all are strings."""
    try:
        "".join(chain.from_iterable(tuples))  # The quickest test.
    except TypeError:
        for token in tuples:
            _as_tuple(token)


def as_lemmas(lemmas: Sequence[Any]) -> list[str]:
    """Each tidied, and `NONE` for one that is not given."""
    for lemma in lemmas:
        if lemma is not None and not isinstance(lemma, str):
            raise TokenError(lemma, 'a lemma is a string, or "_" or None if it is not known')
    return [lemma or NONE for lemma in tidied([lemma or "" for lemma in lemmas])]


def _as_tuple(token: Token) -> tuple[str, ...]:
    items = token if isinstance(token, tuple | list | np.ndarray) else [token]
    if not len(items) or not all(isinstance(item, str) for item in items):
        raise TokenError(token, "a token is a word, or a tuple of strings: a word and its tags")
    return tuple(map(str, items))
