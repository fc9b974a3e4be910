"""Models that a release saved must open in every later one. Never regenerate these files."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from distrolearn import load
from distrolearn.datasets import family_tree
from distrolearn.storage import model_file

FOLDER = Path(__file__).parent / "saved" / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def tuples(value):
    return tuple(map(tuples, value)) if isinstance(value, list) else value


# JSON has neither tuples nor arrays.
RESTORE = {
    "classifier-matrix": np.array,
    "hlre": lambda X: list(map(tuples, X)),
    "lre": lambda X: list(map(tuples, X)),
    "tagger-inputs": lambda X: [list(map(tuple, sentence)) for sentence in X],
    "tagger-own-features": lambda X: [[(own, np.array(v)) for own, v in tokens] for tokens in X],
}


def test_every_saved_model_has_its_predictions():
    assert {path.stem for path in FOLDER.glob("*.distro")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_predicts_as_it_did_and_saves_again(name, tmp_path):
    X = RESTORE.get(name, list)(EXPECTED[name]["X"])
    model = load(FOLDER / f"{name}.distro")
    model.save(tmp_path / "again.distro")
    for opened in (model, load(tmp_path / "again.distro")):
        assert json.loads(json.dumps(list(opened.predict(X)), default=str)) == EXPECTED[name]["y"]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickle_of_the_first_release_opens_as_its_model_file_does(name):
    """That release pickled attributes, under the import paths of its day."""
    pickled = gzip.decompress((FOLDER.parent / "pickles-1" / f"{name}.pickle.gz").read_bytes())
    model, from_file = pickle.loads(pickled), load(FOLDER / f"{name}.distro")
    X = RESTORE.get(name, list)(EXPECTED[name]["X"])
    assert list(model.predict(X)) == list(from_file.predict(X))
    assert model_file.digest(model) == model_file.digest(from_file)


def test_a_saved_lre_filters_its_ranks_by_its_training_facts():
    model = load(FOLDER / "lre.distro")
    aunts = [("Colin", "aunt", "Margaret"), ("Colin", "aunt", "Jennifer")]
    for fact in aunts:
        assert model.evaluate([fact]) == model.evaluate([fact], known=family_tree())


@pytest.mark.parametrize("name", [name for name in EXPECTED if "first" in EXPECTED[name]])
def test_a_saved_tagger_gives_the_same_probabilities(name):
    X = RESTORE.get(name, list)(EXPECTED[name]["X"])
    marginals = load(FOLDER / f"{name}.distro").predict_marginals(X)
    assert marginals[0][0] == pytest.approx(EXPECTED[name]["first"], abs=1e-4)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"model"}))
def test_an_estimator_of_the_first_release_is_quiet_and_has_its_history(name):
    estimator = load(FOLDER / f"{name}.distro")
    assert estimator.verbose is False
    assert estimator.history_[0]["epoch"] == 1
