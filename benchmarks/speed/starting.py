"""What whole commands take before they get to work: compiling, and starting from the cache."""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from distrolearn.benchmarks.commands import DISTROLEARN, failure
from distrolearn.benchmarks.speed.timing import Row, Tables, once, race
from distrolearn.benchmarks.speed.workload import Workload

BARE = "bare numba process"
CACHED = "predict, cached"
HELP = "--help"

_BARE_SCRIPT = """
import numba, numpy

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(9))
"""


def start(work: Workload) -> Tables:
    """Wall time of `predict` on one sentence, with an empty numba cache and then with that one."""
    cache = work.folder / "kernels"
    one_sentence = work.text(tokens=1)
    predict = [*DISTROLEARN, "predict", work.model_file, one_sentence.path, "--label", "upos"]
    cold = _cold_start(predict, cache)
    return {"cold_compile": [cold], "cached_start": _cached_starts(work, predict, cache)}


def _cold_start(predict: Sequence[object], cache: Path) -> Row:
    timing = once(partial(_run, predict, cache), wall=True)
    return {
        "command": "predict, cold",
        "seconds": timing.seconds,
        "kernels_compiled": len(list(cache.rglob("*.nbc"))),
        "says_so": "Compiling" in timing.result,
    }


def _cached_starts(work: Workload, predict: Sequence[object], cache: Path) -> list[Row]:
    bare_script = work.folder / "bare.py"
    bare_script.write_text(_BARE_SCRIPT)
    calls = {
        BARE: partial(_run, [sys.executable, bare_script], cache),
        CACHED: partial(_run, predict, cache),
        HELP: partial(_run, [*DISTROLEARN, "--help"], cache),
    }
    timings = race(calls, rounds=7 if work.full else 2, wall=True, patience=6)
    rows = {}
    for name, timing in timings.items():
        times_bare = timing.seconds / timings[BARE].seconds
        rows[name] = {"command": name, **timing.duration(), "times_bare": times_bare}
    rows[HELP]["imports_numba"] = _help_imports_numba(cache)
    return list(rows.values())


def _help_imports_numba(cache: Path) -> bool:
    imports = _run([sys.executable, "-X", "importtime", "-m", "distrolearn", "--help"], cache)
    return any(line.endswith(" numba") for line in imports.splitlines())


def _run(command: Sequence[object], cache: Path) -> str:
    """Run a command with this folder as numba's cache, and return its standard error."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # It would add seconds to every start.
    line = list(map(str, command))
    result = subprocess.run(line, env=environment, capture_output=True)
    errors = result.stderr.decode(errors="replace")
    if result.returncode:
        raise failure(" ".join(line), errors)
    return errors
