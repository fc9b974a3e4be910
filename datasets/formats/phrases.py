"""Lists of phrases: one a line, or in a table beside the name of each one's list."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.normalising import normalised
from distrolearn.base.types import PathLike
from distrolearn.datasets.messages import counted, quote, warn
from distrolearn.datasets.opening import read_lines

MOST_LISTS = 1000
"""Each has weights of its own. A column with more values holds ids, and not types."""

# What a header may call the two columns, with the likeliest first. "entity" may be either.
_PHRASE_NAMES = ("phrase", "name", "term", "text", "pattern", "word", "alias", "entity")
_TYPE_NAMES = ("type", "label", "tag", "list", "class", "category", "entity_type", "entity")

_COMPRESSION = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_WITHIN_A_NUMBER = re.compile(r"(?<=\d),(?=\d)")  # As in "1,3-butadiene".
_JSON = re.compile(r'\{\s*"|\[\s*["{]|[\[{]$')
_TYPE_FIRST = re.compile(r"([A-Z]{3,}) ")
_SAMPLE = 1000  # The first lines, by which the layout is told.
_FEW_TYPES = 10


_Line: TypeAlias = tuple[int, str]  # Its number and its text.


class _Row(NamedTuple):
    number: int
    cells: list[str]


class _Layout(NamedTuple):
    """The columns of a table. Each type is a list, and with no types the file is one."""

    phrase: int = 0
    type: int | None = None


def read_phrases(path: PathLike) -> dict[str, list[str]]:
    """The phrases of each list in a file. One that names no lists is called as the file is.

    Raises:
        DataError: the file is broken or ambiguous; the message holds `file:line`.
    """
    name, extension = os.path.splitext(_COMPRESSION.sub("", os.path.basename(display_name(path))))
    lines = _lines(path)
    first_lines = list(islice(lines, _SAMPLE))
    sample = [text for _, text in first_lines]
    if sample and _JSON.match(sample[0]):
        cause = "this is JSON; write a phrase on each line, and after a tab its type if it has one"
        number, _ = first_lines[0]
        raise DataError(path, number, cause)

    every_line = chain(first_lines, lines)
    delimiter = _delimiter(sample, is_csv=extension.lower() == ".csv")
    if delimiter is None:
        _warn_of_leading_types(path, sample)
        lists = {name: [_phrase(path, *line) for line in every_line]}
    else:
        lists = _lists_in_table(path, _rows(path, every_line, delimiter), name)

    if not any(lists.values()):
        raise DataError(path, 1, "the file has no phrases")
    return _merged(lists)


def _merged(lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Types that differ only in case or in Unicode's forms are one, as it was first spelled."""
    spellings: dict[str, str] = {}
    merged: dict[str, list[str]] = {}
    for name, phrases in lists.items():
        first = spellings.setdefault(normalised(name, "NFKC").casefold(), normalised(name))
        merged.setdefault(first, []).extend(phrases)
    return merged


def _lines(path: PathLike) -> Iterator[_Line]:
    """Those that are neither blank nor comments. "#owls" is a phrase."""
    try:
        for number, text in read_lines(path):
            if text.strip() and not text.startswith("# "):
                yield number, text
    except DataError as error:
        if "--encoding" not in error.cause:  # That flag is for the corpus.
            raise
        raise DataError(path, error.line, "this is not UTF-8; save the list as UTF-8") from None


def _delimiter(sample: Sequence[str], *, is_csv: bool) -> str | None:
    """What parts the columns, or None if each line is one phrase, as "Paris, Texas" is."""
    if any("\t" in line.strip() for line in (sample[:1] if is_csv else sample)):
        return "\t"
    for mark in ";,|":
        parts_every_line = all(re.search(rf"[{mark}]\S", line) for line in sample)
        within_numbers = sum(1 for line in sample if mark not in _WITHIN_A_NUMBER.sub("", line))
        if len(sample) > 1 and parts_every_line and (is_csv or 2 * within_numbers <= len(sample)):
            return mark
    if not is_csv or not sample:
        return None
    return max(",;", key=sample[0].count)


def _phrase(path: PathLike, number: int, line: str) -> str:
    phrase = line.strip()
    if "\t" in phrase:
        cause = "found a tab, but the first lines have none; give every phrase a type, or none"
        raise DataError(path, number, cause)
    return phrase


def _warn_of_leading_types(path: PathLike, sample: Sequence[str]) -> None:
    """The lists of CoNLL-2003 have lines such as "LOC New York"."""
    firsts = {found and found[1] for found in map(_TYPE_FIRST.match, sample)}
    if None not in firsts and len(firsts) <= _FEW_TYPES < len(sample):
        cause = f"each line is read as one phrase, such as {quote(sample[0])}"
        warn(path, f"{cause}; if its first word is a type, put a tab after that")


def _rows(path: PathLike, lines: Iterator[_Line], delimiter: str) -> Iterator[_Row]:
    """Each line's cells, without empty ones at its end. A stray quote stays within its line."""
    for number, text in lines:
        if '"' in text:
            try:
                (cells,) = csv.reader([text], delimiter=delimiter, strict=True)
            except csv.Error:
                if delimiter != "\t":
                    cause = f"the quotation marks in {quote(text)} do not pair up; double any "
                    raise DataError(path, number, f"{cause}within a quoted cell") from None
                cells = text.split(delimiter)
        else:
            cells = text.split(delimiter)
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield _Row(number, cells)


def _lists_in_table(path: PathLike, rows: Iterator[_Row], file_name: str) -> dict[str, list[str]]:
    first_rows = list(islice(rows, _SAMPLE))
    if not first_rows:
        return {}
    layout = _layout_in_header(path, first_rows)
    width = len(first_rows[0].cells)
    if layout is None:
        layout = _guessed_layout(path, first_rows)
    else:
        del first_rows[0]

    lists: dict[str, list[str]] = defaultdict(list)
    needed = 1 + max(layout.phrase, layout.type or 0)
    for number, cells in chain(first_rows, rows):
        if not needed <= len(cells) <= width:
            cause = f"found {counted(len(cells), 'column')} where the first row has {width}"
            advice = "remove any title, give every phrase a type, and quote one with the separator"
            raise DataError(path, number, f"{cause}; {advice}")
        name = file_name if layout.type is None else cells[layout.type]
        if not name:
            raise DataError(path, number, f"{quote(cells[layout.phrase])} has no type")
        if cells[layout.phrase]:
            lists[name].append(cells[layout.phrase])
        if len(lists) > MOST_LISTS:
            cause = f"{quote(name)} would make over {MOST_LISTS:,} lists, which is the limit"
            raise DataError(path, number, f"{cause}; keep only the phrases, or those and a type")
    return lists


def _layout_in_header(path: PathLike, rows: Sequence[_Row]) -> _Layout | None:
    """None unless the first row names the columns. It does not if one of its cells recurs."""
    first, *others = rows
    if any(a == b for row in others for a, b in zip(first.cells[1:], row.cells[1:], strict=False)):
        return None
    header = [cell.lower().replace(" ", "_") for cell in first.cells]
    phrase = next((header.index(name) for name in _PHRASE_NAMES if name in header), None)
    of_types = [header.index(name) for name in _TYPE_NAMES if name in header]
    kind = next((column for column in of_types if column != phrase), None)
    if phrase is None:
        return _Layout(1 - kind, kind) if kind is not None and len(header) == 2 else None
    if kind is None and len(header) > 1:
        cause = f"only the column {quote(first.cells[phrase])} is read"
        warn(path, f'{cause}; if another holds types, call it "type"')
    return _Layout(phrase, kind)


def _guessed_layout(path: PathLike, rows: Sequence[_Row]) -> _Layout:
    """The phrase comes first, unless that column is numbers or plainly has the fewer values."""
    first = rows[0]
    if len(first.cells) == 1:
        return _Layout()
    if len(first.cells) > 2:
        cause = f"found {len(first.cells)} columns and no header that names them"
        raise DataError(path, first.number, f'{cause}; call two of them "phrase" and "type"')
    pairs = [row.cells for row in rows if len(row.cells) == 2]
    below_any_header = pairs[1:] or pairs
    for column in (1, 0):
        if all(_NUMBER.fullmatch(pair[column]) for pair in below_any_header):
            cause = f"column {column + 1} holds numbers, and is not read"
            warn(path, f'{cause}; if they are types, add the header "phrase" and "type"')
            return _Layout(phrase=1 - column)
    left, right = (set(column) for column in zip(*pairs, strict=True))
    only_left_is_capitals = all(map(str.isupper, left)) and not all(map(str.isupper, right))
    # Types are mostly in capitals. Without that sign, they must be under half as many.
    factor = 1 if only_left_is_capitals else 2
    return _Layout(phrase=1, type=0) if len(right) > factor * len(left) else _Layout(type=1)
