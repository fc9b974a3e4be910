"""Opening a saved model of any kind."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from distrolearn.base.errors import ModelFileError
from distrolearn.estimators.base import Estimator
from distrolearn.model import Model
from distrolearn.storage import model_file as storage


def load(path: str | PathLike[str], *, parts: Iterable[type] = ()) -> Any:
    """Open a saved model of any kind.

    Args:
        parts: Your own classes that the model uses, since a file never names code to import.

    Raises:
        ModelFileError: if the file is truncated, altered, foreign or from a newer release.
    """
    model = storage.read(path, parts)
    if not isinstance(model, Estimator | Model):
        if isinstance(model, dict) and "identity" in model:
            raise ModelFileError(f"{path}: this is a checkpoint, not a model: use it with --resume")
        raise ModelFileError(f"{path}: it holds a {type(model).__name__}, not a model")
    return model
