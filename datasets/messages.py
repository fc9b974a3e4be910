"""The phrases that the readers' error messages share."""

from distrolearn.base.errors import DataError
from distrolearn.base.strings import printable
from distrolearn.base.types import PathLike

_LONGEST_QUOTE = 40  # In characters.


def shorten(text: str | bytes) -> str:
    """A user's text for a message: short, on one line, and with control codes spelled out."""
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    shown = printable(text[:_LONGEST_QUOTE])
    return f"{shown}..." if len(text) > _LONGEST_QUOTE else shown


def quote(text: str | bytes) -> str:
    """What `shorten` gives, in quotation marks."""
    return f'"{shorten(text)}"'


def wrong_width(found: int, line: int, width: int) -> str:
    """Say that a row has `found` columns, though an earlier `line` set the file's `width`."""
    columns = "1 column" if found == 1 else f"{found} columns"
    return f"found {columns} where line {line} has {width}"


def unknown_format(path: PathLike, format: object, data: str, choices: str) -> DataError:
    """The refusal of a format that the reader of this kind of `data` does not know."""
    cause = f"unknown --format {quote(str(format))} for {data}; choose {choices}"
    return DataError(path, None, cause)
