"""Edits, which turn a folded word into its folded lemma, and how they are read off the two."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

from distrolearn.features.lemmas.letters import shared_start

NEAREST = -1
"""The gap of a change that is made wherever its old letters first occur, going left."""

Change: TypeAlias = tuple[int, str, str]
"""How many letters to pass over, going left, then the old letters and the new."""

_Block: TypeAlias = tuple[int, int, int]  # Its start in the word and in the lemma, and its length.


class Edit(NamedTuple):
    """Changes that are made from the end of a word towards its start.

    Attributes:
        prefix, suffix: The old letters and the new. Either may be empty.
        inner: The changes between the two. At least one letter stays before and after each.
    """

    prefix: tuple[str, str] = ("", "")
    inner: tuple[Change, ...] = ()
    suffix: tuple[str, str] = ("", "")

    def apply(self, word: str) -> str | None:
        """The edited word, or None if the edit does not apply or would leave nothing."""
        start = len(self.prefix[0])
        end = len(word) - len(self.suffix[0])
        if start > end or not word.startswith(self.prefix[0]) or not word.endswith(self.suffix[0]):
            return None
        edited = self.suffix[1]
        for gap, old, new in self.inner:
            if gap == NEAREST:
                place = word.rfind(old, start + 1, max(end - 1, 0))
            else:
                place = end - gap - len(old)
            if place <= start or not word.startswith(old, place):
                return None
            edited = new + word[place + len(old) : end] + edited
            end = place
        return self.prefix[1] + word[start:end] + edited or None

    def without_suffix(self) -> "Edit":
        """Its changes to the rest of the word."""
        return Edit(self.prefix, self.inner)

    def pieces(self) -> list[str]:
        """Names for what it has in common with other edits."""
        pieces = [f"strip -{self.suffix[0]}", f"add -{self.suffix[1]}"]
        if any(self.prefix):
            pieces += [f"strip {self.prefix[0]}-", f"add {self.prefix[1]}-"]
        return pieces + [f"change -{old}- to -{new}-" for _, old, new in self.inner]


IDENTITY = Edit()


def edits_of(pairs: Sequence[tuple[str, str]]) -> list[Edit]:
    """An edit for each folded word and lemma: of those that explain it, the one that most share.

    So `Bäume` and `Häuser` lose an inner umlaut, while `chantaient` changes only its suffix.
    """
    explanations = {pair: _explanations(*pair) for pair in set(pairs)}
    counts = Counter(chain.from_iterable(explanations.values()))
    best = {pair: max(edits, key=counts.__getitem__) for pair, edits in explanations.items()}
    return [best[pair] for pair in pairs]


def _explanations(word: str, lemma: str) -> list[Edit]:
    """Distinct edits from the word to the lemma, the simplest first."""
    stem = shared_start(word, lemma)
    of_suffix = Edit(suffix=(word[stem:], lemma[stem:]))
    if set(word[stem:]).isdisjoint(lemma[stem:]):
        return [of_suffix]
    blocks = _shared_blocks(word, lemma)
    longest = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    of_affixes = _keeping([longest], word, lemma)
    at_fixed_places = _keeping(blocks, word, lemma)
    searching = [(NEAREST if old else gap, old, new) for gap, old, new in at_fixed_places.inner]
    edits = [
        of_suffix,
        of_affixes,
        at_fixed_places._replace(inner=tuple(searching)),
        at_fixed_places,
    ]
    if not stem:  # It fits one word alone, so any other edit is preferred.
        edits.reverse()
    return [edit for edit in dict.fromkeys(edits) if edit.apply(word) == lemma]


def _shared_blocks(word: str, lemma: str) -> list[_Block]:
    """A longest common subsequence, as runs of neighbouring letters."""
    # lengths[i][j] is that of the subsequence of the first i and the first j letters.
    lengths = [[0] * (len(lemma) + 1)]
    for letter in word:
        above = lengths[-1]
        row = [0]
        for place, other in enumerate(lemma):
            row.append(above[place] + 1 if letter == other else max(above[place + 1], row[-1]))
        lengths.append(row)

    blocks: list[_Block] = []
    in_word = len(word)
    in_lemma = len(lemma)
    while lengths[in_word][in_lemma]:
        size = shared_start(word[:in_word][::-1], lemma[:in_lemma][::-1])
        if size:
            in_word -= size
            in_lemma -= size
            blocks.append((in_word, in_lemma, size))
        elif lengths[in_word - 1][in_lemma] >= lengths[in_word][in_lemma - 1]:
            in_word -= 1
        else:
            in_lemma -= 1
    return blocks[::-1]


def _keeping(blocks: Sequence[_Block], word: str, lemma: str) -> Edit:
    """The edit that keeps these blocks of letters, which the word and the lemma share."""
    inner = []
    for (in_word, in_lemma, size), (next_in_word, next_in_lemma, gap) in pairwise(blocks):
        old = word[in_word + size : next_in_word]
        new = lemma[in_lemma + size : next_in_lemma]
        inner.append((gap, old, new))
    in_word, in_lemma, _ = blocks[0]
    prefix = word[:in_word], lemma[:in_lemma]
    in_word, in_lemma, size = blocks[-1]
    suffix = word[in_word + size :], lemma[in_lemma + size :]
    return Edit(prefix, tuple(reversed(inner)), suffix)
