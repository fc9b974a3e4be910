"""The encoder by which a part reads only some of the user's own features."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import BoolArray, Inputs, IntArray, Token
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder, Instances
from distrolearn.core.part import as_names
from distrolearn.features.tokens.encoder import TokenEncoder


class DictKeys(Encoder):
    """The features under some keys of each token's dict, as in `TensorProduct(features=...)`.

    Args:
        keys: One or several. A token may lack any of them.
    """

    encoder_: TokenEncoder

    def __init__(self, keys: str | Iterable[str]) -> None:
        self.keys = as_names(keys)
        if not self.keys:
            raise ValueError("DictKeys needs a key to read")
        self.encoder_ = TokenEncoder()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.keys)})"

    @property
    def widths(self) -> Mapping[str, int]:
        return self.encoder_.widths

    def feature_names(self) -> Sequence[str | None]:
        """The name of each feature, such as `voice=passive`."""
        return self.encoder_.feature_names()

    def learn(self, X: Inputs, gold: IntArray, *, extend: bool = False) -> tuple[Self, Batch]:
        selected = self._select(X)
        if not extend:
            for key in self.keys:
                if not any(key in token for tokens in selected for token in tokens):
                    raise ValueError(f"{self!r} reads the key {key!r}, which no token has")
        encoder, batch = self.encoder_.learn(selected, gold, extend=extend)
        return self._knowing(encoder), batch

    def encode(self, X: Inputs) -> Batch:
        return self.encoder_.encode(self._select(X))

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        encoder = self.encoder_.keeping(name, kept)
        return None if encoder is None else self._knowing(encoder)

    def _knowing(self, encoder: TokenEncoder) -> Self:
        new = copy(self)
        new.encoder_ = encoder
        return new

    def _select(self, X: Inputs) -> list[list[dict[str, Any]]]:
        if isinstance(X, Instances):
            X = split_by_lengths(list(X.tokens()), X.lengths)
        selected = []
        for index, tokens in enumerate(X):
            dicts = [own for own in map(_dict_of, tokens) if own is not None]
            if len(dicts) < len(tokens):
                raise InstanceError(index, f"{self!r} reads dicts, but {{}} has other tokens")
            selected.append([{key: own[key] for key in self.keys if key in own} for own in dicts])
        return selected


def _dict_of(token: Token) -> Mapping[str, Any] | None:
    """The token if it is a dict, or else the dict that it holds."""
    items = token if isinstance(token, tuple) else (token,)
    return next((item for item in items if isinstance(item, Mapping)), None)
