"""Prediction from files to files, on threads or on a cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeVar

from distrolearn.base.errors import SettingError
from distrolearn.base.output import STANDARD_OUTPUT, writing_to
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import PathLike
from distrolearn.base.urls import is_url
from distrolearn.base.validation import Whole
from distrolearn.base.version import __version__
from distrolearn.datasets.messages import Message, holding_messages
from distrolearn.estimators.base import Estimator
from distrolearn.files.adapter import FileAdapter, Merging, ReadOptions, with_split
from distrolearn.files.kinds import adapter_for
from distrolearn.files.plugins import Plugins
from distrolearn.model import Model
from distrolearn.scaling import folders
from distrolearn.scaling.folders import Checksums, OutputFolder, Pair, checksum
from distrolearn.scaling.folders import Outputs as Outputs  # Released programs import it from here.
from distrolearn.scaling.stores import NotSharedError, as_location, store_of
from distrolearn.storage import model_file

if TYPE_CHECKING:
    from distributed import Client

    from distrolearn.files.picks import Picks
    from distrolearn.scaling.shared import SharedJob

Result = TypeVar("Result")

_END_OF_FILE = None  # In the stream of chunks, and in that of their outputs.


def predict_files(
    model: Estimator | Model | PathLike,
    files: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    plugin: PathLike | Iterable[PathLike] = (),
    client: "Client | None" = None,
    shared: bool | None = None,
    n_jobs: int | None = None,
    progress: Callable[[str], object] | None = None,
    **flags: Any,
) -> Outputs:
    """Do what `distrolearn predict` does, in memory that does not grow with the files.

    Args:
        model: A trained model, or its file.
        files: Input files and folders, as paths or as URLs for fsspec. "-" is standard input.
        output: A file for one input file, or "-" for standard output. Otherwise a folder, in
            which each output takes its input's name, and finished ones are skipped. A pipeline
            names its outputs `.conllu` or `.jsonl`, and writes several inputs to one such file.
            With `least_sure`, the picks of all the inputs go to one file.
        plugin: The files or modules that define the model's own classes.
        client: Work on this Dask cluster.
        shared: Whether its workers read and write the files themselves, or else this process does.
            By default they do if they see the same files and can share them out.
        n_jobs: Without a client, the number of threads; -1 for all cores.
        progress: Takes a line of text for each file in an output folder, for each that a
            pipeline reads, and if workers turn out not to share the files.
        flags: Those of the command, such as `encoding="latin-1"` or `confidence=True`.
    """
    if isinstance(files, str | os.PathLike):
        files = [files]
    sources = [with_split(as_location(path), "test") for path in files]
    if not sources:
        raise ValueError("there are no inputs")
    if shared and client is None:
        raise SettingError("only the workers of a cluster share storage; name one", "scheduler")
    options = ReadOptions(jobs=count_jobs(n_jobs), **flags)
    plugins = Plugins.load(plugin)
    protected = plugins.files
    if isinstance(model, str | os.PathLike):
        protected.append(os.fspath(model))
        model = plugins.open_model(model)
    job = _Job(adapter_for(model, options), plugins, client, shared, progress or _say_nothing)

    output = as_location(output)
    adapter = job.adapter
    if options.least_sure is not None:
        return _write_least_sure(job, options.least_sure, sources, output, protected)
    if not folders.wants_folder(sources, output, reads_folders=adapter.reads_folders):
        (source,) = sources
        adapter.expect_output(output)
        return _write_one(job, source, output, protected)
    if isinstance(adapter, Merging) and adapter.names_one_file(output) and not _is_folder(output):
        adapter.expect_output(output)
        return _write_merged(job, adapter, folders.list_inputs(sources, output), output, protected)
    pairs = folders.pair_up(sources, output, protected, adapter.output_name)
    with closing(OutputFolder(output, pairs, job.recipe(), job.progress)) as folder:
        if not job.tries_workers(partial(_fill_by_workers, job, folder)):
            _fill_from_here(job, folder)
    return folder.outputs


def _is_folder(output: str) -> bool:
    return store_of(output).is_folder(output)


def _say_nothing(line: str) -> None:
    pass


class _Job(NamedTuple):
    """A model, and where it is to work: on the client's cluster, or else on threads."""

    adapter: FileAdapter
    plugins: Plugins
    client: "Client | None"
    shared: bool | None
    progress: Callable[[str], object]

    def tries_workers(self, write: Callable[[], None]) -> bool:
        """Have workers `write` to shared storage, if they may and can. Says whether they did."""
        if self.client is None or self.shared is False:
            return False
        try:
            write()
        except NotSharedError as error:
            if self.shared:
                advice = "mend that, or do not insist on shared storage"
                raise SettingError(f"{error}; {advice}", "shared") from None
            self.progress(f"The text passes through the client, since {error}.")
            return False
        return True

    def on_shared_storage(
        self, pairs: Sequence[Pair], folder: str
    ) -> AbstractContextManager["SharedJob"]:
        """The cluster at work on these files, whose outputs lie in or below `folder`."""
        from distrolearn.scaling.shared import on_shared_storage

        assert self.client
        return on_shared_storage(
            self.adapter,
            self.client,
            self.plugins,
            pairs,
            folder,
            must_spread=not self.shared,
            progress=self.progress,
        )

    def outputs(self, files: Iterable[Iterable[object]]) -> Generator[bytes | None, None, None]:
        """The output for each chunk of each file, and `_END_OF_FILE` after each file's last."""
        return self.results(partial(_predict, self.adapter), files)

    def results(
        self,
        work: Callable[[object], tuple[Result, list[Message]]],
        files: Iterable[Iterable[object]],
    ) -> Generator[Result, None, None]:
        """What `work` makes of each chunk of each file, and of `_END_OF_FILE` after each file.

        All files form one stream, so that small ones keep every worker busy too.
        """
        failures: list[Exception] = []

        def chunks() -> Iterator[object]:
            try:
                for file in files:
                    yield from file
                    yield _END_OF_FILE
            except (ValueError, OSError) as error:
                # Chunks are read ahead. Their error waits, so that the first in the input is the
                # one raised and the files before it are finished, however many workers there are.
                failures.append(error)

        if self.client is None:
            results = in_order(work, chunks(), self.adapter.options.jobs)
        else:
            from distrolearn.scaling.cluster import on_cluster

            results = on_cluster(work, chunks(), self.client, plugins=self.plugins, bundle=True)
        with closing(results):
            for output, messages in results:
                for message in messages:
                    message.give(self.progress)
                yield output
        if failures:
            raise failures[0]

    def recipe(self) -> str:
        """All that decides an output, besides its input."""
        model = model_file.digest(self.adapter.model)
        options = replace(self.adapter.options, jobs=1)
        sources = [plugin.source for plugin in self.plugins.loaded]
        return repr((__version__, model, options, *sources))


def _predict(adapter: FileAdapter, chunk: object) -> tuple[bytes | None, list[Message]]:
    """Its messages come with the output, to be given in order and where the user sees them."""
    with holding_messages() as messages:
        return _END_OF_FILE if chunk is _END_OF_FILE else adapter.predict(chunk), messages


def _pick(adapter: FileAdapter, n: int, chunk: object) -> tuple["Picks | None", list[Message]]:
    with holding_messages() as messages:
        return _END_OF_FILE if chunk is _END_OF_FILE else adapter.picks(chunk, n), messages


def _write_least_sure(
    job: _Job, n: int, sources: Sequence[str], output: str, protected: Sequence[str]
) -> Outputs:
    """The picks of all the inputs go to one output."""
    from distrolearn.files import picks

    adapter = job.adapter
    n = Whole(1).check("least_sure", n)
    if adapter.options.k_best:
        raise ValueError("--least-sure writes text to correct, and --k-best does not: drop one")
    if job.shared:
        raise SettingError(
            "the picks of all workers are merged here, so they share no storage", "shared"
        )
    files = sources
    if folders.wants_folder(sources, "-", reads_folders=adapter.reads_folders):
        files = list(folders.list_inputs(sources, output).values())
    if output != "-":
        store_of(output).check_output(output, [*protected, *files])
    adapter.expect_output(output)
    work = partial(_pick, adapter, n)
    with closing(job.results(work, map(adapter.chunks, files))) as stream:
        picked = picks.merged(filter(None, stream), n)
    pieces = picks.as_pieces(picked, adapter.options.encoding) if picked else []
    with _opened(output) as file:
        file.writelines(adapter.joined(pieces))
    return _written(output)


def _write_one(job: _Job, source: str, output: str, protected: Sequence[str]) -> Outputs:
    if output == "-":
        if job.shared:
            raise SettingError("workers cannot write to standard output; name a file", "output")
    else:
        store_of(output).check_output(output, [*protected, source])
        if job.tries_workers(partial(_write_by_workers, job, Pair(source, output))):
            return _written(output)
    _write_from_here(job, map(job.adapter.chunks, [source]), output)
    return _written(output)


def _write_merged(
    job: _Job, adapter: Merging, files: dict[str, str], output: str, protected: Sequence[str]
) -> Outputs:
    """`files` holds each input's path by its name."""
    if job.shared:
        cause = "workers cannot write several inputs to one output; name a folder"
        raise SettingError(cause, "output")
    if output != "-":
        store_of(output).check_output(output, [*protected, *files.values()])
    _write_from_here(job, map(adapter.chunks_among_others, files.values(), files), output)
    return _written(output)


def _written(output: str) -> Outputs:
    if output == "-":
        return Outputs([], [])
    return Outputs([output if is_url(output) else Path(output)], [])


def _write_from_here(job: _Job, files: Iterable[Iterable[object]], output: str) -> None:
    with _opened(output) as file, closing(job.outputs(files)) as stream:
        file.writelines(job.adapter.joined(filter(None, stream)))


@contextmanager
def _opened(output: str) -> Iterator[BinaryIO]:
    if output == "-":
        with writing_to(STANDARD_OUTPUT):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with store_of(output).output(output) as file:
            yield file


def _write_by_workers(job: _Job, pair: Pair) -> None:
    with job.on_shared_storage([pair], store_of(pair.target).folder_of(pair.target)) as workers:
        list(workers.predict([pair], with_checksums=False))


def _fill_by_workers(job: _Job, folder: OutputFolder) -> None:
    """Workers read and write the files, and take their checksums too."""

    def pairs(names: Iterable[str]) -> list[Pair]:
        return [Pair(folder.pending[name], folder.target(name)) for name in names]

    with job.on_shared_storage(pairs(folder.pending), folder.path) as workers:
        names = list(filter(folder.may_have, folder.pending))
        for name, checksums in zip(names, workers.compare(pairs(names)), strict=True):
            folder.skip_if_finished(name, checksums)
        names = list(folder.pending)
        written = workers.predict(pairs(names), with_checksums=True)
        for of_both, name in zip(written, names, strict=True):
            assert of_both
            folder.add(name, of_both)


def _fill_from_here(job: _Job, folder: OutputFolder) -> None:
    """This process reads and writes the files."""
    begun: deque[tuple[str, str]] = deque()  # Names with the checksums of their inputs.

    def unfinished() -> Iterator[str]:
        for name in list(folder.pending):
            source = folder.pending[name]
            of_input = checksum(source)
            if folder.may_have(name):
                checksums = Checksums(of_input, checksum(folder.target(name)))
                if folder.skip_if_finished(name, checksums):
                    continue
            begun.append((name, of_input))
            yield source

    store = store_of(folder.path)
    with closing(job.outputs(map(job.adapter.chunks, unfinished()))) as stream:
        for first in stream:  # Each round takes all of one file from the stream.
            pieces = takewhile(lambda piece: piece is not _END_OF_FILE, chain([first], stream))
            name, of_input = begun.popleft()
            target = folder.target(name)
            store.make_folder(store.folder_of(target))
            with store.output(target) as file:
                file.writelines(job.adapter.joined(filter(None, pieces)))
            folder.add(name, Checksums(of_input, checksum(target)))
