"""What `distrolearn compile` does for a model, for a model and a file, and for no model."""

import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from distrolearn.deploying.predicting import predict_file, predict_in_every_way
from distrolearn.deploying.ready_made import ready_made_models
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.features.hub import HubError
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for, as_runnable
from distrolearn.loading import load
from distrolearn.model import Model

_MOST_INSTANCES = 1000


def compile_for_model(model: Estimator | Model) -> None:
    """All that predicting with it needs."""
    try:
        predict_in_every_way(model)
    except HubError:  # No other input would help.
        raise
    except ValueError as error:
        raise ValueError(
            f"made-up input does not suit this model ({error}): name a file that does with "
            "--input, or else call its predict from Python when you build the image"
        ) from error


def compile_for_file(model: Estimator | Model, path: Path, encoding: str) -> None:
    """What predicting this file needs: as a file, as a list, and an instance at a time."""
    predict_file(model, path, encoding=encoding)
    instances = adapter_for(model, ReadOptions(encoding=encoding)).read_instances(str(path))
    if isinstance(model, Estimator):
        model = as_runnable(model)
    # An instance of a pipeline's is a whole chunk.
    X = list(islice(instances, 1 if isinstance(model, Pipeline) else _MOST_INSTANCES))
    for call in (X, X[:1]):
        model.predict(call)  # type: ignore[union-attr]  # Each that has an adapter has this.


def compile_for_all(progress: Callable[[str], object]) -> None:
    """What the ready-made models need to train with their default settings, and to predict."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.distro")
        done = set()
        for name, model in ready_made_models():
            model.save(path)
            # To numba, a loaded model's arrays may be of other types than a new one's.
            predict_in_every_way(model)
            predict_in_every_way(load(path))
            if name not in done:
                progress(f"Ready for {name}.")
            done.add(name)
