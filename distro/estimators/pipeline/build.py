"""How a pipeline's settings become its stages, and how any stage is trained."""

import copy
import inspect
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from distrolearn.base.validation import plain
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.learning.callbacks import Monitor
from distrolearn.storage.classes import is_built_in
from distrolearn.storage.serialising import arguments_of, fitted_attributes


class Predicts(Protocol):
    """All that a stage must have. What it takes and gives depends on its place."""

    def predict(self, X: Any, /) -> Any:
        """One result for each item of X."""


StageSetting: TypeAlias = Predicts | Literal["auto"] | None

_BUILT_IN_KINDS = {
    "tokenizer": ("Tokenizer", "PlainTokenizer"),
    "tagger": ("Tagger",),
    "lemmatizer": ("Lemmatizer",),
    "parser": ("Parser",),
    "recognizer": ("Tagger",),
}


class Stages(NamedTuple):
    """Trained stages, in the order in which they run."""

    tokenizer: Predicts | None = None
    tagger: Predicts | None = None
    lemmatizer: Predicts | None = None
    parser: Predicts | None = None
    recognizer: Predicts | None = None

    @property
    def fill_columns(self) -> bool:
        """Whether any gives words their tags, lemmas or heads."""
        return any(stage is not None for stage in (self.tagger, self.lemmatizer, self.parser))


def checked_stage(name: str, setting: Any) -> StageSetting:
    """Refuse what cannot be this stage, before any work."""
    setting = plain(setting)
    if setting is None:
        return None
    if isinstance(setting, str) and setting == "auto":
        return "auto"
    if isinstance(setting, type):
        raise ValueError(f"{name} must be an object, not a class: write {setting.__name__}()")
    method = "predict_spans" if name == "recognizer" else "predict"
    if not callable(getattr(setting, method, None)):
        raise ValueError(
            f'{name} must be "auto", None or an object with a {method} method, not {setting!r:.60}'
        )
    kind = type(setting).__name__
    if is_built_in(type(setting)) and kind not in (*_BUILT_IN_KINDS[name], "Model"):
        raise ValueError(f"{name} cannot be a {kind}")
    if isinstance(setting, Tagger):
        _check_tagger(name, setting)
    stage: Predicts = setting
    return stage


def _check_tagger(name: str, tagger: Tagger) -> None:
    if name == "tagger" and tagger.context:
        raise ValueError("in a pipeline only the recognizer reads context: give a tagger without")
    if name != "recognizer":
        return
    for method in ("fit", "predict_spans"):
        if tagger.context and "documents" not in keywords_of(tagger, method):
            kind = type(tagger).__name__
            raise ValueError(f"with context, {kind}.{method} must take documents and pass them on")
    if is_ready(tagger):
        tagger.predict_spans([])  # It says so if its tags mark no spans.


def is_ready(stage: object) -> bool:
    """Whether a stage is used as it is: it has no `fit`, or is trained by scikit-learn's signs."""
    if isinstance(stage, str):
        return False
    if hasattr(stage, "__sklearn_is_fitted__"):
        return bool(stage.__sklearn_is_fitted__())
    return not hasattr(stage, "fit") or not all(
        map(_is_placeholder, fitted_attributes(stage).values())
    )


def is_thread_safe(stage: object) -> bool:
    """Whether several threads may call its `predict` at once."""
    return stage is None or is_built_in(type(stage)) or getattr(stage, "thread_safe", False)


def check_learning_is_saved(stage: object) -> None:
    """Refuse a trained stage of the user's whose file would silently lack what it has learned."""
    if fitted_attributes(stage):
        return
    if others := getattr(stage, "__dict__", {}).keys() - arguments_of(stage).keys():
        name = min(others)
        raise ValueError(
            f"cannot save {type(stage).__name__}: keep what its fit learns in attributes that end "
            f"in _, such as self.{name.strip('_')}_ in place of self.{name}"
        )


def untrained_copy(stage: object) -> Any:
    """What is trained in a stage's place, so that the user's object stays as it was."""
    return copy.deepcopy(stage)


def fit_stage(
    stage: Any, data: tuple[Any, ...], dev: object, monitor: Monitor, jobs: int = 1, **more: object
) -> None:
    """Call its `fit` with those of `dev`, `monitor` and the further keywords that it takes.

    A built-in stage gets the threads for this call only, so that its file is the same for any.
    """
    keywords = keywords_of(stage, "fit")
    options = {"dev": dev, "monitor": monitor, **more}
    options = {name: value for name, value in options.items() if name in keywords}
    lends_threads = is_built_in(type(stage)) and getattr(stage, "n_jobs", 1) is None
    if lends_threads:
        stage.n_jobs = jobs
    try:
        stage.fit(*data, **options)
    finally:
        if lends_threads:
            stage.n_jobs = None


def keywords_of(stage: object, method: str) -> set[str]:
    """Those that a method names. With `**kwargs`, also those of the one that it overrides."""
    inherited = [vars(base)[method] for base in type(stage).__mro__ if method in vars(base)]
    keywords: set[str] = set()
    for function in filter(callable, [getattr(stage, method), *inherited]):
        parameters = inspect.signature(function).parameters
        keywords.update(parameters)
        if not any(own.kind == own.VAR_KEYWORD for own in parameters.values()):
            break
    return keywords


def tokenise(tokenizer: Any, texts: list[str], lines: bool) -> object:
    """Call its `predict`, which need not know of `lines` unless that is asked for."""
    if not lines:
        return tokenizer.predict(texts)
    parameters = inspect.signature(tokenizer.predict).parameters
    takes_any_keyword = any(own.kind == own.VAR_KEYWORD for own in parameters.values())
    if "lines" not in parameters and not takes_any_keyword:
        raise ValueError(
            f"lines needs a tokenizer whose predict takes it: {type(tokenizer).__name__}'s does not"
        )
    return tokenizer.predict(texts, lines=True)


def _is_placeholder(value: object) -> bool:
    """Whether it is what a constructor may set an attribute to, for `fit` to fill."""
    return value is None or (isinstance(value, dict | list | set) and not value)
