"""Sentences as HTML for a notebook: their entities highlighted, and their trees drawn in SVG."""

import unicodedata
from collections.abc import Sequence
from html import escape
from itertools import accumulate
from typing import NamedTuple

from distrolearn.document.highlighting import highlighted, shown
from distrolearn.document.views import Sentence, Word

_MOST_SENTENCES = 20  # A notebook keeps what it shows, and slows down with much of it.
_MOST_SENTENCES_OF_PROSE = 200
_MOST_WORDS = 200

# In pixels. The font is monospaced, so that widths can be told without a browser.
_FONT_SIZE = 13
_CHARACTER_WIDTH = 8
_RELATION_FONT_SIZE = 11
_RELATION_CHARACTER_WIDTH = 7
_LINE_HEIGHT = 17
_LEVEL_HEIGHT = 22
_WORD_GAP = 14
_ARROW_HALF_WIDTH = 3
_ARROW_LENGTH = 6
_FOOT_SHIFT = 6  # An arc leaves its head beside the arrow that points at that.
_CORNER_RADIUS = 7


class _Arc(NamedTuple):
    """Places count a sentence's words from 0. The root's arc has the root as its own head."""

    head: int
    dependent: int
    relation: str

    @property
    def ends(self) -> tuple[int, int]:
        return min(self.head, self.dependent), max(self.head, self.dependent)


def as_html(sentences: Sequence[Sentence]) -> str:
    """The first sentences, and how many more there are. Colours follow the page's."""
    has_entities = bool(sentences) and bool(sentences[0].document.entities)
    blocks = []
    if has_entities:
        blocks += [_prose(sentences[:_MOST_SENTENCES_OF_PROSE])]
        blocks += _note_of_more(sentences, _MOST_SENTENCES_OF_PROSE)
    if not has_entities or _is_analysed(sentences[0]):
        blocks += map(_sentence, sentences[:_MOST_SENTENCES])
        blocks += _note_of_more(sentences, _MOST_SENTENCES)
    # The two classes keep Jupyter from reading "$" as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _note_of_more(sentences: Sequence[Sentence], most: int) -> list[str]:
    if len(sentences) <= most:
        return []
    return [f"<p>The first {most} of {len(sentences):,} sentences.</p>"]


def _prose(sentences: Sequence[Sentence]) -> str:
    document = sentences[0].document
    start, end = sentences[0].start, sentences[-1].end
    entities = [own for own in document.entities if own.start < end and own.end > start]
    return highlighted(document.text, start, end, entities)


def _is_analysed(sentence: Sentence) -> bool:
    word = Word(sentence.document, sentence.word_indices[0])
    return any(value is not None for value in (word.lemma, word.upos, word.xpos, word.head))


def _sentence(sentence: Sentence) -> str:
    words = len(sentence.word_indices)
    if words > _MOST_WORDS:
        return f"<p>A sentence of {words:,} words, which is too long to draw.</p>"
    return f'<div style="overflow-x:auto;margin:0.5em 0">{_picture(sentence.words)}</div>'


def _picture(words: list[Word]) -> str:
    captions = _captions(words)
    arcs = _arcs(words)
    widths = _column_widths(captions, arcs)
    centres = [right - width // 2 for right, width in zip(accumulate(widths), widths, strict=True)]
    levels = _levels(arcs)
    ground = max(levels.values(), default=0) * _LEVEL_HEIGHT + (_LINE_HEIGHT if arcs else 0)
    shapes = [_drawn_arc(arc, centres, ground, levels[arc]) for arc in arcs]
    for word, lines, centre in zip(words, captions, centres, strict=True):
        shapes.append(_drawn_word(word, lines, centre, ground))
    height = ground + len(captions[0]) * _LINE_HEIGHT + _LINE_HEIGHT // 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{sum(widths)}" height="{height}" '
        f'style="max-width:none" font-family="monospace" font-size="{_FONT_SIZE}" '
        f'text-anchor="middle" fill="currentColor">{"".join(shapes)}</svg>'
    )


def _captions(words: list[Word]) -> list[list[str]]:
    """The lines under each word: its form, and its lemma and tag if any word has one."""
    forms = [word.form for word in words]
    lemmas = [word.lemma or "" for word in words]
    tags = [word.upos or word.xpos or "" for word in words]
    lines = [line for line in (forms, lemmas, tags) if any(line)]
    return [list(caption) for caption in zip(*lines, strict=True)]


def _arcs(words: list[Word]) -> list[_Arc]:
    arcs = []
    for place, word in enumerate(words):
        head = word.head
        if head is not None and 0 <= head <= len(words):
            arcs.append(_Arc(head - 1 if head else place, place, word.deprel or ""))
    return arcs


def _column_widths(captions: list[list[str]], arcs: list[_Arc]) -> list[int]:
    """Room for each word's caption, and for the relation on an arc between neighbours."""
    widths = [max(map(_cells, lines)) * _CHARACTER_WIDTH for lines in captions]
    for arc in arcs:
        left, right = arc.ends
        if right - left <= 1:
            for place in (left, right):
                widths[place] = max(widths[place], _cells(arc.relation) * _RELATION_CHARACTER_WIDTH)
    return [width + _WORD_GAP for width in widths]


def _cells(text: str) -> int:
    """How many narrow characters would be as wide."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in shown(text))


def _levels(arcs: list[_Arc]) -> dict[_Arc, int]:
    """Each arc lies just above the shorter ones that it overlaps, and the root's above all."""
    heights = [0] * max((arc.ends[1] for arc in arcs), default=0)  # Between each two words.
    levels = {}
    for arc in sorted(arcs, key=lambda arc: abs(arc.head - arc.dependent)):
        left, right = arc.ends
        if left < right:
            levels[arc] = max(heights[left:right]) + 1
            heights[left:right] = [levels[arc]] * (right - left)
    top = max(heights, default=0) + 1
    return {arc: levels.get(arc, top) for arc in arcs}


def _drawn_arc(arc: _Arc, centres: list[int], ground: int, level: int) -> str:
    tip = centres[arc.dependent]
    top = ground - level * _LEVEL_HEIGHT
    foot = tip
    path = f"M{tip} {top}V{ground}"
    if arc.head != arc.dependent:
        direction = 1 if arc.head < arc.dependent else -1
        foot = centres[arc.head] + direction * _FOOT_SHIFT
        turn = direction * _CORNER_RADIUS
        path = (
            f"M{foot} {ground}V{top + _CORNER_RADIUS}Q{foot} {top} {foot + turn} {top}"
            f"H{tip - turn}Q{tip} {top} {tip} {top + _CORNER_RADIUS}V{ground}"
        )
    arrow = f"M{tip} {ground}l{-_ARROW_HALF_WIDTH} {-_ARROW_LENGTH}h{2 * _ARROW_HALF_WIDTH}z"
    return (
        f'<path d="{path}" fill="none" stroke="currentColor" opacity="0.5"/><path d="{arrow}"/>'
        f'<text x="{(foot + tip) // 2}" y="{top}" dy="-0.3em" font-size="{_RELATION_FONT_SIZE}">'
        f"{_as_text(arc.relation)}</text>"
    )


def _drawn_word(word: Word, lines: list[str], centre: int, ground: int) -> str:
    """Its caption, and its morphology as a tooltip."""
    shapes = [f"<title>{_as_text(word.feats)}</title>"] if word.feats else []
    for number, line in enumerate(lines, 1):
        style = 'font-weight="bold"' if number == 1 else 'opacity="0.7"'
        baseline = ground + number * _LINE_HEIGHT
        shapes.append(f'<text x="{centre}" y="{baseline}" {style}>{_as_text(line)}</text>')
    return f"<g>{''.join(shapes)}</g>"


def _as_text(text: str) -> str:
    return escape(shown(text))
