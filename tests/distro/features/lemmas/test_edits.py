"""Edits, and the kernels that apply them, against their plain Python twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.features.lemmas import templates
from distrolearn.features.lemmas.candidates import LemmaRules
from distrolearn.features.lemmas.casing import casing_of, fold, unfold
from distrolearn.features.lemmas.edits import NEAREST, Edit, edits_of
from distrolearn.features.lemmas.index import EditIndex
from distrolearn.features.lemmas.letters import ending_keys, keys_of, letters_of, strings_of
from distrolearn.features.lemmas.proposing import MOST_GUESSES
from distrolearn.features.lemmas.words import Words

WORDS = st.text("abc\N{OWL}", min_size=1, max_size=8)
PAIRS = st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=6)


@given(PAIRS)
def test_an_edit_makes_its_lemma(pairs):
    for (word, lemma), edit in zip(pairs, edits_of(pairs), strict=True):
        assert edit.apply(word) == lemma


def test_words_take_the_edit_that_most_of_them_share():
    pairs = [("bäume", "baum"), ("kämpfe", "kampf"), ("chantaient", "chanter")]
    trees, fights, sang = edits_of([(fold(word), lemma) for word, lemma in pairs])
    assert trees == fights == Edit(inner=((NEAREST, "\u0308", ""),), suffix=("e", ""))
    assert sang == Edit(suffix=("aient", "er"))


@given(PAIRS, st.lists(WORDS, min_size=1, max_size=6))
def test_the_kernel_proposes_what_the_listed_edits_make(pairs, others):
    seen, lemmas = zip(*pairs, strict=True)
    index = EditIndex.of(seen, lemmas, edits_of(pairs))
    words = [*seen, *others]
    found = index.propose(letters_of(words))
    spelled = strings_of(found.lemmas, np.arange(len(found.edits)))
    proposals = iter(zip(spelled, found.edits, strict=True))
    for word, count in zip(words, found.counts, strict=True):
        own = [next(proposals) for _ in range(count)]
        assert all(index.edits[edit].apply(word) == lemma for lemma, edit in own)
        expected = {word}
        endings = [word[start:] for start in range(len(word) + 1)]
        for ending in index.endings.find(keys_of(endings)):
            for entry in range(*index.list_bounds[ending : ending + 2]) if ending >= 0 else ():
                lemma = index.edits[index.listed[entry]].apply(word)
                if lemma and (index.may_guess[entry] or lemma in lemmas):
                    expected.add(lemma)
        if len(expected) <= MOST_GUESSES:
            assert sorted(lemma for lemma, _ in own) == sorted(expected)


@given(st.lists(WORDS, min_size=1))
def test_the_key_of_an_ending_is_that_of_the_same_string_alone(words):
    keys = ending_keys(letters_of(words), 3)
    assert len(set(keys[:, 0].tolist())) == len(set(words))
    for size in (1, 2, 3):
        assert (keys[:, size] == keys_of([word[-size:] for word in words])).all()


def test_templates_have_the_same_key_only_where_their_atoms_are_the_same():
    generator = np.random.default_rng(0)
    of_words = generator.integers(3, size=(20, len(templates.WORD_ATOMS))).astype(np.uint64)
    owners = np.arange(20).repeat(3)
    own = generator.integers(3, size=(60, len(templates.LEMMA_ATOMS))).astype(np.uint64)
    columns = templates.columns_of(["form lemma", "end1 tags edit casing", "lemma form"])
    keys = templates.join(columns, of_words, owners, own)
    atoms = np.hstack([of_words[owners], own])
    plain = [(t, *row[used[used >= 0]]) for row in atoms for t, used in enumerate(columns)]
    pairs = set(zip(plain, keys.ravel().tolist(), strict=True))
    assert len(pairs) == len(set(plain)) == len(np.unique(keys))


def test_a_tail_is_the_longest_known_lemma_that_ends_a_longer_one():
    known = ["owl", "barnowl", "ox"]
    rules = LemmaRules.of(Words(known, [()] * 3, known))
    words = ["bigbarnowl", "barnowl", "owl", "muskox"]
    assert rules.candidates(Words(words, [()] * 4)).atom("tail_length").tolist() == [7, 3, 0, 0]


@pytest.mark.parametrize("word", ["owl", "Owl", "OWL", "McOwl", "I\u0307z", "ΟΔΟΣ", "猫", "3M"])
def test_a_folded_word_unfolds_in_its_own_casing(word):
    assert unfold(fold(word), casing_of(word), word) == word
