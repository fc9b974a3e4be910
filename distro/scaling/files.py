"""Prediction from files to files, on threads or on a cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from distrolearn.base.output import STANDARD_OUTPUT, atomic_output, check_output, writing_to
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import PathLike
from distrolearn.estimators.base import Estimator
from distrolearn.files.adapter import FileAdapter, ReadOptions, with_split
from distrolearn.files.kinds import adapter_for
from distrolearn.files.plugins import Plugins
from distrolearn.model import Model
from distrolearn.scaling import folders
from distrolearn.storage import model_file

if TYPE_CHECKING:
    from distributed import Client


_END_OF_FILE = None  # In the stream of chunks, and in that of their outputs.


class Outputs(NamedTuple):
    """The files that were written, and those that an earlier run had finished."""

    written: list[Path]
    skipped: list[Path]


def predict_files(
    model: Estimator | Model | PathLike,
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
        model: A trained model, or its file.
        files: Input files and folders. "-" is standard input.
        output: A file for one input file, or "-" for standard output. Otherwise a folder, in
            which each output takes its input's name, and finished ones are skipped.
        plugin: The files or modules that define the model's own classes.
        client: Work on this Dask cluster. Only this process reads and writes files.
        n_jobs: Without a client, the number of threads; -1 for all cores.
        progress: Takes a line of text for each file in an output folder.
        flags: Those of the command, such as `encoding="latin-1"` or `confidence=True`.
    """
    if isinstance(files, str | os.PathLike):
        files = [files]
    sources = [with_split(os.fspath(path), "test") for path in files]
    if not sources:
        raise ValueError("there are no inputs")
    options = ReadOptions(jobs=count_jobs(n_jobs), **flags)
    plugins = Plugins.load(plugin)
    protected = plugins.files
    if isinstance(model, str | os.PathLike):
        protected.append(os.fspath(model))
        model = plugins.open_model(model)
    job = _Job(adapter_for(model, options), plugins, client)

    output = os.fspath(output)
    if folders.wants_folder(sources, output, reads_folders=job.adapter.reads_folders):
        pairs = folders.pair_up(sources, output, protected)
        return _fill_folder(job, pairs, output, progress or (lambda line: None))
    if output == "-":
        with writing_to(STANDARD_OUTPUT):
            _write(job, sources, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        return Outputs([], [])
    check_output(output, inputs=[*protected, *sources])
    with atomic_output(output, compress=True) as file:
        _write(job, sources, file)
    return Outputs([Path(output)], [])


class _Job(NamedTuple):
    """A model, and where it is to work: on the client's cluster, or else on threads."""

    adapter: FileAdapter
    plugins: Plugins
    client: "Client | None"

    def outputs(self, sources: Iterable[str]) -> Generator[bytes | None, None, None]:
        """The output for each chunk, and `_END_OF_FILE` after each file's last.

        All files form one stream, so that small ones keep every worker busy too.
        """
        failures: list[Exception] = []

        def chunks() -> Iterator[object]:
            try:
                for source in sources:
                    yield from self.adapter.chunks(source)
                    yield _END_OF_FILE
            except (ValueError, OSError) as error:
                # Chunks are read ahead. Their error waits, so that the first in the input is the
                # one raised and the files before it are finished, however many workers there are.
                failures.append(error)

        work = partial(_predict, self.adapter)
        if self.client is None:
            yield from in_order(work, chunks(), self.adapter.options.jobs)
        else:
            from distrolearn.scaling.cluster import on_cluster

            yield from on_cluster(work, chunks(), self.client, plugins=self.plugins, bundle=True)
        if failures:
            raise failures[0]

    def recipe(self) -> str:
        """All that decides an output, besides its input."""
        from importlib.metadata import version

        model = model_file.digest(self.adapter.model)
        options = replace(self.adapter.options, jobs=1)
        sources = [plugin.source for plugin in self.plugins.loaded]
        return repr((version("distrolearn"), model, options, *sources))


def _predict(adapter: FileAdapter, chunk: object) -> bytes | None:
    return _END_OF_FILE if chunk is _END_OF_FILE else adapter.predict(chunk)


def _write(job: _Job, sources: Iterable[str], file: BinaryIO) -> None:
    with closing(job.outputs(sources)) as stream:
        file.writelines(job.adapter.joined(filter(None, stream)))


def _fill_folder(
    job: _Job, pairs: dict[str, str], folder: str, progress: Callable[[str], object]
) -> Outputs:
    """Write each unfinished one of `pairs`, which maps an output's name to its input."""
    ledger = folders.Ledger(folder, job.recipe())
    outputs = Outputs([], [])
    begun: deque[tuple[str, str]] = deque()  # Names with the checksums of their inputs.

    def unfinished() -> Iterator[str]:
        for name, source in pairs.items():
            checksum = folders.checksum(source)
            if ledger.has(name, checksum):
                outputs.skipped.append(Path(folder, name))
                progress(f"Skipped {Path(folder, name)}: it is finished.")
            else:
                begun.append((name, checksum))
                yield source

    with closing(job.outputs(unfinished())) as stream:
        for first in stream:  # Each round takes all of one file from the stream.
            pieces = takewhile(lambda piece: piece is not _END_OF_FILE, chain([first], stream))
            name, checksum = begun.popleft()
            target = Path(folder, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(target, compress=True) as file:
                file.writelines(job.adapter.joined(filter(None, pieces)))
            ledger.add(name, checksum)
            outputs.written.append(target)
            progress(f"Wrote {target}.")
    return outputs
