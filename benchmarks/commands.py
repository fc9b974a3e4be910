"""Running commands and calls in processes of their own, and what they cost."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from subprocess import PIPE
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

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

_CALLER = """
import os, pickle, sys
answer = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)  # What a library prints must not land in the answer.
with answer:
    pickle.dump(pickle.load(sys.stdin.buffer)(), answer)
"""


class Cost(NamedTuple):
    """What a whole command took: seconds by the wall clock and of CPU, and resident memory."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def can_measure_memory() -> bool:
    """Whether `command_cost` works on this system."""
    return find_spec("resource") is not None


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


def in_new_process(call: Callable[[], Result]) -> Result:
    """What a call returns in a process that has seen nothing yet. Both must pickle."""
    line = [sys.executable, "-P", "-c", _CALLER]
    finished = subprocess.run(line, input=pickle.dumps(call), capture_output=True)
    if finished.returncode:
        raise failure("a process of the benchmark", finished.stderr.decode(errors="replace"))
    result: Result = pickle.loads(finished.stdout)
    return result


def failure(command: str, errors: str) -> ChildProcessError:
    """The error for a command that failed, given its standard error."""
    return ChildProcessError(f"{command} failed: {errors[-_ERROR_SHOWN:]}")
