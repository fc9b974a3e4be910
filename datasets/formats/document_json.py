"""Documents in JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.clues import Line
from distrolearn.datasets.formats.column_kinds import Column
from distrolearn.datasets.formats.document_columns import (
    LABEL_NAMES,
    TEXT_NAMES,
    Fields,
    Request,
    find_name,
)
from distrolearn.datasets.formats.json_lines import NotJsonError, parse_object
from distrolearn.datasets.messages import quote

_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_KEYS = 1000  # Past these, keys are data, and no names of fields.


class Keys(NamedTuple):
    """The keys of a text and of its label."""

    text: str
    label: str


def find_keys(request: Request, sample: Sequence[Line]) -> Keys:
    """Choose among the keys of the first objects, as among the columns of a table."""
    objects = []
    for line in sample:
        with suppress(ValueError):
            objects.append(parse_object(line.text))
    names = list(dict.fromkeys(key for fields in objects for key in fields))[:_MOST_KEYS]
    if not names:  # Reading will say what is wrong with the lines.
        options = request.options
        return Keys(str(options.text or TEXT_NAMES[0]), str(options.label or LABEL_NAMES[0]))
    columns = [Column(_cell(fields.get(name)) for fields in objects) for name in names]
    text, label = Fields(request, sample[0].number, names, columns).choose()
    return Keys(names[text], "" if label is None else names[label])


def _cell(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def read_json(
    request: Request, lines: Iterable[tuple[int, str]], keys: Keys
) -> Iterator[tuple[int, str, str] | BrokenRowError]:
    """Each document's line, its text, and its label or "" if none is needed."""
    text_keys = _synonyms(keys.text, TEXT_NAMES, is_stated=request.options.text is not None)
    label_keys = _synonyms(keys.label, LABEL_NAMES, is_stated=request.options.label is not None)
    for number, line in lines:
        if not line.strip(" \t"):
            continue
        try:
            fields = parse_object(line, '{"text": ...}')
            text = _text(fields, text_keys)
            label = _label(fields, label_keys) if request.labelled else ""
        except ValueError as error:
            cause = str(error)
            if isinstance(error, NotJsonError) and not request.labelled:
                cause += " (for plain text, pass --format lines)"
            yield BrokenRowError(request.path, number, cause)
        else:
            yield number, text, label


def _synonyms(key: str, usual: Sequence[str], *, is_stated: bool) -> Sequence[str]:
    """Where files were joined, one usual name may give way to another."""
    return [key] if is_stated or find_name(usual, [key]) is None else [key, *usual]


def without_surrogates(text: str) -> str:
    """Half a surrogate pair, which JSON can spell, becomes U+FFFD: UTF-8 cannot hold it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _text(fields: dict[str, object], names: Sequence[str]) -> str:
    key = _find_key(fields, names)
    text = fields[key]
    if not isinstance(text, str):
        raise _not_a_string(key, text)
    return without_surrogates(text)


def _label(fields: dict[str, object], names: Sequence[str]) -> str:
    """A number or a boolean is spelled as in JSON, and 1.0 is the same label as 1."""
    key = _find_key(fields, names)
    label = fields[key]
    if isinstance(label, str):
        return without_surrogates(label).strip(" \t")
    if not isinstance(label, int | float):
        raise _not_a_string(key, label)
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return json.dumps(label)


def _find_key(fields: dict[str, object], names: Sequence[str]) -> str:
    """The key that is the first of `names`, or else is spelled like any of them."""
    usual = names[0]
    if usual in fields:
        return usual
    keys = list(fields)
    index = find_name(names, keys)
    if index is None:
        raise ValueError(
            f"found the keys {quote(', '.join(keys))}; expected {quote(usual)} among them"
        )
    return keys[index]


def _not_a_string(key: str, value: object) -> ValueError:
    kinds: dict[type, str] = {list: "a list", dict: "an object", type(None): "null"}
    return ValueError(f"{quote(key)} is {kinds.get(type(value), value)}; expected one string")
