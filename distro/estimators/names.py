"""The names that users give to concepts, relations and words."""

import difflib
from collections.abc import Iterable

from distrolearn.base.normalising import normalised

_CHARACTERS_TO_COMPARE = 80  # Finding near matches is quadratic in a name's length.


def composed(name: str) -> str:
    """The name with composed accents, so that both spellings mean the same."""
    return normalised(str(name))


def unknown_name(kind: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that the model never saw, with those that it resembles."""
    by_folded = {_folded(other): other for other in known}
    matches = difflib.get_close_matches(_folded(name), by_folded)
    near = " or ".join(f"{by_folded[match]!r:.80}" for match in matches)
    hint = f"did you mean {near}?" if near else "no known name resembles it"
    return ValueError(f"unknown {kind} {name!r:.80}; {hint}")


def _folded(name: str) -> str:
    return name[:_CHARACTERS_TO_COMPARE].casefold()
