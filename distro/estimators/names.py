"""The names that users give to concepts, relations and words."""

import difflib
import unicodedata
from collections.abc import Iterable


def composed(name: str) -> str:
    """The name with composed accents, so that both spellings mean the same."""
    return unicodedata.normalize("NFC", str(name))


def unknown_name(kind: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that the model never saw, with those that it resembles."""
    by_folded = {other.casefold(): other for other in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded)
    near = " or ".join(repr(by_folded[match]) for match in matches)
    hint = f"did you mean {near}?" if near else "no known name resembles it"
    return ValueError(f"unknown {kind} {name!r:.80}; {hint}")
