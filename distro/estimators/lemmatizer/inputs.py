"""From the user's tokens and lemmas to the one spelling in which the lemmatiser keeps them."""

from collections.abc import Sequence
from typing import Any

from distrolearn.base.normalising import normalised
from distrolearn.base.types import Token
from distrolearn.document.gaps import BLANKS
from distrolearn.features.lemmas.words import Tagged

NONE = "_"
"""Stands for no lemma, and for no tag."""


class TokenError(ValueError):
    """Something is not a token, or not a lemma. Whoever knows its place raises the error again."""

    def __init__(self, item: object, problem: str) -> None:
        super().__init__(f"{item!r:.60}, but {problem}")
        self.item = item


def tidied(strings: Sequence[str]) -> list[str]:
    """Each in normal form C, with single spaces for blanks and none at its ends. It may be ""."""
    joined = "".join(strings)
    if " " in joined or not joined.isprintable():
        strings = [text if text.isalpha() else BLANKS.sub(" ", text).strip() for text in strings]
    if joined.isascii() or not strings:
        return list(strings)
    return normalised("\n".join(strings)).split("\n")


def as_tagged(tokens: Sequence[Token]) -> list[Tagged]:
    """Each token as a tuple of its tidied word and its tags."""
    tuples = [(token,) if isinstance(token, str) else token for token in tokens]
    for token in tuples:
        if not _is_tagged(token):
            raise TokenError(token, "a token is a word, or a tuple of strings: a word and its tags")
    words = tidied([token[0] for token in tuples])
    return [(word, *token[1:]) for word, token in zip(words, tuples, strict=True)]


def as_lemmas(lemmas: Sequence[Any]) -> list[str]:
    """Each tidied, and `NONE` for one that is not given."""
    for lemma in lemmas:
        if not isinstance(lemma, str | None):
            raise TokenError(lemma, 'a lemma is a string, or "_" or None if it is not known')
    return [lemma or NONE for lemma in tidied([lemma or "" for lemma in lemmas])]


def _is_tagged(token: Any) -> bool:
    try:
        "".join(token)  # The quickest test that all are strings.
    except TypeError:
        return False
    return isinstance(token, (tuple, list)) and len(token) > 0
