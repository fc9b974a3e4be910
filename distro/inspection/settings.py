"""A model's settings as JSON values."""

import os
from collections.abc import Mapping, Sized

import numpy as np

from distrolearn.base.types import Report
from distrolearn.estimators.base import Estimator
from distrolearn.features.gazetteers.encoder import Gazetteer
from distrolearn.features.vector_mappings import KeyedVectors
from distrolearn.features.vectors import WordVectors
from distrolearn.inspection.chosen_settings import settings_used
from distrolearn.model import Model
from distrolearn.storage.serialising import arguments_of

_OF_A_MODEL = ("learner", "stages", "dropout", "seed", "dtype")  # The report has the rest already.
_MOST_ITEMS = 50  # A part may hold a whole gazetteer.


def settings_of(model: Estimator | Model) -> Report:
    """The settings that it was trained with. An object among them shows its class and its own."""
    if isinstance(model, Estimator):
        return {name: _as_json(value) for name, value in settings_used(model).items()}
    return {name: _as_json(getattr(model, name)) for name in _OF_A_MODEL}


def _as_json(value: object) -> object:
    match value:
        case np.generic() | np.ndarray():
            return _as_json(value.tolist())
        case None | str() | int() | float():
            return value
        case bytes():
            return f"{len(value):,} bytes"
        case os.PathLike():
            return os.fspath(value)
        case Gazetteer():
            return {type(value).__name__: _as_json(_abridged(value.lists.names))}
        case WordVectors():
            return f"{len(value.vectors) - 1:,} words"
        case KeyedVectors():
            return f"{len(value.index_to_key):,} words"
        case Mapping() if len(value) > _MOST_ITEMS:
            return _abridged(value)
        case Mapping():
            return {str(key): _as_json(_abridged(item)) for key, item in value.items()}
        case list() | tuple() | range():
            return [_as_json(item) for item in value]
        case set() | frozenset():
            return _as_json(sorted(value, key=repr))
    arguments = {name: _abridged(item) for name, item in arguments_of(value).items()}
    return {type(value).__name__: _as_json(arguments)}


def _abridged(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        return argument if argument.size <= _MOST_ITEMS else f"an array {argument.shape}"
    if isinstance(argument, str | bytes) or not isinstance(argument, Sized):
        return argument
    return argument if len(argument) <= _MOST_ITEMS else f"{len(argument):,} items"
