"""The errors that callers can catch. Importing them loads nothing heavy."""

import os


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


class NoOutputError(ValueError):
    """Constraints or masks leave no output for the instance of the index `instance`."""

    def __init__(self, instance: int) -> None:
        super().__init__(instance)
        self.instance = instance

    def __str__(self) -> str:
        return f"sentence {self.instance} has no possible output"


class DivergenceError(ValueError):
    """Training reached a loss or a weight that is not a finite number."""

    def __str__(self) -> str:
        return (
            "training diverged: the loss is no longer finite. Lower the learning rate, or scale "
            "down very large feature values and sample weights"
        )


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
