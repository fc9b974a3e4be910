"""Which adapter runs which model.

Nothing is listed here. The kind "tagger" has the estimator `estimators.tagger.estimator.Tagger`
and the adapter `files.tagger.TaggerAdapter`, and so it is with each of `estimators.KINDS`. One of
`estimators.STAGES` runs as a pipeline of that stage alone.
"""

from collections.abc import Collection
from importlib import import_module

from distrolearn.estimators import KINDS, STAGES
from distrolearn.estimators.base import Estimator
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.model import Model
from distrolearn.storage.classes import is_built_in


def adapter_for(model: Estimator | Model, options: ReadOptions) -> FileAdapter:
    """The adapter of a plain `Model`, of a ready-made one, or of a subclass of either."""
    if isinstance(model, Model):
        from distrolearn.files.model.choosing import adapter_type

        return adapter_type(model)(model, options)
    model = as_runnable(model)
    kind = kind_of(model)
    if kind is None:
        subject = type(model).__name__
        if not is_built_in(type(model)):
            subject += " is your own estimator, which"
        raise ValueError(f"{subject} reads no files: use it from Python")
    if getattr(model, "recognizer_", None) is not None and kind == "pipeline":
        from distrolearn.files.entities.adapter import EntityAdapter

        return EntityAdapter(model, options)  # type: ignore[arg-type]
    return adapter_class(kind)(model, options)


def as_runnable(model: Estimator) -> Estimator:
    """The model itself, or a pipeline of it alone if it is one of `STAGES`."""
    stage = _among(STAGES, model)
    if stage is None:
        return model
    from distrolearn.estimators.pipeline.estimator import Pipeline

    return Pipeline.from_stages(**{stage: model})  # type: ignore[arg-type]


def kind_of(model: Estimator | Model) -> str | None:
    """The kind of ready-made model that this is or extends, if any."""
    return _among(KINDS, model)


def _among(kinds: Collection[str], model: Estimator | Model) -> str | None:
    for base in type(model).__mro__:
        kind = base.__name__.lower()
        if kind in kinds and is_built_in(base):
            return kind
    return None


def estimator_class(kind: str) -> type[Estimator]:
    """The estimator of one of `KINDS`."""
    members = vars(import_module(f"distrolearn.estimators.{kind}.estimator"))
    classes = {name.lower(): value for name, value in members.items() if isinstance(value, type)}
    found: type[Estimator] = classes[kind]
    return found


def adapter_class(kind: str) -> type[FileAdapter]:
    """The adapter of one of `KINDS`."""
    module = import_module(f"distrolearn.files.{kind}")
    found: type[FileAdapter] = getattr(module, f"{estimator_class(kind).__name__}Adapter")
    return found
