"""Freezing a model: its file, its pickle, and its answers to some questions.

A question is a Python expression in which `model` is the model, `np` numpy and `pd` pandas.
"""

import gzip
import json
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_classes import OWN_CLASSES

from distrolearn import load
from distrolearn.storage.serialising import Reader, Writer

FOLDER = Path(__file__).resolve().parent / "frozen"
TOLERANCE = 1e-3  # Processors round differently, by far less than this.
NOISE = 1e-3  # The share by which weights are shaken, to find answers that hang on a near-tie.
SHAKES = 10


def answer(model, question):
    """As JSON holds it."""
    return _plain(eval(question, {"model": model, "np": np, "pd": pd}))


def approx(expected, tolerance=TOLERANCE):
    """Equals an answer that differs only a little, and only in its floats."""
    if isinstance(expected, list):
        return [approx(item, tolerance) for item in expected]
    if isinstance(expected, dict):
        return {key: approx(item, tolerance) for key, item in expected.items()}
    if isinstance(expected, float):
        return pytest.approx(expected, rel=tolerance, abs=tolerance)
    return expected


def is_frozen(name):
    return (FOLDER / f"{name}.json").exists()


def freeze(name, model, questions):
    """Write the three files, unless they would not serve on another machine."""
    answers = {question: answer(model, question) for question in questions}
    pickled = pickle.dumps(model)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.distro")
        model.save(path)
        saved = path.read_bytes()
        reopened = load(path, parts=OWN_CLASSES)

    for folder in (FOLDER.parent, Path.home(), Path(tempfile.gettempdir())):
        assert f"{folder}/".encode() not in saved + pickled, f"{name} holds a path in {folder}"
    for opened in (reopened, pickle.loads(pickled)):
        for question, expected in answers.items():
            assert answer(opened, question) == approx(expected), f"{name} loses {question}"
    for seed in range(SHAKES):
        shaken = _shaken(model, seed)
        for question, expected in answers.items():
            is_stable = answer(shaken, question) == approx(expected, 100 * NOISE)
            assert is_stable, f"{name} nearly ties on {question}"

    (FOLDER / f"{name}.distro").write_bytes(saved)
    (FOLDER / f"{name}.pickle.gz").write_bytes(gzip.compress(pickled, mtime=0))
    lines = [f" {json.dumps(question)}: {json.dumps(own)}" for question, own in answers.items()]
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _plain(value):
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case set() | frozenset():
            return _plain(sorted(value))
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return float(f"{value:.6g}")
        case None | int() | str():
            return value
    raise TypeError(f"ask for the fields of this {type(value).__name__}, which JSON cannot hold")


def _shaken(model, seed):
    """A copy with noise in every array of floats."""
    generator = np.random.default_rng(seed)

    class Shaking(Reader):
        def read(self, node):
            value = super().read(node)
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                value *= generator.uniform(1 - NOISE, 1 + NOISE, value.shape)
            return value

    others = []
    writer = Writer(others)
    node = writer.write(model)
    return Shaking(writer.tensors, {}, others).read(node)
