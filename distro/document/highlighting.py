"""A text as HTML, with its entities highlighted."""

import zlib
from collections.abc import Sequence
from html import escape

from distrolearn.base.strings import printable
from distrolearn.document.entities import Entity

# Joiners stay, since emoji and some scripts need them.
_KEPT = "\u200c\u200d"
_LAYOUT = "\n\r\t\xa0"
_FULL_CIRCLE = 360  # Of hues.
_USUAL_HUES = {"PER": 265, "ORG": 190, "LOC": 35, "MISC": 120}  # Far apart, as hashes may not be.


def highlighted(text: str, start: int, end: int, entities: Sequence[Entity]) -> str:
    """A stretch of the text with its entities, which are in order.

    Of two that overlap, the later is marked from where the earlier ends.
    """
    pieces = []
    done = start
    for entity in entities:
        first = max(entity.start, done)
        stop = max(min(entity.end, end), first)
        pieces += [as_prose(text[done:first]), _mark(text[first:stop], entity)]
        done = stop
    pieces.append(as_prose(text[done:end]))
    style = "white-space:pre-wrap;line-height:2.1;unicode-bidi:plaintext;margin:0.5em 0"
    return f'<div dir="auto" style="{style}">{"".join(pieces)}</div>'


def colour_of(label: str) -> str:
    """A translucent background that suits light and dark pages, always the same for a label."""
    hashed = zlib.crc32(label.encode(errors="surrogatepass")) % _FULL_CIRCLE
    return f"hsla({_USUAL_HUES.get(label, hashed)},75%,55%,0.3)"


def shown(text: str, also_kept: str = "") -> str:
    """The text with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char in _KEPT + also_kept else printable(char) for char in text)


def as_prose(text: str) -> str:
    """HTML that shows just this text, with its line breaks."""
    return escape(shown(text, _LAYOUT))


def _mark(text: str, entity: Entity) -> str:
    caption = escape(shown(entity.label))
    if entity.probability is not None:
        caption += f' <span style="font-weight:normal;opacity:0.75">{entity.probability:.0%}</span>'
    style = f"background:{colour_of(entity.label)};color:inherit;padding:0.2em 0.35em"
    return (
        f'<mark style="{style};border-radius:0.3em">{as_prose(text)}'
        f'<bdi style="font-size:0.7em;font-weight:bold;margin:0 0.4em;white-space:nowrap">'
        f"{caption}</bdi></mark>"
    )
