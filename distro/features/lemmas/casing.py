"""Capitals, which a rule sets apart from its edit, so that `Owls` and `owls` share one."""

import unicodedata

from distrolearn.features.lemmas.letters import shared_start

CASINGS = ("lower", "title", "upper", "mixed")
LOWER, TITLE, UPPER, MIXED = range(len(CASINGS))


def fold(word: str) -> str:
    """The word as edits see it: in lower case, with each accent a character of its own."""
    return unicodedata.normalize("NFD", word).lower()


def casing_of(word: str) -> int:
    """The first casing that describes the word. One with no letters that have a case is LOWER."""
    lowered = word.lower()
    if word == lowered:
        return LOWER
    if word[1:] == word[1:].lower():
        return TITLE
    return UPPER if word.isupper() else MIXED


def unfold(folded: str, casing: int, word: str) -> str:
    """A folded lemma in a casing, still decomposed. MIXED takes the capitals of its word."""
    if casing == LOWER:
        return folded
    if casing == TITLE:
        return folded[:1].upper() + folded[1:]
    if casing == UPPER:
        return folded.upper()
    decomposed = unicodedata.normalize("NFD", word)
    shared = shared_start(folded, decomposed.lower())
    return decomposed[:shared] + folded[shared:]
