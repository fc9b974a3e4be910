"""The mistakes as one HTML page that needs no other file, or as a part of a notebook."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from importlib.resources import files

from distrolearn.base.output import atomic_output
from distrolearn.base.types import PathLike
from distrolearn.datasets.messages import counted
from distrolearn.document.highlighting import as_prose
from distrolearn.inspection.errors.markup import badge
from distrolearn.inspection.errors.passages import card
from distrolearn.inspection.errors.summary import label_noun, summary
from distrolearn.metrics.mistakes import MOST_PASSAGES, ErrorLog, WrongPassage

_PASSAGES_IN_A_NOTEBOOK = 20  # It keeps what it shows, and slows down with much of it.
_COLUMN_HEADINGS = '<div class="columns"><p></p><p>Gold</p><p>Predicted, and how likely</p></div>'


def save_page(log: ErrorLog, path: PathLike, *, title: str, byline: str = "") -> None:
    """Write the page, in one step."""
    with atomic_output(path, compress=True) as file:
        file.writelines(piece.encode() for piece in _page(log, title, byline))


def for_notebook(log: ErrorLog) -> str:
    """The summary and the first passages, with no script."""
    shown = log.passages[:_PASSAGES_IN_A_NOTEBOOK]
    cards = "".join(_cards(log, shown))
    headings = _COLUMN_HEADINGS if shown else ""
    # The last two classes keep Jupyter from reading "$" as mathematics.
    return (
        '<div class="distrolearn-errors tex2jax_ignore mathjax_ignore">'
        f"<style>{_asset('page.css')}</style>{summary(log)}"
        f"{_left_out(log, len(shown))}{headings}{cards}</div>"
    )


def _page(log: ErrorLog, title: str, byline: str) -> Iterator[str]:
    script = _asset("page.js")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Should escaping ever fail, the browser still runs no other script and fetches nothing.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    shown = log.passages[:MOST_PASSAGES]
    yield (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>{as_prose(title)}</title>\n<style>{_asset('page.css')}</style>"
        f'<script>{script}</script></head>\n<body class="distrolearn-errors">'
        f'<h1>{as_prose(title)}</h1><p class="note">{as_prose(byline)}</p>{summary(log)}\n'
    )
    if shown:
        yield f"{_left_out(log, len(shown))}{_filters(log)}\n<main>"
        yield from _cards(log, shown)
        yield '</main><button id="more" type="button" hidden>Show more</button>'
    yield "</body></html>\n"


def _cards(log: ErrorLog, passages: Sequence[WrongPassage]) -> Iterator[str]:
    numbers = _label_numbers(log)
    return (card(passage, numbers) for passage in passages)


def _label_numbers(log: ErrorLog) -> dict[str, int]:
    """A number for each label that is in a mistake."""
    labels = {label for counts in log.involved.values() for label in counts}
    return {label: number for number, label in enumerate(sorted(labels))}


def _left_out(log: ErrorLog, shown: int) -> str:
    if shown == log.wrong_instances:
        return ""
    wrong = counted(log.wrong_instances, f"wrong {log.noun}")
    return f"<p>The counts above are of all {wrong}. The first {shown:,} follow.</p>"


def _filters(log: ErrorLog) -> str:
    noun = label_noun(log)
    kinds = "".join(
        f'<label><input type="radio" name="kind" value="{kind}">{badge(kind)}</label>'
        for kind, count in log.counts.items()
        if count
    )
    every_kind = '<label><input type="radio" name="kind" value="" checked>all</label>'
    of_kinds = f'<div role="radiogroup" aria-label="Kind">{every_kind}{kinds}</div>'
    labels = "".join(
        f'<option value="{number}">{as_prose(label or "span")}</option>'
        for label, number in _label_numbers(log).items()
    )
    return (
        f'<form id="filters" autocomplete="off" data-noun="{log.noun}">'
        f"{of_kinds if log.unit == 'span' else ''}"
        f'<select name="label" aria-label="{noun}"><option value="">Every {noun}</option>{labels}'
        '</select><select name="order" aria-label="Order"><option value="">In order</option>'
        '<option value="surest">Surest first</option></select>'
        '<input type="search" name="words" placeholder="Find words" aria-label="Find words" '
        f'dir="auto"><output name="count"></output>{_COLUMN_HEADINGS}</form>'
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
