"""Where the tokens and sentences of a text lie, and which tokens hold several words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from operator import index
from typing import Self, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import IntArray
from distrolearn.document.gaps import BLANKS, PARAGRAPH_BREAK, form_of

TokenSpan: TypeAlias = tuple[int, int] | tuple[int, int, Sequence[str]]
"""A token's start and end, and its words if it has several."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Tokens in order. Each begins and ends with a character that is not blank.

    Attributes:
        starts: (tokens,) in code points.
        ends: (tokens,) one past each token's last.
        token_counts: (sentences,) none of which is 0.
        expansions: The two or more words of each multiword token, by the token's index.
    """

    starts: IntArray
    ends: IntArray
    token_counts: IntArray
    expansions: dict[int, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def from_spans(cls, text: str, sentences: Iterable[Iterable[TokenSpan]]) -> Self:
        """Check a user's tokens against their text."""
        starts: list[int] = []
        ends: list[int] = []
        token_counts = []
        expansions = {}
        for number, sentence in enumerate(sentences):
            first = len(starts)
            for span in sentence:
                try:
                    start, end, words = _checked(span, text, earliest=ends[-1] if ends else 0)
                except ValueError as error:
                    cause = f"token {len(starts) - first} of {{}} {error}"
                    raise InstanceError(number, cause) from None
                if words:
                    expansions[len(starts)] = words
                starts.append(start)
                ends.append(end)
            if len(starts) == first:
                raise InstanceError(number, "{} has no tokens: leave it out")
            token_counts.append(len(starts) - first)
        return cls(_as_array(starts), _as_array(ends), _as_array(token_counts), expansions)

    @cached_property
    def first_tokens(self) -> IntArray:
        """(sentences + 1,) each sentence's first token, then the number of tokens."""
        return offsets_of(self.token_counts)

    @cached_property
    def first_words(self) -> IntArray:
        """(tokens + 1,) each token's first word, then the number of words."""
        word_counts = np.ones(len(self.starts), np.int64)
        for token, words in self.expansions.items():
            word_counts[token] = len(words)
        return offsets_of(word_counts)

    @cached_property
    def word_counts(self) -> IntArray:
        """(sentences,) the words in each."""
        if not self.expansions:  # The quicker way shows on a million short texts.
            return self.token_counts
        return np.diff(self.first_words[self.first_tokens])

    @property
    def word_total(self) -> int:
        """The number of words."""
        return len(self.starts) + sum(map(len, self.expansions.values())) - len(self.expansions)

    def tokens_of(self, text: str) -> list[str]:
        """Each token as the text has it."""
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def word_offsets(self, text: str) -> tuple[IntArray, IntArray]:
        """(words,) each: where they start and end."""
        if not self.expansions:
            return self.starts, self.ends
        word_counts = np.diff(self.first_words)
        starts = self.starts.repeat(word_counts)
        ends = self.ends.repeat(word_counts)
        for token in self.expansions:
            words = slice(self.first_words[token], self.first_words[token + 1])
            starts[words], ends[words] = zip(*self.word_spans(text, token), strict=True)
        return starts, ends

    def word_spans(self, text: str, token: int) -> list[tuple[int, int]]:
        """Where each word of a token lies. Words that do not spell it each span all of it."""
        start, end = int(self.starts[token]), int(self.ends[token])
        forms = self.expansions.get(token, ())
        if "".join(forms) != text[start:end]:
            return [(start, end)] * max(len(forms), 1)
        return list(pairwise(accumulate(map(len, forms), initial=start)))

    def follows_break(self, text: str, token: int) -> bool:
        """Whether a paragraph ends just before this token, which is not the first."""
        return bool(PARAGRAPH_BREAK.search(text, self.ends[token - 1], self.starts[token]))


def _as_array(numbers: list[int]) -> IntArray:
    return np.array(numbers, np.int64)


def _checked(span: TokenSpan, text: str, earliest: int) -> tuple[int, int, tuple[str, ...]]:
    try:
        start, end, *rest = span
        start, end = index(start), index(end)
        is_well_formed = len(rest) <= 1
    except (TypeError, ValueError):
        is_well_formed = False
    if not is_well_formed:
        raise ValueError(f"is {span!r:.60}: give (start, end) or (start, end, words)")
    if not 0 <= start < end <= len(text):
        raise ValueError(f"spans {start} to {end}, but needs 0 <= start < end <= {len(text)}")
    if start < earliest:
        raise ValueError(f"starts at {start}, before the token before it ends at {earliest}")
    if BLANKS.match(text[start]) or BLANKS.match(text[end - 1]):
        raise ValueError(f"is {text[start:end]!r:.60}: leave the blanks at its ends out of it")
    return start, end, _checked_words(rest[0]) if rest else ()


def _checked_words(words: Sequence[str]) -> tuple[str, ...]:
    are_strings = isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)
    forms = tuple(form_of(word).strip() for word in words) if are_strings else ()
    if len(forms) < 2 or not all(forms):
        raise ValueError(f"has the words {words!r:.60}: give two or more, or only (start, end)")
    return forms
