"""URLs and e-mail addresses, which are never cut."""

import re
import unicodedata
from collections.abc import Iterator

LONGEST = 2_000
"""Only so many characters of an address after its clue are kept whole."""
_LONGEST_NAME = 64  # Before the @, by RFC 5321.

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
    spans = [(url.start(), _url_end(url)) for url in _matches(text, "www.", _AFTER_WWW)]
    for rest in _matches(text, "://", _AFTER_SCHEME):
        if scheme := _before(rest, _SCHEME):
            spans.append((scheme.start(), _url_end(rest)))
    for rest in _matches(text, "@", _AFTER_NAME):
        if name := _before(rest, _NAME):
            spans.append((name.start(), rest.end()))
    return spans


def _matches(text: str, clue: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """`finditer` for a pattern that starts with the clue, which `find` is far quicker to spot."""
    place = text.find(clue)
    while place >= 0:
        found = pattern.match(text, place)
        if found:
            yield found
        place = text.find(clue, found.end() if found else place + 1)


def _before(rest: re.Match[str], pattern: re.Pattern[str]) -> re.Match[str] | None:
    return pattern.search(rest.string, max(rest.start() - _LONGEST_NAME, 0), rest.start())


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
