"""Where raw text can be cut, so that its pieces are analysed as the whole would be."""

import re
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from distrolearn.datasets.formats.raw_text import Cut
from distrolearn.document.document import Document
from distrolearn.document.gaps import BLANK, BLANKS, LINE_END, PARAGRAPH_BREAK

Tokenise: TypeAlias = Callable[[list[str]], list[Document]]

# In characters.
CONTEXT = 256
"""A tokeniser is trusted only this far from the ends of a stretch of text."""
_FIRST_STRETCH = 4 * CONTEXT  # It mostly holds the end of a sentence, and costs little to tokenise.

_SENTENCES_TO_TRY = 4

_NOT_BLANK = re.compile(f"[^{BLANK}]")
_LINE_OR_PARAGRAPH_END = re.compile(f"{LINE_END.pattern}|{PARAGRAPH_BREAK.pattern}")


def find_cut(tokenise: Tokenise, text: str, *, lines: bool) -> Cut | None:
    """The start of a paragraph, or failing that of a sentence, or failing that of a token.

    Args:
        text: A stretch from the midst of a longer one.
        lines: Whether each line is a sentence.
    """
    first = _NOT_BLANK.search(text)
    if first is None:
        return None
    ending = (_LINE_OR_PARAGRAPH_END if lines else PARAGRAPH_BREAK).search(text, first.end())
    if ending is not None:
        following = _NOT_BLANK.search(text, ending.end())
        if following is None:
            return None
        is_blank_line = PARAGRAPH_BREAK.search(text, ending.start(), following.start())
        return Cut(following.start(), opens_paragraph=bool(is_blank_line))
    return _cut_within_paragraph(tokenise, text)


def is_seamless(tokenise: Tokenise, whole: Document, offset: int) -> bool:
    """Whether the text's two parts get the very sentences, tokens and words that the whole has."""
    before, after = tokenise([whole.text[:offset], whole.text[offset:]])
    own, first, second = whole.segmentation, before.segmentation, after.segmentation
    return (
        np.array_equal(own.token_counts, np.append(first.token_counts, second.token_counts))
        and np.array_equal(own.starts, np.append(first.starts, offset + second.starts))
        and whole.columns["form"] == before.columns["form"] + after.columns["form"]
    )


def _cut_within_paragraph(tokenise: Tokenise, text: str) -> Cut | None:
    size = _FIRST_STRETCH
    while True:
        (stretch,) = tokenise([text[:size]])
        starts = stretch.segmentation.starts
        is_trusted = (starts >= CONTEXT) & (starts < len(stretch.text) - CONTEXT)
        is_trusted[:1] = False  # What precedes the first token is not known.
        firsts = stretch.segmentation.first_tokens[:-1]
        offsets = starts[firsts[is_trusted[firsts]]][-_SENTENCES_TO_TRY:].tolist()
        for offset in offsets:
            if is_seamless(tokenise, stretch, offset):
                return Cut(offset)
        if size >= len(text):
            break
        size *= 4
    if offsets:
        return Cut(offsets[0])
    if is_trusted.any():
        return Cut(int(starts[is_trusted][0]), splits_sentence=True)
    return _cut_within_token(text)


def _cut_within_token(text: str) -> Cut | None:
    """For a stretch that one token nearly fills, such as of encoded data."""
    inner = text[CONTEXT:-CONTEXT]
    if len(inner) <= 1 or BLANKS.search(inner):
        return None
    return Cut(CONTEXT + 1, splits_sentence=True)
