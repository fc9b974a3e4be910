"""Cells that hold a word's own features, such as `Case=Nom|in_title|score:0.5`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from distrolearn.base.types import Token
from distrolearn.datasets.column_specs import CONLLU_COLUMNS, holds_features

_NUMBERED = re.compile(r"([^=]+):([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)")
_BOOLEANS = {"True": True, "true": True, "False": False, "false": False}
_BLANK = ("", "_")


def tokens_from(
    columns: Sequence[Sequence[str]], inputs: Sequence[str], label: str | None = None
) -> list[Token]:
    """Each word, alone or in a tuple with its inputs and then a dict of its features.

    Args:
        columns: The words, and the values in each of `inputs`.
        label: If it is one key of MISC, that key is no feature.
    """
    words, *others = columns
    if not inputs:
        return list(words)
    by_spec = list(zip(inputs, others, strict=True))
    strings = [column for spec, column in by_spec if not holds_features(spec)]
    cells = [column for spec, column in by_spec if holds_features(spec)]
    if not cells:
        return list(zip(words, *strings, strict=True))

    selection = CONLLU_COLUMNS.select(label) if label else None
    label_key = selection.key if selection else None

    @cache
    def features_of(*own_cells: str) -> dict[str, Any]:
        features: dict[str, Any] = {}
        for cell in own_cells:
            _add_cell(cell, features, label_key)
        return features

    dicts = map(dict, map(features_of, *cells))  # Copies, since a user may edit one.
    return list(zip(words, *strings, dicts, strict=True))


def _add_cell(cell: str, features: dict[str, Any], label_key: str | None) -> None:
    if cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # Then the bracket is part of a name.
            given = json.loads(cell)
            features |= given if isinstance(given, dict) else dict.fromkeys(map(str, given), True)
            return
    for item in map(str.strip, cell.split("|")):
        key, has_value, value = item.partition("=")
        if item in _BLANK or key == label_key:
            continue
        if numbered := _NUMBERED.fullmatch(item):
            features[numbered[1]] = float(numbered[2])
        elif has_value and key not in features:
            features[key] = _BOOLEANS.get(value, value)
        else:  # A key's second value has the name that its first would have.
            features[item] = True
