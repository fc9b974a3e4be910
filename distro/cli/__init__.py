"""The command line. It parses flags and prints; all logic lies below it.

Commands import what they need when they run, so that `--help` loads no numba.
"""

import io
import os
import sys

from distrolearn.base.errors import SettingError
from distrolearn.base.output import STANDARD_OUTPUT, writing_to
from distrolearn.base.strings import printable
from distrolearn.cli.exit_status import BROKEN_PIPE
from distrolearn.cli.printing import confirm_kernels_kept, warnings_as_notes
from distrolearn.cli.stopping import stopping_on_signals


def main() -> None:
    """Run a command. Bad input ends in one line on standard error, never a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a letter of some label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stopping_on_signals():
            _run()
    except BrokenPipeError:
        sys.exit(BROKEN_PIPE)
    except (ValueError, OSError, ImportError, MemoryError, SystemError) as error:
        sys.exit(f"error: {printable(_message(error))}")


def _run() -> None:
    from distrolearn.cli.app import app
    from distrolearn.files.plugin_errors import locating_errors

    try:
        with locating_errors(), warnings_as_notes():
            app(prog_name="distrolearn")
    except SystemExit as ending:
        if not ending.code:
            confirm_kernels_kept()
        raise
    finally:
        _flush_output()


def _flush_output() -> None:
    """At exit, a closed pipe or a full disk would print a traceback."""
    try:
        with writing_to(STANDARD_OUTPUT):
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exit flushes again.
        raise


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, SettingError):
        return f"{error} (--{error.setting.replace('_', '-')})"
    return str(error) or "out of memory"
