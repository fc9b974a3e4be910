"""Documents to classify: JSON Lines, CSV or TSV, a folder for each class, or one a line."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.clues import Line
from distrolearn.datasets.formats.document_tables import (
    LABEL_NAMES,
    TEXT_NAMES,
    find_name,
    find_table,
    read_table,
)
from distrolearn.datasets.messages import quote, unknown_format
from distrolearn.datasets.opening import read_lines

FORMATS = ("jsonl", "csv", "tsv", "folders", "lines")

_SAMPLE_LINES = 200
_LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")  # How the names of desktops' files begin.
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*("|$)|$)')  # {" or [{", or a line that stops short.
_NOT_IN_A_LABEL = re.compile(r"[\r\n\0]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class DocumentRecord(NamedTuple):
    """A text, its label (empty when labels were not asked for), and where it begins."""

    text: str
    label: str
    path: PathLike
    line: int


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
    texts = [document.text for document in documents]
    labels = [document.label for document in documents] if labelled else []
    return texts, labels


def iter_documents(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None, labelled: bool = True
) -> Iterator[DocumentRecord]:
    """The documents of `read_documents`, one at a time."""
    if format not in (None, *FORMATS):
        raise unknown_format(path, format, "documents", ", ".join(FORMATS))
    if format == "folders" or (path != "-" and os.path.isdir(path)):
        documents = _from_folder(Path(path), encoding, labelled)
    else:
        documents = _from_file(path, encoding, format, labelled)
    has_text = False
    for document in documents:
        if labelled and (not document.label or _NOT_IN_A_LABEL.search(document.label)):
            cause = f"found the label {quote(document.label)}; expected a name on one line"
            raise DataError(document.path, document.line, cause)
        if document.text:
            has_text = True
        yield document
    if not has_text:
        line = None if os.path.isdir(path) else 1
        raise DataError(path, line, "found no text; expected documents")


def _from_folder(folder: Path, encoding: str, labelled: bool) -> Iterator[DocumentRecord]:
    for entry in _visible(folder):
        if labelled and not entry.is_dir():
            cause = "this file is in no class; expected only folders here, one for each class"
            raise DataError(entry, None, cause)
        label = _without_surrogates(entry.name) if labelled else ""
        files = _visible(entry) if entry.is_dir() else [entry]
        for file in files:
            if file.is_dir():
                cause = f"found a folder within the class {quote(entry.name)}; expected files"
                raise DataError(file, None, f"{cause} (name the folder just above the classes)")
            text = "\n".join(line for _, line in read_lines(file, encoding))
            yield DocumentRecord(text, label, file, 1)


def _visible(folder: Path) -> list[Path]:
    """What a folder holds, in order, without the files that desktops leave there."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(_LITTER))


def _without_surrogates(text: str) -> str:
    """Half a surrogate pair, which JSON can spell, becomes U+FFFD: UTF-8 cannot hold it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _from_file(
    path: PathLike, encoding: str, format: str | None, labelled: bool
) -> Iterator[DocumentRecord]:
    rest = read_lines(path, encoding)
    head = _take_head(rest)
    sample = [line for line in head if line.text.strip(" \t")]
    if not sample:
        return
    lines = chain(head, rest)
    if format == "jsonl" or (format is None and _JSON_START.match(sample[0].text)):
        yield from _from_json(path, lines, labelled)
    elif format != "lines" and (table := find_table(path, sample, format, labelled)):
        for number, text, label in read_table(path, lines, table):
            yield DocumentRecord(text, label if labelled else "", path, number)
    elif labelled or format in ("csv", "tsv"):
        cause = (
            'found no labelled documents; expected JSON Lines with "text" and "label", '
            "a table with a header that names these two columns, or a folder for each class"
        )
        raise DataError(path, sample[0].number, cause)
    else:
        yield from _from_lines(path, lines)


def _take_head(lines: Iterator[tuple[int, str]]) -> list[Line]:
    """The first lines or, if they are all blank, as many as it takes to reach one that is not."""
    head = [Line(*line) for line in islice(lines, _SAMPLE_LINES)]
    if not any(line.text.strip(" \t") for line in head):
        for number, text in lines:
            head.append(Line(number, text))
            if text.strip(" \t"):
                break
    return head


def _from_lines(path: PathLike, lines: Iterable[tuple[int, str]]) -> Iterator[DocumentRecord]:
    """A blank line is a document too, unless it trails, so that answers line up with the input."""
    last_filled = 0
    for number, line in lines:
        if text := line.strip(" \t"):
            for blank in range(last_filled + 1, number):
                yield DocumentRecord("", "", path, blank)
            yield DocumentRecord(text, "", path, number)
            last_filled = number


def _from_json(
    path: PathLike, lines: Iterable[tuple[int, str]], labelled: bool
) -> Iterator[DocumentRecord]:
    for number, line in lines:
        if not line.strip(" \t"):
            continue
        try:
            fields = _parse_object(line)
            text = _json_text(fields)
            label = _json_label(fields) if labelled else ""
        except ValueError as error:
            raise DataError(path, number, str(error)) from None
        yield DocumentRecord(text, label, path, number)


def _parse_object(line: str) -> dict[str, object]:
    if line.lstrip().startswith("["):
        cause = 'found a JSON array; expected JSON Lines, with one {"text": ...} on each line'
        raise ValueError(f"{cause} (`jq -c '.[]'` converts it)")
    try:
        fields = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise _not_json(f"{error.msg}, character {error.colno}") from None
    except (ValueError, RecursionError):
        raise _not_json("a number is too long, or the nesting too deep") from None
    if not isinstance(fields, dict):
        raise ValueError('found a bare JSON value; expected one {"text": ...} object on each line')
    return fields


def _not_json(reason: str) -> ValueError:
    cause = f"the line is not JSON ({reason}); expected one whole object on each line"
    return ValueError(f"{cause} (for plain text, pass --format lines)")


def _json_text(fields: dict[str, object]) -> str:
    key = _find_key(fields, TEXT_NAMES)
    text = fields[key]
    if not isinstance(text, str):
        raise _not_a_string(key, text)
    return _without_surrogates(text)


def _json_label(fields: dict[str, object]) -> str:
    """A number or a boolean is spelled as in JSON, and 1.0 is the same label as 1."""
    key = _find_key(fields, LABEL_NAMES)
    label = fields[key]
    if isinstance(label, str):
        return _without_surrogates(label).strip(" \t")
    if not isinstance(label, int | float):
        raise _not_a_string(key, label)
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return json.dumps(label)


def _find_key(fields: dict[str, object], names: Sequence[str]) -> str:
    """The key that is the first of `names`, or else is spelled like any of them."""
    usual = names[0]
    if usual in fields:
        return usual
    keys = list(fields)
    index = find_name(names, keys)
    if index is None:
        raise ValueError(f'found the keys {quote(", ".join(keys))}; expected "{usual}" among them')
    return keys[index]


def _not_a_string(key: str, value: object) -> ValueError:
    kinds: dict[type, str] = {list: "a list", dict: "an object", type(None): "null"}
    return ValueError(f"{quote(key)} is {kinds.get(type(value), value)}; expected one string")
