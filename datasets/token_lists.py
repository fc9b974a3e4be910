"""Sentences as the `conllu` package's TokenLists, in and out."""

import copy
import sys
from collections.abc import Sequence
from typing import Any

_COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]


def are_token_lists(X: Sequence[Any]) -> bool:
    """Whether these are TokenLists. If the package is not loaded, they cannot be."""
    if not X or type(X[0]) is list or "conllu" not in sys.modules:
        return False
    kinds = [isinstance(sentence, sys.modules["conllu"].TokenList) for sentence in X]
    if kinds[0] and not all(kinds):
        raise ValueError(f"sentence {kinds.index(False)} is no TokenList, as the first is")
    return kinds[0]


def underscore_is_a_tag(spec: str) -> bool:
    """Whether "_" in this column says that there is nothing to say, not that nobody has said."""
    return spec.lower().partition(":")[0] in ("feats", "misc")


def tags_of(X: Sequence[Any], spec: str) -> list[list[Any]]:
    """One column as tags, with None for a word that is not labelled."""
    gap = None if underscore_is_a_tag("+".join(_locate(spec)[0])) else "_"
    return [[None if value == gap else value for value in row] for row in values_of(X, spec)]


def tokens_of(X: Sequence[Any], inputs: Sequence[str]) -> list[list[Any]]:
    """The words, or tuples of each word and its inputs."""
    if not inputs:
        return values_of(X, "form")
    columns = [values_of(X, spec) for spec in ["form", *inputs]]
    return [list(zip(*rows, strict=True)) for rows in zip(*columns, strict=True)]


def values_of(X: Sequence[Any], spec: str) -> list[list[str]]:
    """One column as a file spells it, for each word."""
    from conllu.serializer import serialize_field

    fields, key = _locate(spec)

    def value(token: Any) -> str:
        if key is not None:
            return str((token.get("misc") or {}).get(key) or "_")
        first, *rest = (serialize_field(token.get(field)) or "_" for field in fields)
        return "|".join([first, *(text for text in rest if text != "_")])

    return [[value(token) for token in _words(sentence)] for sentence in X]


def filled(X: Sequence[Any], spec: str, values: Sequence[Sequence[Any]]) -> list[Any]:
    """Copies of the sentences with one column replaced."""
    from conllu.parser import parse_dict_value

    (fields, key), copies = _locate(spec), [copy.deepcopy(sentence) for sentence in X]
    for sentence, row in zip(copies, values, strict=True):
        for token, value in zip(_words(sentence), row, strict=True):
            if key is not None:
                misc = {**(token.get("misc") or {}), key: value}
                token["misc"] = {k: v for k, v in misc.items() if (k, v) != (key, "_")} or None
                continue
            parts = [*str(value).split("|", 1), "_"] if len(fields) > 1 else [value]
            for field, part in zip(fields, parts, strict=False):
                token[field] = parse_dict_value(part) if field == "feats" else part
    return copies


def _words(sentence: Any) -> list[Any]:
    """Ranges and empty nodes have tuples as ids, and are not words."""
    return [token for token in sentence if not isinstance(token.get("id"), tuple)]


def _locate(spec: str) -> tuple[list[str], str | None]:
    if spec.lower().startswith("misc:"):
        return ["misc"], spec[len("misc:") :]
    numbered = {str(number): name for number, name in enumerate(_COLUMNS, 1)}
    fields = [numbered.get(name, name) for name in spec.lower().split("+")]
    if not set(fields) <= set(_COLUMNS):
        raise ValueError(f"a TokenList has no column {spec!r}; it has {', '.join(_COLUMNS)}")
    return fields, None
