"""The files of a pretrained model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from distrolearn.base.errors import DataWarning
from distrolearn.features.hub import HubError
from distrolearn.features.packing import pack
from distrolearn.features.word_pieces.vectors import PieceVectors

PIECES = ["owl", "##s", "hunt", "##ing", "mice", "-", "Owl"]
# Half precision of either kind holds these exactly.
TABLE = np.random.default_rng(0).integers(-99, 99, (len(PIECES), 6)).astype(np.float32)


def same(first, second):
    first, second = PieceVectors.read(first), PieceVectors.read(second)
    settings = ("algorithm", "pieces", "characters", "spellings", "digits", "exponents", "costs")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in settings)


def test_a_word_has_the_directions_of_all_its_pieces_its_first_and_its_last(write_model):
    vectors = PieceVectors.read(write_model(PIECES, TABLE))
    found = vectors.of_tokens(pack([["owls", "hunting-mice", "mice", "?"]]))
    centred = TABLE - TABLE.mean(0)
    expected = []
    for rows in ([0, 1], [2, 3, 5, 4], [4]):
        expected += [centred[rows].sum(0), centred[rows[0]], centred[rows[-1]]]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    views = found[:3].reshape(9, -1) / vectors.length
    # The axes are turned, which leaves all angles as they were.
    np.testing.assert_allclose(views @ views.T, expected @ expected.T, atol=0.02)
    assert not found[3].any()


@pytest.mark.parametrize(
    "name",
    [
        "embeddings.word_embeddings.weight",
        "wte.weight",
        "shared.weight",
        "model.embed_tokens.weight",
    ],
)
def test_the_table_has_many_names(write_model, name):
    assert same(write_model(PIECES, TABLE, name=name), write_model(PIECES, TABLE))


def test_half_precision(write_model):
    whole = write_model(PIECES, TABLE)
    assert same(write_model(PIECES, TABLE.astype(np.float16)), whole)
    brain = write_model(PIECES, (TABLE.view(np.uint32) >> 16).astype(np.uint16))
    data = (brain / "model.safetensors").read_bytes()
    length = int.from_bytes(data[:8], "little")
    renamed = data[8:].replace(b'"U16"', b'"BF16"', 1)
    (brain / "model.safetensors").write_bytes((length + 1).to_bytes(8, "little") + renamed)
    assert same(brain, whole)


def test_only_the_shard_with_the_table_is_needed(write_model):
    folder = write_model(PIECES, TABLE, name="wte.weight")
    (folder / "model.safetensors").rename(folder / "2.safetensors")
    index = {"weight_map": {"h.0.weight": "absent.safetensors", "wte.weight": "2.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert same(folder, write_model(PIECES, TABLE))


def test_the_vocabulary_files_of_older_models(write_model):
    bert = write_model(PIECES, TABLE)
    (bert / "tokenizer.json").unlink()
    (bert / "vocab.txt").write_bytes(" \r\n".join([*PIECES, "", ""]).encode("utf-8-sig"))
    assert not same(bert, write_model(PIECES, TABLE))  # "Owl" shows that it is cased.
    (bert / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert same(bert, write_model(PIECES, TABLE))

    model = {"vocab": {"Ġ": 0, "a": 1, "Ġa": 2}, "merges": ["Ġ a"]}
    tokenizer = {"pre_tokenizer": {"type": "ByteLevel"}, "model": model}
    old, new = (write_model(PIECES, TABLE, tokenizer=tokenizer) for _ in range(2))
    (old / "tokenizer.json").unlink()
    (old / "vocab.json").write_text(json.dumps(model["vocab"]))
    (old / "merges.txt").write_text("#version: 0.2\n\nĠ a\t\n", "utf-8")
    assert same(old, new)

    for merges, encoding, message in [
        ("", "utf-8", "merges.txt has no merges"),
        ("a a", "utf-8", "makes none of its pieces"),
        ("Ġ a", "utf-16", "merges.txt is not in UTF-8"),
    ]:
        (old / "merges.txt").write_text(merges, encoding)
        with pytest.raises(HubError, match=message):
            PieceVectors.read(old)


def save(table, name="wte.weight"):
    return lambda path: save_file({name: table}, path)


@pytest.mark.parametrize(
    ("filename", "spoil", "message"),
    [
        ("tokenizer.json", lambda path: path.unlink(), "has no tokenizer.json"),
        ("tokenizer.json", lambda path: path.write_text("[1]"), "tokenizer.json is no vocabulary"),
        ("tokenizer.json", lambda path: path.write_text("{}"), "lacks the key 'model'"),
        ("model.safetensors", lambda path: path.unlink(), "has no model.safetensors"),
        ("model.safetensors", lambda path: path.write_text("version https://git-lfs"), "damaged"),
        ("model.safetensors", lambda path: path.write_bytes(path.read_bytes()[:300]), "truncated"),
        ("model.safetensors", save(TABLE, "conv.weight"), "has no table of word pieces"),
        ("model.safetensors", save(TABLE[:3]), "does not match its table of 3"),
        ("model.safetensors", save(TABLE * np.nan), "holds NaN"),
        ("model.safetensors", save(TABLE.astype(np.int8)), "quantised to I8"),
    ],
)
def test_faults_are_named(write_model, filename, spoil, message):
    folder = write_model(PIECES, TABLE)
    spoil(folder / filename)
    with pytest.raises(HubError, match=message):
        PieceVectors.read(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pieces": b"a\0"}, "do not match their vectors"),
        ({"pieces": [0] * len(PIECES)}, "not bytes"),
        ({"spellings": b""}, "do not match their spellings"),
        ({"algorithm": "other"}, "no way to split"),
        ({"costs": np.zeros(1, np.float32)}, "do not match their vectors"),
        ({"costs": np.zeros(len(PIECES))}, "wrong types"),
        ({"costs": np.full(len(PIECES), -np.inf, np.float32)}, "absurdly high"),
        ({"costs": np.full(len(PIECES), np.nan, np.float32)}, "NaN"),
        ({"digits": np.zeros((len(PIECES), 0), np.int8)}, "do not match their vectors"),
        ({"exponents": np.full(len(PIECES), 127, np.int8)}, "absurdly long"),
    ],
)
def test_what_the_kernels_trust_is_checked(write_model, change, message):
    with pytest.raises(ValueError, match=message):
        replace(PieceVectors.read(write_model(PIECES, TABLE)), **change)


def test_an_unknown_normaliser_brings_a_warning(write_model):
    normalisers = [{"type": "Lowercase"}, {"type": "Transliterate"}]
    tokenizer = {
        "normalizer": {"type": "Sequence", "normalizers": normalisers},
        "model": {"continuing_subword_prefix": "##", "vocab": {"owl": 0, "##s": 1}},
    }
    with pytest.warns(DataWarning, match="tokenizer.json has the unknown normaliser 'Translit"):
        PieceVectors.read(write_model(PIECES, tokenizer=tokenizer))
