"""The text that a treebank was made from, rebuilt from its forms and its notes on spacing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import IntArray
from distrolearn.document import gaps
from distrolearn.document.rows import COLUMNS, OtherRow, OtherRows
from distrolearn.document.segmentation import Segmentation

_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})\t[^\t]")
_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")
_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")
_BLANK_LINE = "\n\n"


@dataclass(slots=True)
class _Token:
    """A token as it was written, what stood around it, and its words if it has several."""

    text: str
    before: str = ""
    after: str = " "
    words: tuple[str, ...] = ()


def rebuild(
    forms: list[str], misc: list[str], lengths: IntArray, others: OtherRows
) -> tuple[str, Segmentation]:
    """The text and its tokens, given each word's FORM and MISC and each sentence's other rows.

    A blank line stands before each `# newpar` and `# newdoc`.
    """
    tokens: list[_Token] = []
    token_counts = []
    bounds = pairwise(offsets_of(lengths).tolist())
    for sentence, ((first, stop), rows) in enumerate(zip(bounds, others, strict=True)):
        own = list(_tokens(sentence, forms[first:stop], misc[first:stop], rows))
        if all(token.after == " " for token in own):
            _space_as_in_comment(own, rows)
        if tokens and any(_NEW_PARAGRAPH.match(row.line) for row in rows):
            _break_paragraph(tokens[-1], own[0])
        tokens += own
        token_counts.append(len(own))

    pieces = [piece for token in tokens for piece in (token.before, token.text, token.after)]
    piece_ends = lengths_of(pieces).cumsum().reshape(len(tokens), 3)
    starts, ends, _ = np.ascontiguousarray(piece_ends.T)
    expansions = {place: token.words for place, token in enumerate(tokens) if token.words}
    return "".join(pieces), Segmentation(starts, ends, np.array(token_counts, np.int64), expansions)


def ranges(sentence: int, length: int, rows: list[OtherRow]) -> Iterator[tuple[slice, list[str]]]:
    """Each multiword token's words, and its cells from FORM on. A misplaced one is refused."""
    covered = 0
    for words_before, line in rows:
        found = _RANGE.match(line)
        if not found:
            continue
        first, last = int(found[1]), int(found[2])
        if not covered < first == words_before + 1 < last <= length:
            raise InstanceError(
                sentence,
                f"{{}} has the range {first}-{last} before its word {words_before + 1} of "
                f"{length}; a multiword token stands just before its own two or more words",
            )
        yield slice(words_before, last), line.split("\t")[1:]
        covered = last


def _tokens(
    sentence: int, forms: list[str], misc: list[str], rows: list[OtherRow]
) -> Iterator[_Token]:
    covered = 0
    for words, cells in ranges(sentence, len(forms), rows):
        yield from map(_token, forms[covered : words.start], misc[covered : words.start])
        by_column = dict(zip(COLUMNS, cells, strict=False))
        token = _token(by_column["form"], by_column.get("misc", ""))
        token.words = tuple(forms[words])
        yield token
        covered = words.stop
    yield from map(_token, forms[covered:], misc[covered:])


def _token(form: str, misc: str) -> _Token:
    token = _Token(form)
    if "Space" not in misc:
        return token
    for item in misc.split("|"):
        key, _, value = item.partition("=")
        if item == gaps.NO_SPACE_AFTER:
            token.after = ""
        elif key == "SpacesAfter":
            token.after = gaps.unescape(value)
        elif key == "SpacesBefore":
            token.before = gaps.unescape(value)
        elif key == "SpacesInToken" and gaps.form_of(gaps.unescape(value)) == form:
            token.text = gaps.unescape(value)  # Unless the form has been corrected since.
    return token


def _space_as_in_comment(tokens: Sequence[_Token], rows: list[OtherRow]) -> None:
    """Where MISC says nothing, take the gaps from `# text`, if that holds just these tokens."""
    comments = (_TEXT.match(row.line) for row in rows)
    text = next((found[1] for found in comments if found), "")
    place = 0
    is_spaced = []
    for token in tokens:
        if not text.startswith(token.text, place):
            return
        place += len(token.text)
        gap = gaps.BLANKS.match(text, place)
        is_spaced.append(gap is not None)
        if gap:
            place = gap.end()
    if place == len(text):
        for token, has_space in zip(tokens[:-1], is_spaced, strict=False):
            token.after = " " if has_space else ""


def _break_paragraph(last: _Token, first: _Token) -> None:
    if not gaps.PARAGRAPH_BREAK.search(last.after + first.before):
        last.after = _BLANK_LINE
