"""Lists of phrases as users name or give them."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from distrolearn.base.errors import display_name
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.phrases import MOST_LISTS, read_phrases
from distrolearn.datasets.messages import counted, quote, quote_all

Phrase: TypeAlias = str | Sequence[str]
Source: TypeAlias = PathLike | Sequence[PathLike] | Mapping[str, Collection[Phrase]]

_LOG = logging.getLogger(__name__)
_SAVABLE = list, tuple, set, frozenset, np.ndarray  # A tagger's file holds its settings.
_LISTS_TO_NAME = 4
_EXAMPLE = '{"places": ["Paris", "New York"]}'


def phrases_by_list(source: Source) -> dict[str, list[str]]:
    """The phrases of each list. Lists of one name in several files become one."""
    lists = _given(source) if isinstance(source, Mapping) else _read(source)
    if not any(lists.values()):
        raise ValueError("the gazetteer has no phrases")
    if len(lists) > MOST_LISTS:
        raise ValueError(f"the gazetteer has {len(lists):,} lists, and the limit is {MOST_LISTS:,}")
    return lists


def _given(source: Mapping[str, Collection[Phrase]]) -> dict[str, list[str]]:
    lists = {}
    for name, phrases in source.items():
        if not isinstance(name, str) or not isinstance(phrases, _SAVABLE):
            raise ValueError(
                f"gazetteer maps each name to a list or set of phrases, as in {_EXAMPLE}, "
                f"not {name!r:.40} to {phrases!r:.40}"
            )
        lists[name] = [_as_text(phrase, name) for phrase in phrases]
    return lists


def _as_text(phrase: object, name: str) -> str:
    if isinstance(phrase, str):
        return phrase
    if isinstance(phrase, list | tuple) and all(isinstance(word, str) for word in phrase):
        return " ".join(phrase)
    raise ValueError(
        f"the gazetteer's list {name!r:.40} holds {phrase!r:.40}, which is neither a string nor "
        "a list of words"
    )


def _read(source: PathLike | Sequence[PathLike]) -> dict[str, list[str]]:
    paths = source if isinstance(source, list | tuple) else [source]
    lists: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(
                f"gazetteer takes paths, or a dict such as {_EXAMPLE}, not {source!r:.60}"
            )
        looks_like_a_phrase = not set("./\\") & set(os.fspath(path)) and path != "-"
        if looks_like_a_phrase and not os.path.exists(path):
            raise FileNotFoundError(
                f"there is no file {path!r:.60} for the gazetteer; in Python, phrases themselves "
                f"go in a dict such as {_EXAMPLE}"
            )
        in_file = read_phrases(path)
        _say_what_was_read(path, in_file)
        for name, phrases in in_file.items():
            lists[name] += phrases
    return lists


def _say_what_was_read(path: PathLike, lists: Mapping[str, Sequence[str]]) -> None:
    phrases = counted(sum(map(len, lists.values())), "phrase")
    names = quote_all(list(lists)[:_LISTS_TO_NAME])
    if len(lists) > _LISTS_TO_NAME:
        names += ", ..."
    example = quote(next(iter(lists.values()))[0])
    in_lists = counted(len(lists), "list")
    _LOG.info(
        "Read %s: %s such as %s, in %s (%s).", display_name(path), phrases, example, in_lists, names
    )
