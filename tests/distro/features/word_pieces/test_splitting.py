"""Each kind of vocabulary, against the plain form of its algorithm and against `tokenizers`."""

import os
from itertools import pairwise, product

import numpy as np
import pytest

from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.features.hub import HubModel
from distrolearn.features.word_pieces.splitting import MOST_BYTES, new_piece_scratch, split_word
from distrolearn.features.word_pieces.vectors import PieceVectors
from distrolearn.features.word_pieces.vocabulary import read_vocabulary

LETTERS = "abé語"


def numbers(vectors, word):
    text = word.encode(errors="surrogatepass")
    scratch = new_piece_scratch()
    count = split_word(text, 0, len(text), vectors.tables.splitter, scratch)
    return scratch.pieces[:count].tolist()


def split(vectors, word):
    pieces = vectors.pieces.split(b"\0")
    return [pieces[number].decode(errors="replace") for number in numbers(vectors, word)]


def random_words(count=300):
    generator = np.random.default_rng(0)
    return [
        "".join(generator.choice(list(LETTERS), size)) for size in generator.integers(1, 9, count)
    ]


def random_pieces():
    """Every letter and some longer runs, each with and without a space before it."""
    runs = ["".join(run) for size in (2, 3, 4) for run in product(LETTERS, repeat=size)]
    longer = [*runs, *(f" {run}" for run in runs)]
    chosen = np.random.default_rng(1).choice(longer, 150, replace=False).tolist()
    return [*LETTERS, *(f" {letter}" for letter in LETTERS), *chosen]


def all_splits(text, pieces):
    if not text:
        yield []
    for stop in range(1, len(text) + 1):
        if text[:stop] in pieces:
            yield from ([text[:stop], *rest] for rest in all_splits(text[stop:], pieces))


def test_word_piece_takes_the_longest_match_from_the_left(write_model):
    pieces = random_pieces()
    written = [piece[1:] if piece[0] == " " else f"##{piece}" for piece in pieces]
    model = {"continuing_subword_prefix": "##", "vocab": {p: i for i, p in enumerate(written)}}
    vectors = PieceVectors.read(write_model(pieces, tokenizer={"model": model}))
    for word in random_words():
        splits = all_splits(f" {word}", set(pieces))
        assert split(vectors, word) == max(splits, key=lambda own: list(map(len, own)))


def test_unigram_finds_the_likeliest_split(write_model):
    pieces = random_pieces()
    scores = dict(zip(pieces, np.random.default_rng(2).uniform(-9, -2, len(pieces)), strict=True))
    vocabulary = [[piece.replace(" ", "▁"), score] for piece, score in scores.items()]
    tokenizer = {"normalizer": {"type": "Precompiled"}, "model": {"vocab": vocabulary}}
    vectors = PieceVectors.read(write_model(pieces, tokenizer=tokenizer))
    for word in random_words():
        found = split(vectors, word)
        best = max(sum(map(scores.get, own)) for own in all_splits(f" {word}", scores))
        assert "".join(found) == f" {word}"
        assert sum(map(scores.get, found)) == pytest.approx(best, abs=1e-4)
    assert "".join(split(vectors, "ａ😀b")) == " ab"


@pytest.mark.parametrize("of_bytes", [True, False])
def test_bpe_merges_in_the_order_of_its_training(write_model, of_bytes):
    def written(word):
        # All the bytes of these letters stand for themselves, but for one of 語.
        latin = word.encode().decode("latin-1").replace("\x9e", "ŀ")
        return f"Ġ{latin}" if of_bytes else f"▁{word}"

    def merged(symbols, merges):
        ranks = {}
        for rank, pair in enumerate(merges):
            ranks.setdefault("".join(pair), rank)
        while known := [
            (ranks[a + b], place)
            for place, (a, b) in enumerate(pairwise(symbols))
            if a + b in ranks
        ]:
            _, place = min(known)
            symbols[place : place + 2] = [symbols[place] + symbols[place + 1]]
        return symbols

    words = random_words()
    merges = []
    for word in words[:60]:
        merges += list(pairwise(merged(list(written(word)), merges)))[-1:]
    pieces = [*dict.fromkeys(written(LETTERS)), *map("".join, merges)]
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel" if of_bytes else "Metaspace"},
        "model": {"vocab": {p: i for i, p in enumerate(pieces)}, "merges": merges},
    }
    vectors = PieceVectors.read(write_model(pieces, tokenizer=tokenizer))
    for word in words:
        found = [pieces[number] for number in numbers(vectors, word)]
        assert found == merged(list(written(word)), merges)
    assert len(numbers(vectors, "語" * 1000)) <= MOST_BYTES


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("CAFÉS", [" cafe", "s"]),
        ("cafe--s", [" cafe", " -", " -", " s"]),
        ("cafe\u00a0s", [" cafe", " s"]),
        ("ca\u200bfe", [" cafe"]),
        ("語語", [" 語", " 語"]),
        ("cafe😀\ud800s", [" cafe", "s"]),
        ("", []),
        ("s" * 5000, [" s", *"s" * (MOST_BYTES - 2)]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_words_are_normalised_as_an_uncased_bert_does(write_model, word, pieces):
    vectors = PieceVectors.read(write_model(["cafe", "s", "##s", "-", "語"]))
    assert split(vectors, word) == pieces


@pytest.mark.skipif("DISTROLEARN_HUB" not in os.environ, reason="set DISTROLEARN_HUB to download")
def test_a_model_of_the_hub_is_split_as_its_own_tokeniser_does():
    from tokenizers import Tokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    vectors = PieceVectors.read(f"hf:{name}")
    model = HubModel(vectors.name, vectors.revision)
    assert (model.name, len(model.revision)) == (name, 40)
    tokenizer = Tokenizer.from_file(str(model.file("tokenizer.json")))
    tokenizer.no_padding()
    rows = list(read_vocabulary(model).rows.values())
    sentences, _ = read_tagged(sample_path())
    for word in {"Ångström's", "U.S.-based", *(word for words in sentences for word in words)}:
        expected = tokenizer.encode(word, add_special_tokens=False).ids
        if tokenizer.token_to_id("[UNK]") not in expected:  # There we skip only what is unknown.
            assert [rows[number] for number in numbers(vectors, word)] == expected
