"""Entities in the MISC column of CoNLL-U, as IOB2 tags such as `NE=B-PER`."""

from typing import TYPE_CHECKING

from distrolearn.document import gaps
from distrolearn.document.entities import Offsets, as_offsets
from distrolearn.document.fitting_spans import WordSpan, as_tags, fit_to_words
from distrolearn.document.rows import UNSPECIFIED

if TYPE_CHECKING:
    from distrolearn.document.document import Document

_KEY = "NE="


def marked_misc(document: "Document") -> list[str]:
    """(words,): MISC with the document's entities in place of any that it marked before."""
    misc = document.columns["misc"]
    fitted = fit_to_words(document.text, document.segmentation, as_offsets(document.entities))
    tags = as_tags(fitted.spans, len(misc))
    return [_with_tag(cell, tag) for cell, tag in zip(misc, tags, strict=True)]


def marked_entities(document: "Document") -> list[Offsets]:
    """Those that its MISC column marks."""
    spans: list[WordSpan] = []
    for word, cell in enumerate(document.columns["misc"]):
        prefix, _, label = _tag_in(cell).partition("-")
        if not label:
            continue
        goes_on = prefix in ("I", "E", "L") and spans and spans[-1][1:] == (word, label)
        first = spans.pop().first if goes_on else word
        spans.append(WordSpan(first, word + 1, label))
    if not spans:
        return []
    starts, ends = document.segmentation.word_offsets(document.text)
    return [(starts[first], ends[stop - 1], label) for first, stop, label in spans]


def _tag_in(cell: str) -> str:
    if _KEY in cell:
        for item in cell.split("|"):
            if item.startswith(_KEY):
                return gaps.unescape(item.removeprefix(_KEY))
    return "O"


def _with_tag(cell: str, tag: str) -> str:
    if _tag_in(cell) == tag:
        return cell
    items = [item for item in cell.split("|") if item != UNSPECIFIED and not item.startswith(_KEY)]
    if tag != "O":
        items.insert(0, _KEY + gaps.escape(tag))
    return "|".join(items) or UNSPECIFIED
