"""The kinds of token that users give, turned into flat bytes and arrays."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import as_exact_floats, fit_float32, lengths_of, offsets_of, ranges
from distrolearn.base.errors import DataWarning, InstanceError
from distrolearn.base.normalising import normalised
from distrolearn.base.strings import split_packed
from distrolearn.base.types import BoolArray, FloatArray, IntArray, Sentences, Token
from distrolearn.core.encoder import Instances
from distrolearn.core.user_lists import as_instances
from distrolearn.features.flat_features import LARGEST_VALUE, read_flat
from distrolearn.features.token_parts import TokenParts, parts_of

_LONG_TEXT = 4096  # From this many bytes, numpy counts NULs faster than `bytes.count` does.


@dataclass(frozen=True)
class TokenKind:
    """What each token of a text is. `str` says so in words.

    Attributes:
        strings: 1 for a word, more for a word and its inputs, and 0 for the user's own features.
        vector_size: The length of the token's dense vector, or 0 if it has none.
        adds_features: Whether the user's own features follow the strings.
    """

    strings: int = 1
    vector_size: int = 0
    adds_features: bool = False

    def __post_init__(self) -> None:
        if not all(type(size) is int and size >= 0 for size in (self.strings, self.vector_size)):
            raise ValueError(f"{self!r:.80} is no kind of token")

    def __str__(self) -> str:
        if self.strings == 0:
            phrase = "a dict or list of features"
        elif self.strings == 1:
            phrase = "a word"
        elif self.strings == 2:
            phrase = "a tuple of a word and 1 input"
        else:
            phrase = f"a tuple of a word and {self.strings - 1} inputs"
        extras = ["a dict or list of features"] if self.adds_features else []
        if self.vector_size:
            extras.append(f"a vector of {self.vector_size} numbers")
        return f"{phrase} with {' and '.join(extras)}" if extras else phrase


_kind_of = cache(TokenKind)  # Making a new one would show when tagging one sentence a call.
PLAIN_WORD = _kind_of(1, 0)


class NamedValues(NamedTuple):
    """The user's own features of some tokens, end to end.

    Attributes:
        starts: (tokens + 1,): where each token's features start.
        names: Their packed names.
        values: (features,) float64.
    """

    starts: IntArray
    names: bytes
    values: FloatArray

    def take(self, tokens: IntArray) -> "NamedValues":
        """The features of the tokens at these positions."""
        counts = np.diff(self.starts)[tokens]
        places = ranges(self.starts[tokens], counts)
        names = select_packed(self.names, places)
        return NamedValues(offsets_of(counts), names, self.values[places])


class Surroundings(NamedTuple):
    """Some sentences amid those before and after them, and their `own` place in that `whole`."""

    whole: "Packed"
    own: slice

    @property
    def places(self) -> IntArray:
        """(sentences of the whole,): errors number their own first, then those after and before."""
        return np.roll(np.arange(len(self.whole.lengths)), self.own.start)


@dataclass(slots=True)
class Packed(Instances):
    """Sentences that need no Python object for a token.

    Attributes:
        lengths: (sentences,) int64, whose sum is `size`.
        columns: The words, then any input columns: UTF-8 values, each followed by a NUL byte.
        named: The user's own features, beside `columns` or in their place.
        vectors: (tokens, dimension) floats, if the tokens hold arrays.
        given: The user's sentences, if the text came as lists.
        documents: (sentences,) int64, equal for the sentences of a document. None if all are one.
        surroundings: For a piece of a longer text, if the model is to read that too.
    """

    lengths: IntArray
    size: int
    columns: Sequence[bytes] = ()
    named: NamedValues | None = None
    vectors: FloatArray | None = None
    given: Sequence[Sequence[Token]] | None = field(default=None, repr=False)
    documents: IntArray | None = None
    surroundings: Surroundings | None = field(default=None, repr=False)

    @classmethod
    def from_columns(cls, lengths: IntArray, columns: Sequence[bytes]) -> Self:
        """From the columns that a file gives."""
        composed = [column if column.isascii() else _compose(column.decode()) for column in columns]
        return cls(lengths, int(lengths.sum()), composed)

    @property
    def kind(self) -> TokenKind:
        """What each token is."""
        vector_size = 0 if self.vectors is None else self.vectors.shape[1]
        if self.named is not None and self.columns:
            return _kind_of(len(self.columns), vector_size, adds_features=True)
        return _kind_of(len(self.columns), vector_size)

    def tokens(self) -> Sequence[Token]:
        """The tokens end to end: those that the user gave, or else words or tuples of strings."""
        if self.given is not None:
            return list(chain.from_iterable(self.given))
        columns = [split_packed(column) for column in self.columns]
        if len(columns) == 1:
            return columns[0]
        return list(zip(*columns, strict=True))

    def take(self, sentences: IntArray | BoolArray | slice) -> "Packed":
        """Some of the sentences, picked as numpy would pick them from `lengths`."""
        lengths = self.lengths[sentences]
        positions = ranges(offsets_of(self.lengths)[:-1][sentences], lengths)
        columns = [select_packed(column, positions) for column in self.columns]
        taken = Packed(lengths, len(positions), columns)
        if self.named is not None:
            taken.named = self.named.take(positions)
        if self.vectors is not None:
            taken.vectors = self.vectors[positions]
        if self.given is not None:
            picked = np.arange(len(self.lengths))[sentences]
            taken.given = [self.given[index] for index in picked.tolist()]
        if self.documents is not None:
            taken.documents = self.documents[sentences]
        return taken


def pack(X: Sentences | Packed) -> Packed:
    """Pack a list of sentences. All tokens must be of one kind, but words may lack features."""
    if isinstance(X, Packed):
        return X
    if type(X) is list and len(X) == 1 and type(X[0]) is list:  # One sentence, at the least cost.
        sentences: Sequence[Sequence[Any]] = X
        size = len(X[0])
        lengths: IntArray = np.array((size,), np.int64)
        pieces: Iterable[str] = X[0]
    else:
        sentences = as_instances(X)
        lengths = lengths_of(sentences)
        size = int(lengths.sum())
        pieces = map("\0".join, sentences)
    try:
        words = _compose("\0".join(pieces) + "\0")
    except TypeError:  # Not every token is a string.
        packed = _pack_other_tokens(list(chain.from_iterable(sentences)), lengths)
        packed.given = sentences
        return packed
    if _count_strings_in(words) != size:  # A sentence is empty, or a word holds a NUL.
        words = pack_strings(list(chain.from_iterable(sentences)))
    return Packed(lengths, size, (words,), None, None, sentences)


def pack_strings(strings: Sequence[str]) -> bytes:
    """Strings in composed form and UTF-8, each followed by a NUL byte.

    A NUL within a string becomes the replacement character.
    """
    if len(strings) == 0:
        return b""
    text = _compose("\0".join(strings) + "\0")
    if _count_strings_in(text) != len(strings):
        return pack_strings([string.replace("\0", "\ufffd") for string in strings])
    return text


def select_packed(packed: bytes, indices: IntArray) -> bytes:
    """Those of the packed strings that are at these indices, packed in that order."""
    characters = np.frombuffer(packed, np.uint8)
    bounds = np.append(0, np.flatnonzero(characters == 0) + 1)
    starts = bounds[indices]
    sizes = bounds[indices + 1] - starts
    return characters[ranges(starts, sizes)].tobytes()


def feature_items(token: Iterable[object], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The names and values of a token's own features, read as python-crfsuite reads them."""
    if not isinstance(token, Mapping):
        for name in token:
            yield f"{prefix}{_decoded(name)}", 1.0
        return
    for key, value in token.items():
        if isinstance(value, str | bytes):
            yield f"{prefix}{key}={_decoded(value)}", 1.0
        elif isinstance(value, Mapping):
            yield from feature_items(value, f"{prefix}{key}:")
        elif isinstance(value, list | tuple):
            yield from feature_items(value, f"{prefix}{key}=")
        elif isinstance(value, set | frozenset):
            yield from feature_items(sorted(value), f"{prefix}{key}=")
        elif value is not None:
            yield f"{prefix}{key}", value


def _decoded(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _count_strings_in(packed: bytes) -> int:
    if len(packed) > _LONG_TEXT:
        return len(packed) - int(np.count_nonzero(np.frombuffer(packed, np.uint8)))
    return packed.count(0)


def _pack_other_tokens(tokens: Sequence[Token], lengths: IntArray) -> Packed:
    """Pack tokens that are not all words."""
    if columns := _columns_of_tuples(tokens):
        return Packed(lengths, len(tokens), columns)
    if named := _flat_features(tokens):
        return Packed(lengths, len(tokens), named=named)
    if beside := _strings_and_flat_features(tokens):
        return Packed(lengths, len(tokens), *beside)
    return _pack_composite(tokens, lengths)


def _compose(text: str) -> bytes:
    if text.isascii():  # Python knows that without looking.
        return text.encode()
    return normalised(text).encode("utf-8", "surrogatepass")


def _columns_of_tuples(tokens: Sequence[Any]) -> list[bytes] | None:
    """The packed columns, if all the tokens are tuples of as many strings."""
    if not all(issubclass(kind, tuple) for kind in set(map(type, tokens))):
        return None
    if len(set(map(len, tokens))) > 1:
        return None
    columns = (list(map(itemgetter(column), tokens)) for column in range(len(tokens[0])))
    try:
        return list(map(pack_strings, columns))
    except TypeError:  # Not every item is a string.
        return None


def _strings_and_flat_features(tokens: Sequence[Any]) -> tuple[list[bytes], NamedValues] | None:
    """The columns and the features, if all tokens are tuples that end in what kernels read."""
    if set(map(type, tokens)) != {tuple} or min(map(len, tokens)) < 2:
        return None
    named = _flat_features(list(map(itemgetter(-1), tokens)))
    columns = named and _columns_of_tuples(list(map(itemgetter(slice(-1)), tokens)))
    return (columns, named) if named and columns else None


def _flat_features(tokens: Sequence[Token]) -> NamedValues | None:
    """What `_pack_features` gives, in a tenth of the time, for those tokens that kernels read."""
    flat = read_flat(tokens)
    if flat is None:
        return None
    names = flat.names
    if flat.beyond_ascii and _recomposed(flat.beyond_ascii) != flat.beyond_ascii:
        names = _recomposed(names)
    return NamedValues(flat.starts, names, flat.values)


def _recomposed(text: bytes) -> bytes:
    return _compose(text.decode(errors="surrogatepass"))


def _pack_composite(tokens: Sequence[Token], lengths: IntArray) -> Packed:
    """Pack tokens of any kind, one by one."""
    strings, features, vectors = zip(*_parts_of_one_kind(tokens, lengths), strict=True)
    columns = [pack_strings(column) for column in zip(*strings, strict=True)]
    packed = Packed(lengths, len(tokens), columns)
    if vectors[0] is not None:
        packed.vectors = as_exact_floats(np.array(vectors))
        finite = fit_float32(packed.vectors).all(axis=1)
        if not finite.all():
            raise _token_error(
                lengths, int(finite.argmin()), "has a vector that is not finite in float32"
            )
    if not columns or any(own is not None for own in features):
        filled = [own or [] for own in features]
        packed.named = _flat_features(filled) or _pack_features(filled, lengths)
    return packed


def _parts_of_one_kind(tokens: Sequence[Token], lengths: IntArray) -> list[TokenParts]:
    """The parts of each token, or an error that says which token is wrong."""
    found: list[TokenParts] = []
    for position, token in enumerate(tokens):
        parts = parts_of(token)
        if parts is None or (found and parts.shape != found[0].shape):
            if found:
                wanted = f"of the same kind and size as the first, {tokens[0]!r:.60}"
            else:
                wanted = (
                    "a word, a tuple of strings, a dict or list of features, a numpy vector, or "
                    "a tuple of strings, features and a vector"
                )
            raise _token_error(lengths, position, f"is {token!r:.60}, not {wanted}")
        found.append(parts)
    return found


def _pack_features(tokens: Sequence[Token], lengths: IntArray) -> NamedValues:
    """The tokens' own features, without those whose value is 0."""
    if any(map(_has_a_dict_among_names, tokens)):
        warnings.warn(
            "a token is a list with a dict among its names of features, so the whole dict is one "
            "name: a word and its features go in a tuple, which JSON turns into a list",
            DataWarning,
            stacklevel=2,
        )
    starts = [0]
    names = []
    values = []
    for position, token in enumerate(tokens):
        for name, value in feature_items(token):
            # The first test spares most values the second, which is slow.
            if type(value) is not float and not isinstance(value, Real | np.bool_):
                raise _token_error(lengths, position, f"has {value!r:.40} as the feature {name!r}")
            if not abs(float(value)) < LARGEST_VALUE:
                raise _token_error(lengths, position, f"has {value} as the feature {name!r}")
            if value:
                names.append(name)
                values.append(value)
        starts.append(len(names))
    packed_names = pack_strings(names)
    return NamedValues(np.array(starts, np.int64), packed_names, np.array(values, np.float64))


def _has_a_dict_among_names(token: Token) -> bool:
    return isinstance(token, list) and any(isinstance(item, Mapping) for item in token)


def _token_error(lengths: IntArray, position: int, cause: str) -> ValueError:
    offsets = offsets_of(lengths)
    sentence = offsets.searchsorted(position, "right") - 1
    return InstanceError(sentence, f"token {position - offsets[sentence]} of {{}} {cause}")
