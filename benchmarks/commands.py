"""Running `distrolearn` commands in processes of their own, and what they cost."""

import subprocess
import sys
import time
from subprocess import PIPE
from typing import NamedTuple

DISTROLEARN = (sys.executable, "-m", "distrolearn")
BYTES_IN_MB = 1e6

_ERROR_SHOWN = 500  # Characters, from the end, where a traceback has its message.

# A child starts from its parent's peak memory, so a small process stands between them.
_WATCHER = """
import resource, signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.default_int_handler)  # On which `call` kills the command.
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
bytes_in_unit = 1 if sys.platform == "darwin" else 1024
print(used.ru_utime + used.ru_stime, used.ru_maxrss * bytes_in_unit)
sys.exit(code)
"""


class Cost(NamedTuple):
    """What a whole command took: seconds by the wall clock and of CPU, and resident memory."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def command_cost(*arguments: object) -> Cost:
    """Run `distrolearn` with these arguments and discard its output. Needs Linux or macOS."""
    line = [sys.executable, "-c", _WATCHER, *DISTROLEARN, *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=PIPE, stderr=PIPE, text=True) as watcher:
        try:
            figures, errors = watcher.communicate()
        finally:
            watcher.terminate()  # `subprocess.run` would kill it, and leave the command running.
    seconds = time.perf_counter() - start
    if watcher.returncode:
        raise failure(f"distrolearn {arguments[0]}", errors)
    cpu_seconds, peak_bytes = map(float, figures.split())
    return Cost(seconds, cpu_seconds, peak_bytes / BYTES_IN_MB)


def failure(command: str, errors: str) -> ChildProcessError:
    """The error for a command that failed, given its standard error."""
    return ChildProcessError(f"{command} failed: {errors[-_ERROR_SHOWN:]}")
