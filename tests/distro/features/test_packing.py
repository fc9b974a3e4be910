"""Packed text gives back the tokens that it was made from, whole or in part."""

import pickle

import numpy as np
import pytest

from distrolearn.features.packing import Packed, pack
from distrolearn.features.tokens.encoder import TokenEncoder

WORDS = [["Owls", "hunt"], [], ["été", "", "猫"], ["."]]
KINDS = {
    "a word": lambda word: word,
    "a word with a vector of 2 numbers": lambda word: (word, np.full(2, len(word))),
    "a tuple of a word and 1 input": lambda word: (word, word[:1]),
    "a tuple of a word and 2 inputs": lambda word: (word, word[:1], word[1:]),
    "a dict or list of features": lambda word: {"word": word, "size": len(word)},
    "a dict or list of features with a vector of 3 numbers": lambda word: np.full(3, len(word)),
}


def sentences_of(kind):
    return [[KINDS[kind](word) for word in sentence] for sentence in WORDS]


def contents(text):
    return [text.lengths, text.size, text.columns, text.named, text.vectors, text.tokens()]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("picked", [np.array([3, 0, 0]), np.arange(4) > 0, slice(1, 3)])
def test_taking_sentences_is_packing_them_alone(kind, picked):
    X = sentences_of(kind)
    alone = pack([X[index] for index in np.arange(len(X))[picked]])
    np.testing.assert_equal(contents(pack(X).take(picked)), contents(alone))


def test_tokens_are_those_that_the_user_gave():
    assert pack([["e\u0301"], ["a\0b"]]).tokens() == ["e\u0301", "a\0b"]


@pytest.mark.parametrize("kind", ["a word", "a tuple of a word and 2 inputs"])
def test_tokens_are_rebuilt_from_the_columns_of_a_file(kind):
    text = pack(sentences_of(kind))
    assert Packed.from_columns(text.lengths, text.columns).tokens() == text.tokens()


@pytest.mark.parametrize("phrase", KINDS)
def test_a_kind_that_was_stored_as_a_phrase_is_still_read(phrase):
    kind = pack(sentences_of(phrase)).kind
    assert str(kind) == phrase
    assert TokenEncoder(kind=phrase).kind == kind

    old = TokenEncoder()
    vars(old)["kind"] = phrase
    assert pickle.loads(pickle.dumps(old)).kind == kind


def test_any_other_phrase_is_refused():
    with pytest.raises(ValueError, match="no kind of token"):
        TokenEncoder(kind="a bird")
