"""Running `distrolearn` commands in processes of their own, and what they cost."""

import subprocess
import sys
import time
from typing import NamedTuple

DISTROLEARN = (sys.executable, "-m", "distrolearn")
BYTES_IN_MB = 1e6

_ERROR_SHOWN = 500  # Characters, from the end, where a traceback has its message.

# A child starts from its parent's peak memory, so a small process stands between them.
_WATCHER = """
import resource, subprocess, sys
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
    result = subprocess.run(line, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if result.returncode:
        raise failure(f"distrolearn {arguments[0]}", result.stderr)
    cpu_seconds, peak_bytes = map(float, result.stdout.split())
    return Cost(seconds, cpu_seconds, peak_bytes / BYTES_IN_MB)


def failure(command: str, errors: str) -> ChildProcessError:
    """The error for a command that failed, given its standard error."""
    return ChildProcessError(f"{command} failed: {errors[-_ERROR_SHOWN:]}")
