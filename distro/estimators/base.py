"""What the ready-made models share: scikit-learn's conventions, saving and loading."""

import inspect
from collections.abc import Mapping
from typing import Any, Self, cast

from distrolearn.base.errors import not_fitted
from distrolearn.base.types import PathLike
from distrolearn.estimators.folds import FoldPredictions
from distrolearn.estimators.scikit_learn import ScikitLearnProtocol
from distrolearn.learning.callbacks import Record
from distrolearn.storage import model_file
from distrolearn.storage.pickling import PicklesAsFile
from distrolearn.storage.serialising import arguments_of, fitted_attributes

_MOST_ITEMS_SHOWN = 20


class _HistoryOfTheModel:
    """Reads `model_.history_`. Unlike a property, it gives way to a subclass's own `history_`."""

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        return self if estimator is None else estimator.model_.history_


class Estimator(PicklesAsFile, ScikitLearnProtocol):
    """The base of a ready-made model: a choice of parts, structure and features, with defaults.

    The constructor keeps each argument as the attribute of that name, and does nothing else. What
    `fit` learns goes into attributes whose names end in `_`, such as one `Model` or several. Both
    kinds are saved.

    Attributes:
        history_: A record for each epoch that trained `model_`: its number as "epoch", its mean
            "loss", and any dev "score".
    """

    history_ = cast(list[Record], _HistoryOfTheModel())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments.

        Args:
            deep: Add those of each argument that is an estimator, as in `recognizer__epochs`.
        """
        settings = arguments_of(self)
        for outer, owner in list(settings.items()):
            if deep and _has_settings(owner):
                settings |= {f"{outer}__{name}": own for name, own in owner.get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        """Change some of the constructor's arguments for the next `fit`.

        A name such as `recognizer__epochs` puts an untrained copy with that setting in the place of
        an argument that is an estimator.
        """
        known = self.get_params(deep=False)
        if unknown := {name.partition("__")[0] for name in settings} - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no setting {min(unknown)!r}; it has {', '.join(known)}"
            )
        changed = {name: value for name, value in settings.items() if "__" not in name}
        for name, value in settings.items():
            outer, _, inner = name.partition("__")
            if inner:
                owner = (known | changed)[outer]
                if not _has_settings(owner):
                    raise ValueError(f"{name} needs an estimator as {outer}, not {owner!r:.60}")
                untrained = type(owner)(**owner.get_params(deep=False))
                changed[outer] = untrained.set_params(**{inner: value})
        vars(self).update(changed)
        return self

    def save(self, path: PathLike) -> None:
        """Write all that prediction needs to one file, which `load` opens."""
        self.check_fitted()
        model_file.write(path, self)

    def check_fitted(self) -> None:
        """Raise scikit-learn's `NotFittedError`, a ValueError, unless the estimator is trained."""
        # Most have a `model_`, and listing the attributes is slow beside tagging one sentence.
        if not hasattr(self, "model_") and not self.__sklearn_is_fitted__():
            raise not_fitted(self)

    def __post_load__(self) -> None:
        """Check what a file gave. Subclasses check that their fitted attributes fit together."""
        if not self.__sklearn_is_fitted__():
            raise ValueError("it holds no trained model")

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={_shown(value)}"
            for name, value in self.get_params(deep=False).items()
            if _shown(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return bool(fitted_attributes(self))

    def _joinable(self, outputs: list[Any]) -> list[Any]:
        """What `predict` returns. That is a plain list, unless scikit-learn made this copy."""
        return FoldPredictions(outputs) if self._is_clone else outputs


def _shown(setting: object) -> str:
    """Its `repr`, which for a mapping of word vectors could run to gigabytes."""
    if isinstance(setting, Mapping) and len(setting) > _MOST_ITEMS_SHOWN:
        return f"<{type(setting).__name__} of {len(setting):,} items>"
    return repr(setting)


def _has_settings(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)
