"""The model file: what it keeps, and that no file gives anything but a model or our error."""

import copy
import json
import os
import pickle
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

from distrolearn import (
    Boundary,
    Chain,
    Constraint,
    Emission,
    FactorGraph,
    LabelSet,
    Model,
    ModelFileError,
    Stage,
    Tagger,
    TensorProduct,
    Transition,
    Wiring,
    load,
)
from distrolearn.storage import model_file as storage

WORDS = [["Ada", "met", "Émile", "Borel"], ["She", "wrote"], ["Ada"]] * 2
TAGS = [["B-PER", "O", "B-PER", "I-PER"], ["O", "O"], ["B-PER"]] * 2
DICTS = [[{"w": w, "verb": s[-1], "v": np.array([len(w), 1.0])} for w in s] for s in WORDS]


class Skip(TensorProduct):
    def __init__(self, distance, extra=None):
        super().__init__(["label", "label"])
        self.distance, self.extra = distance, extra

    def wire(self, batch):
        return Wiring(batch.windows((-self.distance, 0)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def saved(folder):
    """Each kind's model, inputs and file."""
    parts = [
        Emission(),
        Emission(features="dense"),
        TensorProduct(given="verb"),
        Transition(order=2),
        Constraint([("O", "I-PER")]),
        Boundary(["I-PER"], at="start", weight="learned"),
    ]
    labels = {"label": LabelSet(dim=3, compose=True)}
    model = Model(parts, Chain(order=2, candidates=2), labels=labels, stages=[Stage(epochs=2)])
    found = {}
    for name, own, X in (("model", model, DICTS), ("tagger", Tagger(epochs=2), WORDS)):
        own.fit(X, TAGS).save(folder / name)
        found[name] = own, X, folder / name
    return found


def opened(path):
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["distrolearn"])
        return json.loads(header["content"]), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118


def sealed(path, document, tensors, **header):
    """A file whose checksum is right, whatever it holds."""
    content = json.dumps(document)
    header = {
        "version": 1,
        "sha256": storage._checksum(content, tensors),
        "content": content,
    } | header
    save_file(tensors, path, {"distrolearn": json.dumps(header)})
    return path


@pytest.mark.parametrize("kind", ["model", "tagger"])
def test_a_loaded_model_predicts_and_saves_the_same(saved, kind, tmp_path):
    model, X, path = saved[kind]
    loaded = load(path)
    assert type(loaded) is type(model)
    assert loaded.predict(X) == model.predict(X)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.frozensets(st.text())
        | st.dictionaries(st.text() | st.integers() | st.sampled_from(["class", "array"]), inner)
    ),
    max_leaves=8,
)


@given(VALUES)
def test_plain_values_come_back_as_they_were(folder, value):
    storage.write(folder / "value", value)
    assert storage.read(folder / "value") == value


@pytest.mark.parametrize(
    "array",
    [
        np.array(1.5),
        np.zeros((0, 3), np.float32),
        np.array([0.1, 1e30, -np.inf], np.float32),
        np.array([0.5, -2], np.float32),
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        np.array([2**64 - 1], np.uint64),
        np.array([True, False]),
    ],
    ids=repr,
)
def test_arrays_come_back_as_they_were(tmp_path, array):
    storage.write(tmp_path / "array", array)
    found = storage.read(tmp_path / "array")
    assert (found.dtype.name, found.shape) == (array.dtype.name, array.shape)
    assert np.array_equal(found, array)


@pytest.mark.parametrize("shape", [(20_000,), (20_000, 1)])
def test_single_weights_with_one_exponent_take_a_byte_each(tmp_path, shape):
    weights = np.random.default_rng(0).integers(-127, 128, shape).astype(np.float32) / 64
    storage.write(tmp_path / "bytes", weights)
    assert np.array_equal(storage.read(tmp_path / "bytes"), weights)
    assert (tmp_path / "bytes").stat().st_size < 1.1 * weights.size

    weights[-1] = 1 / 1024
    storage.write(tmp_path / "finer", weights)
    assert np.array_equal(storage.read(tmp_path / "finer"), weights)


def test_names_that_overfill_the_header_lie_among_the_tensors(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_MOST_HEADER_BYTES", 2000)
    names = [f'"ñ{index}"' for index in range(100)]  # They would fit, but for their escapes.
    storage.write(tmp_path / "model", [names, np.arange(3)])
    assert int.from_bytes((tmp_path / "model").read_bytes()[:8], "little") < 2000
    assert storage.read(tmp_path / "model")[0] == names
    assert storage.from_bytes(storage.to_bytes(names)) == names
    with pytest.raises(ValueError, match="cannot list 31 separate arrays"):
        storage.to_bytes([np.arange(size) for size in range(30)])


def test_a_users_part_loads_only_when_it_is_handed_over(tmp_path):
    path = tmp_path / "model"
    model = Model([Emission(), Skip(2, np.arange(3))], FactorGraph()).fit(WORDS, TAGS)
    model.save(path)
    assert __name__.encode() not in path.read_bytes()
    with pytest.raises(ModelFileError, match=r"load\(path, parts=\[Skip\]\)"):
        load(path)
    loaded = load(path, parts=[Skip])
    assert (loaded.parts[1].distance, loaded.parts[1].extra.tolist()) == (2, [0, 1, 2])
    assert loaded.predict_marginals(WORDS) == model.predict_marginals(WORDS)
    with pytest.raises(ValueError, match="is no class"):
        load(path, parts=[Skip(2)])
    with pytest.raises(ValueError, match="two classes named Skip"):
        load(path, parts=[Skip, type("Skip", (), {})])


def test_a_users_class_may_share_a_name_with_ours(tmp_path):
    own = type("Emission", (Emission,), {})
    Model([Emission(), own()], Chain()).fit(WORDS, TAGS).save(tmp_path / "model")
    assert list(map(type, load(tmp_path / "model", parts=[own]).parts)) == [Emission, own]


class Passing(Emission):
    def __init__(self, **options):
        super().__init__(**options)


@dataclass
class Setting:
    value: object


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (Setting(lambda word: word), "never code"),
        (Setting(np.tanh), "never code"),
        (Setting(re.compile("a")), "never code"),
        (Setting(Emission), "never code"),
        (Passing(rate=2), r"takes \*\*options"),
    ],
)
def test_what_could_not_be_loaded_is_not_saved_and_the_old_file_stays(tmp_path, value, message):
    (tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match=message):
        storage.write(tmp_path / "model", value)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_leaves_the_old_file_whole(saved, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        saved["model"][0].save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_each_refusal_names_the_file_and_the_cause(saved, tmp_path):
    path, whole = tmp_path / "bad", saved["model"][2].read_bytes()
    document, tensors = opened(saved["model"][2])
    cases = [
        ("is empty", lambda: path.write_bytes(b"")),
        ("not a distrolearn model", lambda: path.write_bytes(pickle.dumps(WORDS))),
        ("another safetensors file", lambda: save_file({"w": np.ones(2)}, path)),
        ("truncated", lambda: path.write_bytes(whole[:-1])),
        ("checksum", lambda: path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))),
        ("checksum", lambda: path.write_bytes(whole.replace(b"I-PER", b"I-LOC"))),
        ("format 2.*upgrade", lambda: sealed(path, document, tensors, version=2, sha256=None)),
        ("no class 'system'", lambda: sealed(path, document | {"class": "system"}, tensors)),
        ("holds a list, not a model", lambda: sealed(path, [], {})),
        ("not valid", lambda: sealed(path, document | {"fitted": {}}, tensors)),
        ("no fitted attribute", lambda: sealed(path, document | {"fitted": {"fit": 1}}, tensors)),
    ]
    for message, damage in cases:
        damage()
        with pytest.raises(ModelFileError, match=f"^{re.escape(str(path))}: .*{message}"):
            load(path)


@pytest.mark.parametrize(
    "change", [lambda a: a[:-1], lambda a: a * np.nan, lambda a: a.astype(float)]
)
def test_each_weight_is_checked(saved, tmp_path, change):
    for key, array in saved["model"][0].weights_.items():
        model = copy.copy(saved["model"][0])
        model.weights_ = model.weights_ | {key: change(array)}
        model.save(tmp_path / "model")
        with pytest.raises(ModelFileError, match=key):
            load(tmp_path / "model")


@given(st.binary(), st.booleans())
def test_any_bytes_are_refused(folder, data, framed):
    if framed:
        data = (len(data) + 1).to_bytes(8, "little") + b"{" + data
    (folder / "bytes").write_bytes(data)
    with pytest.raises(ModelFileError):
        load(folder / "bytes")


@given(st.randoms(use_true_random=True))
def test_a_truncated_or_altered_file_is_refused(saved, folder, random):
    whole = saved["model"][2].read_bytes()
    place = random.randrange(len(whole))
    (folder / "cut").write_bytes(whole[:place])
    with pytest.raises(ModelFileError):
        load(folder / "cut")
    altered = bytearray(whole)
    altered[place] ^= random.randrange(1, 256)
    (folder / "altered").write_bytes(altered)
    with suppress(ModelFileError):  # What still loads, such as other padding, is the same model.
        load(folder / "altered").save(folder / "altered")
        assert (folder / "altered").read_bytes() == whole


WRONG_VALUES = [
    None,
    True,
    -1,
    0,
    2,
    10**12,
    0.5,
    "",
    "label",
    [],
    [0],
    {"tuple": []},
    {"dict": []},
]
WRONG_ARRAYS = [
    lambda array: array[:-1],
    lambda array: array[None],
    lambda array: np.concatenate([array, array]),
    lambda array: np.zeros_like(array),
    lambda array: np.full(array.shape, -1).astype(array.dtype),
    lambda array: np.full(array.shape, 30_000).astype(array.dtype),
]


def places(node):
    """Every (container, key) in a JSON document."""
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def forge(path, target, random):
    document, tensors = opened(path)
    if random.random() < 0.25:
        name = random.choice(sorted(tensors))
        tensors[name] = np.ascontiguousarray(random.choice(WRONG_ARRAYS)(tensors[name]))
    else:
        (node, key), (other, its_key) = random.choices(list(places(document)), k=2)
        node[key] = random.choice([*WRONG_VALUES, copy.deepcopy(other[its_key])])
        if random.random() < 0.1:
            del node[key]
    return sealed(target, document, tensors)


@settings(max_examples=250)
@given(st.sampled_from(["model", "tagger"]), st.randoms(use_true_random=True))
def test_wrong_contents_under_a_right_checksum_never_crash(saved, folder, kind, random):
    _, X, path = saved[kind]
    try:
        model = load(forge(path, folder / "forged", random))
    except ModelFileError:
        return
    with suppress(ValueError):  # It may be a sound model of other inputs.
        assert list(map(len, model.predict(X))) == list(map(len, X))


def test_an_estimator_has_scikit_learns_settings():
    tagger = Tagger(seed=3)
    assert repr(tagger) == "Tagger(seed=3)"
    assert Tagger(**tagger.set_params(dim=5).get_params()).get_params() == tagger.get_params()
    with pytest.raises(ValueError, match="no setting 'size'"):
        tagger.set_params(size=5)
    with pytest.raises(ValueError, match="not trained"):
        tagger.save("nowhere")
