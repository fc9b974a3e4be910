"""A text as HTML, with its entities highlighted."""

import unicodedata
import zlib
from collections.abc import Sequence
from html import escape

from distrolearn.base.strings import printable
from distrolearn.document.entities import Entity

# Joiners stay, since emoji and some scripts need them.
_KEPT = "\u200c\u200d"
# Prose also has line ends, tabs, soft hyphens, breaks of no width, and marks of direction. Unlike
# overrides, those marks turn no letters round.
_IN_PROSE = "\n\r\t\xad\u200b\u200e\u200f\u061c"
_FULL_CIRCLE = 360  # Of hues.
_USUAL_HUES = {"PER": 265, "ORG": 190, "LOC": 35, "MISC": 120}  # Far apart, as hashes may not be.
_MARK_STYLE = "color:inherit;padding:0.2em 0.35em;border-radius:0.3em"
_CAPTION_STYLE = "font-size:0.7em;font-weight:bold;margin:0 0.4em;white-space:nowrap"


def highlighted(text: str, start: int, end: int, entities: Sequence[Entity]) -> str:
    """A stretch of the text with its entities, of which one may lie within another.

    Of two that cross, the later is marked from where the earlier ends.
    """
    pieces = []
    done = start
    opened: list[Entity] = []

    def write_up_to(stop: int) -> None:
        nonlocal done
        stop = max(min(stop, end), done)
        pieces.append(as_prose(text[done:stop]))
        done = stop

    def close_innermost() -> None:
        entity = opened.pop()
        write_up_to(entity.end)
        pieces.append(f"{_caption(entity)}</mark>")

    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        while opened and opened[-1].end < entity.end:
            close_innermost()
        write_up_to(entity.start)
        pieces.append(f'<mark style="background:{colour_of(entity.label)};{_MARK_STYLE}">')
        opened.append(entity)
    while opened:
        close_innermost()
    write_up_to(end)
    style = "white-space:pre-wrap;line-height:2.1;unicode-bidi:plaintext;margin:0.5em 0"
    return f'<div dir="auto" style="{style}">{"".join(pieces)}</div>'


def colour_of(label: str) -> str:
    """A translucent background that suits light and dark pages, always the same for a label."""
    hashed = zlib.crc32(label.encode(errors="surrogatepass")) % _FULL_CIRCLE
    return f"hsla({_USUAL_HUES.get(label, hashed)},75%,55%,0.3)"


def shown(text: str) -> str:
    """The text with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char in _KEPT else printable(char) for char in text)


def as_prose(text: str) -> str:
    """HTML that shows just this text, with its line breaks and its spaces of any width."""
    if text.isprintable():
        return escape(text)
    return escape("".join(char if _is_in_prose(char) else shown(char) for char in text))


def _is_in_prose(character: str) -> bool:
    return character in _IN_PROSE or unicodedata.category(character) == "Zs"


def _caption(entity: Entity) -> str:
    caption = escape(shown(entity.label))
    if entity.probability is not None:
        caption += f' <span style="font-weight:normal;opacity:0.75">{entity.probability:.0%}</span>'
    return f'<bdi style="{_CAPTION_STYLE}">{caption}</bdi>'
