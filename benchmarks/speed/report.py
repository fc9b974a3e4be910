"""A run of the benchmark: its sections in order."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from distrolearn.base.types import Report
from distrolearn.benchmarks.speed import (
    assembly,
    crfsuite_drop_in,
    dicts,
    files,
    gpu,
    graphs,
    parsing,
    pipeline,
    search,
    segments,
    stages,
    starting,
    sweeps,
    tagging,
    threads,
    torch_drop_in,
)
from distrolearn.benchmarks.speed.files import OwnModel
from distrolearn.benchmarks.speed.machine import machine
from distrolearn.benchmarks.speed.timing import WIDEST_ERROR, Row, Tables
from distrolearn.benchmarks.speed.udpipe import UDPIPE, UDPipe, train_udpipe
from distrolearn.benchmarks.speed.workload import Workload

SECTIONS: dict[str, Callable[[Workload], Tables]] = {
    "tagging": tagging.tagging,
    "dicts": dicts.dicts,
    "crfsuite": crfsuite_drop_in.crfsuite_drop_in,
    "stages": stages.stages,
    "files": files.files,
    "threads": threads.threads,
    "viterbi": search.decoding,
    "marginals": search.marginals,
    "segments": segments.segments,
    "sweeps": sweeps.sweeps,
    "graphs": graphs.graphs,
    "size": tagging.size,
    "memory": files.memory,
    "start": starting.start,
    "extension": tagging.extension,
    "assembly": assembly.assembly,
    "parser": parsing.parser,
    "pipeline": pipeline.pipeline,
    "torch": torch_drop_in.torch_drop_in,
    "gpu": gpu.gpu,
}

_SECTIONS_WITH_UDPIPE = {"tagging", "parser", "pipeline"}
_COLUMNS_THAT_NAME_A_ROW = (
    "corpus",
    "model",
    "tables",
    "labels",
    "length",
    "output",
    "system",
    "threads",
)

_log = logging.getLogger(__name__)


def measure(
    sections: Sequence[str] = (),
    *,
    data: Path | None = None,
    label: str | None = None,
    encoding: str = "utf-8",
    udpipe: Path | None = None,
    fit_udpipe: bool = False,
    own: OwnModel | None = None,
    decoders: Callable[[], list[Row]] | None = None,
    progress: Callable[[Tables], object] | None = None,
) -> Report:
    """Run these sections, or the `default_sections`. Returns the machine, then tables by name.

    Args:
        data: A corpus, or a folder of them. By default, the bundled sample.
        udpipe: A UDPipe model of the treebank, which is first trained if `fit_udpipe`.
        own: A user's model, to be timed before the sections.
        decoders: Times a user's decoders, also before the sections.
        progress: Takes the tables of each section as it finishes.
    """
    for name in sections:
        if name not in SECTIONS:
            raise ValueError(f"there is no section {name!r}; choose {', '.join(SECTIONS)}")
    if label and not data:
        raise ValueError("--label needs --data, with the folder of a corpus")
    sections = sections or default_sections(data, times_own=bool(own or decoders))

    start = time.perf_counter()
    tables: Tables = {}

    def keep(new: Tables) -> None:
        filled = {name: rows for name, rows in new.items() if rows}
        tables.update(filled)
        if progress:
            progress(filled)

    with tempfile.TemporaryDirectory() as folder:
        work = Workload(Path(folder))
        if data is None:
            work.use_sample()
        else:
            work.use_corpora(data, label, encoding)
        _check_udpipe_flags(work, udpipe, fit_udpipe)
        if _SECTIONS_WITH_UDPIPE.intersection(sections):
            _prepare_udpipe(work, udpipe, fit_udpipe)
        if own:
            keep(files.own_model(work, own, encoding))
        if decoders:
            keep({"decoders": decoders()})
        for name in dict.fromkeys(sections):
            _log.info("Measuring %s, after %.0f s", name, time.perf_counter() - start)
            try:
                measured = SECTIONS[name](work)
            except OSError as error:  # A full disk must not cost the minutes already measured.
                work.skipped[name] = f"it failed: {error}"
            else:
                keep(measured)

    skipped = [{"what": what, "why": why} for what, why in work.skipped.items()]
    keep({"too_noisy_to_compare": _noisy_rows(tables), "skipped": skipped})
    return {**machine(), "seconds": time.perf_counter() - start, **tables}


def default_sections(data: Path | None, *, times_own: bool) -> list[str]:
    """What runs when no section is named."""
    if data:
        return list(SECTIONS)
    if times_own:
        return []
    return [name for name in SECTIONS if name != "assembly"]  # It compiles, which is slow.


def disagreements(report: Report) -> list[str]:
    """The tables in which results that must be the same are not."""
    names = []
    for name, value in report.items():
        if isinstance(value, list) and not all(row.get("agrees", True) for row in value):
            names.append(name)
    return names


def _noisy_rows(tables: Tables) -> list[Row]:
    """The ratios that more rounds did not settle."""
    noisy = []
    for name, rows in tables.items():
        for row in rows:
            error = row.get("ratio_error")
            if error is not None and error > WIDEST_ERROR:
                heading = {key: row[key] for key in _COLUMNS_THAT_NAME_A_ROW if key in row}
                noisy.append({"table": name, "row": heading, "ratio_error": error})
    return noisy


def _check_udpipe_flags(work: Workload, path: Path | None, fit: bool) -> None:
    if fit and (path is None or path.exists()):
        raise ValueError("--train-udpipe needs --udpipe with the name of a file to create")
    if path and work.treebank is None:
        raise ValueError("--udpipe needs --data with hu_szeged in it, or one treebank's folder")


def _prepare_udpipe(work: Workload, path: Path | None, fit: bool) -> None:
    if work.treebank is None or not work.has(UDPIPE, "ufal"):
        return
    if path is None:
        work.skipped[UDPIPE] = "pass --udpipe FILE, and --train-udpipe to create that file"
        return
    if fit:
        _log.info("Training UDPipe, which takes many minutes")
        train_udpipe(work.treebank, path)
    UDPipe(path)  # A bad file stops the run now, not minutes into it.
    work.udpipe = path
    work.has_trained_udpipe = fit
