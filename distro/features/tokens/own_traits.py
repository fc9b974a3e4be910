"""Traits that users write in Python. Their values reach the kernels as further input columns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from distrolearn.base.strings import split_packed
from distrolearn.features.packing import Packed, pack_strings
from distrolearn.features.tokens.templates import is_reserved


class WordTrait(ABC):
    """Something that you can say of a word, for templates to name like a built-in trait.

    Keep each of the constructor's arguments as an attribute of the same name. A model's file then
    holds them with the name of the class, and `load(path, parts=[YourTrait])` opens it.
    """

    @abstractmethod
    def value(self, word: str) -> str | int | bool | None:
        """The word's value. Words whose values print the same share a feature.

        This is called once for each distinct word of a text, in Unicode's composed form.
        """


def checked_traits(traits: Mapping[str, WordTrait] | None) -> dict[str, WordTrait]:
    """The `traits` argument of an encoder, as a dict."""
    if traits is None:
        return {}
    if not isinstance(traits, Mapping):
        raise ValueError(f"traits must be a dict from names to WordTraits, not {traits!r:.60}")
    for name, trait in traits.items():
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f'a trait needs a name such as "in_list", not {name!r:.40}')
        if is_reserved(name):
            raise ValueError(f"{name!r} is the name of a built-in trait: give yours another")
        if not isinstance(trait, WordTrait):
            raise ValueError(f"the trait {name!r} must be a WordTrait object, not {trait!r:.60}")
    return dict(traits)


def with_trait_columns(text: Packed, inputs: int, traits: Mapping[str, WordTrait]) -> Packed:
    """The text's words and its first `inputs` input columns, then a column for each trait."""
    columns = list(text.columns[: inputs + 1])
    if traits:
        words = split_packed(columns[0])
        distinct = dict.fromkeys(words)
        for trait in traits.values():
            values = {word: _printed_value(trait, word) for word in distinct}
            columns.append(pack_strings([values[word] for word in words]))
    return Packed(text.lengths, text.size, columns)


def _printed_value(trait: WordTrait, word: str) -> str:
    value = trait.value(word)
    if not isinstance(value, str | int | np.integer | np.bool_ | None):
        raise ValueError(
            f"{type(trait).__name__}.value returned {value!r:.40} for {word!r:.40}, "
            "not a string, a whole number, a boolean or None"
        )
    return str(value)
