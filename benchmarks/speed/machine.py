"""What a run was measured on."""

import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from distrolearn.base.threads import count_cores
from distrolearn.base.types import Report

_PACKAGES = (
    "distrolearn",
    "numpy",
    "numba",
    "python-crfsuite",
    "sklearn-crfsuite",
    "hmmlearn",
    "nltk",
    "rustling",
    "ufal.udpipe",
    "torch",
)


def machine() -> Report:
    """The hardware and the versions."""
    return {
        "processor": f"{_processor()} ({get_host_cpu_name()})",
        "cores": count_cores(),
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "versions": ", ".join(_installed_versions()),
    }


def _processor() -> str:
    with suppress(OSError):  # Only Linux has this file, and only there does `platform` say little.
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def _installed_versions() -> list[str]:
    versions = []
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return versions
