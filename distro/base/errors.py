"""The errors that callers can catch. Importing them loads nothing heavy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, SupportsIndex

if TYPE_CHECKING:
    from distrolearn.base.types import IntArray


class DataError(ValueError):
    """Input that is broken or ambiguous. The message reads `file:line: cause`."""

    def __init__(self, path: str | os.PathLike[str], line: int | None, cause: str) -> None:
        self.path = display_name(path)
        self.line = None if line is None else int(line)
        self.cause = cause
        super().__init__(self.path, self.line, cause)

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.cause}"


class DataWarning(UserWarning):
    """Input that was read, but perhaps not as its owner meant, or not all of it."""


class ApproximationWarning(UserWarning):
    """Some instances were too hard to search exactly. `Model.predict_bounded` tells which."""


def display_name(path: str | os.PathLike[str]) -> str:
    """The name by which messages call a file."""
    return "<stdin>" if path == "-" else os.fspath(path)


class SettingError(ValueError):
    """The remedy is to change `setting`, whose flag the command line adds to the message."""

    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message, setting)
        self.message = message
        self.setting = setting

    def __str__(self) -> str:
        return self.message


class ModelFileError(ValueError):
    """A file is not a whole, unaltered model that this release can open."""


class MissingClassError(ModelFileError):
    """A model uses the user's own class `name`, which is not among those `given`."""

    def __init__(self, name: str, path: str = "", given: tuple[str, ...] = ()) -> None:
        super().__init__(name, path, given)
        self.given = given
        self.name = name
        self.path = path

    def __str__(self) -> str:
        remedy = f"open it with load(path, parts=[{', '.join([*self.given, self.name])}])"
        return f"{self.path}: the model uses your own class {self.name}: {remedy}"


class UnsupportedError(ValueError):
    """A structure is asked for a search that it does not have, such as marginals."""


class InstanceError(ValueError):
    """One instance is at fault, which `{}` stands for in the `template` of the message.

    Only the first `{}` does, so whatever is quoted from the user goes after it.

    Whoever raises it counts among the instances that it was handed. Whoever hands on only some of
    its own does so within `Renumbering`, so the user is told the place in their input.

    Attributes:
        noun: What the message calls an instance.
        in_dev: Whether it is of the dev set, and not of the training data.
    """

    in_dev = False
    _first_number = 0

    def __init__(self, instance: SupportsIndex, template: str, noun: str = "sentence") -> None:
        self.instance = instance
        self.template = template
        self.noun = noun

    @property
    def instance(self) -> int:
        """Its index, from 0. It is kept among `args`, which `repr` shows."""
        return int(self.args[0])

    @instance.setter
    def instance(self, index: SupportsIndex) -> None:
        self.args = (int(index), *self.args[1:])

    def about(self, name: str) -> str:
        """The message with another name for the instance, such as "this sentence"."""
        return self.template.replace("{}", name, 1)

    def __str__(self) -> str:
        message = self.about(f"{self.noun} {self._first_number + self.instance}")
        return f"dev: {message}" if self.in_dev else message


class InstanceWarning(InstanceError, DataWarning):
    """A warning about one instance, which a reader of files can place as it does an error."""


class NoOutputError(InstanceError):
    """Constraints or masks leave no output for an instance."""

    def __init__(self, instance: SupportsIndex) -> None:
        super().__init__(
            instance, "{} has no possible output: loosen a hard constraint, or allow more labels"
        )


class RowError(InstanceError):
    """A row of a table of facts is at fault. Messages count these from 1."""

    _first_number = 1

    def __init__(self, instance: SupportsIndex, template: str) -> None:
        super().__init__(instance, template, "row")


class Renumbering:
    """A block that works on some instances, whose `places` among all of them its errors then name.

    It is a class since training enters one at every step, and `contextmanager` is slow.
    """

    __slots__ = ("_places",)

    def __init__(self, places: "Sequence[int] | IntArray") -> None:
        self._places = places

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # An index past the end is of some other model, which a user's part may call.
        if isinstance(error, InstanceError) and error.instance < len(self._places):
            error.instance = self._places[error.instance]


@contextmanager
def on_dev() -> Iterator[None]:
    """A block that works on the dev set, as an error about one of its instances then says."""
    try:
        yield
    except InstanceError as error:
        error.in_dev = True
        raise


@contextmanager
def naming_dev() -> Iterator[None]:
    """A block that reads the dev set, as any ValueError then says."""
    try:
        with on_dev():
            yield
    except InstanceError:
        raise
    except ValueError as error:
        raise ValueError(f"dev: {error}") from None


class DivergenceError(ValueError):
    """Training reached a loss or a weight that is not a finite number."""

    def __str__(self) -> str:
        return (
            "training diverged: the loss is no longer finite. Lower the learning rate, or scale "
            "down very large feature values and sample weights"
        )


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name, where that is not installed."""


def not_fitted(model: object) -> Exception:
    """The error for a call that needs a trained model."""
    error: type[Exception] = scikit_learn_class("NotFittedError", otherwise=NotFittedError)
    return error(f"this {type(model).__name__} is not trained: call fit first")


def scikit_learn_class(name: str, *, otherwise: type) -> type:
    """One of `sklearn.exceptions`, if that is installed. It is slow to import, so ask late."""
    try:
        from sklearn import exceptions
    except ImportError:
        return otherwise
    found: type = getattr(exceptions, name)
    return found


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training. The model holds its best weights so far and can be saved."""


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C caused this. One that lands inside a numba call arrives as a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def missing_extra(purpose: str, extra: str) -> ImportError:
    """The error for a feature whose optional packages are not installed."""
    return ImportError(
        f'{purpose} needs the "{extra}" extra: run pip install ".[{extra}]" in your clone'
    )
