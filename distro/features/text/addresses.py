"""URLs and e-mail addresses, which are never cut."""

import re
import unicodedata
from collections.abc import Iterator

LONGEST = 2_000
"""Only so many characters of an address after its clue are kept whole."""
_LONGEST_NAME = 64  # Before the @, by RFC 5321.

# A search for a literal is many times as fast as one for a pattern, so each starts from a clue.
_URL_REST = rf"""(?:[\w\-.~:/?#\[\]@!$&'()*+,;=%|]){{1,{LONGEST}}}"""
_SCHEME = re.compile(r"(?i:https?|ftps?)\Z|[a-z][a-z0-9+]{1,15}\Z")
_NAME = re.compile(r"(?:mailto:)?[A-Za-zÀ-ɏ0-9][A-Za-zÀ-ɏ0-9_.%+\-]*\Z")
_AFTER_SCHEME = re.compile(rf"://{_URL_REST}")
_AFTER_WWW = re.compile(rf"www\.(?<![A-Za-z0-9]www\.)(?=\w){_URL_REST}")
_AFTER_NAME = re.compile(r"@(?:[A-Za-zÀ-ɏ0-9\-]{1,63}\.){1,8}[A-Za-z]{2,24}")

_PROSE_AFTER = ".,;:!?'*|(["
_BRACKETS = {")": "(", "]": "["}
_SCRIPTS_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER")


def find_addresses(text: str) -> list[tuple[int, int]]:
    """The start and end of each. They may overlap."""
    spans = [(found.start(), _url_end(found)) for found in _AFTER_WWW.finditer(text)]
    spans += [(start, _url_end(rest)) for start, rest in _around(text, _SCHEME, _AFTER_SCHEME)]
    spans += [(start, rest.end()) for start, rest in _around(text, _NAME, _AFTER_NAME)]
    return spans


def _around(
    text: str, before: re.Pattern[str], after: re.Pattern[str]
) -> Iterator[tuple[int, re.Match[str]]]:
    """Wherever the two patterns meet: the start of the first, and the match of the second."""
    for rest in after.finditer(text):
        first = before.search(text, max(rest.start() - _LONGEST_NAME, 0), rest.start())
        if first:
            yield first.start(), rest


def _url_end(found: re.Match[str]) -> int:
    """Punctuation at the end belongs to the sentence, as does a bracket that is never opened."""
    url = found[0] if found[0].isascii() else _before_prose(found[0])
    for closing, opening in _BRACKETS.items():
        unopened = url.count(closing) - url.count(opening)
        if unopened > 0:
            url = url.rsplit(closing, unopened)[0]
    return found.start() + len(url.rstrip(_PROSE_AFTER))


def _before_prose(url: str) -> str:
    """Where no space need follow a URL, only the change of script shows its end."""
    for place, character in enumerate(url[1:], start=1):
        previous = url[place - 1]
        may_end = previous.isascii() and previous not in "/=#_"
        if may_end and unicodedata.name(character, "").startswith(_SCRIPTS_WITHOUT_SPACES):
            return url[:place]
    return url
