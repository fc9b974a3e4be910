"""What the ready-made models share: scikit-learn's conventions, saving and loading."""

import inspect
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

from distrolearn.model import Model
from distrolearn.storage import model_file as storage

if TYPE_CHECKING:
    pass


class Estimator:
    """Keeps its constructor's arguments as attributes, and once fitted has a `model_`."""

    model_: Model
    _sklearn_type: ClassVar[str | None] = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return storage.arguments_of(self)

    def set_params(self, **settings: Any) -> Self:
        """Change some of the constructor's arguments for the next `fit`."""
        if unknown := settings.keys() - self.get_params().keys():
            raise ValueError(
                f"{type(self).__name__} has no setting {min(unknown)!r}; "
                f"it has {', '.join(self.get_params())}"
            )
        vars(self).update(settings)
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that prediction needs to one file, which `load` opens."""
        self._fitted()
        storage.write(path, self)

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise ValueError(f"this {type(self).__name__} is not trained: call fit first") from None

    def _restored(self) -> None:
        """Check what a file gave. Subclasses check their own fitted attributes too."""
        if not isinstance(self._fitted(), Model) or not hasattr(self.model_, "weights_"):
            raise ValueError("it holds no trained model")

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        classifier = ClassifierTags() if self._sklearn_type == "classifier" else None
        return Tags(self._sklearn_type, TargetTags(required=True), classifier_tags=classifier)
