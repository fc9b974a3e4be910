"""Opening a saved model of any kind."""

from collections.abc import Iterable
from typing import Any

from distrolearn.base.errors import ModelFileError
from distrolearn.base.types import PathLike
from distrolearn.estimators.base import Estimator
from distrolearn.learning.callbacks import is_checkpoint
from distrolearn.model import Model
from distrolearn.storage import model_file


def load(path: PathLike, *, parts: Iterable[type] = ()) -> Any:
    """Open a saved model of any kind.

    Args:
        parts: Your own classes that the model uses, since a file never names code to import.

    Raises:
        ModelFileError: if the file is truncated, altered, foreign or from a newer release.
    """
    model = model_file.read(path, parts)
    if is_checkpoint(model):
        raise ModelFileError(f"{path}: this is a checkpoint, not a model: resume training from it")
    if not isinstance(model, Estimator | Model):
        raise ModelFileError(f"{path}: it holds a {type(model).__name__}, not a model")
    return model
