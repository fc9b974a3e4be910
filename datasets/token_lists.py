"""Sentences as the `conllu` package's TokenLists, in and out.

That package is imported only once a caller has passed TokenLists, so that nobody else waits for it.
"""

import copy
import re
import sys
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from distrolearn.base.types import Label, Token
from distrolearn.datasets.column_specs import (
    CONLLU_COLUMNS,
    CONLLU_NAMES,
    join_values,
    split_joined,
    underscore_is_a_tag,
)
from distrolearn.datasets.feature_cells import tokens_from

_ConlluToken: TypeAlias = dict[str, Any]  # Its fields hold strings, numbers, dicts or None.
_TokenList: TypeAlias = Sequence[_ConlluToken]

_FIELDS = tuple("form" if name == "word" else name for name in CONLLU_NAMES)
_NEW_DOCUMENT = re.compile(r"newdoc(?!\S)")


def are_token_lists(X: Sequence[object]) -> bool:
    """Whether these are TokenLists. If the package is not loaded, they cannot be."""
    if not X or type(X[0]) is list or "conllu" not in sys.modules:
        return False
    matches = [isinstance(sentence, sys.modules["conllu"].TokenList) for sentence in X]
    if matches[0] and not all(matches):
        raise ValueError(f"sentence {matches.index(False)} is no TokenList, as the first is")
    return matches[0]


def document_ids(X: Sequence[Any]) -> list[int]:
    """A number for each sentence, which goes up at each `# newdoc`."""
    begins = (any(map(_NEW_DOCUMENT.match, sentence.metadata)) for sentence in X)
    return list(accumulate(map(int, begins)))


def tags_of(X: Sequence[_TokenList], spec: str) -> list[list[Any]]:
    """One column as tags, with None for a word that is not labelled."""
    fields, _ = _locate(spec)
    values = values_of(X, spec)
    if len(fields) == 1 and underscore_is_a_tag(fields[0]):
        return values
    return [[None if value == "_" else value for value in sentence] for sentence in values]


def tokens_of(
    X: Sequence[_TokenList], inputs: Sequence[str], label: str | None = None
) -> list[list[Token]]:
    """The words, or tuples of each word and its inputs. No feature among those is the `label`."""
    if not inputs:
        return values_of(X, "word")
    columns = [values_of(X, spec) for spec in ["word", *inputs]]
    return [tokens_from(sentence, inputs, label) for sentence in zip(*columns, strict=True)]


def values_of(X: Sequence[_TokenList], spec: str) -> list[list[str]]:
    """One column as a file spells it, for each word."""
    from conllu.serializer import serialize_field

    fields, key = _locate(spec)

    def value(token: _ConlluToken) -> str:
        if key is not None:
            misc = token.get("misc") or {}
            return str(misc.get(key) or "_")
        return join_values([serialize_field(token.get(field)) or "_" for field in fields], fields)

    return [[value(token) for token in words_of(sentence)] for sentence in X]


def filled(X: Sequence[_TokenList], spec: str, values: Sequence[Sequence[Label]]) -> list[Any]:
    """Copies of the sentences with one column replaced."""
    from conllu.parser import parse_dict_value

    fields, key = _locate(spec)
    copies = [copy.deepcopy(sentence) for sentence in X]
    for sentence, row in zip(copies, values, strict=True):
        for token, value in zip(words_of(sentence), row, strict=True):
            if key is not None:
                _set_key(token, key, value)
                continue
            for field, part in zip(fields, _parts(value, fields), strict=False):
                token[field] = parse_dict_value(part) if field == "feats" else part
    return copies


def _set_key(token: _ConlluToken, key: str, value: Label) -> None:
    """Set one key of MISC. The value "_" removes it."""
    misc = dict(token.get("misc") or {})
    if value == "_":
        misc.pop(key, None)
    else:
        misc[key] = value
    token["misc"] = misc or None


def _parts(value: Label, fields: Sequence[str]) -> list[Any]:
    """A value for each field."""
    if len(fields) == 1:
        return [value]
    return list(split_joined(str(value), *fields))


def words_of(sentence: _TokenList) -> list[_ConlluToken]:
    """Ranges and empty nodes have tuples as ids, and are not words."""
    return [token for token in sentence if not isinstance(token.get("id"), tuple)]


def _locate(spec: str) -> tuple[list[str], str | None]:
    """The fields that a spec names, and its key if it is "misc:KEY"."""
    selection = CONLLU_COLUMNS.select(spec)
    if selection is None:
        raise ValueError(f"a TokenList has no column {spec!r}; it has {', '.join(_FIELDS)}")
    return [_FIELDS[column] for column in selection.columns], selection.key
