"""JSON Lines: one object on each line."""

import codecs
import json
import re
from typing import Any

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.opening import read_lines

_OPENING = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\r\n]*"\s*:|\s*\[\s*\]\s*$')


def read_json_lines(path: PathLike, *, encoding: str = "utf-8") -> list[dict[str, Any]]:
    """The object on each line that is not blank, for data of a shape of your own."""
    objects = []
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        try:
            objects.append(parse_object(line))
        except ValueError as error:
            raise DataError(path, number, str(error)) from None
    if not objects:
        raise DataError(path, 1, "the file is empty; expected one {...} object on each line")
    return objects


def is_json(head: bytes) -> bool:
    """Whether a file that begins so holds JSON objects, on lines or in an array."""
    return bool(_OPENING.match(head.removeprefix(codecs.BOM_UTF8)))


def parse_object(line: str, example: str = "{...}") -> dict[str, Any]:
    """One line's object. An error shows the `example` of what was expected."""
    if line.lstrip().startswith("["):
        cause = f"found a JSON array; expected JSON Lines, with one {example} on each line"
        raise ValueError(f"{cause} (`jq -c '.[]'` converts it)")
    try:
        fields = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise NotJsonError(f"{error.msg}, character {error.colno}") from None
    except (ValueError, RecursionError):
        raise NotJsonError("a number is too long, or the nesting too deep") from None
    if not isinstance(fields, dict):
        raise ValueError(f"found a bare JSON value; expected one {example} object on each line")
    return fields


class NotJsonError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the line is not JSON ({reason}); expected one whole object on each line")
