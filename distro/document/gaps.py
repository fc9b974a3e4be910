"""What lies between tokens, and how the MISC column of CoNLL-U records it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from distrolearn.base.normalising import normalised

BLANK = r"\s\x00-\x1f\x7f-\x9f\ufeff"
"""For a regular expression's brackets: white space, control characters and the byte order mark."""

BLANKS = re.compile(f"[{BLANK}]+")

# CR CR LF is what CR LF becomes when Windows translates it a second time.
LINE_END = re.compile(r"(?>\r{0,2}\n|[\r\x85\u2028])")
PARAGRAPH_BREAK = re.compile(rf"{LINE_END.pattern}[{BLANK}]*?{LINE_END.pattern}|[\f\u2029]")
"""A blank line, a page break, or Unicode's paragraph separator."""

NO_SPACE_AFTER = "SpaceAfter=No"

_SHORT_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_SHORT_UNESCAPES = {escape: character for character, escape in _SHORT_ESCAPES.items()}
_NEEDS_ESCAPE = re.compile(rf"[{BLANK}|\\]")
_NEEDS_ESCAPE_OR_IS_NOT_ASCII = re.compile(r"[^!-~]|[|\\]")
_ESCAPE = re.compile(r"\\(?:[strnp\\]|u[0-9A-Fa-f]{4}|U(?:000[0-9A-Fa-f]|0010)[0-9A-Fa-f]{4})")
_HIGHEST_SHORT_CODE = 0xFFFF


def form_of(token: str) -> str:
    """A token as CoNLL-U requires it: in normal form C, with one space for each run of blanks."""
    return normalised(BLANKS.sub(" ", token))


def are_forms(tokens: Iterable[str]) -> bool:
    """Whether `form_of` would change none of these, which is quicker to tell of all at once."""
    joined = "|".join(tokens)
    if "  " in joined or not unicodedata.is_normalized("NFC", joined):
        return False
    return joined.isprintable() or not BLANKS.search(joined.replace(" ", ""))


@lru_cache(maxsize=256)
def spacing_item(gap: str) -> str:
    """MISC for a token that this gap follows."""
    if gap == " ":
        return "_"
    return f"SpacesAfter={escape(gap)}" if gap else NO_SPACE_AFTER


def escape(text: str) -> str:
    """Any text as a value in MISC, by the conventions of Universal Dependencies."""
    value = _NEEDS_ESCAPE.sub(_escaped, text)
    # CoNLL-U is in normal form C, in which an accent would merge with the letter of an escape.
    if unicodedata.is_normalized("NFC", f"={value}"):
        return value
    return _NEEDS_ESCAPE_OR_IS_NOT_ASCII.sub(_escaped, text)


def unescape(value: str) -> str:
    """Undo `escape`. A backslash that begins no escape stays."""
    return _ESCAPE.sub(_unescaped, value)


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    if character in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[character]
    code = ord(character)
    return f"\\u{code:04X}" if code <= _HIGHEST_SHORT_CODE else f"\\U{code:08X}"


def _unescaped(match: re.Match[str]) -> str:
    escape = match[0]
    return _SHORT_UNESCAPES.get(escape) or chr(int(escape[2:], 16))
