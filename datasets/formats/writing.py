"""Put predictions into tagged text, and leave every other byte as it was."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.types import IntArray
from distrolearn.datasets.column_specs import split_joined
from distrolearn.datasets.formats import scanning
from distrolearn.datasets.formats.formulas import guarded
from distrolearn.datasets.formats.layout import TAG_MARKS, Layout
from distrolearn.datasets.formats.word_positions import ByteRanges, WordPositions
from distrolearn.datasets.messages import quote

Predictions: TypeAlias = Mapping[str, tuple[Sequence[str], IntArray]]
"""For each column's spec, label names and the id of each word's label among them, (words,)."""


class _Edits(NamedTuple):
    """Range `i` of the file is to be replaced by `texts[ids[i]]`."""

    ranges: ByteRanges
    texts: Sequence[str]
    ids: IntArray


def insert_predictions(
    layout: Layout, data: bytes, words: WordPositions, predictions: Predictions
) -> bytes:
    """`data`, in which `words` were found, with predictions. At most one may be a key of MISC."""
    edits: list[_Edits] = []
    for spec, (names, given_ids) in predictions.items():
        ids = _checked_ids(spec, names, given_ids, len(words.lines))
        _check_writable(layout, words, spec, names, ids)
        if layout.is_conll:
            edits += _fill_column(layout, words, spec, names, ids)
        else:
            edits += _add_column(layout, words, spec, names, ids, is_first=not edits)
    return _apply(data, _merge(edits)) if edits else data


def _checked_ids(spec: str, names: Sequence[str], ids: IntArray, words: int) -> IntArray:
    ids = np.asarray(ids)
    if ids.shape != (words,) or (words and ids.dtype.kind not in "iu"):
        raise ValueError(f"expected {words} integer ids, one a word, for {spec}")
    if words and not 0 <= ids.min() <= ids.max() < len(names):
        raise ValueError(f"the ids for {spec} must be from 0 to {len(names) - 1}")
    return ids.astype(np.int64, copy=False)


def _check_writable(
    layout: Layout, words: WordPositions, spec: str, names: Sequence[str], ids: IntArray
) -> None:
    """Refuse a label that would shift the cells or lines around it."""
    separators = "\0\t\r\n"
    if layout.separator == " ":
        separators += " "
    if layout.is_conll and layout.locate(spec).key is not None:
        separators += "|"
    separator = re.compile(f"[{separators}]")
    if all(names) and not separator.search("".join(names)):
        return
    name_is_unfit = np.array([not name or bool(separator.search(name)) for name in names])
    unfit_words = np.flatnonzero(name_is_unfit[ids])
    if len(unfit_words):
        word = unfit_words[0]
        cause = f"the label {quote(names[ids[word]])} is empty or holds a separator of this file"
        raise DataError(layout.path, words.lines[word], f"{cause}, so it cannot be written")


def _fill_column(
    layout: Layout, words: WordPositions, spec: str, names: Sequence[str], ids: IntArray
) -> list[_Edits]:
    """Replace what the spec names in a CoNLL file."""
    columns, key = layout.locate(spec)
    cells = words.column(columns[0])
    if words.widths is not None and (words.widths <= max(columns)).any():
        line = words.lines[np.argmax(words.widths <= max(columns))]
        raise DataError(layout.path, line, f"this row has no {layout.phrase(spec)} to write to")
    if key is not None:
        return [_set_key(words, cells, key, names, ids)]
    if len(columns) == 1:
        return [_Edits(cells, names, ids)]
    column_names = [layout.names[column] for column in columns]
    values = [split_joined(name, *column_names) for name in names]
    return [
        _Edits(words.column(column), [own[part] for own in values], ids)
        for part, column in enumerate(columns)
    ]


def _set_key(
    words: WordPositions, misc: ByteRanges, key: str, names: Sequence[str], ids: IntArray
) -> _Edits:
    """Edit one key in the cells of MISC. The label "_" removes the key."""
    starts, ends = words.items(misc, key)
    starts = np.where(words.is_blank(misc), misc.starts, starts)  # The item replaces a "_".
    is_first = starts == misc.starts
    is_alone = is_first & (ends == misc.ends)
    is_new = starts == misc.ends
    is_removed = np.array([name == "_" for name in names], bool)[ids]

    # The texts: each label as an item, each as an item after others, nothing, and a blank cell.
    items = [f"{key}={name}" for name in names]
    texts = [*items, *(f"|{item}" for item in items), "", "_"]
    nothing = len(texts) - 2
    blank = len(texts) - 1
    when_set = np.where(is_new & ~is_alone, ids + len(items), ids)
    when_removed = np.where(is_alone, blank, nothing)

    # An item that is removed from among others takes one bar with it.
    takes_bar = is_removed & ~is_alone & ~is_new
    starts = starts - (takes_bar & ~is_first)
    ends = ends + (takes_bar & is_first)
    return _Edits(ByteRanges(starts, ends), texts, np.where(is_removed, when_removed, when_set))


def _add_column(
    layout: Layout,
    words: WordPositions,
    spec: str,
    names: Sequence[str],
    ids: IntArray,
    *,
    is_first: bool,
) -> list[_Edits]:
    """Put a label after each word's last cell. In word/TAG the first one replaces the tag."""
    separator = (
        TAG_MARKS.get(layout.format, "/") if layout.has_sentence_a_line else layout.separator
    )
    if words.row_ends is not None:
        places = ByteRanges(words.row_ends, words.row_ends)
        names = [_quoted_for_csv(guarded(name), separator) for name in names]
    else:
        last_cells = words.last_column(layout.width)
        places = ByteRanges(last_cells.ends, last_cells.ends)
        # A model that learned the third part of word|POS|TAG adds it to word|POS.
        is_further_part = separator == "|" and spec == str(layout.width + 1)
        if layout.format in TAG_MARKS and is_first and not is_further_part:
            tags = words.column(layout.find(spec) or layout.width - 1)
            places = ByteRanges(tags.starts - len(separator), tags.ends)
    edits = [_Edits(places, [separator + name for name in names], ids)]

    if len(words.heading_ends):
        name = "predicted" if is_first else f"predicted_{spec}"
        # Without a header they are document marks, and conlleval wants all rows equally wide.
        heading = name if layout.names else "O"
        places = ByteRanges(words.heading_ends, words.heading_ends)
        edits.append(_Edits(places, [separator + heading], np.zeros_like(words.heading_ends)))
    return edits


def _quoted_for_csv(cell: str, separator: str) -> str:
    if '"' in cell or separator in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _merge(edits: list[_Edits]) -> _Edits:
    """All the edits in the order of the file. Those at one place stay in the order given."""
    if len(edits) == 1:
        return edits[0]
    texts: list[str] = []
    ids = []
    for edit in edits:
        ids.append(edit.ids + len(texts))
        texts += edit.texts
    starts = np.concatenate([edit.ranges.starts for edit in edits])
    ends = np.concatenate([edit.ranges.ends for edit in edits])
    order = np.argsort(starts, kind="stable")
    ranges = ByteRanges(starts[order], ends[order])
    if (ranges.starts[1:] < ranges.ends[:-1]).any():
        raise ValueError("two predictions would be written to the same column")
    return _Edits(ranges, texts, np.concatenate(ids)[order])


def _apply(data: bytes, edits: _Edits) -> bytes:
    starts, ends = edits.ranges
    texts = [text.encode() for text in edits.texts]
    sizes = np.array([len(text) for text in texts], np.int64)
    growth = sizes[edits.ids].sum() - (ends - starts).sum()
    out = np.empty(len(data) + growth, np.uint8)
    joined = np.frombuffer(b"".join([*texts, scanning.PADDING]), np.uint8)
    source = np.frombuffer(data, np.uint8)
    scanning.splice(source, starts, ends, edits.ids, joined, offsets_of(sizes), out)
    return out.tobytes()
