"""What workers do with the storage that they share with the client.

Each step may be done twice, since a worker may die at any point. So a step writes under a name of
its own in the job's staging folder, and only the client moves a finished output into its place.
"""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, cast
from uuid import uuid4

from distrolearn.base.errors import DataError
from distrolearn.base.output import compressing, writing_to
from distrolearn.base.urls import open_binary
from distrolearn.datasets.formats.broken_rows import Skipped
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.messages import Message, holding_messages
from distrolearn.datasets.opening import Excerpt, is_plain_utf8
from distrolearn.files.adapter import FileAdapter, SentenceAdapter
from distrolearn.scaling.cluster import check_not_cancelled, step_aside
from distrolearn.scaling.folders import Checksums, checksum, new_digest
from distrolearn.scaling.stores import NotSharedError, Stamp, store_of

MARKER = "in-use"
"""The file by which a worker knows that it sees the client's staging folder."""

_SIZE_BYTES = 8  # In a part, each chunk's output follows its size.
_PIECES_BETWEEN_SYNCS = 64  # So that the job does not end by waiting for the disk to take it all.
_SECONDS_BETWEEN_LOOKS = (0.01, 1)  # For a part that is not there yet: the least and the most.
_LOOKS_TO_A_WAIT = 20  # So that a part is noticed within a twentieth of the time waited for it.


class Reply(NamedTuple):
    """The result of a step or its error, and its warnings and remarks."""

    result: Any
    error: DataError | None
    messages: list[Message]


class Source(NamedTuple):
    """An input file.

    Attributes:
        name: As the user spelled it, for messages.
        location: As workers spell it.
        stamp: As the client saw it.
    """

    name: str
    location: str
    stamp: Stamp

    def check(self) -> None:
        """Refuse another file in its place."""
        try:
            stamp = store_of(self.location).stamp(self.location)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "cause", error)
            raise NotSharedError(f"a worker cannot read {self.location} ({cause})") from None
        if stamp != self.stamp:
            raise NotSharedError(f"a worker finds another file at {self.location}, or it changed")

    def reply(self, action: Callable[[], object]) -> Reply:
        """What comes of an action on the file, in messages that call it by its `name`."""
        result = error = None
        with holding_messages() as held:
            try:
                result = action()
            except DataError as raised:
                error = DataError(self._named(raised.path), raised.line, raised.cause)
        messages = [message._replace(path=self._named(message.path)) for message in held]
        return Reply(result, error, messages)

    def _named(self, path: str) -> str:
        return self.name if path == self.location else path


class Staging(NamedTuple):
    """A hidden folder beside the outputs, which lasts as long as the job."""

    folder: str

    def place(self, name: str) -> str:
        """That of a file in it."""
        return store_of(self.folder).join(self.folder, name)

    def names(self) -> set[str]:
        """Those of its files."""
        try:
            names = store_of(self.folder).names_in(self.folder)
        except (OSError, ValueError):
            names = set()
        if MARKER not in names:
            raise NotSharedError(f"a worker does not see {self.folder}")
        return names

    def create(self) -> tuple[str, BinaryIO]:
        """The place of a new file, and the file."""
        place = self.place(uuid4().hex)
        try:
            return place, store_of(place).create(place)
        except (FileNotFoundError, PermissionError) as error:
            cause = error.strerror or error
            raise NotSharedError(f"a worker cannot write to {self.folder} ({cause})") from None


def obstacle(staging: Staging, source: Source) -> str | None:
    """What keeps this worker from the job's storage, if anything does."""
    try:
        source.check()
        staging.names()
        staging.create()[1].close()
    except NotSharedError as error:
        return str(error)
    return None


@dataclass
class Step(ABC):
    """A piece of work on one input."""

    source: Source

    @abstractmethod
    def do(self, adapter: FileAdapter, staging: Staging) -> object:
        """Its result, which is small."""


def do_step(adapter: FileAdapter, staging: Staging, step: Step) -> Reply:
    """Do a step, on the very file that the client saw."""
    step.source.check()
    reply = step.source.reply(partial(step.do, adapter, staging))
    step.source.check()
    return reply


@dataclass
class Checksum(Step):
    """That of the input."""

    def do(self, adapter: FileAdapter, staging: Staging) -> str:
        return checksum(self.source.location)


@dataclass
class Compare(Step):
    """The checksums of the input and of the output that an earlier run left at `target`."""

    target: str

    def do(self, adapter: FileAdapter, staging: Staging) -> Checksums:
        staging.names()  # Or the output might be another machine's.
        return Checksums(checksum(self.source.location), checksum(self.target))


@dataclass
class Survey(Step):
    """What `find_excerpt` gives for some ranges of the input, or None if it cannot be cut."""

    ranges: list[tuple[int, int]]

    def do(self, adapter: FileAdapter, staging: Staging) -> list[tuple[int, int, int] | None]:
        assert isinstance(adapter, SentenceAdapter)
        path = self.source.location
        try:
            if is_plain_utf8(path, adapter.options.encoding):
                with holding_messages():  # They are given when the file's turn comes.
                    file = adapter.open(path)
                return [file.find_excerpt(*ends) for ends in self.ranges]
        except ValueError:  # And so is this. A server that cannot give a range raises one too.
            pass
        return [None]


class Passed(NamedTuple):
    """The broken sentences that an excerpt had, and whether it had any others."""

    skipped: Skipped
    any_kept: bool


@dataclass
class PredictPart(Step):
    """Write the output for an excerpt to the staging folder, under the name `part`.

    Raw text has no broken sentences, so its result is None.
    """

    excerpt: Excerpt
    part: str
    target: str

    def do(self, adapter: FileAdapter, staging: Staging) -> Passed | None:
        assert isinstance(adapter, SentenceAdapter)
        text = adapter.open(self.source.location)
        text.narrow_to(self.excerpt)
        staging.names()
        place, file = staging.create()
        with writing_to(self.target), file:
            for output in _outputs(adapter, adapter.chunks_of(text)):
                file.write(len(output).to_bytes(_SIZE_BYTES))
                file.write(output)
            file.write(bytes(_SIZE_BYTES))  # No output is empty, so this marks the end.
        store_of(place).move(place, staging.place(self.part))
        return Passed(text.skipped, text.sample.size > 0) if isinstance(text, TaggedFile) else None


class Staged(NamedTuple):
    """A whole output in the staging folder, and its checksum if that was asked for."""

    place: str
    checksum: str | None


@dataclass
class _Write(Step):
    """Stage the output that is meant for `target`."""

    target: str
    with_checksum: bool

    def _stage(self, pieces: Iterable[bytes], staging: Staging) -> Staged:
        """Write a new file, compressed as the target's name asks."""
        place, file = staging.create()
        store = store_of(place)
        hashing = _Hashing(file)
        sink = cast(BinaryIO, hashing) if self.with_checksum else file
        with writing_to(self.target), file:
            with compressing(sink, store.name(self.target)) as writer:
                for count, piece in enumerate(pieces, 1):
                    writer.write(piece)
                    if count % _PIECES_BETWEEN_SYNCS == 0:
                        store.sync(file)
            store.sync(file)
        return Staged(place, hashing.digest.hexdigest() if self.with_checksum else None)


class _Hashing(io.RawIOBase):
    """Takes `checksum` of a file as it is written, which saves reading it back."""

    def __init__(self, file: BinaryIO) -> None:
        self.digest = new_digest()
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self._file.write(data)


@dataclass
class PredictWhole(_Write):
    """From all of the input."""

    def do(self, adapter: FileAdapter, staging: Staging) -> Staged:
        outputs = _outputs(adapter, adapter.chunks(self.source.location))
        return self._stage(adapter.joined(outputs), staging)


@dataclass
class Join(_Write):
    """From parts, each as soon as it appears. So little is left to do when the last one does."""

    parts: list[str]

    def do(self, adapter: FileAdapter, staging: Staging) -> Staged:
        step_aside()
        places = map(staging.place, _as_they_appear(self.parts, staging))
        outputs = chain.from_iterable(map(_read_part, places))
        return self._stage(adapter.joined(outputs), staging)


@dataclass
class Discard(Step):
    """Remove parts that have been joined. For large ones that takes a while."""

    parts: list[str]

    def do(self, adapter: FileAdapter, staging: Staging) -> None:
        for part in self.parts:
            store_of(staging.folder).remove(staging.place(part))


def _outputs(adapter: FileAdapter, chunks: Iterable[object]) -> Iterator[bytes]:
    """Those that are not empty."""
    for chunk in chunks:
        check_not_cancelled()
        if output := adapter.predict(chunk):
            yield output


def _as_they_appear(parts: Iterable[str], staging: Staging) -> Iterator[str]:
    least, most = _SECONDS_BETWEEN_LOOKS
    present: set[str] = set()
    for part in parts:
        start = time.monotonic()
        check_not_cancelled()
        while part not in present and part not in (present := staging.names()):
            waited = time.monotonic() - start
            time.sleep(min(least + waited / _LOOKS_TO_A_WAIT, most))
            check_not_cancelled()
        yield part


def _read_part(place: str) -> Iterator[bytes]:
    with open_binary(place) as file:
        while size := int.from_bytes(_read_exactly(file, _SIZE_BYTES, place)):
            yield _read_exactly(file, size, place)


def _read_exactly(file: BinaryIO, size: int, place: str) -> bytes:
    data = file.read(size)
    if len(data) < size:
        cause = "the storage lost the end of this part of an output; run again"
        raise DataError(place, None, cause)
    return data
