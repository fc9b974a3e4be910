"""Documents to classify: JSON Lines, tables, fastText, a folder for each class, or one a line."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.column_specs import Spec
from distrolearn.datasets.formats import other_formats
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import HALF, Line, share
from distrolearn.datasets.formats.column_kinds import Column
from distrolearn.datasets.formats.document_checks import Origin, warn_if_implausible
from distrolearn.datasets.formats.document_columns import Request
from distrolearn.datasets.formats.document_json import find_keys, read_json, without_surrogates
from distrolearn.datasets.formats.document_tables import (
    DocumentTable,
    find_table,
    read_table,
    warn_of_a_header,
)
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.messages import quote, quote_all, unknown_format, warn
from distrolearn.datasets.opening import read_lines

FORMATS = ("jsonl", "csv", "tsv", "fasttext", "folders", "lines")
FASTTEXT_PREFIX = "__label__"

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1_000_000  # A stray quote would make one row of all the rest.
_LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")  # How the names of desktops' files begin.
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*("|$)|$)')  # {" or [{", or a line that stops short.
_NOT_IN_A_LABEL = re.compile(r"[\r\n\0]")
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S+)")
# A comma or a semicolon that touches the label shows a table.
_FASTTEXT_LINE = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}[^\s,;]+(?!\S)")
_READ_ELSEWHERE = (other_formats.CONLL, other_formats.N_TRIPLES, other_formats.BRACKETED_TREES)

_Rows = Iterable[tuple[int, str, str] | BrokenRowError]  # Each has a line, a text and a label.


class DocumentRecord(NamedTuple):
    """A text, its label (empty when labels were not asked for), and where it begins."""

    text: str
    label: str
    path: PathLike
    line: int


class DocumentFile(NamedTuple):
    """A file or folder that has been opened.

    Attributes:
        format: Its name, and whether there is a header.
        layout: What a model can remember of it, if it has columns or keys.
        documents: These are read on demand. None stands for a row that was skipped.
    """

    format: str
    origin: Origin
    layout: KnownLayout | None
    documents: Iterator[DocumentRecord | None]


def read_documents(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    labelled: bool = True,
    header: bool | None = None,
    text: Spec | None = None,
    label: Spec | None = None,
    skip_bad: bool = False,
) -> tuple[list[str], list[str]]:
    """Read texts and their labels. A `DataWarning` says if the columns seem to be mistaken.

    Args:
        path: a file, which may be compressed; "-" for standard input; or a folder that holds a
            folder of files for each class.
        encoding: the encoding of files that have no byte order mark.
        format: "jsonl", "csv", "tsv", "fasttext", "folders" or "lines"; told from the content by
            default.
        labelled: if false, no label is needed and none is returned, and a plain file has one
            document a line.
        header: whether a table's first row names its columns; told from the content by default.
        text: the column of the texts: a header's name, a number from 1, or a JSON key.
        label: that of the labels.
        skip_bad: skip broken rows, and count them in a warning.

    Raises:
        DataError: the file is broken or ambiguous; the message holds `file:line`.
    """
    options = FileOptions(
        encoding=encoding, format=format, header=header, text=text, label=label, skip_bad=skip_bad
    )
    file = open_documents(Request(path, options, labelled))
    documents = list(filter(None, file.documents))
    texts = [document.text for document in documents]
    labels = [document.label for document in documents] if labelled else []
    warn_if_implausible(file.origin, texts, Column(labels))
    return texts, labels


def iter_documents(path: PathLike, *, labelled: bool = True) -> Iterator[DocumentRecord]:
    """The documents of a file that needs no options, one at a time."""
    return filter(None, open_documents(Request(path, FileOptions(), labelled)).documents)


def open_documents(request: Request, *, every_row: bool = False) -> DocumentFile:
    """Tell the format. With `every_row`, even a row of empty cells is a document."""
    path = request.path
    format = request.options.format
    if format not in (None, *FORMATS):
        raise unknown_format(path, format, "documents", ", ".join(FORMATS))
    if format == "lines" and request.labelled:
        raise DataError(path, None, "--format lines has no labels, so only predict takes it")
    if format == "folders" or (path != "-" and os.path.isdir(path)):
        return _without_columns(request, "folders", _from_folder(request))

    rest = read_lines(path, request.options.encoding)
    head = _take_head(rest)
    sample = [line for line in head if line.text.strip(" \t")]
    if not sample:
        raise DataError(path, 1, "found no text; expected documents")
    lines = chain(head, rest)
    format = format or _marked_format(request, sample)
    if format == "jsonl":
        return _open_json(request, sample, lines)
    if format == "fasttext":
        return _without_columns(request, format, _records(path, _from_fasttext(request, lines)))
    if format != "lines" and (table := _find_table(request, sample)):
        return _open_table(request, table, lines, every_row=every_row)
    if request.labelled:
        cause = (
            'found no labelled documents; expected JSON Lines with "text" and "label", a table '
            f"with these two columns, {FASTTEXT_PREFIX} on each line, or a folder for each class"
        )
        raise DataError(path, sample[0].number, cause)
    if format is None and request.options.header is None:
        warn_of_a_header(request, sample)
    return _without_columns(request, "lines", _records(path, _from_lines(lines)))


def _marked_format(request: Request, sample: list[Line]) -> str | None:
    """A format whose lines say what they are."""
    first = sample[0].text
    if _JSON_START.match(first):
        return "jsonl"
    if share(_FASTTEXT_LINE.search(line.text) for line in sample) <= HALF:
        return None
    is_stated = request.options.text is not None or request.options.label is not None
    is_table = "\t" in first and (is_stated or FASTTEXT_PREFIX not in first)
    return None if is_table else "fasttext"


def _find_table(request: Request, sample: list[Line]) -> DocumentTable | None:
    """The table, if this is one. Unless the user says that it is, other formats are refused."""
    options = request.options
    if options.format is None and options.text is None:
        if request.labelled:
            uncommented = [line for line in sample if not line.text.startswith("#")]
            other_formats.refuse(_READ_ELSEWHERE, request.path, uncommented, "documents")
        hint = "" if request.labelled else " (for plain text, pass --format lines)"
        other_formats.refuse(other_formats.NEVER_READ, request.path, sample, f"documents{hint}")
    return find_table(request, sample)


def _open_json(
    request: Request, sample: list[Line], lines: Iterator[tuple[int, str]]
) -> DocumentFile:
    keys = find_keys(request, sample)
    origin = Origin(request.path, f"the key {quote(keys.text)}", f"the key {quote(keys.label)}")
    layout = KnownLayout("jsonl", list(keys), 0, 1, [[], []])
    records = _records(request.path, read_json(request, lines, keys))
    return DocumentFile("jsonl", origin, layout, _sifted(request, records))


def _open_table(
    request: Request, table: DocumentTable, lines: Iterator[tuple[int, str]], *, every_row: bool
) -> DocumentFile:
    _, fields, text, label = table
    format = "tsv" if table.separator == "\t" else "csv"
    labels = "" if label is None else fields.describe(label)
    origin = Origin(request.path, fields.describe(text), labels)
    names = [name.lower() for name in fields.names]
    layout = KnownLayout.of(format, names, fields.columns, text, label)
    rows = read_table(lines, table, keep_empty=every_row or len(fields.columns) == 1)
    documents = _sifted(request, _records(request.path, rows))
    return DocumentFile(f"{format} with a header" if names else format, origin, layout, documents)


def _without_columns(
    request: Request, format: str, records: Iterable[DocumentRecord | BrokenRowError]
) -> DocumentFile:
    if request.options.text is not None or request.options.label is not None:
        warn(request.path, f"the format {format} has no columns, so --text and --label do nothing")
    if request.options.header:
        warn(request.path, f"the format {format} has no columns, so --header does nothing")
    return DocumentFile(format, Origin(request.path), None, _sifted(request, records))


def _records(path: PathLike, rows: _Rows) -> Iterator[DocumentRecord | BrokenRowError]:
    for row in rows:
        if isinstance(row, BrokenRowError):
            yield row
        else:
            line, text, label = row
            yield DocumentRecord(text, label, path, line)


def _sifted(
    request: Request, records: Iterable[DocumentRecord | BrokenRowError]
) -> Iterator[DocumentRecord | None]:
    """The documents, of which one at least must have a text."""
    is_folder = request.path != "-" and os.path.isdir(request.path)
    checked = map(_with_sound_label, records) if request.labelled else records
    has_text = False
    for document in sift(
        checked, "file" if is_folder else "row", skip_bad=request.options.skip_bad
    ):
        if document and document.text:
            has_text = True
        yield document
    if not has_text:
        raise DataError(request.path, None if is_folder else 1, "found no text; expected documents")


def _with_sound_label(record: DocumentRecord | BrokenRowError) -> DocumentRecord | BrokenRowError:
    if isinstance(record, DocumentRecord) and (
        not record.label or _NOT_IN_A_LABEL.search(record.label)
    ):
        cause = f"found the label {quote(record.label)}; expected a name on one line"
        return BrokenRowError(record.path, record.line, cause)
    return record


def _from_folder(request: Request) -> Iterator[DocumentRecord | BrokenRowError]:
    for entry in _visible(Path(request.path)):
        if request.labelled and not entry.is_dir():
            cause = "this file is in no class; expected only folders here, one for each class"
            yield BrokenRowError(entry, None, cause)
            continue
        label = without_surrogates(entry.name) if request.labelled else ""
        files = _visible(entry) if entry.is_dir() else [entry]
        for file in files:
            if file.is_dir():
                cause = f"found a folder within the class {quote(entry.name)}; expected files"
                raise DataError(file, None, f"{cause} (name the folder just above the classes)")
            text = "\n".join(line for _, line in read_lines(file, request.options.encoding))
            yield DocumentRecord(text, label, file, 1)


def _visible(folder: Path) -> list[Path]:
    """What a folder holds, in order, without the files that desktops leave there."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(_LITTER))


def _take_head(lines: Iterator[tuple[int, str]]) -> list[Line]:
    """The lines of the first rows. A row goes on for as long as a quote is open."""
    head = []
    rows = quotes = characters = 0
    for number, text in lines:
        head.append(Line(number, text))
        if not characters and not text.strip(" \t"):
            continue
        characters += len(text) + 1
        quotes += text.count('"')
        if quotes % 2 == 0:
            rows += 1
        if rows == _SAMPLE_ROWS or (characters > _SAMPLE_CHARACTERS and len(head) >= _SAMPLE_ROWS):
            break
    return head


def _from_lines(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
    """A blank line is a document too, unless it trails, so that answers line up with the input."""
    last_filled = 0
    for number, line in lines:
        if text := line.strip(" \t"):
            for blank in range(last_filled + 1, number):
                yield blank, "", ""
            yield number, text, ""
            last_filled = number


def _from_fasttext(request: Request, lines: Iterable[tuple[int, str]]) -> _Rows:
    for number, line, _ in _from_lines(lines):
        labels = _FASTTEXT_LABEL.findall(line)
        text = _FASTTEXT_LABEL.sub("", line).strip()
        if not request.labelled:
            yield number, text, ""
        elif len(labels) == 1:
            yield number, text, labels[0]
        elif line:
            found = f"the labels {quote_all(labels[:2])}" if labels else f"no {FASTTEXT_PREFIX}"
            yield BrokenRowError(request.path, number, f"found {found}; expected exactly one")
