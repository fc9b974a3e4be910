"""JSON Lines with a sentence in each row, as lists of tokens and of tags.

Data sets on the Hugging Face Hub have this shape. Each list is a column, named by its key.
"""

import codecs
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeGuard

from distrolearn.base.errors import DataError
from distrolearn.base.types import IntArray
from distrolearn.datasets.column_specs import (
    Spec,
    column_of,
    holds_features,
    is_small_number,
    split_specs,
)
from distrolearn.datasets.formats.annotations import shapes
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import HALF
from distrolearn.datasets.formats.document_columns import find_name
from distrolearn.datasets.formats.document_json import without_surrogates
from distrolearn.datasets.formats.json_lines import parse_object
from distrolearn.datasets.formats.json_rows import Fields, as_json, first_object
from distrolearn.datasets.formats.layout import JSON, Layout
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.messages import quote
from distrolearn.datasets.opening import decode, split_lines

CONFIDENCE = "confidence"

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("ner_tags", "tags", "labels", "ner", "label")  # In order of preference.
_ROWS_TO_TRY = 100
_EXAMPLE = '{"tokens": [...], "ner_tags": [...]}'
_LINE_ENDS_AND_NUL = str.maketrans("\0\r\n", "\ufffd  ")


class TokenRows(NamedTuple):
    """Sentences, each with its line, and all their words' cells, a word at a time."""

    lines: list[int]
    lengths: list[int]
    cells: list[str]


def words_in(fields: Fields, stated: Spec | None) -> list[str] | None:
    """A row's words, if it has a list of them."""
    key = _word_key(fields, stated)
    return None if key is None else list(map(_cell, fields[key]))


def has_words(head: bytes) -> bool:
    """Whether the first row of a file has a list of words."""
    return _word_key(_first_row(head), None) is not None


def has_tagged_words(head: bytes, options: FileOptions) -> bool:
    """Whether the first row of a file has words and as many tags, and no spans to prefer.

    Where rows of tags went through an annotation tool, the spans are what people corrected.
    """
    fields = _first_row(head)
    key = _word_key(fields, options.word)
    if key is None or options.text is not None:
        return False
    others = set(_parallel_keys(fields, key)) - {key}
    if options.label is not None:
        return is_small_number(str(options.label)) or options.label in others
    return not ("text" in fields and shapes.span_keys(fields))


def rows_layout(path: str, head: bytes, options: FileOptions, *, labelled: bool) -> Layout:
    """The words come first, and the likeliest tags last, since those are the default label."""
    first_line, rows = _sample(path, head)
    key = next(filter(None, (_word_key(fields, options.word) for fields in rows)), None)
    if key is None:
        raise DataError(path, first_line, _why_no_words(first_object(head), options.word))
    counts = Counter(other for fields in rows for other in _parallel_keys(fields, key))
    keys = [other for other, count in counts.items() if count >= HALF * counts[key]]
    keys.remove(key)
    usual = find_name(_TAG_KEYS, keys)
    if usual is not None:
        keys.append(keys.pop(usual))
    if labelled and not keys:
        raise DataError(path, first_line, _why_no_tags(rows[0], key))
    header = (key, *_keys_of_features(rows, options, besides=(key, *keys)), *keys)
    names = tuple(name.lower() for name in header)
    return Layout(path, JSON, len(header), first_line, names=names, header=header)


def read_token_rows(layout: Layout, data: bytes, first_line: int) -> TokenRows:
    """A list that a row lacks, or that is not as long as its words, gives empty cells."""
    rows = TokenRows([], [], [])
    word_key = layout.header[layout.word_column]
    for line, fields in _objects(layout.path, data, first_line):
        words = fields.get(word_key)
        if not _is_flat_list(words):
            cause = f"found no list of words under {quote(word_key)}"
            raise BrokenRowError(layout.path, line, cause)
        if not words:
            continue
        cells = [""] * (len(words) * layout.width)
        for column, key in enumerate(layout.header):
            values = fields.get(key)
            if isinstance(values, list) and len(values) == len(words):
                cells[column :: layout.width] = _cells(values)
        rows.lines.append(line)
        rows.lengths.append(len(words))
        rows.cells.extend(cells)
    return rows


def with_predictions(
    layout: Layout,
    data: bytes,
    first_line: int,
    predictions: Mapping[str, tuple[Sequence[str], IntArray]],
) -> bytes:
    """The rows, with a list for each spec of the predictions under the key of that name."""
    values = {}
    for spec, (names, ids) in predictions.items():
        key = _key_for(layout, spec)
        as_written = list(map(float, names)) if key == CONFIDENCE else _tags(names)
        values[key] = [as_written[index] for index in ids.tolist()]
    lines = []
    start = 0
    for _, fields in _objects(layout.path, data, first_line):
        stop = start + len(fields[layout.header[layout.word_column]])
        lines.append(as_json(fields | {key: own[start:stop] for key, own in values.items()}))
        start = stop
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return mark * (layout.encoding != "utf-8") + b"".join(line + b"\n" for line in lines)


def _key_for(layout: Layout, spec: str) -> str:
    """Another file's column number says nothing of these keys, so none is overwritten for it."""
    if spec == "misc:Confidence":
        return CONFIDENCE
    if is_small_number(spec):
        return "predicted"
    column = layout.find(spec)
    return spec if column is None else layout.header[column]


def _tags(names: Sequence[str]) -> Sequence[object]:
    """Tags that are all numbers are written as numbers."""
    with suppress(ValueError):
        numbers = list(map(int, names))
        if list(map(str, numbers)) == list(names):
            return numbers
    return names


def _objects(path: str, data: bytes, first_line: int) -> Iterator[tuple[int, Fields]]:
    for number, raw in enumerate(split_lines(data.removeprefix(codecs.BOM_UTF8)), first_line):
        if raw.strip():
            line = decode(raw, path, number)
            try:
                yield number, parse_object(line, _EXAMPLE)
            except ValueError as error:
                raise BrokenRowError(path, number, str(error)) from None


def _sample(path: str, head: bytes) -> tuple[int, list[Fields]]:
    """The first line that is not blank, and the sound objects from there on."""
    lines = enumerate(split_lines(head.removeprefix(codecs.BOM_UTF8))[:_ROWS_TO_TRY], 1)
    filled = [(number, raw) for number, raw in lines if raw.strip()]
    rows = []
    for number, raw in filled:
        with suppress(DataError):
            rows += [fields for _, fields in _objects(path, raw, number)]
    return filled[0][0] if filled else 1, rows


def _first_row(head: bytes) -> Fields:
    """The first that is sound."""
    return first_object(head) or next(iter(_sample("", head)[1]), {})


def _word_key(fields: Fields, stated: Spec | None) -> str | None:
    keys = [key for key, value in fields.items() if _is_flat_list(value)]
    is_named = stated is not None and not is_small_number(str(stated))
    index = find_name([str(stated)] if is_named else _WORD_KEYS, keys)
    return None if index is None else keys[index]


def _parallel_keys(fields: Fields, word_key: str) -> list[str]:
    """Those of the lists that are as long as the words, if there are any."""
    words = fields.get(word_key)
    if not words or not _is_flat_list(words):
        return []
    return [key for key, own in fields.items() if _is_flat_list(own) and len(own) == len(words)]


def _keys_of_features(
    rows: Sequence[Fields], options: FileOptions, *, besides: Sequence[str]
) -> list[str]:
    """A list of objects or of lists is a column only if it is asked for as one of features."""
    asked = {
        column_of(spec).lower() for spec in split_specs(options.inputs) if holds_features(spec)
    }
    keys = dict.fromkeys(key for fields in rows for key in fields)
    return [key for key in keys if key.lower() in asked and key not in besides]


def _is_flat_list(value: object) -> TypeGuard[list[object]]:
    return isinstance(value, list) and not (value and isinstance(value[0], list | dict))


def _cells(values: list[object]) -> list[str]:
    with suppress(TypeError):  # The usual case, and a quick one.
        if "".join(values).isprintable():  # type: ignore[arg-type]
            return values  # type: ignore[return-value]
    return list(map(_cell, values))


def _cell(value: object) -> str:
    if isinstance(value, str):
        return without_surrogates(value).translate(_LINE_ENDS_AND_NUL)
    if type(value) is int:
        return str(value)
    if type(value) is float and value.is_integer():  # As a table with gaps leaves a numbered tag.
        return str(int(value))
    return "_" if value is None else json.dumps(value)


def _why_no_words(first: Fields | None, stated: Spec | None) -> str:
    expected = f"expected tagged text, such as {_EXAMPLE} on each line"
    if first is None:
        return f"found JSON that is broken; {expected}"
    if _word_key(first, stated):
        return f"found rows that are not one a line; {expected} (`jq -c '.[]'` converts an array)"
    if shapes.is_task(first) or shapes.span_keys(first) or shapes.tool_of(first) != shapes.DOCCANO:
        return (
            "found JSON with texts and the offsets of their entities, expected tagged text; "
            "`train pipeline` learns a model that reads it, and in Python there is `read_entities`"
        )
    return (
        f"found JSON with no list of words, {expected} (--word names another key); a pipeline "
        "finds entities in whole texts, and `train classifier` learns their labels"
    )


def _why_no_tags(first: Fields, word_key: str) -> str:
    if shapes.span_keys(first):
        return "found words and spans by their offsets, expected tags; `train pipeline` reads those"
    return f'found no list that is as long as {quote(word_key)}; expected tags, as in "ner_tags"'
