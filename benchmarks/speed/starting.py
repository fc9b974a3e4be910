"""What whole commands take before they get to work: compiling, and starting from the cache."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from distrolearn.benchmarks.speed.files import write_text
from distrolearn.benchmarks.speed.timing import Row, once, race
from distrolearn.benchmarks.speed.workload import Tables, Workload
from distrolearn.datasets.sample import sample_path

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
    cold = [_cold("predict, cold", cache, *predict)]
    if work.full:
        train = (*ours, "train", "tagger", sample_path(), "--epochs", 1, "-o", work.folder / "cold")
        cold.append(_cold("train on the sample, cold", work.folder / "training", *train))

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
    return {"cold_compile": cold, "cached_start": rows}


def _cold(name: str, cache: Path, *arguments: object) -> Row:
    timing = once(partial(_python, cache, *arguments), wall=True)
    return {
        "command": name,
        "seconds": timing.seconds,
        "kernels_compiled": len(list(cache.rglob("*.nbc"))),
        "says_so": "Compiling" in timing.result,
    }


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
