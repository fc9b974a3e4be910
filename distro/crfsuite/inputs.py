"""Sentences, tokens and labels, read as python-crfsuite reads them."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import Token
from distrolearn.core.user_lists import as_instances
from distrolearn.features.flat_features import LARGEST_VALUE, read_flat
from distrolearn.features.packing import NamedValues

Sentences = Sequence[Sequence[Token]]


def as_sentences(X: Any, name: str = "X") -> Sentences:
    """`X` as a list of lists. It may hold iterators, and python-crfsuite's `ItemSequence`s."""
    if type(X) is list and set(map(type, X)) <= {list}:
        return X
    if not isinstance(X, Iterable):
        raise TypeError(f"{name} must be a list of sentences, not {X!r:.40}")
    if isinstance(X, str | bytes | Mapping) or hasattr(X, "columns"):
        return as_instances(X, name)  # It says what is wrong.
    sentences = []
    for index, sentence in enumerate(X):
        if type(sentence).__name__ == "ItemSequence":
            sentence = sentence.items()
        elif isinstance(sentence, Iterator):
            sentence = list(sentence)
        elif not isinstance(sentence, Iterable):
            raise TypeError(f"sentence {index} of {name} is {sentence!r:.40}, not a list")
        sentences.append(sentence)
    return [list(sentence) for sentence in as_instances(sentences, name)]


def as_labels(y: Any, sentences: Sentences, name: str = "y") -> list[list[str]]:
    """`y` as lists of plain strings, one for each token. A string stands for its characters."""
    if not isinstance(y, Iterable):
        raise TypeError(f"{name} must be a list of lists of labels, not {y!r:.40}")
    y = list(y)
    if len(y) != len(sentences):
        raise ValueError(f"there are {len(sentences)} sentences, but {name} has {len(y)}")
    rows = []
    for index, (labels, tokens) in enumerate(zip(y, sentences, strict=True)):
        if not isinstance(labels, Iterable):
            raise TypeError(f"sentence {index} of {name} is {labels!r:.40}, not a list of labels")
        row = list(labels)
        if len(row) != len(tokens):
            raise ValueError(
                f"sentence {index} has {len(tokens)} tokens, but {len(row)} labels in {name}"
            )
        try:
            rows.append(row if set(map(type, row)) <= {str} else list(map(_text, row)))
        except TypeError as error:
            raise TypeError(f"sentence {index} of {name} has a label that {error}") from None
    return rows


def read_attributes(sentences: Sentences, first: int, *, with_zeros: bool = False) -> NamedValues:
    """The attributes of some sentences' tokens.

    Args:
        first: The number by which errors call the first sentence.
        with_zeros: Whether those of value 0 must be among them. They change no score, but they
            do count when CRFsuite chooses its features.
    """
    tokens = list(chain.from_iterable(sentences))
    if flat := read_flat(tokens, as_crfsuite=True, with_zeros=with_zeros):
        return NamedValues(flat.starts, flat.names, flat.values)
    if any(isinstance(token, str) for token in tokens):
        warnings.warn(
            "a token is a string, so each of its characters is an attribute: give a dict or a "
            "list of features for each token, or use distrolearn.Tagger, which takes words",
            DataWarning,
            stacklevel=2,
        )
    starts = [0]
    names: list[str] = []
    values: list[float] = []
    for index, sentence in enumerate(sentences, first):
        for position, token in enumerate(sentence):
            try:
                _add_attributes(token, "", names, values)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"token {position} of sentence {index} {error}") from None
            starts.append(len(names))
    return NamedValues(np.array(starts, np.int64), packed(names), np.array(values, np.float64))


def packed(names: Sequence[str]) -> bytes:
    """Names in UTF-8, each followed by a NUL. As in C, a name ends at a NUL of its own."""
    text = "\0".join([*names, ""])
    if text.count("\0") != len(names):
        return packed([name.partition("\0")[0] for name in names])
    return text.encode("utf-8", "surrogatepass")


def _add_attributes(token: Any, prefix: str, names: list[str], values: list[float]) -> None:
    """Errors are worded to follow the token's place."""
    if not isinstance(token, dict | Mapping):  # The first test spares most tokens the second.
        if not isinstance(token, Iterable):
            raise TypeError(f"is {token!r:.40}, not a dict or a list of features")
        keys = list(map(_key, token))
        if isinstance(token, set):  # Its order differs from one process to the next.
            keys.sort()
        names += [prefix + key for key in keys]
        values += [1.0] * len(keys)
        return
    for key, value in token.items():
        name = prefix + (key if type(key) is str else _key(key))
        kind = type(value)
        if kind is str:
            names.append(f"{name}:{value}")
            values.append(1.0)
        elif kind is bool or (kind is float and abs(value) < LARGEST_VALUE):
            names.append(name)
            values.append(value)
        elif isinstance(value, (dict, list, set)):
            _add_attributes(value, f"{name}:", names, values)
        elif isinstance(value, (str, bytes)):
            names.append(f"{name}:{_text(value)}")
            values.append(1.0)
        else:
            names.append(name)
            values.append(_number(name, value))


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except TypeError:
        raise TypeError(
            f"has {value!r:.40} as the feature {name!r}: give a string, a number, a bool, a dict, "
            "or a list of strings, or leave the feature out"
        ) from None
    except OverflowError:
        number = np.inf
    if not abs(number) < LARGEST_VALUE:
        raise ValueError(f"has {number} as the feature {name!r}, which is not finite in float32")
    return number


def _key(key: object) -> str:
    try:
        return _text(key)
    except TypeError as error:
        raise TypeError(f"has a feature whose name {error}") from None


def _text(value: object) -> str:
    if isinstance(value, str):
        return str.__str__(value)  # The characters, whatever a subclass would print.
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    raise TypeError(f"is {value!r:.40}, not a string: convert it with str()")
