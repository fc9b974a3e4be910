"""Output for people. Users' words are printed as text, never as markup or escape codes."""

import inspect
import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from distrolearn.base.output import STANDARD_OUTPUT, writing_to
from distrolearn.base.strings import printable

Row = Mapping[str, object]

_LONGEST_TABLE = 80  # A longer one is cut,
_ROWS_OF_A_CUT_TABLE = 40  # and to well below that, so that "and 1 more" is never said.
_WIDTH_OFF_A_TERMINAL = 120
_LARGE_NUMBER = 100  # From here up, decimals are noise.
# The keys of two columns that have no heading.
_NAME = ""
_VALUE = " "

_UD_HEADINGS = ("Precision", "Recall", "F1 Score", "AligndAcc")
_UD_CELL_WIDTH = 10

_CACHE_LOG = logging.getLogger("distrolearn.base.kernel_cache")


def help_with_list(command: Callable[..., None], title: str, meanings: Mapping[str, str]) -> str:
    """A command's docstring, and then a list. typer keeps the lines that follow a backspace."""
    width = max(map(len, meanings))
    lines = [f"  {name:{width}}  {meaning}" for name, meaning in meanings.items()]
    return "\n".join([inspect.getdoc(command) or "", "", "\b", f"{title}:", *lines])


class Notes:
    """Whether this command keeps its notes and its progress to itself."""

    are_quiet = False


def note(text: str) -> None:
    """Say how the work is going, on standard error, unless `--quiet` was given."""
    if not Notes.are_quiet:
        alert(text)


def alert(text: str) -> None:
    """Say on standard error what must not be missed, even under `--quiet`."""
    print(printable(text), file=sys.stderr)


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say = alert if record.levelno >= logging.WARNING else note
        say(record.getMessage())


class _CacheNotes(_LogPrinter):
    """Passes on what the cache of kernels logs: that compiling starts, and that a save failed."""

    def __init__(self) -> None:
        super().__init__()
        self.levels: set[int] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self.levels.add(record.levelno)
        super().emit(record)


def _print_log(logger: logging.Logger, handler: _LogPrinter) -> None:
    logger.setLevel(logging.INFO)
    logger.handlers = [handler]
    logger.propagate = False


def announce_compiling() -> None:
    """Say so, once, if a kernel is not in the cache and has to be compiled."""
    _print_log(_CACHE_LOG, _CacheNotes())


def confirm_kernels_kept() -> None:
    """Say so if kernels were compiled and all saved, which is known only when a command ends."""
    for handler in _CACHE_LOG.handlers:
        if isinstance(handler, _CacheNotes) and handler.levels == {logging.INFO}:
            note("The compiled kernels are kept, so later runs start fast.")


def check_kernels_saved() -> None:
    """Raise OSError if a kernel could not be saved. Say so if none had to be compiled."""
    (handler,) = _CACHE_LOG.handlers
    assert isinstance(handler, _CacheNotes)
    if logging.WARNING in handler.levels:
        raise OSError("the cache was not filled, for the reason above")
    if not handler.levels:
        note("The cache had every kernel already.")


def announce_reading() -> None:
    """Say on standard error what is read from files."""
    _print_log(logging.getLogger("distrolearn.files.summaries"), _LogPrinter())
    _print_log(logging.getLogger("distrolearn.features.gazetteers"), _LogPrinter())


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each warning as one line, without the place in our code that raised it."""

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        alert(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        yield


def announce_progress() -> None:
    """Say on standard error what the benchmarks are doing, compiling included."""
    announce_compiling()
    logger = logging.getLogger("distrolearn.benchmarks")
    logger.setLevel(logging.INFO)
    logger.handlers = [_LogPrinter()]


@writing_to(STANDARD_OUTPUT)
def show(report: Mapping[str, Any], *, as_json: bool = False) -> None:
    """Print a report: its plain values, then a table for each dict or list of dicts in it."""
    if as_json:
        print(json.dumps(report))
        return
    tables = {key: value for key, value in report.items() if _is_table(value)}
    values = {key.replace("_", " "): report[key] for key in report if key not in tables}
    _print_table(None, _pairs(values), header=False)
    for title, table in tables.items():
        if not isinstance(table, Mapping):
            _print_table(title, table, header=True)
        elif all(isinstance(row, Mapping) for row in table.values()):
            _print_table(title, [{_NAME: name, **row} for name, row in table.items()], header=True)
        else:
            _print_table(title, _pairs(table), header=False)


@writing_to(STANDARD_OUTPUT)
def show_as_ud(report: Mapping[str, Mapping[str, float | None]]) -> None:
    """Print a pipeline's scores in the layout of the official UD scorer, which scripts read."""

    def print_row(name: str, cells: Iterable[str]) -> None:
        padded = [f"{cell:>{_UD_CELL_WIDTH}}" for cell in cells]
        print(" |".join([f"{name:{_UD_CELL_WIDTH}}", *padded]).rstrip())

    print_row("Metric", _UD_HEADINGS)
    print("+".join(["-" * (_UD_CELL_WIDTH + 1)] * (1 + len(_UD_HEADINGS))))
    for measure, row in report.items():
        print_row(measure, ("" if rate is None else f"{100 * rate:.2f}" for rate in row.values()))


def show_as_they_come(reports: Iterable[tuple[str, Row]]) -> None:
    """Print one JSON object of reports by name, each on a line of its own as soon as it is made."""
    opening = "{"
    for name, report in reports:
        with writing_to(STANDARD_OUTPUT):
            print(f"{opening}{json.dumps(name)}: {json.dumps(report)}", flush=True)
        opening = ","
    print("{}" if opening == "{" else "}")


def _is_table(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(row, Mapping) for row in value)
    return isinstance(value, Mapping)


def _pairs(values: Row) -> list[Row]:
    return [{_NAME: name, _VALUE: value} for name, value in values.items()]


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return str(value)
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4f}" if abs(value) < _LARGE_NUMBER else f"{value:,.0f}"
        case Mapping():
            return ", ".join(f"{printable(key)} {_nested(item)}" for key, item in value.items())
        case list() | tuple():
            return ", ".join(map(_cell, value))
    return printable(value)


def _nested(value: object) -> str:
    return f"({_cell(value)})" if isinstance(value, Mapping | list | tuple) else _cell(value)


def _heading(key: str) -> str:
    return printable(key).replace("_", " ")


def _print_table(title: str | None, rows: Sequence[Row], *, header: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        return
    table = Table(box=None, show_header=header, pad_edge=False)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    for key in keys:
        numeric = header and all(isinstance(row.get(key) or 0, int | float) for row in rows)
        table.add_column(
            Text(_heading(key)), justify="right" if numeric else "left", overflow="fold"
        )
    shown = rows if len(rows) <= _LONGEST_TABLE else rows[:_ROWS_OF_A_CUT_TABLE]
    for row in shown:
        table.add_row(*(Text(_cell(row.get(key))) for key in keys))

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _WIDTH_OFF_A_TERMINAL)
    if title:
        console.print(Text("\n" + _heading(title[0].upper() + title[1:]), "bold"))
    console.print(table)
    if len(shown) < len(rows):
        console.print(f"and {len(rows) - len(shown):,} more, which --json lists")
