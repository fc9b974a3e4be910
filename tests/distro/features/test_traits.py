"""The kernels that hash words, against plain Python on strings."""

import hashlib
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.base.strings import split_packed
from distrolearn.features.hashing import hash_strings, intern
from distrolearn.features.packing import pack
from distrolearn.features.tokens import words as word_features
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.features.tokens.words import REACH, SLOTS, WordFeatures
from distrolearn.features.traits import Trait

SEEN = [("hunt", 0), ("hunt", 0), ("hunt", 1), ("Hunt", 2), ("ball", 1), ("foot", 1), ("été", 3)]
SEEN += [("the", 4)] * 11 + [("the", 1)]
PIECES = [
    "hunt",
    "Hunt",
    "ball",
    "foot",
    "ÉTÉ",
    "the",
    "s",
    "ed",
    "-",
    "'",
    "1",
    "٣",
    "猫",
    "🦉",
    "Σ",
]
WORDS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
# The lexicon's three details, and every other trait with the numbers that matter to it.
TEMPLATES = [
    (0, trait, n) for trait in Trait for n in ((0, 1, 2) if trait in (7, 12, 13, 17) else (1, 3))
]


@pytest.fixture(scope="module")
def features():
    untrained = WordFeatures(np.array(TEMPLATES, np.int64), np.empty((0, 3, 3), np.int64))
    words, tags = zip(*SEEN, strict=True)
    return untrained.learn(pack([words]), np.array(tags, np.int32))[0]


def lower(word):
    return "".join("0" if c.isdecimal() else c.lower()[0] for c in word)


def kind(c):
    return "d" if c.isdecimal() else "X" if c.isupper() else "x" if c.isalpha() else c


def entry(word, detail, spell=lower):
    counts = Counter(tag for seen, tag in sorted(SEEN, key=lambda s: s[1]) if spell(seen) == word)
    tags = [tag for tag, count in counts.most_common(3) if 10 * count >= counts.total()]
    rarity = (counts.total() > 1) + (counts.total() > 4)
    return tags and [tags[:1], tags, [*tags, rarity]][detail]


def values(word, trait, n):
    """What the trait says of the word: two features should share a key if these are equal."""
    low, kinds = lower(word), "".join(map(kind, word))
    runs = groupby(low, lambda c: kind(c) in "xd")
    pieces = [piece for letters, run in runs if letters and (piece := "".join(run)) != low]
    pieces = [pieces, pieces[:1], pieces[-1:]][min(n, 2)]
    sizes = range(len(low) - 1, n - 1, -1)
    stem = low[: max(len(low) - n, 0)]
    return {
        Trait.BIAS: lambda: [0],
        Trait.WORD: lambda: [word],
        Trait.LOWER: lambda: [low],
        Trait.PREFIX: lambda: [low[:n]] * (n <= len(low)),
        Trait.SUFFIX: lambda: [low[-n:]] * (n <= len(low)),
        Trait.STEM: lambda: [stem] * (len(stem) >= 3),
        Trait.GRAMS: lambda: [low[at : at + n] for at in range(1, len(low) - n)],
        Trait.PIECES: lambda: pieces,
        Trait.SHAPE: lambda: ["".join("".join(run)[:n] for _, run in groupby(kinds))],
        Trait.LENGTH: lambda: [min(len(low), n)],
        Trait.KINDS: lambda: list(dict.fromkeys(kinds)),
        Trait.CASED_SUFFIX: lambda: [(kinds[:1], low[-n:])] * (n <= len(low)),
        Trait.TAGS: lambda: [entry(word, n, str) or (entry(low, 0), kinds[:1])],
        Trait.LOWER_TAGS: lambda: [(entry(low, n), kinds[:1])],
        Trait.STEM_TAGS: lambda: [(entry(stem, 0), low[-n:])] * bool(stem[2:] and entry(stem, 0)),
        Trait.TAIL_TAGS: lambda: [tag for size in sizes if (tag := entry(low[-size:], 0))][:1],
        Trait.HEAD_TAGS: lambda: [(t, low[s:]) for s in sizes if (t := entry(low[:s], 0))][:1],
        Trait.PIECE_TAGS: lambda: [entry(piece, 0) for piece in pieces],
    }[trait]()


def keys_of(features, words):
    text, lexicon = pack([words]).columns[0], features.lexicon
    spans = intern(text, len(words), lexicon.table.slots, 0)[1]
    return features.describe(text, spans, lexicon.entries).keys


@given(st.lists(WORDS, min_size=4, max_size=25, unique=True))
def test_two_features_share_a_key_exactly_when_they_mean_the_same(features, words):
    meanings = [
        repr((trait, n * (trait != Trait.STEM), value))
        for word in words
        for _, trait, n in TEMPLATES
        for value in values(word, trait, n)
    ]
    pairs = set(zip(meanings, keys_of(features, words).tolist(), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs})


def test_a_long_word_is_read_as_its_two_ends(features):
    first, second = (keys_of(features, ["a" * 30 + middle + "z" * 30]) for middle in ("b", "ccc"))
    assert np.count_nonzero(first != second) == 2  # Those of WORD.


def digest(keys):
    return hashlib.sha256(keys.astype("<u8").tobytes()).hexdigest()[:16]


def test_keys_never_change_since_saved_models_hold_them(features):
    assert hash_strings("owl\0\0búho\0".encode(), 3)[0].tolist() == [
        201735710522401775,
        11507291204631411725,
        4516418501941420066,
    ]
    words = ["Hunts", "football", "x-ÉTÉ-1٣", "猫🦉", "the", "", "हिन्दी।", "ab" * 40]
    assert digest(keys_of(features, words)) == "e609ca3d889e35f3"

    pairs = np.array([[(-1, 2, 0), (0, 12, 1), (2, -1, 0)], [(0, 4, 2), (1, 8, 1), (-2, -2, -2)]])
    joining = WordFeatures(np.array([(-2, 1, 0), (1, 4, 2)]), pairs, 1)
    text = pack([[(word, word[:1]) for word in words], [("the", "t")]])
    assert (
        digest(np.sort(joining.learn(text, np.arange(9, dtype=np.int32))[0].table.keys))
        == "e95cb917fc1f879a"
    )


@pytest.mark.parametrize("common", [3, 50_000])
@given(st.lists(st.lists(st.sampled_from(["a", "Bb", "bb", "c1"]), max_size=5), min_size=1))
def test_a_token_has_the_same_features_in_training_and_prediction(common, sentences):
    # Without tags the lexicon says nothing, so that leaving a run out of it changes nothing.
    text = pack([[(word, word[-1]) for word in words] for words in [*sentences, ["d"]]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_features, "_COMMON_WORDS", common)
        encoder, batch = TokenEncoder().learn(text, np.full(text.size, -1, np.int32))
        learned = batch.features["sparse"]
        encoded = encoder.encode(text).features["sparse"]
    weights = np.random.default_rng(0).normal(size=(encoder.widths["sparse"], 2)).astype(np.float32)
    np.testing.assert_allclose(encoded.project(weights, {}), learned.gather(weights)[0], atol=1e-4)


@given(st.lists(st.lists(st.sampled_from(["a", "A", "b", "cb"]), max_size=5), min_size=1))
def test_pairs_share_a_row_exactly_when_their_members_are_the_same(sentences):
    sentences = [*sentences, ["d"]]
    pairs = [
        [(-2, Trait.LOWER, 0), (1, Trait.SUFFIX, 1)],
        [(1, Trait.LOWER, 0), (2, Trait.LOWER, 0)],
    ]
    untrained = WordFeatures(np.array([(0, 0, 0)]), np.array([[*p, (-2, -2, -2)] for p in pairs]))
    text = pack(sentences)
    rows = untrained.learn(text, np.zeros(text.size, np.int32))[1].singles.ravel().tolist()
    meanings = []
    for words in sentences:
        padded = ["<"] * REACH + list(map(lower, words)) + [">"] * REACH
        for window in (padded[at : at + SLOTS] for at in range(len(words))):
            meanings += [(0, window[0], window[3][-1]), (1, window[3], window[4])]
    assert len(set(zip(meanings, rows, strict=True))) == len(set(meanings)) == len(set(rows))


def test_the_lexicon_lists_the_commonest_words_first(features):
    assert split_packed(features.lexicon.text)[2:4] == ["the", "hunt"]
