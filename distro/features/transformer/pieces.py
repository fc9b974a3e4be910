"""From words to a transformer's word pieces, and from a long sentence to windows that it takes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from distrolearn.features.hub import TOKENIZER, HubModel

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Saved models depend on these.
_PIECES_AT_EACH_END = 8  # The middle of a longer word, such as an address, says little of its tag.
_CHARACTERS_AT_EACH_END = 256  # Bounds the time that splitting one word takes.
_STAND_IN = "_"  # For a word with no pieces, such as one of control characters.
_SHARE_OF_CONTEXT = 4  # A quarter of a window, at each end, serves only as context.

# What a tokeniser is built from where there is no tokenizer.json.
_VOCABULARIES = ("vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spiece.model", "spm.model")
_BESIDE_A_VOCABULARY = ("merges.txt", "tokenizer_config.json", "special_tokens_map.json")


def tokenizer_files(source: HubModel) -> list[Path]:
    """Its tokenizer.json; or else its vocabulary, and then the files that go with that; or none."""
    if whole := source.optional_file(TOKENIZER):
        return [whole]
    for filename in _VOCABULARIES:
        if vocabulary := source.optional_file(filename):
            return [vocabulary, *filter(None, map(source.optional_file, _BESIDE_A_VOCABULARY))]
    return []


class Splitter:
    """Splits each word on its own, as if a space came before it.

    Attributes:
        before, after: The special pieces around a sentence, such as [CLS] and [SEP].
    """

    def __init__(self, tokenizer: "Tokenizer") -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A user's "[SEP]" is text like any other.
        self._tokenizer = tokenizer
        framed = tokenizer.encode(" " + _STAND_IN)
        own = [place for place, special in enumerate(framed.special_tokens_mask) if not special]
        if not own:
            raise ValueError(f"its tokeniser has no piece for {_STAND_IN!r}")
        self.before: list[int] = framed.ids[: own[0]]
        self.after: list[int] = framed.ids[own[-1] + 1 :]
        self._stand_in: list[int] = framed.ids[own[0] : own[-1] + 1]

    def split(self, words: Iterable[str]) -> dict[str, list[int]]:
        """Each distinct word's pieces, of which it has at least one."""
        # `encode_batch` would start threads of its own, which warn after a fork.
        return {word: self._split(word) for word in set(words)}

    def _split(self, word: str) -> list[int]:
        if len(word) > 2 * _CHARACTERS_AT_EACH_END:
            word = word[:_CHARACTERS_AT_EACH_END] + word[-_CHARACTERS_AT_EACH_END:]
        pieces: list[int] = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        if len(pieces) > 2 * _PIECES_AT_EACH_END:
            return pieces[:_PIECES_AT_EACH_END] + pieces[-_PIECES_AT_EACH_END:]
        return pieces or self._stand_in


class Window(NamedTuple):
    """The pieces that are `read` together, of which those `kept` take their states from it."""

    read: slice
    kept: slice


def windows(start: int, stop: int, longest: int) -> Iterator[Window]:
    """Windows of at most `longest` pieces, which between them keep each of a sentence's once.

    They overlap, so a piece that is kept has all the context that it could, or a quarter window.
    """
    context = longest // _SHARE_OF_CONTEXT
    done = start
    while done < stop:
        first = max(min(done - context, stop - longest), start)
        last = min(first + longest, stop)
        kept_to = stop if last == stop else last - context
        yield Window(slice(first, last), slice(done, kept_to))
        done = kept_to
