"""What a row's offsets count.

Tools that run in a browser count UTF-16 units, of which an emoji has two, and a page shows CR LF
as one character. No export says what it counts, so each row is tried every way.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

CODE_POINTS = "code-points"
UTF_16 = "utf-16"
CRLF_AS_ONE = "crlf-as-one"
UNITS = (CODE_POINTS, UTF_16)
"""Those that a user can name."""

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_CRLF = re.compile("\r\n")


class Mark(NamedTuple):
    """A span as a file has it. Some tools add the text that it covers, as its `quotation`."""

    start: int
    end: int
    label: str
    quotation: str | None = None


def check_unit(offsets: str) -> None:
    """Refuse a value that `--offsets` cannot have."""
    if offsets not in ("auto", *UNITS):
        raise ValueError(f"offsets must be auto, {' or '.join(UNITS)}, not {offsets!r:.40}")


def has_wide_characters(text: str) -> bool:
    """Whether any of its characters takes two units of UTF-16."""
    return not text.isascii() and bool(_ASTRAL.search(text))


def in_code_points(text: str, marks: Sequence[Mark], unit: str) -> list[Mark]:
    """The marks, whose offsets count this unit."""
    if unit == UTF_16:
        # Where each wide character begins, in that unit. An offset past it is one too many.
        places = [found.start() + count for count, found in enumerate(_ASTRAL.finditer(text))]
        step = -1
    elif unit == CRLF_AS_ONE:
        places = [found.start() - count for count, found in enumerate(_CRLF.finditer(text))]
        step = 1
    else:
        return list(marks)

    def moved(offset: int) -> int:
        return offset + step * bisect_left(places, offset)

    return [mark._replace(start=moved(mark.start), end=moved(mark.end)) for mark in marks]


def in_utf_16(text: str, offsets: Sequence[int]) -> list[int]:
    """Offsets in code points, as a browser counts them."""
    places = [found.start() for found in _ASTRAL.finditer(text)]
    return [offset + bisect_left(places, offset) for offset in offsets]


def likeliest_units(texts: Sequence[str], marks: Sequence[Sequence[Mark]]) -> list[str]:
    """For each row, the unit that fits best. Among equals, that which most other rows show."""
    fitting = list(map(_best_fitting, texts, marks))
    votes = Counter(units[0] for units in fitting if len(units) == 1)
    return [max(units, key=votes.__getitem__, default=CODE_POINTS) for units in fitting]


def is_misquoted(text: str, mark: Mark) -> bool:
    """Whether the offsets cover other characters than the mark quotes, blanks aside."""
    if mark.quotation is None or text[mark.start : mark.end] == mark.quotation:
        return False
    return _without_blanks(text[mark.start : mark.end]) != _without_blanks(mark.quotation)


def _without_blanks(text: str) -> str:
    return "".join(text.replace("\\n", " ").split())  # Label Studio quotes a line end as \n.


def _best_fitting(text: str, marks: Sequence[Mark]) -> list[str]:
    """Code points first. There are none if the unit makes no difference."""
    if not marks or not ("\r\n" in text or has_wide_characters(text)):
        return []
    faults = {CODE_POINTS: _faults(text, marks)}
    for unit in (UTF_16, CRLF_AS_ONE):
        moved = in_code_points(text, marks, unit)
        # No tool is known to count CR LF as one unless it also quotes, which then proves it.
        is_possible = unit == UTF_16 or marks[0].quotation is not None
        if is_possible and moved != list(marks):
            faults[unit] = _faults(text, moved)
    fewest = min(faults.values())
    return [unit for unit in faults if faults[unit] == fewest] if len(faults) > 1 else []


def _faults(text: str, marks: Sequence[Mark]) -> tuple[int, int]:
    """How many marks are surely wrong, and then how many of their ends look wrong."""
    wrong = 0
    odd_ends = 0
    for mark in marks:
        if not 0 <= mark.start < mark.end <= len(text) or is_misquoted(text, mark):
            wrong += 1
            continue
        odd_ends += text[mark.start].isspace() or _is_within_word(text, mark.start)
        odd_ends += text[mark.end - 1].isspace() or _is_within_word(text, mark.end)
    return wrong, odd_ends


def _is_within_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalnum()
