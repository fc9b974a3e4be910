"""A run of the benchmark: its sections in order, and the machine."""

import logging
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from distrolearn.benchmarks import gpu
from distrolearn.benchmarks.speed import files, parsing, search, stages, starting, sweeps, tagging
from distrolearn.benchmarks.speed.peers import UDPipe, train_udpipe
from distrolearn.benchmarks.speed.workload import Tables, Workload

_PACKAGES = "distrolearn numpy numba python-crfsuite hmmlearn nltk rustling ufal.udpipe torch"

_log = logging.getLogger(__name__)


def _gpu(work: Workload) -> Tables:
    if not (rows := gpu.measure()):
        work.skipped["gpu"] = 'it needs a GPU, PyTorch and the "cuda" extra'
    return {"gpu": rows}


SECTIONS: dict[str, Callable[[Workload], Tables]] = {
    "tagging": tagging.tagging,
    "stages": stages.stages,
    "files": files.files,
    "viterbi": search.decoding,
    "marginals": search.marginals,
    "sweeps": sweeps.sweeps,
    "size": tagging.size,
    "memory": files.memory,
    "start": starting.start,
    "extension": tagging.extension,
    "assembly": stages.assembly,
    "parser": parsing.parser,
    "gpu": _gpu,
}


def measure(
    sections: Sequence[str] = (),
    *,
    data: Path | None = None,
    label: str | None = None,
    encoding: str = "utf-8",
    udpipe: Path | None = None,
    fit_udpipe: bool = False,
    own: tuple[Path, Path] | None = None,
    plugin: Sequence[str] = (),
) -> dict[str, Any]:
    """Run these sections, by default all, and return the machine and then the tables by name.

    Args:
        data: A corpus, or a folder of them. By default, the bundled sample.
        udpipe: A UDPipe model of the treebank, which is first trained if `fit_udpipe`.
        own: A user's model and a file for it. Without `data`, no section runs unless named.
        plugin: The files or modules that define that model's own classes.
    """
    for name in sections:
        if name not in SECTIONS:
            raise ValueError(f"there is no section {name!r}; choose {', '.join(SECTIONS)}")
    if label and not data:
        raise ValueError("--label needs --data, with the folder of a corpus")
    start = time.perf_counter()
    tables: Tables = {}
    with tempfile.TemporaryDirectory() as folder:
        work = Workload(Path(folder))
        if data is None:
            work.use_sample()
        else:
            work.use_corpora(data, label, encoding)
        if not sections and (data or not own):
            sections = [name for name in SECTIONS if data or name != "assembly"]  # It compiles.
        _prepare_udpipe(work, udpipe, fit_udpipe, wanted=bool({"tagging", "parser"} & {*sections}))
        if own:
            tables |= files.own_model(work, *own, encoding, plugin)
        for name in dict.fromkeys(sections):
            _log.info("Measuring %s, after %.0f s", name, time.perf_counter() - start)
            try:
                tables |= SECTIONS[name](work)
            except OSError as error:  # A full disk must not cost the minutes already measured.
                work.skipped[name] = f"it failed: {error}"
    tables["skipped"] = [{"what": what, "why": why} for what, why in work.skipped.items()]
    found = {name: rows for name, rows in tables.items() if rows}
    return {**machine(), "seconds": time.perf_counter() - start, **found}


def disagreements(report: dict[str, Any]) -> list[str]:
    """The tables in which results that must be the same are not."""
    tables = {name: rows for name, rows in report.items() if isinstance(rows, list)}
    return [name for name, rows in tables.items() if not all(r.get("agrees", True) for r in rows)]


def _prepare_udpipe(work: Workload, path: Path | None, fit: bool, *, wanted: bool) -> None:
    if fit and (path is None or path.exists()):
        raise ValueError("--train-udpipe needs --udpipe with the name of a file to create")
    if path and work.treebank is None:
        raise ValueError("--udpipe needs --data with hu_szeged in it, or one treebank's folder")
    if not (wanted and work.treebank and work.has("UDPipe", "ufal")):
        return
    if path is None:
        work.skipped["UDPipe"] = "pass --udpipe FILE, and --train-udpipe to create that file"
        return
    if fit:
        _log.info("Training UDPipe, which takes many minutes")
        train_udpipe(work.treebank, path)
    UDPipe(path)  # A bad file stops the run now, not minutes into it.
    work.udpipe = path


def machine() -> dict[str, Any]:
    """The hardware and the versions."""
    processor, versions = platform.processor() or platform.machine(), []
    with suppress(OSError):
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = names[0] if names else processor
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return {
        "processor": f"{processor} ({get_host_cpu_name()})",
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "versions": ", ".join(versions),
    }
