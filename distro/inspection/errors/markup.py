"""The small pieces of HTML that the parts of the page share."""

import unicodedata
from collections import Counter

from distrolearn.document.highlighting import as_prose

_LETTERS_TO_SEE = 200


def as_label(label: str) -> str:
    """A label, whose direction does not sway the text around it. That of untyped spans is empty."""
    return f"<bdi>{as_prose(label or 'span')}</bdi>"


def direction_of(text: str) -> str:
    """That of most letters. A browser goes by the first, which in a tweet is often a name's."""
    if text.isascii():
        return "ltr"
    classes = Counter(map(unicodedata.bidirectional, text[:_LETTERS_TO_SEE]))
    return "rtl" if classes["R"] + classes["AL"] > classes["L"] else "ltr"


def class_of(kind: str) -> str:
    """The CSS class of a kind of mistake."""
    return kind.replace(" ", "-")


def badge(kind: str) -> str:
    """A kind's name, so that none is told by colour alone."""
    return f'<span class="kind {class_of(kind)}">{kind}</span>'
