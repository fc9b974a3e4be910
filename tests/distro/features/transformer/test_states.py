import json
import os
import shutil
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from distrolearn import Tagger, TransformerStates, load
from distrolearn.features.hub import HubModel
from distrolearn.features.packing import pack
from distrolearn.features.transformer import pinned, store
from distrolearn.features.transformer.pinned import PinnedTransformer

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from distrolearn.features.transformer import hardware, loading  # noqa: E402

X = [["Owls", "hunt", "mice"], ["Cats", "sleep"]]
Y = [["N", "V", "N"], ["N", "V"]]
ROUNDING = 0.004  # Of float16, for states of up to 4.


@pytest.fixture
def network(transformer, monkeypatch):
    monkeypatch.setattr(loading, "best_precision", lambda device: torch.float32)
    return loading.load_network(HubModel(transformer))


@pytest.fixture
def folder(transformer, tmp_path):
    return Path(shutil.copytree(transformer, tmp_path / "bert"))


def naive_states(name, words, layers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    pieces = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    with torch.no_grad():
        hidden = transformers.AutoModel.from_pretrained(name)(**pieces, output_hidden_states=True)
    states = np.mean([hidden.hidden_states[layer][0].numpy() for layer in layers], 0)
    owners = np.array(pieces.word_ids(), float)
    return np.array([states[owners == word].mean(0) for word in range(len(words))])


def reconfigure(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_a_state_is_the_mean_of_pieces_in_the_middle_layers(network, transformer):
    expected = np.vstack([naive_states(transformer, words, [2]) for words in X])
    np.testing.assert_allclose(network.states([X[0], [], X[1]]), expected, atol=ROUNDING)


def test_a_long_sentence_is_read_in_windows(network):
    words = list("abcdefghijklmnopqrstuvwxyz" * 8)
    states = network.states([["first"], words])[1:]
    window, context = 60, 15
    first, last = network.states([words[:window]]), network.states([words[-window:]])
    np.testing.assert_allclose(states[: window - context], first[:-context], atol=ROUNDING)
    np.testing.assert_allclose(states[-context:], last[-context:], atol=ROUNDING)
    assert (states.std(1) > 0.5).all()


def test_every_word_gets_a_state(network):
    words = ["", "\u200b", "two words", "[SEP]", "鿐", "a." * 100_000]
    states = network.states([words])
    assert len(states) == len(words)
    assert (states.std(1) > 0.1).all()
    np.testing.assert_array_equal(network.states([["[SEP]"]]), network.states([["[ sep ]"]]))


def test_a_tokeniser_is_built_from_a_bare_vocabulary(network, folder):
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").unlink(missing_ok=True)
    with pytest.raises(ValueError, match="it has no tokeniser"):
        loading.load_network(HubModel(str(folder)))
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    rebuilt = loading.load_network(HubModel(str(folder)))
    np.testing.assert_array_equal(rebuilt.states(X), network.states(X))


@pytest.mark.parametrize(("has_it", "expected"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_needs_instructions_for_it(monkeypatch, has_it, expected):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(hardware, "get_host_cpu_features", lambda: {"avx512bf16": has_it})
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_it)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert hardware.best_device().type == "cuda"
    for device in ("cpu", "cuda"):
        assert hardware.best_precision(torch.device(device)) == getattr(torch, expected)


def test_states_that_outgrow_memory_go_to_disk_unchanged(transformer, treebank, monkeypatch):
    text = pack([*treebank(30)[0], [], ["\udc80"]])
    monkeypatch.setattr(store, "_WORDS_AT_ONCE", 20)
    tables = []
    for most_bytes in (1 << 20, 3000):
        monkeypatch.setattr(store, "_MOST_BYTES_IN_MEMORY", most_bytes)
        states = store.StateStore(PinnedTransformer.find(transformer))
        rows = states.rows(text)
        assert states.table.flags.owndata == (most_bytes > 3000)
        tables.append(states.table[rows])
    np.testing.assert_array_equal(*tables)


def test_the_gradient_of_repeated_rows_is_summed(transformer):
    _, batch = TransformerStates(transformer).learn(X, np.zeros(5, np.int32))
    features = batch.features["states"].take(np.array([3, 0, 3, 1]))
    values, _ = features.gather(np.eye(32))
    _, scatter = features.gather(np.ones((32, 2)))
    gradient = np.arange(8.0).reshape(4, 2)
    np.testing.assert_allclose(scatter(gradient).values, values.T @ gradient)


def test_a_repositorys_code_is_never_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()\n")
    reconfigure(folder, auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    Tagger(transformer=folder, epochs=1).fit(X, Y)
    reconfigure(folder, model_type="own")
    with pytest.raises(ValueError, match="own code is never run"):
        loading.load_network(HubModel(str(folder)))
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_hidden_layers": 9}, r"its weights lack encoder\.layer\.3"),
        ({"is_encoder_decoder": True}, "no plain encoder of text"),
        ({"vocab_size": 9}, "more pieces than its weights"),
    ],
)
def test_an_unsuitable_model_is_refused(folder, settings, message):
    reconfigure(folder, **settings)
    with pytest.raises(ValueError, match=f"cannot use the transformer .*{message}"):
        Tagger(transformer=folder).fit(X, Y)


def test_a_folder_may_move_but_not_change(folder, build_transformer, tmp_path, monkeypatch):
    Tagger(transformer=folder).fit(X, Y).save(tmp_path / "tagger.distro")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    folder.rename(elsewhere / "bert")

    def predict():
        pinned._network.cache_clear()
        return load(tmp_path / "tagger.distro").predict(X)

    with pytest.raises(ValueError, match=r"is missing: copy or link it .* as bert"):
        predict()
    monkeypatch.chdir(elsewhere)
    assert predict() == Y
    build_transformer(elsewhere / "bert", seed=1)
    with pytest.raises(ValueError, match="has other weights"):
        predict()


@pytest.mark.parametrize(
    ("filename", "old", "new"),
    [("tokenizer.json", '"a"', '"owl"'), ("config.json", '"gelu"', '"relu"')],
)
def test_a_folders_tokeniser_and_settings_may_not_change(folder, filename, old, new):
    tagger = Tagger(transformer=folder, epochs=1).fit(X, Y)
    path = folder / filename
    path.write_text(path.read_text().replace(old, new))
    pinned._network.cache_clear()
    with pytest.raises(ValueError, match="has other weights, settings or word pieces"):
        tagger.predict(X)


def test_a_model_that_needs_more_than_pieces_is_refused(folder):
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    config = transformers.XmodConfig(
        vocab_size=size, hidden_size=12, num_hidden_layers=1, intermediate_size=4
    )
    transformers.XmodModel(config).save_pretrained(folder)
    with pytest.raises(ValueError, match=r"cannot use the transformer .*language"):
        loading.load_network(HubModel(str(folder)))


def test_a_forked_process_leaves_its_parents_file_alone(transformer, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES_IN_MEMORY", 0)
    parent = store.StateStore(PinnedTransformer.find(transformer))
    first = parent.rows(pack(X[:1]))
    child = copy(parent)
    child._first_rows = dict(parent._first_rows)
    rows = parent.rows(pack(X[1:]))
    expected = parent.table[rows]

    monkeypatch.setattr(store, "os", SimpleNamespace(getpid=lambda: -1))
    child.rows(pack([["Bats", "fly"]]))
    np.testing.assert_array_equal(parent.table[rows], expected)
    np.testing.assert_array_equal(child.table[first], parent.table[first])


def test_loading_is_quiet_and_leaves_the_librarys_settings(transformer, capfd):
    logging = transformers.logging
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    loading.load_network(HubModel(transformer))
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before


@pytest.mark.skipif(not os.environ.get("DISTROLEARN_HUB"), reason="DISTROLEARN_HUB is not set")
def test_a_model_of_the_hub_tells_the_kind_of_unseen_words():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    kinds = {
        "ANIMAL": "dog cat horse cow sheep rabbit mouse pig wolf goat lion",
        "CITY": "paris london berlin madrid rome vienna moscow dublin tokyo lisbon chicago",
    }
    words = [(word, kind) for kind, listed in kinds.items() for word in listed.split()]
    sentences = [["i", "saw", word] for word, _ in words]
    tags = [["O", "O", kind] for _, kind in words]
    tagger = Tagger(transformer=name).fit(sentences[3:-3], tags[3:-3])
    unseen = sentences[:3] + sentences[-3:], tags[:3] + tags[-3:]
    assert tagger.score(*unseen) > Tagger().fit(sentences[3:-3], tags[3:-3]).score(*unseen)

    (encoder,) = tagger.model_.part_encoders_.values()
    assert len(encoder.transformer_.source.revision) == 40
    states = encoder.transformer_.network().states(X[:1])
    np.testing.assert_allclose(states, naive_states(name, X[0], [3, 4]), atol=0.2)
