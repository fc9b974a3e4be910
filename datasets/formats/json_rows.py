"""The objects of a JSON file, one at a time: JSON Lines, one array, or indented objects."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from distrolearn.base.errors import DataError, display_name
from distrolearn.datasets.formats.broken_rows import BrokenRowError, Skipped
from distrolearn.datasets.formats.json_lines import parse_object
from distrolearn.datasets.opening import (
    BLOCK_BYTES,
    MAX_LINE_BYTES,
    TextFile,
    decode,
    split_lines,
    without_cut_character,
)

Fields: TypeAlias = dict[str, Any]
Converted = TypeVar("Converted")

_SPREAD_OUT = re.compile(rb"\s*(\[|\{[ \t]*[\r\n])")
_BLANKS = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(strict=False)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


class Place(NamedTuple):
    """Where a row begins. One of an array has a `number` too, since all may share a line."""

    path: str
    line: int
    number: int | None = None

    def phrase(self) -> str:
        """Such as "line 3" or "row 37"."""
        return f"line {self.line}" if self.number is None else f"row {self.number}"

    def cause(self, cause: str) -> str:
        """What is to follow `path:line` in a message."""
        return cause if self.number is None else f"row {self.number}: {cause}"

    def error(self, cause: str) -> BrokenRowError:
        """A fault of this row."""
        return BrokenRowError(self.path, self.line, self.cause(cause))


class Row(NamedTuple):
    """An object, and its `size` in the file in characters."""

    place: Place
    fields: Fields
    size: int


def json_rows(file: TextFile, head: bytes) -> Iterator[Row | BrokenRowError]:
    """Each object of a file whose `head` has been peeked at, or the fault of its line."""
    if _SPREAD_OUT.match(head.removeprefix(codecs.BOM_UTF8)):
        return _Stream(file).rows()
    return _lines(file)


def converted_rows(
    file: TextFile, head: bytes, convert: Callable[[Row], Converted], *, skip_bad: bool
) -> Iterator[Converted]:
    """What becomes of each object. A row is also broken if `convert` raises a ValueError."""
    skipped = Skipped("row", skip_bad=skip_bad)
    any_kept = False
    for row in json_rows(file, head):
        if isinstance(row, BrokenRowError):
            skipped.add(row)
            continue
        try:
            converted = convert(row)
        except ValueError as error:
            skipped.add(row.place.error(str(error)))
        else:
            any_kept = True
            yield converted
    skipped.report(any_kept=any_kept)


def first_object(head: bytes) -> Fields | None:
    """That of a file which begins so, if it is whole and sound."""
    text = head.decode("utf-8-sig", "replace").lstrip("[ \t\r\n")
    try:
        fields, _ = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def as_json(fields: Fields) -> bytes:
    """One line, without its end. Half a surrogate pair is spelled as the escape that it was."""
    line = _ENCODER.encode(fields)
    if not line.isascii():  # Programs that split lines as Python does would cut it at these.
        line = _OTHER_LINE_ENDS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
    return line.encode(errors="backslashreplace")


def _lines(file: TextFile) -> Iterator[Row | BrokenRowError]:
    path = display_name(file.path)
    for first_line, data in file.blocks():
        if first_line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        for number, raw in enumerate(split_lines(data), first_line):
            if not raw.strip():
                continue
            place = Place(path, number)
            line = decode(raw, path, number)
            try:
                yield Row(place, parse_object(line), len(line))
            except ValueError as error:
                yield place.error(str(error))


class _Stream:
    """JSON that lines do not divide. Only the object at hand is held, however long the array is."""

    def __init__(self, file: TextFile) -> None:
        self._path = display_name(file.path)
        self._pieces = file.pieces(BLOCK_BYTES)
        self._cut_character = b""
        self._text = ""
        self._position = 0
        self._line = 1  # That of the position.

    def rows(self) -> Iterator[Row | BrokenRowError]:
        self._take("\ufeff")
        count = 0
        while self._next_character():  # Arrays follow one another where exports were joined.
            is_array = self._take("[")
            if is_array and self._take("]"):
                continue
            while True:
                count += 1
                yield self._row(count if is_array else None)
                if not (is_array and self._take(",")):
                    break
            if is_array and not self._take("]"):
                raise self._not_json(f'expected "," or "]" after row {count}', self._line)

    def _row(self, number: int | None) -> Row | BrokenRowError:
        self._next_character()
        place = Place(self._path, self._line, number)
        value, end = self._value()
        size = end - self._position
        self._advance(end)
        if not isinstance(value, dict):
            return place.error("found a list or a bare value; expected a {...} object")
        return Row(place, value, size)

    def _value(self) -> tuple[object, int]:
        """The value at the position, and where it ends."""
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._position, error.pos)
                if len(self._text) - self._position > MAX_LINE_BYTES:
                    limit = f"or a row is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
                    raise self._not_json(f"{error.msg}, {limit}", line) from None
                if not self._read_more():
                    raise self._not_json(re.sub("( starting)? at$", "", error.msg), line) from None
            except (ValueError, RecursionError):
                reason = "a number is too long, or the nesting too deep"
                raise self._not_json(reason, self._line) from None

    def _take(self, character: str) -> bool:
        """Pass this character, if it comes next."""
        found = self._next_character() == character
        self._position += found
        return found

    def _next_character(self) -> str:
        """Pass any blanks. At the end of the file there is none."""
        while True:
            blanks = _BLANKS.match(self._text, self._position)
            assert blanks
            self._advance(blanks.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least double what is at hand, so that a long row is not parsed again too often."""
        rest = self._text[self._position :]
        data = bytearray(self._cut_character)
        for piece in self._pieces:
            data += piece
            if len(data) > len(self._cut_character) + len(rest):
                whole = without_cut_character(bytes(data))
                break
        else:
            whole = bytes(data)
        self._cut_character = bytes(data[len(whole) :])
        self._text = rest + decode(whole, self._path, self._line + rest.count("\n"))
        self._position = 0
        return bool(data)

    def _not_json(self, reason: str, line: int) -> DataError:
        cause = f"the JSON is broken or cut short here ({reason}); export it again"
        return DataError(self._path, line, cause)
