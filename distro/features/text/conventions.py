"""Where Unicode's categories suggest that tokens and sentences end, roughly as in its Annex 29.

This decides only where a treebank has no example. Elsewhere it is one feature among many.
"""

from distrolearn.base.compiling import phase
from distrolearn.features.text import kinds
from distrolearn.features.text.graphemes import GLUED, Graphemes, kind_at

LABELS = ("join", "token", "sentence")
JOIN, TOKEN_END, SENTENCE_END = range(len(LABELS))

_MOST_CLOSERS = 2  # Quotation marks and brackets after a full stop.


@phase
def conventional_label(text: Graphemes, left: int) -> int:
    """The label after a grapheme that is not the last of its paragraph."""
    if text.gaps[left] == GLUED and _is_one_token(text, left):
        return JOIN
    return SENTENCE_END if _starts_sentence(text, left) and _has_stop(text, left) else TOKEN_END


@phase
def kind_beyond(text: Graphemes, left: int) -> int:
    """If a mark at this junction is glued to a word on its other side, the kind of that, or 0."""
    beyond = 0
    if kind_at(text, left + 1) > kinds.DIGIT:
        if text.gaps[left + 1] == GLUED:
            beyond = kind_at(text, left + 2)
    elif kind_at(text, left) > kinds.DIGIT and left > 0 and text.gaps[left - 1] == GLUED:
        beyond = kind_at(text, left - 1)
    return beyond if beyond <= kinds.DIGIT else 0


@phase
def _is_one_token(text: Graphemes, left: int) -> bool:
    near = min(kind_at(text, left), kind_at(text, left + 1))
    mark = max(kind_at(text, left), kind_at(text, left + 1))
    if mark <= kinds.DIGIT:
        return True
    if near > kinds.DIGIT:  # A row of dots or dashes is one token, but not one of brackets.
        is_repeated: bool = text.exact[left] == text.exact[left + 1]
        return is_repeated and not kinds.OPENING <= mark <= kinds.QUOTE and mark < kinds.EMOJI
    beyond = kind_beyond(text, left)
    if near == beyond == kinds.DIGIT:
        return mark == kinds.PERIOD or mark == kinds.COMMA or mark == kinds.PUNCTUATION
    if mark == kinds.PERIOD:
        return near == beyond != kinds.CASELESS
    return beyond > 0 and (mark == kinds.APOSTROPHE or mark == kinds.DASH)


@phase
def _starts_sentence(text: Graphemes, left: int) -> bool:
    kind = kind_at(text, left + 1)
    if kind == kinds.UPPER or kind == kinds.CASELESS or kind == kinds.OPENING:
        return True
    opens_quotation = kind == kinds.QUOTE and text.gaps[left + 1] == GLUED
    return text.gaps[left] != GLUED and opens_quotation


@phase
def _has_stop(text: Graphemes, left: int) -> bool:
    """Whether a full stop or the like comes before. A period needs a space, and no initial."""
    stop = left
    while left - stop < _MOST_CLOSERS and stop > 0 and text.gaps[stop - 1] == GLUED:
        if not kinds.CLOSING <= kind_at(text, stop) <= kinds.QUOTE:
            break
        stop -= 1
    if kind_at(text, stop) != kinds.PERIOD:
        return kind_at(text, stop) == kinds.TERMINAL
    is_glued = stop > 0 and text.gaps[stop - 1] == GLUED
    follows_capital = is_glued and kind_at(text, stop - 1) == kinds.UPPER
    return text.gaps[left] != GLUED and not follows_capital
