"""A run of the benchmark: its sections in order, the machine, and the targets."""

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

from distrolearn.benchmarks.speed import tagging
from distrolearn.benchmarks.speed.workload import Tables, Workload

SECTIONS: dict[str, Callable[[Workload], Tables]] = {
    "tagging": tagging.tagging,
    "size": tagging.size,
    "extension": tagging.extension,
}

_PACKAGES = "distrolearn numpy numba python-crfsuite hmmlearn nltk rustling ufal.udpipe"

_log = logging.getLogger(__name__)


def measure(
    sections: Sequence[str] = (),
    *,
    data: Path | None = None,
    label: str | None = None,
    encoding: str = "utf-8",
    udpipe: Path | None = None,
) -> dict[str, Any]:
    """Run these sections, by default all, and return their tables by name."""
    for name in sections:
        if name not in SECTIONS:
            raise ValueError(f"there is no section {name!r}; choose {', '.join(SECTIONS)}")
    start, tables = time.perf_counter(), {}
    with tempfile.TemporaryDirectory() as folder:
        work = Workload(Path(folder), udpipe=udpipe)
        if data is None:
            work.use_sample()
        else:
            work.use_corpora(data, label, encoding)
        for name in dict.fromkeys(sections or SECTIONS):
            _log.info("Measuring %s", name)
            tables |= SECTIONS[name](work)
    skipped = [{"what": what, "why": why} for what, why in work.skipped.items()]
    return {**machine(), "seconds": time.perf_counter() - start, **tables, "skipped": skipped}


def machine() -> dict[str, Any]:
    """The hardware and the versions."""
    processor, versions = platform.processor() or platform.machine(), []
    with suppress(OSError):
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = names[0] if names else processor
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    from llvmlite.binding import get_host_cpu_name

    return {
        "processor": f"{processor} ({get_host_cpu_name()})",
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "versions": versions,
    }
