"""The command line. It parses flags and prints; all logic lies below it.

Commands import what they need when they run, so that `--help` loads no numba.
"""

import io
import os
import sys

from distrolearn.base.errors import SettingError, is_interrupt


def main() -> None:
    """Run a command. Bad input ends in one line on standard error, never a traceback."""
    from distrolearn.cli.app import app
    from distrolearn.cli.printing import plain

    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a letter of some label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="distrolearn")
        finally:
            sys.stdout.flush()  # At exit, a closed pipe or a full disk would print a traceback.
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exit flushes again.
        sys.exit(141)
    except (ValueError, OSError, ImportError, MemoryError, SystemError) as error:
        if is_interrupt(error):
            sys.exit(130)
        message = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        if isinstance(error, SettingError):
            message += f" (--{error.setting.replace('_', '-')})"
        sys.exit(f"error: {plain(message)}")
