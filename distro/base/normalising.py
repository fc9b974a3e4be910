"""Unicode's normal forms in linear time.

The standard library puts combining marks in order by insertion, which is quadratic in the length
of a run. Long runs are therefore sorted here first. That changes no result.
"""

import re
import unicodedata
from functools import partial
from itertools import groupby
from typing import Literal

_STRIDE = 32
# All that may decompose into marks alone: what is neither ASCII nor a letter or digit, and the two
# half-width sound marks of Japanese, which count as letters.
_MARK = r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f])"
_TWO_MARKS = re.compile(_MARK * 2)
_LONG_RUN = re.compile(f"{_MARK}{{{2 * _STRIDE},}}")


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """What `unicodedata.normalize` gives."""
    # A long run holds two neighbours of this sample, so ordinary text is not searched in full.
    if not text.isascii() and _TWO_MARKS.search(text[::_STRIDE]):
        text = _LONG_RUN.sub(partial(_decomposed, "NFD" if form == "NFC" else "NFKD"), text)
    return unicodedata.normalize(form, text)


def _decomposed(form: Literal["NFD", "NFKD"], run: re.Match[str]) -> str:
    """Each character decomposed by itself, and then the marks in canonical order."""
    characters = "".join([unicodedata.normalize(form, character) for character in run[0]])
    in_order = []
    for _, stretch in groupby(characters, key=_is_starter):
        in_order += sorted(stretch, key=unicodedata.combining)
    return "".join(in_order)


def _is_starter(character: str) -> bool:
    """Whether no mark may move past it."""
    return unicodedata.combining(character) == 0
