"""An error in a plugin's code as one line, which names the plugin's file and line."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from distrolearn.base.errors import DataError, DivergenceError, is_interrupt

_places: set[str] = set()


def watch(*places: str) -> None:
    """From now on, count these files and folders as a plugin's. Spell them as tracebacks do."""
    _places.update(places)


@contextmanager
def locating_errors() -> Iterator[None]:
    """Put the line on errors that arise in a plugin's code, and let all others pass."""
    try:
        yield
    except (DataError, DivergenceError, BrokenPipeError):  # Callers know what to do with these.
        raise
    except Exception as error:
        at_line = located(error)
        if at_line is None or is_interrupt(error):
            raise
        raise at_line from error


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Whatever goes wrong in a plugin's top level becomes one line."""
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not land among predictions.
            yield
    except (Exception, SystemExit) as error:
        raise located(error) or DataError(shown(name), None, _cause(error)) from error


def located(error: BaseException) -> DataError | None:
    """The error at the innermost line of a plugin that it passed through, if it passed any."""
    if isinstance(error, SyntaxError) and error.filename and _is_in_a_plugin(error.filename):
        return DataError(shown(error.filename), error.lineno, f"SyntaxError: {error.msg}")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if _is_in_a_plugin(frame.filename):
            cause = _cause(error) + _sibling_hint(error, frame.filename)
            return DataError(shown(frame.filename), frame.lineno, cause)
    return None


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _sibling_hint(error: BaseException, path: str) -> str:
    if not isinstance(error, ModuleNotFoundError):
        return ""
    sibling = os.path.join(os.path.dirname(path), f"{error.name}.py")
    if not os.path.isfile(sibling):
        return ""
    return f"; a plugin does not see the files beside it: put --plugin {shown(sibling)} before it"


def _is_in_a_plugin(path: str) -> bool:
    return any(Path(path).is_relative_to(place) for place in _places)


def shown(path: str) -> str:
    """A path within the current folder as the user would type it."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))
