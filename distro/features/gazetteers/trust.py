"""Keeping a model from trusting a list that was drawn from its training text.

Such a list has every name in training and no new one, so the model learns that what is not listed
is no name.
"""

import warnings

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import BoolArray, IntArray, LabelIds
from distrolearn.features.gazetteers.lists import Matches, PhraseLists
from distrolearn.features.hashing import hash_strings
from distrolearn.features.packing import Packed

_FOLDS = 10  # As for the lexicon.
_NEARLY_ALL = 0.97  # Not all, since a few phrases may have been cut into tokens otherwise.
_ENOUGH = 30  # Fewer rare phrases or words prove nothing: a small list may just be complete.
_NAMES_TO_SHOW = 4


def as_on_new_text(lists: PhraseLists, matches: Matches, text: Packed, gold: LabelIds) -> Matches:
    """The matches to train on. It warns of lists that seem to be drawn from the text.

    If the text holds nearly all of a list, each tenth of the text is matched with only what the
    other nine would have put in the list.
    """
    owners = lists.owners(matches.lists)
    is_phrase = owners == matches.lists
    is_own = _is_only_of_its_fold(matches, is_phrase, text.size, gold)
    occurring = _count_phrases(matches.take(is_phrase), len(lists.names))
    rare = _count_phrases(matches.take(is_phrase & is_own), len(lists.names))
    is_drawn = (occurring >= _NEARLY_ALL * lists.sizes) & (rare >= _ENOUGH)
    if is_drawn.any():
        _warn(
            lists,
            is_drawn,
            "nearly every phrase occurs in the training text, so training discounts those that "
            "are rare there. Phrases from another source would help more",
        )
    matches = matches.take(~(is_own & is_drawn[owners]))

    is_complete = _has_every_rare_word(lists, matches, text, gold) & ~is_drawn
    if is_complete.any():
        _warn(
            lists,
            is_complete,
            "even the rarest words of a label are nearly all listed, so the model will miss "
            "what is not. Unless new text is covered as fully, take out the phrases that came "
            "from the training text, or make them a list of their own",
        )
    return matches


def _is_only_of_its_fold(
    matches: Matches, is_phrase: BoolArray, tokens: int, gold: LabelIds
) -> BoolArray:
    """(matches,): whether no other fold could have put the match's entry in its list."""
    # A phrase came from where it has a label other than the commonest, and a word from a phrase.
    commonest = np.bincount(gold[gold >= 0], minlength=1).argmax()
    is_source = (gold[matches.starts] != commonest) & (is_phrase | matches.are_nested(tokens))
    distinct, entries = np.unique(matches.entries, return_inverse=True)
    has_source = np.bincount(entries[is_source], minlength=len(distinct)) > 0
    is_source |= ~has_source[entries]

    folds = 1 << matches.starts * _FOLDS // tokens  # A bit for each.
    source_folds = np.zeros(len(distinct), np.int64)
    np.bitwise_or.at(source_folds, entries[is_source], folds[is_source])
    is_own: BoolArray = source_folds[entries] == folds
    return is_own


def _count_phrases(matches: Matches, lists: int) -> IntArray:
    """(lists,): how many distinct phrases of each are among the matches."""
    _, firsts = np.unique(matches.entries, return_index=True)
    return np.bincount(matches.lists[firsts], minlength=lists)


def _has_every_rare_word(
    lists: PhraseLists, matches: Matches, text: Packed, gold: LabelIds
) -> BoolArray:
    """(lists,): whether its phrases cover nearly all the words of some label that occur once."""
    keys, _ = hash_strings(text.columns[0], text.size)
    _, words, uses = np.unique(keys, return_inverse=True, return_counts=True)
    is_rare = (uses[words] == 1) & (gold >= 0)
    totals = np.bincount(gold[is_rare], minlength=1)
    found = np.zeros(len(lists.names), np.bool_)
    for index in np.unique(matches.lists[matches.lists < len(found)]).tolist():
        tokens = np.unique(matches.take(matches.lists == index).tokens())
        covered = np.bincount(gold[tokens[is_rare[tokens]]], minlength=len(totals))
        found[index] = ((covered >= _NEARLY_ALL * totals) & (totals >= _ENOUGH)).any()
    return found


def _warn(lists: PhraseLists, chosen: BoolArray, cause: str) -> None:
    names = [repr(lists.names[index]) for index in np.flatnonzero(chosen).tolist()]
    shown = ", ".join(names[:_NAMES_TO_SHOW]) + (", ..." if len(names) > _NAMES_TO_SHOW else "")
    warnings.warn(f"in the gazetteer's {shown}, {cause}", DataWarning, stacklevel=2)
