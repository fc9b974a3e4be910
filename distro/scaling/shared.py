"""Prediction in which workers read and write the files, and the client only hands out `steps`.

A small file is one worker's from start to end. A large one is surveyed for the ends of sentences
and the numbers of their lines, predicted for in parts, and joined.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from distrolearn.base.output import is_stream
from distrolearn.datasets import treebanks
from distrolearn.datasets.messages import Message
from distrolearn.datasets.opening import BLOCK_BYTES, Excerpt
from distrolearn.files.adapter import FileAdapter, SentenceAdapter
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import steps
from distrolearn.scaling.cluster import Task, Team, team_for
from distrolearn.scaling.folders import Checksums, Pair
from distrolearn.scaling.steps import Source, Staging, Step
from distrolearn.scaling.stores import NotSharedError, store_of

if TYPE_CHECKING:
    from distributed import Client

_TASKS_A_THREAD = 2  # One at work and one waiting, so that no thread idles.

# A task takes a share of the text that is left. So the first are large and cost the scheduler
# little, and the last are small and let all workers end together.
_SHARES_A_THREAD = 2
_LEAST_SHARE = 1 / 16  # Of all of one thread's text.
_LEAST_CHUNKS = 2
_MOST_CHUNKS = 512  # Bounds what is lost with a worker, and leaves work for those that join.
_LARGEST_LAST_RANGE = 1.5  # In shares. Cutting a smaller one would leave a scrap.
_MOST_FILES = 256  # In one task, however small they are.
_MOST_RANGES_TO_SURVEY = 16

_LONGEST_TURN = 1.5  # A file that cannot be cut may have this many times one thread's share.


@dataclass
class _File:
    """An input and the place of its output.

    Attributes:
        parts: If it is cut, the excerpt for each part of the output, by that part's name.
    """

    source: Source
    target: str
    parts: dict[str, Excerpt] = field(default_factory=dict)


@contextmanager
def on_shared_storage(
    adapter: FileAdapter,
    client: "Client",
    plugins: Plugins,
    pairs: Sequence[Pair],
    folder: str,
    *,
    must_spread: bool,
    progress: Callable[[str], object],
) -> Iterator["SharedJob"]:
    """A job on these files, whose outputs lie in or below `folder`.

    Args:
        must_spread: Refuse files that would leave most workers idle.
        progress: Takes the workers' remarks on the files.

    Raises:
        NotSharedError: At once or later, if a worker does not see what the client sees.
    """
    for pair in pairs:
        _check_on_storage(pair)
    sources = {source: _as_source(source) for source, _ in pairs}
    store = store_of(folder)
    staging = Staging(store.absolute(store.join(folder, f".distrolearn-{uuid4().hex}")))
    with team_for(partial(steps.do_step, adapter, staging), client, plugins) as team:
        try:
            store.make_folder(staging.folder)
            store.create(staging.place(steps.MARKER)).close()
            for obstacle in team.ask(steps.obstacle, staging, sources[pairs[0].source]):
                if obstacle:
                    raise NotSharedError(obstacle)
            yield SharedJob(adapter, team, sources, must_spread, progress)
        finally:
            team.disband()  # First, so that no task starts to write in the folder.
            store.remove_folder(staging.folder)


def _check_on_storage(pair: Pair) -> None:
    """Both must be files that another machine could open."""
    for path in pair:
        if path == "-" or (is_stream(path) and not os.path.isdir(path)):
            raise NotSharedError("workers cannot open a stream")
    if treebanks.is_treebank(pair.source) or os.path.isdir(pair.source):
        raise NotSharedError(f"{pair.source} is not one file")


def _as_source(path: str) -> Source:
    store = store_of(path)
    try:
        return Source(path, store.absolute(path), store.stamp(path))
    except FileNotFoundError:
        raise
    except OSError as error:  # If the client cannot read it either, that is said in its turn.
        raise NotSharedError(f"{path}: {error.strerror or error}") from None


class SharedJob:
    """The client's side of the work. `on_shared_storage` makes one."""

    def __init__(
        self,
        adapter: FileAdapter,
        team: Team,
        sources: dict[str, Source],
        must_spread: bool,
        progress: Callable[[str], object],
    ) -> None:
        self._must_spread = must_spread
        self._adapter = adapter
        self._team = team
        self._sources = sources
        self._progress = progress
        self._given: set[Message] = set()
        self._chunk_bytes = BLOCK_BYTES
        if isinstance(adapter, SentenceAdapter):
            self._chunk_bytes = adapter.chunk_bytes

    def compare(self, pairs: Sequence[Pair]) -> Iterator[Checksums]:
        """The checksums of each input, and of the output that is in its place already."""
        files = [_File(self._sources[source], target) for source, target in pairs]
        bundles = _bundled(files, self._shares(files))
        return self._results(
            self._team.submit(
                steps.Compare(file.source, store_of(file.target).absolute(file.target))
                for file in bundle
            )
            for bundle in bundles
        )

    def predict(self, pairs: Sequence[Pair], *, with_checksums: bool) -> Iterator[Checksums | None]:
        """Write the outputs in order, and give an item as each takes its place."""
        files = [_File(self._sources[source], target) for source, target in pairs]
        self._survey(files)
        if self._must_spread:
            self._check_spread(files)
        results = self._results(self._tasks(files, with_checksums))
        discarding = []
        for file in files:
            input_checksum = next(results) if with_checksums else ""
            if passed := list(filter(None, islice(results, len(file.parts)))):
                self._report_skipped(file, passed)
            staged: steps.Staged = next(results)
            _publish(staged.place, file.target)
            if file.parts:
                discarding.append(self._team.submit([steps.Discard(file.source, [*file.parts])]))
            yield Checksums(input_checksum, staged.checksum) if staged.checksum else None
        for task in discarding:
            with suppress(NotSharedError):  # What is left goes with the folder.
                list(self._team.results(task))

    def _check_spread(self, files: Sequence[_File]) -> None:
        """Refuse files of which one would keep a single worker busy long after the others."""
        fair_share = _size_of(files) / self._team.threads
        longest = _LONGEST_TURN * max(fair_share, _LEAST_CHUNKS * self._chunk_bytes)
        for file in files:
            if file.source.stamp.size > longest and not file.parts:
                cause = (
                    "workers can cut only tagged or raw text that is plain UTF-8, and for "
                    "entities only if they write CoNLL-U and read no context in raw text"
                )
                raise NotSharedError(f"{file.source.name} is too much for one worker, and {cause}")

    def _shares(self, files: Sequence[_File]) -> "_Shares":
        return _Shares(_size_of(files), self._team.threads, self._chunk_bytes)

    def _survey(self, files: Sequence[_File]) -> None:
        """Fill in the `parts` of those that are too large for one task."""
        if not isinstance(self._adapter, SentenceAdapter):
            return
        shares = self._shares(files)
        ranges = [shares.ranges(file.source.stamp.size) for file in files]
        large = [(file, own) for file, own in zip(files, ranges, strict=True) if len(own) > 1]
        # Surveying is quick, so a task has several ranges: every so many, since they shrink.
        surveys = []
        for file, own in large:
            count = max(min(self._team.threads, len(own)), len(own) // _MOST_RANGES_TO_SURVEY)
            surveys.append([steps.Survey(file.source, own[first::count]) for first in range(count)])
        results = self._results(self._team.submit([step]) for step in chain(*surveys))

        for (file, _), own_surveys in zip(large, surveys, strict=True):
            found = list(chain(*islice(results, len(own_surveys))))
            if None in found:
                continue
            first_line = 1
            for start, stop, lines in sorted(found):
                if start < stop:
                    is_last = stop == file.source.stamp.size
                    file.parts[uuid4().hex] = Excerpt(start, stop, first_line, is_last)
                    first_line += lines

    def _tasks(self, files: Sequence[_File], with_checksums: bool) -> Iterator[Task]:
        """Their results are, for each file: its checksum if wanted, its parts, and its output."""
        submit = self._team.submit

        def checksum_of(file: _File) -> list[Step]:
            return [steps.Checksum(file.source)] if with_checksums else []

        def whole(file: _File) -> list[Step]:
            return [
                *checksum_of(file),
                steps.PredictWhole(file.source, file.target, with_checksums),
            ]

        for bundle in _bundled(files, self._shares(files)):
            file = bundle[0]
            if not file.parts:
                yield submit(chain.from_iterable(map(whole, bundle)))
                continue
            join = submit([steps.Join(file.source, file.target, with_checksums, [*file.parts])])
            if with_checksums:
                yield submit(checksum_of(file))
            for part, excerpt in file.parts.items():
                yield submit([steps.PredictPart(file.source, excerpt, part, file.target)])
            yield join

    def _results(self, tasks: Iterable[Task]) -> Iterator[Any]:
        return map(self._heard, self._team.in_order(tasks, _TASKS_A_THREAD))

    def _heard(self, reply: steps.Reply) -> Any:
        """A step's result, or its error. Each part of a file repeats what is true of all of it."""
        for message in reply.messages:
            if message not in self._given:
                self._given.add(message)
                message.give(self._progress)
        if reply.error:
            raise reply.error
        return reply.result

    def _report_skipped(self, file: _File, parts: list[steps.Passed]) -> None:
        skipped = parts[0].skipped
        for part in parts[1:]:
            skipped.extend(part.skipped)
        report = partial(skipped.report, any_kept=any(part.any_kept for part in parts))
        self._heard(file.source.reply(report))


class _Shares:
    """How many bytes of input the tasks of a job should have, from the first to the last."""

    def __init__(self, total: int, threads: int, chunk_bytes: int) -> None:
        self.left = total
        self._count = _SHARES_A_THREAD * threads
        self._most = _MOST_CHUNKS * chunk_bytes
        self._least = max(int(_LEAST_SHARE * total / threads), _LEAST_CHUNKS * chunk_bytes)

    @property
    def next(self) -> int:
        """The share of a task that starts now."""
        return min(max(self.left // self._count, self._least), self._most)

    def ranges(self, size: int) -> list[tuple[int, int]]:
        """Take the next file. Its ranges are a share each, and the last is at least half of one."""
        marks = [0]
        while size - marks[-1] > _LARGEST_LAST_RANGE * (share := self.next):
            marks.append(marks[-1] + share)
            self.left -= share
        self.left -= size - marks[-1]
        return list(pairwise([*marks, size]))


def _bundled(files: Iterable[_File], shares: _Shares) -> Iterator[list[_File]]:
    """The files in order, as many at a time as make a share. One that has parts comes alone."""
    bundle: list[_File] = []
    room = 0
    for file in files:
        size = file.source.stamp.size
        if bundle and (size > room or file.parts or bundle[0].parts or len(bundle) == _MOST_FILES):
            yield bundle
            bundle = []
        if not bundle:
            room = shares.next
        bundle.append(file)
        room -= size
        shares.left -= size
    if bundle:
        yield bundle


def _size_of(files: Iterable[_File]) -> int:
    return sum(file.source.stamp.size for file in files)


def _publish(staged: str, target: str) -> None:
    store = store_of(target)
    store.make_folder(store.folder_of(target))
    store.check_output(target, ())
    store.move(staged, target)
