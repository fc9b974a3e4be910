"""The phrases that the readers' messages share."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.errors import DataWarning as DataWarning  # The package exports it from here.
from distrolearn.base.strings import printable
from distrolearn.base.types import PathLike

_LONGEST_QUOTE = 40  # In characters.


class Message(NamedTuple):
    """A warning or a remark about a file, which has not been given yet."""

    path: str
    line: int | None
    text: str
    is_warning: bool

    def __str__(self) -> str:
        return str(DataError(self.path, self.line, self.text))

    def give(self, progress: Callable[[str], object] | None = None) -> None:
        """Warn, or hand a remark to `progress`."""
        if self.is_warning:
            warn(self.path, self.text, self.line)
        elif progress:
            progress(str(self))


_held: ContextVar[list[Message] | None] = ContextVar("held messages", default=None)


def shorten(text: str | bytes) -> str:
    """A user's text for a message: short, on one line, and with control codes spelled out."""
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    shown = printable(text[:_LONGEST_QUOTE])
    return f"{shown}..." if len(text) > _LONGEST_QUOTE else shown


def quote(text: str | bytes) -> str:
    """What `shorten` gives, in quotation marks."""
    return f'"{shorten(text)}"'


def quote_all(texts: Iterable[str]) -> str:
    """Some values of a column, each as `quote` gives it."""
    return ", ".join(map(quote, texts))


def counted(count: int, noun: str) -> str:
    """Such as "1 word" or "2,500 words"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def warn(path: PathLike, cause: str, line: int | None = None) -> None:
    """Warn of something in a file."""
    message = Message(display_name(path), line, cause, is_warning=True)
    held = _held.get()
    if held is None:
        warnings.warn(str(message), DataWarning, stacklevel=2)
    else:
        held.append(message)


def remark(path: PathLike, fact: str) -> None:
    """Tell something of a file to whoever is `holding_messages`, if anyone is."""
    held = _held.get()
    if held is not None:
        held.append(Message(display_name(path), None, fact, is_warning=False))


@contextmanager
def holding_messages() -> Iterator[list[Message]]:
    """List this thread's warnings and remarks, for another thread or process to give.

    `warnings.catch_warnings` would take those of every thread.
    """
    held: list[Message] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def wrong_width(found: int, line: int, width: int) -> str:
    """Say that a row has `found` columns, though an earlier `line` set the file's `width`."""
    return f"found {counted(found, 'column')} where line {line} has {width}"


def unknown_format(path: PathLike, format: object, data: str, choices: str) -> DataError:
    """The refusal of a format that the reader of this kind of `data` does not know."""
    cause = f"unknown --format {quote(str(format))} for {data}; choose {choices}"
    return DataError(path, None, cause)
