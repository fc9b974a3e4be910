"""Recognise CoNLL-U, CoNLL-U Plus, CoNLL-X and CoNLL-2009."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from distrolearn.base.errors import DataError
from distrolearn.datasets.column_specs import CONLLU_NAMES
from distrolearn.datasets.formats.cells import split_columns
from distrolearn.datasets.formats.clues import HALF, METADATA, WORD_ID, Line, share
from distrolearn.datasets.formats.layout import Layout

_SHORT_WIDTH = 8  # CoNLL-X often comes without its last two columns.
_CONLLX_NAMES = (*CONLLU_NAMES[:_SHORT_WIDTH], "phead", "pdeprel")
_CONLL2009_NAMES = (
    *("id", "word", "lemma", "plemma", "upos", "ppos", "feats", "pfeats"),
    *("head", "phead", "deprel", "pdeprel", "fillpred", "pred"),
)
_NAMES = {"conllu": CONLLU_NAMES, "conllx": _CONLLX_NAMES, "conll2009": _CONLL2009_NAMES}
_HEAD = CONLLU_NAMES.index("head")
_HEAD_OF_2009 = _CONLL2009_NAMES.index("head")
_FEATS = _CONLLX_NAMES.index("feats")
_PHEAD = _CONLLX_NAMES.index("phead")

_DECLARATION = re.compile(r"# *global\.columns *=(.+)")


def named_layout(path: str, format: str, names: tuple[str, ...], line: int) -> Layout:
    """The layout of a CoNLL file whose columns have these names, "word" among them."""
    return Layout(
        path,
        format,
        width=len(names),
        line=line,
        names=names,
        word_column=names.index("word"),
        id_column=names.index("id") if "id" in names else None,
    )


def declared_layout(path: str, first_line: Line) -> Layout | None:
    """The layout of CoNLL-U Plus, if the line declares its columns."""
    declaration = _DECLARATION.match(first_line.text)
    if declaration is None:
        return None
    names = tuple("word" if name == "form" else name for name in declaration[1].lower().split())
    if "word" not in names:
        cause = "global.columns has no FORM; expected a column of words"
        raise DataError(path, first_line.number, cause)
    return named_layout(path, "conllu", names, first_line.number)


def looks_like_conll(rows: Sequence[Line]) -> bool:
    """Whether half the rows are wide and begin with a word id, even if some are broken."""
    if METADATA.match(rows[0].text):  # The sample holds nothing but comments.
        return True
    cells = [split_columns(text, "\t" if "\t" in text else " ") for _, text in rows]
    is_conll_row = _is_tabbed_row if "\t" in rows[0].text else _is_spaced_row
    # In a wide table the first number stays the same from row to row, as it counts sentences.
    repeats = sum(row[0] == above[0] and "_" not in row for above, row in pairwise(cells))
    return share(map(is_conll_row, cells)) >= HALF and repeats / len(rows) < HALF


def conll_layout(
    path: str, rows: Sequence[Line], format: str | None, *, has_comments: bool
) -> Layout:
    """The layout of whichever of these formats `format` names, or else the rows suggest."""
    cells = [split_columns(row.text, "\t") for row in rows]
    is_short = all(len(row) == _SHORT_WIDTH for row in cells)
    if format is None:
        is_conllx = is_short or (not has_comments and any(map(_is_conllx_row, cells)))
        format = "conllx" if is_conllx else "conllu"
        if share(map(_is_conll2009_row, cells)) >= HALF:
            format = "conll2009"
    names: tuple[str, ...] = _NAMES[format]
    if format == "conllx" and is_short:
        names = names[:_SHORT_WIDTH]

    # A wide row alone is a mistake. Runs of them hold added annotation, such as semantic roles.
    wide = [len(row) for row in cells if len(row) > len(names)]
    has_run = any(len(row) == len(below) > len(names) for row, below in pairwise(cells))
    least_width = None
    if has_run or len(wide) == len(cells) or format == "conll2009":
        least_width = len(names)
        names += tuple(map(str, range(len(names) + 1, min(wide, default=0) + 1)))
    header = tuple(cells[0]) if cells[0][0].lower() == "id" else ()
    layout = named_layout(path, format, names, rows[0].number)
    return replace(layout, header=header, least_width=least_width)


def _is_conll2009_row(cells: list[str]) -> bool:
    """Whether a row has its head where only CoNLL-2009 has it."""
    if len(cells) < len(_NAMES["conll2009"]):
        return False
    return cells[_HEAD_OF_2009].isdecimal() and not cells[_HEAD].isdecimal()


def _is_tabbed_row(cells: list[str]) -> bool:
    return len(cells) >= _SHORT_WIDTH and bool(WORD_ID.fullmatch(cells[0]))


def _is_spaced_row(cells: list[str]) -> bool:
    """A row whose tabs became spaces. Unlike a sentence that begins with a number, it has a "_"."""
    return len(cells) >= _SHORT_WIDTH and cells[0].isdecimal() and "_" in cells


def _is_conllx_row(cells: list[str]) -> bool:
    """Whether a row holds what CoNLL-U cannot: a projective head, or features without names."""
    if len(cells) != len(_CONLLX_NAMES):
        return False
    features = cells[_FEATS]
    return cells[_PHEAD].isdecimal() or (features != "_" and "=" not in features)
