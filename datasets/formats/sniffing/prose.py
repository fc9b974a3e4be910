"""Tell raw text from what is tokenised already, and from what holds text but is no prose.

Prose can look like any format for a line or two. So here a format needs far better evidence than
where a file is known to be tagged text.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from distrolearn.base.errors import DataError
from distrolearn.datasets.column_specs import CONLLU_NAMES
from distrolearn.datasets.formats import other_formats
from distrolearn.datasets.formats.cells import SEPARATORS, split_at_spaces, split_columns
from distrolearn.datasets.formats.clues import (
    HALF,
    NEARLY_ALL,
    TITLE_ROWS,
    WORD_ID,
    Line,
    bare,
    looks_like_tags,
    share,
)
from distrolearn.datasets.formats.layout import DOCUMENT_MARK, TAG_MARKS
from distrolearn.datasets.formats.other_formats import OtherFormat
from distrolearn.datasets.formats.sniffing import conll
from distrolearn.datasets.formats.sniffing.choosing import SAMPLE_BYTES, first_lines
from distrolearn.datasets.formats.sniffing.tables import has_usual_names
from distrolearn.datasets.messages import quote, warn
from distrolearn.datasets.opening import without_cut_character

RAW_TEXT = "text"
"""Its name for --format."""

_LEAST_ROWS = 3  # Fewer lines are alike by chance.
_LINES_OF_A_TABLE = 200  # So many are tried.

_INSIST = f"or pass --format {RAW_TEXT}"
_EXTRACT = f"extract the text first, {_INSIST}"
_NOT_PROSE = (
    other_formats.JSON._replace(advice=f"only a pipeline of entities reads rows, so {_EXTRACT}"),
    other_formats.JSON._replace(advice=_EXTRACT, on_each_line=True),
    OtherFormat("JSON", _EXTRACT, r'\s*(\{|\[|\[\s*".*["\],])\s*$'),
    OtherFormat("HTML", _EXTRACT, r"(?i)\s*<(!doctype html|html\b)"),
    OtherFormat("XML", _EXTRACT, r"\s*<\?xml\b"),
    OtherFormat("RTF", f"save it as plain text, {_INSIST}", r"\{\\rtf"),
    other_formats.VERTICAL._replace(advice=_EXTRACT),
)

_SENTENCE_COMMENT = re.compile(r"# *(sent_id|text) = |# new(doc|par)( id = |$)")
_ANY_SEPARATOR = re.compile(r"[\t ,;]+")
_HEAD = CONLLU_NAMES.index("head")
_COLUMN_NAME = re.compile(r"[\w#:.()-]*( [\w#()-]+){0,2}(?<!\.)")
_USUAL_COLUMN_NAME = re.compile(r"text|id|label|sentence|content|body|title")


def is_raw_text(path: str, head: bytes) -> bool:
    """Whether a file that begins with `head` is prose. If not, `sniff` can tell its layout.

    Raises:
        DataError: it is neither, or may be either.
    """
    lines = first_lines(path, without_cut_character(head[:SAMPLE_BYTES]))
    if not lines:
        return True
    other_formats.refuse(_NOT_PROSE, path, lines, "raw text")
    rows = [line for line in lines if not line.text.startswith(("#", DOCUMENT_MARK))]
    if _is_conll(path, lines, rows) or _has_marked_tags(rows) or _is_word_a_row(rows):
        return False
    _check_no_table(path, lines)
    return True


def _is_conll(path: str, lines: Sequence[Line], rows: Sequence[Line]) -> bool:
    """A file that is partly so is refused, since it may be damaged or may be prose that quotes."""
    if conll.declared_layout(path, lines[0]):
        return True
    comments = [line for line in lines if _SENTENCE_COMMENT.match(line.text)]
    conll_rows = [row for row in rows if row.text[0].isdecimal() and _is_conll_row(row.text)]
    signs = sorted([*comments, *conll_rows])
    if signs and conll.looks_like_conll(rows or lines):
        return True
    has_two_in_turn = any(below.number == above.number + 1 for above, below in pairwise(signs))
    if has_two_in_turn or lines[0] in signs:
        cause = "this line looks like CoNLL-U, but most others do not"
        advice = f"pass --format conllu to find the fault, {_INSIST} if it is prose"
        raise DataError(path, signs[0].number, f"{cause}; {advice}")
    return False


def _is_conll_row(text: str) -> bool:
    """Whether it has an id, and then a head in its place or blank cells, however parted."""
    cells = text.split("\t")
    if len(cells) > _HEAD + 1 and cells[_HEAD].isdecimal() and cells[_HEAD + 1][:1].isalpha():
        return bool(WORD_ID.fullmatch(cells[0]))
    cells = _ANY_SEPARATOR.split(text)
    return len(cells) > _HEAD + 1 and bool(WORD_ID.fullmatch(cells[0])) and cells.count("_") > 1


def _has_marked_tags(rows: Sequence[Line]) -> bool:
    """Whether nearly every token reads word/TAG, or the like."""
    for mark in TAG_MARKS.values():
        if share(mark in row.text for row in rows) < NEARLY_ALL:
            continue
        tokens = [token.rpartition(mark) for row in rows for token in split_at_spaces(row.text)]
        if share(word and tag for word, _, tag in tokens) >= NEARLY_ALL:
            return _are_words_and_tags([(word, tag) for word, _, tag in tokens])
    return False


def _is_word_a_row(rows: Sequence[Line]) -> bool:
    """Whether nearly every row holds one word: after its id, before tags, or below a header."""
    if len(rows) < _LEAST_ROWS:
        return False
    is_tabbed = share("\t" in row.text.lstrip() for row in rows) >= NEARLY_ALL
    cells = [split_columns(row.text, "\t" if is_tabbed else " ") for row in rows]
    ((width, count),) = Counter(map(len, cells)).most_common(1)
    if width == 1 or count < NEARLY_ALL * len(rows):
        return False
    full = [row for row in cells if len(row) == width]
    is_numbered = share(WORD_ID.fullmatch(row[0]) for row in full) >= NEARLY_ALL
    words = [row[1] if is_numbered else row[0] for row in full]
    if share(" " in word for word in words) > HALF:
        return False
    if is_numbered and is_tabbed and sum(row[0] == "1" for row in full) > 1:
        return True
    tag_columns = range(2 if is_numbered else 1, width) if is_tabbed else [width - 1]
    return any(
        _are_words_and_tags([(word, row[column]) for word, row in zip(words, full, strict=True)])
        for column in tag_columns
    )


def _are_words_and_tags(pairs: Sequence[tuple[str, str]]) -> bool:
    if len(pairs) < _LEAST_ROWS:
        return False
    words, tags = zip(*pairs, strict=True)
    # Lines that all end alike, or "Chapter I" and "Chapter II", are not tagged.
    both_vary = len(set(words)) > 1 and len(set(tags)) > 1
    return both_vary and looks_like_tags(tags) and not looks_like_tags(words)


def _check_no_table(path: str, lines: Sequence[Line]) -> None:
    """Refuse a table with a header. One without may be numbered verses or a dialogue."""
    lines = lines[:_LINES_OF_A_TABLE]
    for separator in SEPARATORS:
        rows = _rows_of_table(lines, separator)
        if not rows:
            continue
        names = [cell.strip().lower() for cell in rows[0]]
        if has_usual_names(names):
            cause = "found a table of words, expected raw text"
            raise DataError(path, lines[0].number, f"{cause}; pass --format csv, {_INSIST}")
        # In prose a space follows a comma.
        is_tight = share(not cell.startswith(" ") for row in rows for cell in row[1:]) > HALF
        has_usual_name = any(_USUAL_COLUMN_NAME.fullmatch(bare(name)) for name in names)
        is_header = all(map(_COLUMN_NAME.fullmatch, names))
        is_regular = is_tight and len(rows) >= _LEAST_ROWS
        if is_header and (has_usual_name or (is_regular and separator != "\t")):
            cause = f"found a table with the header {quote(separator.join(rows[0]))}"
            advice = f"save its texts with a blank line between them, {_INSIST}"
            raise DataError(path, lines[0].number, f"{cause}, expected raw text; {advice}")
        if is_regular:
            warn(
                path,
                f"this is read as prose, but looks like a table of {len(rows[0])} columns; "
                f"extract its texts, {_INSIST} if it is prose",
            )
            return


def _rows_of_table(lines: Sequence[Line], separator: str) -> list[list[str]]:
    """The rows without any title, if nearly all have the same two or more cells."""
    if not any(separator in line.text.lstrip() for line in lines[:TITLE_ROWS]):
        return []
    quote_mark = None if separator == "\t" else '"'  # A line of a dialogue may begin with one.
    texts = (line.text.lstrip() for line in lines)
    rows = list(csv.reader(texts, delimiter=separator, quotechar=quote_mark))
    ((width, count),) = Counter(map(len, rows)).most_common(1)
    title = next(place for place, row in enumerate(rows) if len(row) == width)
    is_table = width > 1 and count > 1 and count >= NEARLY_ALL * (len(rows) - title)
    return [row for row in rows if len(row) == width] if is_table and title < TITLE_ROWS else []
