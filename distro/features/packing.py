"""The kinds of token that users give, turned into flat bytes and arrays."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import Array
from distrolearn.core.user_lists import as_instances, lengths_of


@dataclass(slots=True)
class Packed:
    """Sentences with no Python object for a token.

    Attributes:
        lengths: (sentences,) int64, whose sum is `size`.
        columns: The words, then any input columns: UTF-8 values, each followed by a NUL byte.
        named: For tokens that are the user's own features, in place of `columns`: where each
            token's features start (tokens + 1,), their packed names, and their values.
        vectors: (tokens, dimension) float32, if the tokens hold arrays.
    """

    lengths: Array
    size: int
    columns: Sequence[bytes] = ()
    named: tuple[Array, bytes, Array] | None = None
    vectors: Array | None = None

    @classmethod
    def from_columns(cls, lengths: Array, columns: Sequence[bytes]) -> "Packed":
        """From the columns that a file gives."""
        composed = [c if c.isascii() else _compose(c.decode()) for c in columns]
        return cls(lengths, int(lengths.sum()), composed)

    @property
    def kind(self) -> str:
        """What each token is, in words."""
        inputs = len(self.columns) - 1
        if not inputs and self.vectors is None:
            return "a word"
        kind = "a dict or list of features" if self.named else "a word"
        if inputs > 0:
            kind = f"a tuple of a word and {inputs} input{'s' * (inputs > 1)}"
        if self.vectors is not None:
            kind += f" with a vector of {self.vectors.shape[1]} numbers"
        return kind


def pack(X: Any) -> Packed:
    """Pack a list of sentences. All tokens must be of the kind that the first is."""
    if isinstance(X, Packed):
        return X
    if type(X) is list and len(X) == 1 and type(X[0]) is list:
        tokens, lengths = X[0], np.array([len(X[0])], np.int64)
    else:
        X = as_instances(X)
        tokens, lengths = list(chain.from_iterable(X)), lengths_of(X)
    try:
        return Packed(lengths, len(tokens), [pack_strings(tokens)])
    except TypeError:
        pass
    rests, vectors = zip(*map(_without_vector, tokens), strict=True)
    kinds = [(_kind(rest), np.shape(vector)) for rest, vector in zip(rests, vectors, strict=True)]
    for position, (kind, vector) in enumerate(zip(kinds, vectors, strict=True)):
        numeric = vector is None or (
            vector.ndim == 1 and vector.size and vector.dtype.kind in "biuf"
        )
        if kind != kinds[0] or kind[0] is None or not numeric:
            expected = (
                f"of the same kind and size as the first, {tokens[0]!r:.60}"
                if position
                else "a word, a tuple of strings, a dict or list of features, or a numpy vector"
            )
            raise _fault(lengths, position, f"is {tokens[position]!r:.60}, not {expected}")
    packed = Packed(lengths, len(tokens))
    if vectors[0] is not None:
        packed.vectors = np.array(vectors, np.float32)
        for position in np.flatnonzero(~np.isfinite(packed.vectors).all(1))[:1]:
            raise _fault(lengths, position, "has a vector that is not finite")
    if kinds[0][0]:
        packed.columns = [pack_strings(column) for column in zip(*rests, strict=True)]
    else:
        packed.named = _pack_features(rests, lengths)
    return packed


def pack_strings(strings: Sequence[str]) -> bytes:
    """Strings in composed form and UTF-8, each followed by a NUL byte."""
    text = _compose("\0".join(strings) + "\0" * bool(len(strings)))
    large = len(text) > 4096  # numpy counts several times as fast, once it has started.
    if (
        len(text) - np.count_nonzero(np.frombuffer(text, np.uint8)) if large else text.count(0)
    ) != len(strings):
        return pack_strings([string.replace("\0", "\ufffd") for string in strings])
    return text


def feature_items(token: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The names and values of a token's own features, read as python-crfsuite reads them."""
    if not isinstance(token, Mapping):
        yield from ((f"{prefix}{_text(name)}", 1.0) for name in token)
        return
    for key, value in token.items():
        if isinstance(value, str | bytes):
            yield f"{prefix}{key}={_text(value)}", 1.0
        elif isinstance(value, Mapping):
            yield from feature_items(value, f"{prefix}{key}:")
        elif isinstance(value, list | tuple):
            yield from feature_items(value, f"{prefix}{key}=")
        elif isinstance(value, set | frozenset):
            yield from feature_items(sorted(value), f"{prefix}{key}=")
        elif value is not None:
            yield f"{prefix}{key}", value


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _compose(text: str) -> bytes:
    return unicodedata.normalize("NFC", text).encode("utf-8", "surrogatepass")


def _without_vector(token: Any) -> tuple[Any, Array | None]:
    """Take out the array that a token is, ends with, or holds as values."""
    if isinstance(token, str):
        return (token,), None
    if isinstance(token, np.ndarray):
        return [], token
    if isinstance(token, tuple) and token and isinstance(token[-1], np.ndarray):
        return (token[0] if isinstance(token[0], dict | list) else token[:-1]), token[-1]
    if isinstance(token, Mapping) and np.ndarray in map(type, token.values()):
        arrays = {key: value for key, value in token.items() if isinstance(value, np.ndarray)}
        rest = {key: value for key, value in token.items() if key not in arrays}
        return rest, np.hstack([arrays[key] for key in sorted(arrays)])
    return token, None


def _kind(token: Any) -> int | None:
    """The number of strings in a tuple, 0 for features, and None for anything else."""
    if isinstance(token, tuple):
        return len(token) if token and all(isinstance(item, str) for item in token) else None
    if isinstance(token, list):  # Floats would each be a name, though a vector was meant.
        return None if token and isinstance(token[0], float) else 0
    return 0 if isinstance(token, Mapping) else None


def _pack_features(tokens: Sequence[Any], lengths: Array) -> tuple[Array, bytes, Array]:
    counts, values = [], []
    names: list[str] = []
    for position, token in enumerate(tokens):
        before = len(names)
        for name, value in feature_items(token):
            if type(value) is not float and not isinstance(value, Real | np.bool_):
                raise _fault(lengths, position, f"has {value!r:.40} as the feature {name!r}")
            if not abs(float(value)) < 3e38:
                raise _fault(lengths, position, f"has {value} as the feature {name!r}")
            if value:
                names.append(name)
                values.append(value)
        counts.append(len(names) - before)
    return offsets_of(np.array(counts)), pack_strings(names), np.array(values, np.float32)


def _fault(lengths: Array, position: Any, cause: str) -> ValueError:
    offsets = offsets_of(lengths)
    sentence = offsets.searchsorted(position, "right") - 1
    return ValueError(f"token {position - offsets[sentence]} of sentence {sentence} {cause}")
