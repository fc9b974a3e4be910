"""Output for people. Users' words are printed as text, never as markup or escape codes."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

_ROWS_SHOWN = 40


def plain(text: object) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def note(text: str) -> None:
    """Say something on standard error."""
    print(plain(text), file=sys.stderr)


def announce_compiling() -> None:
    """Say so, once, if numba has to compile a kernel that is not in its cache."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                note("Compiling kernels for this machine. They are kept, so later runs start fast.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())


def show(report: Mapping[str, Any], *, as_json: bool = False) -> None:
    """Print a report: its plain values, then a table for each dict or list of dicts in it."""
    if as_json:
        print(json.dumps(report))
        return
    simple = {key: value for key, value in report.items() if not _is_table(value)}
    _print_table(None, [{"": key.replace("_", " "), " ": v} for key, v in simple.items()], False)
    for key, value in report.items():
        if isinstance(value, Mapping) and value:
            nested = all(isinstance(row, Mapping) for row in value.values())
            rows = [{"": name, **(row if nested else {" ": row})} for name, row in value.items()]
            _print_table(key, rows, nested)
        elif _is_table(value):
            _print_table(key, value, True)


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or (
        isinstance(value, list) and all(isinstance(row, Mapping) for row in value)
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 100 else f"{value:,.0f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{plain(key)} {_cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else plain(value)


def _print_table(title: str | None, rows: Sequence[Mapping[str, Any]], header: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    table = Table(box=None, show_header=header, pad_edge=False)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    for key in keys:
        numeric = header and all(isinstance(row.get(key) or 0, int | float) for row in rows)
        heading = Text(plain(key).replace("_", " "))
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    shown = rows if len(rows) <= 2 * _ROWS_SHOWN else rows[:_ROWS_SHOWN]
    for row in shown:
        table.add_row(*(Text(_cell(row.get(key))) for key in keys))
    if title:
        console.print(Text("\n" + plain(title[0].upper() + title[1:]).replace("_", " "), "bold"))
    console.print(table)
    if shown is not rows:
        console.print(f"and {len(rows) - len(shown):,} more, which --json lists")
