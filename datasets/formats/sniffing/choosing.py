"""Take a sample of a file, and try each family of formats on it in turn."""

import codecs
from collections.abc import Sequence

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats import other_formats
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.cells import SEPARATORS, split_columns, split_row
from distrolearn.datasets.formats.clues import HALF, MOST, Line, share
from distrolearn.datasets.formats.column_kinds import Column, Kind, columns_of
from distrolearn.datasets.formats.headers import HeaderHints
from distrolearn.datasets.formats.json_lines import is_json
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.layout import (
    CONLL_FORMATS,
    DOCUMENT_MARK,
    FORMATS,
    JSON,
    TAG_MARKS,
    Layout,
)
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.sniffing import columns, conll, tables
from distrolearn.datasets.messages import unknown_format
from distrolearn.datasets.opening import decode, split_lines

SAMPLE_BYTES = 1 << 16
_SAMPLE_ROWS = 1000  # Comments do not count.
_LONGEST_LINE_END = len(b"\r\r\n")

_WORDS_OF_A_SENTENCE = 4  # A word and its lemma hardly have so many parts.
_WORDS_ALONE = ("words", "sentences")
# Text to be tagged may speak of anything, so these are refused only where labels are expected.
_NOT_TAGGED_TEXT = (
    other_formats.BRACKETED_TREES,
    other_formats.FASTTEXT,
    other_formats.N_TRIPLES,
    other_formats.VERTICAL,
)


def sniff(
    path: str,
    head: bytes,
    options: FileOptions,
    *,
    labelled: bool,
    known: KnownLayout | None = None,
) -> Layout:
    """The layout of a file that begins with `head`: whole lines, at least SAMPLE_BYTES of them.

    What `options` state comes first, then the `known` layout if the file fits it, and last a guess.
    With `labelled`, a file of bare words is refused.
    """
    if options.format is not None and options.format not in FORMATS:
        raise unknown_format(path, options.format, "tagged text", ", ".join(FORMATS))
    lines = first_lines(path, head)
    if not lines:
        raise DataError(path, 1, "the file is empty; expected words")
    if options.format == JSON or (options.format is None and is_json(head)):
        return _of_json(path, head, options, labelled)
    if options.format is None and options.word is None:
        _refuse_other_formats(path, lines, labelled)

    names = options.column_names.union(known.names if known else ()) - {""}
    hints = HeaderHints(options.header, names)
    layout = _choose(path, lines, options.format, hints, labelled)
    if labelled and options.format is None and not (layout.is_conll or layout.format in TAG_MARKS):
        _refuse_a_sentence_a_row(path, lines)

    # Columns that are stated or remembered overrule a guess that there are none.
    rival = None
    if options.format is None and layout.format in _WORDS_ALONE:
        states_columns = options.word not in (None, "word") or options.sentence or options.header
        rival = _in_columns(path, lines, hints) if states_columns or known else None
        if rival and states_columns:
            layout = rival
    if options.header and not layout.names:
        raise DataError(path, layout.line, "found no header as wide as the rows; drop --header")
    if known is not None and options.word is None:
        layout = _recall(known, rival or layout, lines) or layout
    if options.sentence is not None:
        layout = layout.with_sentence_ids_in(layout.find_stated(options.sentence, "--sentence"))
    if options.word is not None:
        layout = layout.with_words_in(layout.find_stated(options.word, "--word"))

    if labelled and layout.format in _WORDS_ALONE:
        cause = (
            "found words without labels; expected CoNLL-U, columns such as `word TAG`, "
            "word/TAG lines or a table with a header"
        )
        raise BrokenRowError(path, layout.line, cause, formats=("csv", *TAG_MARKS, "columns"))
    return layout


def first_lines(path: str, head: bytes) -> list[Line]:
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


def _of_json(path: str, head: bytes, options: FileOptions, labelled: bool) -> Layout:
    from distrolearn.datasets.formats.token_rows import rows_layout

    layout = rows_layout(path, head, options, labelled=labelled)
    if options.sentence is not None:
        layout = layout.with_sentence_ids_in(layout.find_stated(options.sentence, "--sentence"))
    if options.word is not None:
        layout = layout.with_words_in(layout.find_stated(options.word, "--word"))
    return layout


def _refuse_other_formats(path: str, lines: list[Line], labelled: bool) -> None:
    formats = [
        other_formats.LISTS_IN_CELLS,
        other_formats.ATTRIBUTES,
        *other_formats.NEVER_READ,
        *(_NOT_TAGGED_TEXT if labelled else ()),
    ]
    other_formats.refuse(formats, path, lines, "tagged text")


def _refuse_a_sentence_a_row(path: str, lines: list[Line]) -> None:
    """Refuse rows that hold a sentence's words in one cell, and as many tags in another."""

    def pairs_up(line: Line, separator: str) -> bool:
        if separator not in line.text:
            return False
        sizes = [len(cell.split()) for cell in split_row(line.text, separator)]
        longest = max(sizes)
        return longest >= _WORDS_OF_A_SENTENCE and sizes.count(longest) > 1

    for separator in SEPARATORS:
        if share(pairs_up(line, separator) for line in lines) > HALF:
            cause = "found a sentence and all its tags on each row, expected a row for each word"
            advice = "split both cells, and pass the lists to `fit` in Python or save them as rows"
            raise DataError(path, lines[0].number, f"{cause}; {advice}")


def _choose(
    path: str, lines: list[Line], format: str | None, hints: HeaderHints, labelled: bool
) -> Layout:
    """The first layout that fits, from those with the clearest signs to those with none."""
    if format in (None, "conllu") and (declared := conll.declared_layout(path, lines[0])):
        return declared

    # "#tag" may be a comment or a word, so it is left out where there are other rows to go by.
    rows = _without(lines, "#", DOCUMENT_MARK)
    if format in CONLL_FORMATS or (format is None and conll.looks_like_conll(rows)):
        return conll.conll_layout(path, rows, format, has_comments=len(rows) < len(lines))

    if format in (None, "csv"):
        table = tables.find_table(path, _without(lines, "# "), hints, forced=format == "csv")
        if table is not None:
            return table
        if format == "csv":
            cause = "found no commas, semicolons or tabs; expected a table"
            raise DataError(path, lines[0].number, cause)

    as_columns = columns.as_columns(path, rows)
    # Among single words, a line that begins with a hashtag may show that these are sentences.
    evidence = _without(lines, "# ", DOCUMENT_MARK) if as_columns.width == 1 else rows
    headed = columns.with_header(as_columns, rows, hints)
    if headed.names and format in (None, "columns", "numbered"):
        body = rows[1:] or rows
        if format is None and columns.guess_format(body, headed, labelled) == "numbered":
            format = "numbered"
        return columns.in_format(format or "columns", headed, lines, first_row=body[0])
    format = format or columns.guess_format(evidence, as_columns, labelled)
    return columns.in_format(format, as_columns, lines, first_row=rows[0])


def _in_columns(path: str, lines: list[Line], hints: HeaderHints) -> Layout | None:
    """The layout of what seemed to be words alone, if most lines can be cut alike after all."""
    as_table = tables.find_table(path, _without(lines, "# "), hints, forced=True)
    for layout in (as_table, _choose(path, lines, "columns", hints, labelled=False)):
        if layout is None or layout.width == 1:
            continue
        rows = _cells(layout, lines)
        if sum(len(row) == layout.width for row in rows) >= MOST * len(rows):
            return layout
    return None


def _recall(known: KnownLayout, layout: Layout, lines: list[Line]) -> Layout | None:
    """This layout with its words where the known one has them, if the file fits that."""
    column = known.named(known.text_column, layout.names)
    ids = known.named(known.sentence_column, layout.names)
    if column is None and not (layout.is_conll or layout.has_sentence_a_line):
        found = columns_of(_cells(layout, lines), layout.width)
        column = known.find_text(found)
        if column is not None and not _may_be_the_words(found[column], found):
            return None  # The other columns fit by chance.
        ids = known.sentence_column if layout.width >= len(known.values) else None
    if column is None:
        return None
    if ids is not None and layout.format in ("csv", "columns"):
        layout = layout.with_sentence_ids_in(ids)
    return layout.with_words_in(column)


def _may_be_the_words(column: Column, among: Sequence[Column]) -> bool:
    if column.kind in (Kind.NUMBERS, Kind.SPAN_TAGS):
        return False
    rivals = [other for other in among if other.kind is Kind.WORDS and other is not column]
    if column.kind is Kind.TAGS:
        return not rivals
    return all(column.variety > HALF * rival.variety for rival in rivals)


def _cells(layout: Layout, lines: list[Line]) -> Sequence[list[str]]:
    """The rows of a sample without its header, and without the columns that only some have."""
    rows = _without(lines, "#", DOCUMENT_MARK)
    texts = [row.text for row in rows if row.number > layout.line or not layout.names]
    if layout.format == "csv":
        return [split_row(text, layout.separator, layout.width) for text in texts]
    stop = layout.width if layout.least_width else None
    return [split_columns(text, layout.separator)[:stop] for text in texts]


def _without(lines: list[Line], *prefixes: str) -> list[Line]:
    """The lines that begin otherwise, or all if there are none."""
    return [line for line in lines if not line.text.startswith(prefixes)] or lines
