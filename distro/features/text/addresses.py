"""URLs and e-mail addresses, which are never cut."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 2_000
"""Only so many characters of a URL after its clue are kept whole."""
_LONGEST_START = 64  # That of a mailbox's name, by RFC 5321.

_LATIN = "A-Za-z0-9À-ÖØ-öø-ɏ"
_VOWEL_SIGNS = r"\u0900-\u0963\u0966-\u0e4e"  # The scripts from Devanagari to Thai, less dandas.
_URL = rf"[\w{_VOWEL_SIGNS}\-.~:/?#\[\]@!$&'()*+,;=%|]{{1,{LONGEST}}}"
_PROSE_AFTER = ".,;:!?'*|(["
_BRACKETS = {")": "(", "]": "["}
_SCRIPTS_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER")


class _Syntax(NamedTuple):
    """A literal, which is far quicker to find than a pattern; what precedes it; and the rest."""

    clue: str
    start: re.Pattern[str]
    rest: re.Pattern[str]


_SYNTAXES = (
    _Syntax("://", re.compile(r"(?i:https?|ftps?)\Z|[a-z][a-z0-9+]+\Z"), re.compile(_URL)),
    _Syntax("www.", re.compile(rf"(?<![{_LATIN}])\Z"), re.compile(rf"www\.(?=\w){_URL}")),
    _Syntax(
        "@",
        re.compile(rf"(?:mailto:)?[{_LATIN}][{_LATIN}_.%+\-]*\Z"),
        re.compile(rf"@(?:[{_LATIN}\-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"),
    ),
)


def find_addresses(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each. They may overlap."""
    for syntax in _SYNTAXES:
        place = text.find(syntax.clue)
        while place >= 0:
            end = place + 1
            rest = syntax.rest.match(text, place)
            start = rest and syntax.start.search(text, max(place - _LONGEST_START, 0), place)
            if rest and start:
                end = place + len(_without_prose(rest[0]))
                yield start.start(), end
            place = text.find(syntax.clue, end)


def _without_prose(url: str) -> str:
    """Punctuation at the end belongs to the sentence, as does a bracket that is never opened."""
    if not url.isascii():
        url = _before_unspaced_words(url)
    for closing, opening in _BRACKETS.items():
        unopened = url.count(closing) - url.count(opening)
        if unopened > 0:
            url = url.rsplit(closing, unopened)[0]
    return url.rstrip(_PROSE_AFTER)


def _before_unspaced_words(url: str) -> str:
    """Where no space need follow a URL, only the change of script shows its end."""
    for place, character in enumerate(url[1:], start=1):
        previous = url[place - 1]
        may_end = previous.isascii() and previous not in "/=#_"
        if may_end and unicodedata.name(character, "").startswith(_SCRIPTS_WITHOUT_SPACES):
            return url[:place]
    return url
