"""The rows of CoNLL-U, and how they are written out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from distrolearn.base.types import IntArray

TAG_COLUMNS = ("upos", "xpos", "feats")

ANALYSIS = ("lemma", *TAG_COLUMNS, "head", "deprel")
"""The columns that a pipeline learns and predicts."""

COLUMNS = ("form", *ANALYSIS, "deps", "misc")
"""A word's columns after its id."""

UNSPECIFIED = "_"


class OtherRow(NamedTuple):
    """A line that is no word: a comment, a multiword token's range or an empty node."""

    words_before: int  # Within its sentence.
    line: str


OtherRows: TypeAlias = list[list[OtherRow]]
"""Those of each sentence, in order."""


def write(columns: Mapping[str, list[str]], lengths: IntArray, others: OtherRows) -> str:
    """CoNLL-U for sentences with so many words each. A column that is absent is unspecified."""
    counts = lengths.tolist()
    numerals = [str(number) for number in range(1, max(counts, default=0) + 1)]
    openings = list(chain.from_iterable(numerals[:count] for count in counts))
    closings = ["\n"] * len(openings)
    first = 0
    for count, own_rows in zip(counts, others, strict=True):
        last = first + count - 1
        closings[last] = ""
        for words_before, line in reversed(own_rows):
            if words_before < count:
                openings[first + words_before] = f"{line}\n{openings[first + words_before]}"
            else:
                closings[last] = f"\n{line}{closings[last]}"
        closings[last] += "\n\n"
        first += count

    # A string for each row would take thrice the time of one join over all their pieces.
    pieces: list[list[str] | str] = [openings]
    between = "\t"
    for name in COLUMNS:
        if name in columns:
            pieces += [between, _checked(name, columns[name], len(openings))]
            between = "\t"
        else:
            between += f"{UNSPECIFIED}\t"
    pieces += [between.removesuffix("\t"), closings]
    return _joined(pieces, len(openings))


def _joined(pieces: list[list[str] | str], rows: int) -> str:
    """Rows end to end. Each piece is a string that all of them have, or a list with each one's."""
    flat = [piece if isinstance(piece, str) else "" for piece in pieces] * rows
    for place, piece in enumerate(pieces):
        if not isinstance(piece, str):
            flat[place :: len(pieces)] = piece
    return "".join(flat)


def first_bad_cell(cells: Sequence[Any]) -> int | None:
    """The place of the first that is no string, is empty or would break its row, if any."""
    with suppress(TypeError):
        if not _breaks_a_row("".join(cells)) and all(cells):  # Far quicker than cell by cell.
            return None
    return next(place for place, cell in enumerate(cells) if not _is_value(cell))


def _checked(name: str, cells: list[str], words: int) -> list[str]:
    if len(cells) != words:
        raise ValueError(f"the column {name} has {len(cells)} values, for {words} words")
    word = first_bad_cell(cells)
    if word is not None:
        raise ValueError(
            f"the {name} of word {word} is {cells[word]!r:.60}, but in CoNLL-U a value is a string "
            'with no tab or line end, and "_" stands for none'
        )
    return cells


def _is_value(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell) and not _breaks_a_row(cell)


def _breaks_a_row(cell: str) -> bool:
    return "\t" in cell or "\n" in cell or "\r" in cell
