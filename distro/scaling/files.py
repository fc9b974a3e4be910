"""Prediction from files to files, on threads or on a cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from distrolearn.base.output import atomic_output, check_output
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import PathLike
from distrolearn.estimators.base import Estimator
from distrolearn.files.adapter import FileAdapter, ReadOptions, with_split
from distrolearn.files.kinds import adapter_for
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import folders
from distrolearn.storage import model_file as storage

if TYPE_CHECKING:
    from distributed import Client


class Outputs(NamedTuple):
    """The files that were written, and those that an earlier run had finished."""

    written: list[Path]
    skipped: list[Path]


def predict_files(
    model: Estimator | PathLike,
    files: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    plugin: PathLike | Iterable[PathLike] = (),
    client: "Client | None" = None,
    n_jobs: int | None = None,
    progress: Callable[[str], object] | None = None,
    **flags: Any,
) -> Outputs:
    """Do what `distrolearn predict` does, in memory that does not grow with the files.

    Args:
        model: A ready-made model, or its file.
        files: Input files and folders. "-" is standard input.
        output: A file for one input file, or "-" for standard output. Otherwise a folder, in
            which each output takes its input's name, and finished ones are skipped.
        plugin: The files or modules that define the model's own classes.
        client: Work on this Dask cluster. Only this process reads and writes files.
        n_jobs: Without a client, the number of threads; -1 for all cores.
        progress: Takes a line of text for each file in an output folder.
        flags: Those of the command, such as `encoding="latin-1"` or `confidence=True`.
    """
    given = [files] if isinstance(files, str | os.PathLike) else files
    sources, output = [with_split(os.fspath(path), "test") for path in given], os.fspath(output)
    if not sources:
        raise ValueError("there are no inputs")
    protected = [os.fspath(model)] if isinstance(model, str | os.PathLike) else []
    reading = ReadOptions(jobs=count_jobs(n_jobs), **flags)
    plugins = Plugins.load(plugin)
    task = adapter_for(plugins.open_model(protected[0]) if protected else model, reading)
    if folders.wants_folder(sources, output, reads_folders=task.reads_folders):
        pairs = folders.pair_up(sources, output, protected)
        return _fill_folder(task, pairs, output, client, progress or (lambda line: None))
    if output != "-":
        check_output(output, inputs=[*protected, *sources])
    with closing(_answers(task, sources, client)) as answers:
        if output == "-":
            sys.stdout.buffer.writelines(filter(None, answers))
            sys.stdout.buffer.flush()
            return Outputs([], [])
        with atomic_output(output, compress=True) as file:
            file.writelines(filter(None, answers))
    return Outputs([Path(output)], [])


def _fill_folder(
    task: FileAdapter,
    pairs: dict[str, str],
    folder: str,
    client: "Client | None",
    progress: Callable[[str], object],
) -> Outputs:
    from importlib.metadata import version

    recipe = version("distrolearn"), storage.digest(task.model), replace(task.reading, jobs=1)
    ledger, outputs = folders.Ledger(folder, repr(recipe)), Outputs([], [])
    begun: deque[tuple[str, str]] = deque()

    def unfinished() -> Iterator[str]:
        for name, source in pairs.items():
            checksum = folders.checksum(source)
            if ledger.has(name, checksum):
                outputs.skipped.append(Path(folder, name))
                progress(f"Skipped {outputs.skipped[-1]}: it is finished.")
            else:
                begun.append((name, checksum))
                yield source

    with closing(_answers(task, unfinished(), client)) as answers:
        for first in answers:
            name, checksum = begun.popleft()
            (target := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(target, compress=True) as file:
                if first is not None:
                    file.writelines(chain([first], iter(partial(next, answers), None)))
            ledger.add(name, checksum)
            outputs.written.append(target)
            progress(f"Wrote {target}.")
    return outputs


def _answers(
    task: FileAdapter, sources: Iterable[str], client: "Client | None"
) -> Generator[Any, None, None]:
    """The output for each chunk, and None after each file's last.

    All files form one stream, so that small ones keep every worker busy too.
    """
    failures: list[Exception] = []

    def chunks() -> Iterator[Any]:
        try:
            for source in sources:
                yield from task.chunks(source)
                yield None
        except (ValueError, OSError) as error:
            # Reading runs ahead. Its error waits, so that the first in the input is the one
            # raised and the files before it are finished, however many workers there are.
            failures.append(error)

    if client is None:
        yield from in_order(partial(_answer, task), chunks(), task.reading.jobs)
    else:
        from distrolearn.scaling.cluster import on_cluster

        yield from on_cluster(partial(_answer, task), chunks(), client, bundle=True)
    if failures:
        raise failures[0]


def _answer(task: FileAdapter, chunk: Any) -> bytes | None:
    return None if chunk is None else task.answer(chunk)
