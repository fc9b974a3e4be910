"""Take a sample of a file, and try each family of formats on it in turn."""

import codecs
import re

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.clues import BRACKETED_TREE, Line
from distrolearn.datasets.formats.layout import DOCUMENT_MARK, FORMATS, Layout
from distrolearn.datasets.formats.sniffing import columns, conll, tables
from distrolearn.datasets.messages import unknown_format
from distrolearn.datasets.opening import decode, split_lines

SAMPLE_BYTES = 1 << 16
_SAMPLE_ROWS = 1000  # Comments do not count.
_LONGEST_LINE_END = len(b"\r\r\n")

_JSON_OBJECT = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')  # {"key": or [{"key":


def sniff(path: str, head: bytes, *, format: str | None, labelled: bool) -> Layout:
    """The layout of a file that begins with `head`: whole lines, at least SAMPLE_BYTES of them.

    A `format` overrides the guess. With `labelled`, a file of bare words is refused.
    """
    if format is not None and format not in FORMATS:
        raise unknown_format(path, format, "tagged text", ", ".join(FORMATS))
    lines = _sample(path, head)
    if not lines:
        raise DataError(path, 1, "the file is empty; expected words")
    layout = _choose(path, lines, format, labelled)
    if labelled and layout.format in ("words", "sentences"):
        cause = (
            "found words without labels; expected CoNLL-U, columns such as `word TAG`, "
            "word/TAG lines or a table with a header (if it is one of them, pass --format)"
        )
        raise DataError(path, layout.line, cause)
    return layout


def _sample(path: str, head: bytes) -> list[Line]:
    """The first lines that are not blank.

    They must not depend on how much more than SAMPLE_BYTES was read. So each line is charged for
    the longest line end there is, and blank lines at the top are made up for at that price.
    """
    blank_bytes = len(head) - len(head.lstrip())
    budget = SAMPLE_BYTES + _LONGEST_LINE_END * blank_bytes
    end = head.find(b"\n", budget)
    if end >= 0:
        head = head[:end]

    lines = []
    rows = 0
    for number, raw in enumerate(split_lines(head.removeprefix(codecs.BOM_UTF8)), 1):
        if raw.strip(b" \t"):
            text = decode(raw, path, number).rstrip(" \t")
            lines.append(Line(number, text[:SAMPLE_BYTES]))
            if not text.startswith("#"):
                rows += 1
        budget -= len(raw) + _LONGEST_LINE_END
        if budget <= 0 or rows == _SAMPLE_ROWS:
            break
    return lines


def _choose(path: str, lines: list[Line], format: str | None, labelled: bool) -> Layout:
    """The first layout that fits, from those with the clearest signs to those with none."""
    if format in (None, "conllu") and (declared := conll.declared_layout(path, lines[0])):
        return declared
    if format is None:
        _refuse_other_data(path, lines, labelled)

    # "#tag" may be a comment or a word, so it is left out where there are other rows to go by.
    rows = _without(lines, "#", DOCUMENT_MARK)
    if format in ("conllu", "conllx") or (format is None and conll.looks_like_conll(rows)):
        return conll.conll_layout(path, rows, format, has_comments=len(rows) < len(lines))

    if format in (None, "csv"):
        table = tables.find_table(path, _without(lines, "# "), forced=format == "csv")
        if table is not None:
            return table
        if format == "csv":
            cause = "found no commas, semicolons or tabs; expected a table"
            raise DataError(path, lines[0].number, cause)

    as_columns = columns.as_columns(path, rows)
    if format is None:
        if headed := columns.with_header(as_columns, rows[0]):
            return headed
        # Among single words, a line that begins with a hashtag may show that these are sentences.
        evidence = _without(lines, "# ", DOCUMENT_MARK) if as_columns.width == 1 else rows
        format = columns.guess_format(evidence, as_columns, labelled)
    return columns.in_format(format, as_columns, first_line=lines[0], first_row=rows[0])


def _refuse_other_data(path: str, lines: list[Line], labelled: bool) -> None:
    """Refuse a file that is meant for another kind of model."""
    if _JSON_OBJECT.match(lines[0].text):
        found = "JSON, which holds documents for a classifier"
    elif labelled and all(BRACKETED_TREE.fullmatch(line.text) for line in lines):
        found = "bracketed trees, which are for HLRE"
    else:
        return
    cause = f"found {found}; expected tagged text (if it is, pass --format)"
    raise DataError(path, lines[0].number, cause)


def _without(lines: list[Line], *prefixes: str) -> list[Line]:
    """The lines that begin otherwise, or all if there are none."""
    return [line for line in lines if not line.text.startswith(prefixes)] or lines
