"""The import paths of the first release."""

import importlib
import importlib.util
import subprocess
import sys

import pytest

import distrolearn
from distrolearn import aliases


@pytest.mark.parametrize("old", aliases._NAMES)
def test_each_moved_name_is_found(old):
    module, _, name = old.rpartition(".")
    assert getattr(importlib.import_module(f"distrolearn.{module}"), name) is not None


@pytest.mark.parametrize(("old", "new"), aliases._MODULES.items())
def test_each_old_module_has_the_names_of_its_successor(old, new):
    if new.startswith("inference.gpu"):  # Importing these needs the "cuda" extra.
        assert importlib.util.find_spec(f"distrolearn.{new}")
        return
    successor = importlib.import_module(f"distrolearn.{new}")
    own = [
        k for k, v in vars(successor).items() if getattr(v, "__module__", "") == successor.__name__
    ]
    module = importlib.import_module(f"distrolearn.{old}")
    assert all(hasattr(module, name) for name in own)
    assert not hasattr(module, "no_such_name")


def test_an_old_path_gives_todays_class_in_a_fresh_process():
    script = (
        "from distrolearn.storage import read, model_file\n"
        "from distrolearn.inference.chain import Decoder, viterbi\n"
        "from distrolearn.tagging.tagger import Tagger\n"
        "import distrolearn\n"
        "assert Tagger is distrolearn.Tagger and read is model_file.read\n"
        "assert Decoder is viterbi.Decoder\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_module_that_kept_its_path_can_still_be_run():
    spec = importlib.util.find_spec(f"{distrolearn.__name__}.core.batch")
    assert spec.loader.get_code(spec.name).co_filename.endswith("batch.py")
