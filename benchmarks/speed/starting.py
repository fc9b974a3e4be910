"""What whole commands take before they get to work: compiling, and starting from the cache."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from distrolearn.benchmarks.speed.files import write_text
from distrolearn.benchmarks.speed.timing import Row, once, race
from distrolearn.benchmarks.speed.workload import Tables, Workload

BARE, CACHED, HELP = "bare numba process", "predict, cached", "--help"

_BARE_SCRIPT = """
import numba, numpy

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(9))
"""


def start(work: Workload) -> Tables:
    """Wall time of `predict` on one sentence, with an empty numba cache and then with that one."""
    cache, bare = work.folder / "kernels", work.folder / "bare.py"
    bare.write_text(_BARE_SCRIPT)
    run, ours = partial(_python, cache), ("-m", "distrolearn")
    predict = (*ours, "predict", work.model_file, write_text(work, 1)[0], "--label", "upos")
    first = once(partial(run, *predict), wall=True)
    cold: Row = {"command": "predict, cold", "seconds": first.seconds}
    cold["kernels_compiled"] = len(list(cache.rglob("*.nbc")))
    cold["says_so"] = "Compiling" in first.result

    commands = {BARE: (bare,), CACHED: predict, HELP: (*ours, HELP)}
    calls = {name: partial(run, *line) for name, line in commands.items()}
    timings = race(calls, rounds=7 if work.full else 2, wall=True, patience=6)
    rows = [
        {
            "command": name,
            "seconds": timing.seconds,
            "spread": timing.spread,
            "times_bare": timing.seconds / timings[BARE].seconds,
        }
        for name, timing in timings.items()
    ]
    rows[-1]["imports_numba"] = " numba\n" in run("-X", "importtime", *commands[HELP])
    return {"cold_compile": [cold], "cached_start": rows}


def _python(cache: Path, *arguments: object) -> str:
    """Run Python with this folder as numba's cache, and return its standard error."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # It would add seconds to every start.
    line = [sys.executable, *map(str, arguments)]
    result = subprocess.run(line, env=environment, capture_output=True)
    errors = "\n".join([*result.stderr.decode(errors="replace").splitlines(), ""])
    if result.returncode:
        raise ChildProcessError(f"{' '.join(line)} failed: {errors[-500:]}")
    return errors
