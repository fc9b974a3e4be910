"""Documents to classify: JSON Lines, CSV or TSV, a folder for each class, or one a line."""

import csv
import json
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.tables import (
    SEPARATORS,
    TITLE_ROWS,
    bare,
    split_row,
    without_empty_tail,
)
from distrolearn.datasets.opening import MAX_LINE_BYTES, columns, quote, read_lines

Line = tuple[int, str]

FORMATS = ("jsonl", "csv", "tsv", "folders", "lines")
_SEPARATORS = {None: SEPARATORS, "csv": ",;", "tsv": "\t"}
# In order of preference.
_TEXT = ("text", "document", "sentence", "content", "body", "message", "review", "comment", "tweet")
_LABEL = ("label", "class", "category", "target", "topic", "sentiment", "intent", "tag")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Document(NamedTuple):
    """A text, its label (empty when labels were not asked for), and where it begins."""

    text: str
    label: str
    path: PathLike
    line: int


class _Table(NamedTuple):
    separator: str
    width: int
    text: int
    label: int | None
    line: int  # The header, or else the first row.
    has_header: bool


def read_documents(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, labelled: bool = True
) -> tuple[list[str], list[str]]:
    """Read texts and their labels.

    Args:
        path: a file, which may be compressed; "-" for standard input; or a folder that holds a
            folder of files for each class.
        encoding: the encoding of files that have no byte order mark.
        format: "jsonl", "csv", "tsv", "folders" or "lines"; told from the content by default.
        labelled: if false, no label is needed and none is returned, and a plain file has one
            document a line.

    Raises:
        DataError: the file is broken or ambiguous; the message holds `file:line`.
    """
    documents = list(iter_documents(path, encoding=encoding, format=format, labelled=labelled))
    return [each.text for each in documents], [each.label for each in documents if labelled]


def iter_documents(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, labelled: bool = True
) -> Iterator[Document]:
    """The documents of `read_documents`, one at a time."""
    if format not in (None, *FORMATS):
        cause = f"unknown --format {quote(str(format))} for documents; choose {', '.join(FORMATS)}"
        raise DataError(path, None, cause)
    if format == "folders" or (path != "-" and os.path.isdir(path)):
        documents = _from_folder(Path(path), encoding, labelled)
    else:
        documents = _from_file(path, read_lines(path, encoding), format, labelled)
    empty = True
    for document in documents:
        if labelled and (not document.label or re.search(r"[\r\n\0]", document.label)):
            cause = f"found the label {quote(document.label)}; expected a name on one line"
            raise DataError(document.path, document.line, cause)
        empty = empty and not document.text
        yield document
    if empty:
        raise DataError(
            path, None if os.path.isdir(path) else 1, "found no text; expected documents"
        )


def _from_folder(folder: Path, encoding: str, labelled: bool) -> Iterator[Document]:
    for path in _visible(folder):
        if labelled and not path.is_dir():
            cause = "this file is in no class; expected only folders here, one for each class"
            raise DataError(path, None, cause)
        for file in _visible(path) if path.is_dir() else [path]:
            if file.is_dir():
                cause = f"found a folder within the class {quote(path.name)}; expected files"
                raise DataError(file, None, f"{cause} (name the folder just above the classes)")
            text = "\n".join(line for _, line in read_lines(file, encoding))
            yield Document(text, _whole(path.name) if labelled else "", file, 1)


def _visible(folder: Path) -> list[Path]:
    """What a folder holds, in order, without the files that desktops leave there."""
    litter = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
    return sorted(path for path in folder.iterdir() if not path.name.startswith(litter))


def _whole(text: str) -> str:
    """Half a surrogate pair, which JSON can spell, becomes U+FFFD: UTF-8 cannot hold it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _from_file(
    path: PathLike, lines: Iterator[Line], format: str | None, labelled: bool
) -> Iterator[Document]:
    head = list(islice(lines, 200))
    filled = [line for line in head if line[1].strip(" \t")]
    while not filled and (following := next(lines, None)):
        head.append(following)
        filled = [following] if following[1].strip(" \t") else []
    if not filled:
        return iter(())
    lines = chain(head, lines)
    if format == "jsonl" or (
        format is None and re.match(r'\s*(\[\s*)?(\{\s*("|$)|$)', filled[0][1])
    ):
        return _from_json(path, lines, labelled)
    if format != "lines" and (table := _find_table(path, filled, format, labelled)):
        return _from_table(path, lines, table, labelled)
    if labelled or format in ("csv", "tsv"):
        cause = 'found no labelled documents; expected JSON Lines with "text" and "label", a table'
        advice = "with a header that names these two columns, or a folder for each class"
        raise DataError(path, filled[0][0], f"{cause} {advice}")
    return _from_lines(path, lines)


def _from_lines(path: PathLike, lines: Iterable[Line]) -> Iterator[Document]:
    """A blank line is a document too, unless it trails, so that answers line up with the input."""
    done = 0
    for number, line in lines:
        if text := line.strip(" \t"):
            yield from (Document("", "", path, blank) for blank in range(done + 1, number))
            yield Document(text, "", path, number)
            done = number


def _from_json(path: PathLike, lines: Iterable[Line], labelled: bool) -> Iterator[Document]:
    for number, line in lines:
        if not line.strip(" \t"):
            continue
        if line.lstrip().startswith("["):
            cause = 'found a JSON array; expected JSON Lines, with one {"text": ...} on each line'
            raise DataError(path, number, f"{cause} (`jq -c '.[]'` converts it)")
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            reason = "a number is too long, or the nesting too deep"
            if isinstance(error, json.JSONDecodeError):
                reason = f"{error.msg}, character {error.colno}"
            cause = f"the line is not JSON ({reason}); expected one whole object on each line"
            raise DataError(
                path, number, f"{cause} (for plain text, pass --format lines)"
            ) from None
        if not isinstance(record, dict):
            cause = 'found a bare JSON value; expected one {"text": ...} object on each line'
            raise DataError(path, number, cause)
        text = _field(path, number, record, _TEXT, (str,))
        label = _field(path, number, record, _LABEL, (str, int, float)) if labelled else ""
        if not isinstance(label, str):
            label = json.dumps(int(label) if isinstance(label, float) and label % 1 == 0 else label)
        yield Document(_whole(text), _whole(label).strip(" \t"), path, number)


def _field(
    path: PathLike, line: int, record: dict[str, Any], names: Sequence[str], kinds: tuple[type, ...]
) -> Any:
    keys = list(record)
    at = keys.index(names[0]) if names[0] in record else _column(names, keys)
    if at is None:
        cause = f'found the keys {quote(", ".join(keys))}; expected "{names[0]}" among them'
        raise DataError(path, line, cause)
    if not isinstance(value := record[keys[at]], kinds):
        found = {list: "a list", dict: "an object", type(None): "null"}.get(type(value), value)
        raise DataError(path, line, f"{quote(keys[at])} is {found}; expected one string")
    return value


def _column(wanted: Sequence[str], header: Sequence[str]) -> int | None:
    names = [bare(name) for name in header]
    return next((names.index(name) for name in wanted if name in names), None)


def _find_table(
    path: PathLike, lines: list[Line], format: str | None, labelled: bool
) -> _Table | None:
    separators = _SEPARATORS[format]
    for at, (number, line) in enumerate(lines[:TITLE_ROWS]):
        rows = {mark: without_empty_tail(split_row(line, mark)) for mark in separators}
        separator = max(rows, key=lambda mark: (len(rows[mark]), line.count(mark), mark == ","))
        names = rows[separator]
        text, label = _column(_TEXT, names), _column(_LABEL, names)
        short = all(len(name.split()) <= 2 for name in names)  # Or else this is a text.
        if text is not None and label is not None and short:
            return _Table(separator, len(names), text, label, number, True)
        if at == 0 and short and text is not None and (not labelled or len(names) == 2):
            return _Table(separator, len(names), text, 1 - text if labelled else None, number, True)
    for separator in separators if labelled or format else "\t":
        if table := _headless_table(path, lines, separator):
            return table
    return None


def _headless_table(path: PathLike, lines: list[Line], separator: str) -> _Table | None:
    """Two columns without a known header. The label is the one whose values repeat."""
    rows = [without_empty_tail(split_row(line, separator, 2)) for _, line in lines]
    pairs = [row for row in rows if len(row) == 2]
    if (
        len(rows[0]) != 2
        or _column(("id", "index"), rows[0]) is not None
        or 2 * len(pairs) <= len(rows)
    ):
        return None
    values = list(zip(*pairs, strict=True))
    sizes = [(len(set(column)), sum(map(len, column))) for column in values]
    label = sizes.index(min(sizes))
    first, count = values[label][0], sizes[label][0]
    if len(pairs) >= 20 and 2 * count > len(pairs):
        return None
    named = _column(_LABEL, rows[0])
    if named is None and len(pairs) > 4 * count and values[label].count(first) == 1:
        cause = f"the label {quote(first)} is on no row nearby, so this may be a header"
        raise DataError(path, lines[0][0], f"{cause}; begin with one that names text and label")
    label = label if named is None else named
    return _Table(separator, 2, 1 - label, label, lines[0][0], named is not None)


def _from_table(
    path: PathLike, lines: Iterator[Line], table: _Table, labelled: bool
) -> Iterator[Document]:
    header = None
    below = (line for line in lines if line[0] >= table.line)
    for number, cells in _records(path, below, table):
        if table.has_header and header in (None, cells):  # It recurs where files were joined.
            header = cells
        elif any(cells):
            if len(cells) < table.width or any(cells[table.width :]):
                found = len(without_empty_tail(cells))
                cause = f"found {columns(found)} where line {table.line} has {table.width}"
                raise DataError(
                    path, number, f"{cause}; a text that holds the separator needs quotes"
                )
            label = cells[table.label] if labelled and table.label is not None else ""
            yield Document(cells[table.text], label, path, number)


def _records(
    path: PathLike, lines: Iterator[Line], table: _Table
) -> Iterator[tuple[int, list[str]]]:
    """Rows and their first lines. A quoted cell may span lines, but much TSV has no quoting."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    separator = table.separator
    again: deque[Line] = deque()  # Lines that a stray quote swallowed.
    taken: list[Line] = []  # The lines of the current row.

    def feed() -> Iterator[str]:
        quotes = 0
        while line := (again.popleft() if again else next(lines, None)):
            taken.append(line)
            quotes += line[1].count('"')  # Spaces after a closing quote are an error to csv.
            yield (line[1] if quotes % 2 else line[1].rstrip(" ")) + "\n"

    while True:
        taken.clear()
        rows = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True)
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        whole = [separator == "\t" and line.count("\t") + 1 == table.width for _, line in taken]
        if cells is None and not whole[0]:
            cause = 'a quote in this row does not close where a cell ends; write "" for one within'
            raise DataError(path, taken[0][0], cause)
        if cells is None or (len(taken) > 1 and all(whole)):
            cells = taken[0][1].split(separator)
            again.extendleft(reversed(taken[1:]))
        yield taken[0][0], [cell.strip(" \t") for cell in cells]
