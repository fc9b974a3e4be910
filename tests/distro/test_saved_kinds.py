"""Every kind of model is frozen in `saved/frozen`, and must answer as it did. Never regenerate."""

import gzip
import io
import json
import pickle
import re
from importlib import import_module
from inspect import isabstract
from pathlib import Path

import pytest
from safetensors import safe_open

import distrolearn
from distrolearn import catalogue, load
from distrolearn.storage import model_file

SAVED = Path(__file__).parent / "saved"
FROZEN = SAVED / "frozen"
NAMES = sorted(path.stem for path in FROZEN.glob("*.json"))

NEVER_IN_A_MODEL = {
    *("ApproximationWarning", "Interrupted", "ModelFileError"),
    *("Batch", "DenseFeatures", "Document", "SparseFeatures", "Target"),  # Data.
    *("Graph", "Operands", "Parameter", "Table", "Wiring"),  # What parts take and give.
    *("Estimator", "Fitting", "Monitor"),
}


@pytest.fixture
def freezing(monkeypatch):
    """The module. Pickles find `own_classes` beside it, and a model its transformer's folder."""
    monkeypatch.syspath_prepend(SAVED)
    monkeypatch.chdir(FROZEN)
    return import_module("freezing")


def check_answers(name, model, freezing):
    if "transformer" in name:
        pytest.importorskip("torch")
        pytest.importorskip("transformers")
    answers = json.loads((FROZEN / f"{name}.json").read_text(encoding="utf-8"))
    for question, expected in answers.items():
        assert freezing.answer(model, question) == freezing.approx(expected), question


def classes_in(path):
    with safe_open(path, "numpy") as file:
        content = json.loads(file.metadata()["distrolearn"])["content"]
    return set(re.findall(r'\{"class": "(\w+)"', content))


def test_every_class_that_a_file_may_name_is_in_a_frozen_model():
    """If not, add a recipe to `saved/recipes.py`, and run that file."""
    names = {*distrolearn.__all__, *catalogue._UNEXPORTED, *catalogue._NAMESAKES}
    classes = {name: catalogue.stored_class(name) for name in names}
    storable = {name for name, kind in classes.items() if kind and not isabstract(kind)}
    frozen = set().union(*map(classes_in, SAVED.glob("*/*.distro")))
    assert storable - frozen - NEVER_IN_A_MODEL == set()


def test_every_recipe_is_frozen(freezing):
    assert sorted(import_module("recipes").RECIPES) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_frozen_model_opens_whole_and_answers_as_it_did(name, freezing, tmp_path):
    from_file = load(FROZEN / f"{name}.distro", parts=freezing.OWN_CLASSES)
    from_file.save(tmp_path / "again.distro")
    again = load(tmp_path / "again.distro", parts=freezing.OWN_CLASSES)
    from_pickle = pickle.loads(gzip.decompress((FROZEN / f"{name}.pickle.gz").read_bytes()))
    assert model_file.digest(again) == model_file.digest(from_file)
    assert model_file.digest(from_pickle) == model_file.digest(from_file)

    for model in (from_file, from_pickle):
        check_answers(name, model, freezing)


@pytest.mark.parametrize("name", NAMES)
def test_a_used_subclass_pickles_no_cache_or_inner_module(name, freezing, monkeypatch):
    """A later release could not otherwise move a class, or change what it caches."""
    model = load(FROZEN / f"{name}.distro", parts=freezing.OWN_CLASSES)
    model.__class__ = type("Subclass", (type(model),), {"__module__": freezing.__name__})
    monkeypatch.setattr(freezing, "Subclass", type(model), raising=False)
    check_answers(name, model, freezing)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            is_untrained_stage = name in ("Parser", "Tagger")
            assert name == "from_bytes" or is_untrained_stage or "distrolearn" not in module
            return super().find_class(module, name)

    check_answers(name, Unpickler(io.BytesIO(pickle.dumps(model))).load(), freezing)


def test_a_document_within_a_model_is_pickled_whole_and_refused_by_save(tmp_path):
    pipeline = load(FROZEN / "pipeline.distro")
    (pipeline.example_,) = pipeline.predict(["Owls hunt."])
    pipeline.example = pipeline.example_
    opened = pickle.loads(pickle.dumps(pipeline))
    for document in (opened.example, opened.example_):
        assert document.to_conllu() == pipeline.example.to_conllu()
    with pytest.raises(ValueError, match="cannot save a Document"):
        pipeline.save(tmp_path / "model.distro")
