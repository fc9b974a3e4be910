"""Packed text gives back the tokens that it was made from, whole or in part."""

import pickle
import sys
from collections import OrderedDict, namedtuple
from random import Random

import numpy as np
import pytest

from distrolearn.features import packing
from distrolearn.features.flat_features import read_flat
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


def packed_one_by_one(X):
    tokens = [token for sentence in X for token in sentence]
    return packing._pack_composite(tokens, np.array([len(sentence) for sentence in X]))


def outcome(function, X):
    try:
        return contents(function(X))[:-1]
    except (ValueError, TypeError, OverflowError) as error:
        return repr(error)


class Name(str):
    def __format__(self, _):
        return "another"


# "=" and U+0338 compose to "≠", so that a name is not its key and its value composed apart.
STRINGS = ["", "a", "w=b", "é", "e\u0301", "\u0338", "猫", "\ud800", "x" * 300, "é" * 300]
STRINGS += [sys.intern("-1:lower"), sys.intern("y" * 300), sys.intern("größe")]
FLAT = [*STRINGS, True, False, None, 0, 1, -7, 2**31 - 1, -(2**31), 1.0, 0.0, -0.0, 1e-320, -2.5]
ODD = ["a\0b", b"by\xfftes", Name("name"), np.str_("s"), 2**31, 10**400, 3e38, np.inf, np.nan, 1j]
ODD += [np.float32(2), np.float64(3), np.True_, (), ("t", "u"), frozenset("st"), object()]
NESTED = [[], ["l", 1], {"k": "v", "n": {"m": 2}}, {"s"}, OrderedDict(k=1), np.ones(2)]


def random_features(random, odd_share):
    """Sentences of dicts and lists, of which some come twice."""

    def draw(usual, odd):
        return random.choice(odd if random.random() < odd_share else usual)

    tokens = []
    for _ in range(random.randint(1, 8)):
        keys = [draw(STRINGS, [*ODD, 1, None]) for _ in range(random.randrange(6))]
        # Some strings are made afresh, since marshal writes them otherwise than shared ones.
        features = {key: draw([*FLAT, f"{random.random()}"], ODD + NESTED) for key in keys}
        tokens.append(draw([features, keys, *tokens[-1:]], NESTED))
    cut = random.randint(0, len(tokens))
    return [tokens[:cut], tokens[cut:]]


@pytest.mark.parametrize("odd_share", [0, 0.05])
def test_kernels_read_features_as_python_does(odd_share, monkeypatch):
    random = Random(0)
    cases = [random_features(random, odd_share) for _ in range(500)]
    by_kernels = [outcome(pack, X) for X in cases]
    declined = [read_flat(X[0] + X[1]) is None for X in cases]
    assert 0.2 < np.mean(declined) < 0.8 if odd_share else not any(declined)

    monkeypatch.setattr(packing, "read_flat", lambda tokens: None)
    for X, found in zip(cases, by_kernels, strict=True):
        np.testing.assert_equal(found, outcome(packed_one_by_one, X))


def test_a_token_that_holds_itself_is_declined():
    token = {}
    token["self"] = token
    assert read_flat([token]) is None


Word = namedtuple("Word", "form tag")


@pytest.mark.parametrize(
    "tokens",
    [
        [("e\u0301", "a\0b"), Word("owls", np.str_("NNS"))],
        [("a", "b"), ("a", "b", "c")],
        [("a", "b"), ("a", 1)],
        [("a", "b"), "ab"],
        [("a", "b"), ["a", "b"]],
        [("a",), "b"],
        [(), ()],
    ],
)
def test_tuples_are_packed_by_column_as_they_are_one_by_one(tokens):
    np.testing.assert_equal(outcome(pack, [tokens]), outcome(packed_one_by_one, [tokens]))
