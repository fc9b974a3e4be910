"""The file and line of each instance, by which errors then name it in place of its index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError, InstanceError
from distrolearn.base.types import IntArray
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk


class Places:
    """Where instances begin, noted by a reader as it goes.

    Args:
        of_words: Whether each word is an instance, and not each sentence.
    """

    def __init__(self, *, of_words: bool = False) -> None:
        self._of_words = of_words
        self._pieces: list[tuple[str, Sequence[int] | IntArray]] = []

    def add(self, path: str, lines: Sequence[int] | IntArray) -> None:
        """Note the first lines of the next instances."""
        self._pieces.append((path, lines))

    def add_chunk(self, parsed: ParsedChunk) -> None:
        """Note the instances of a chunk of tagged text."""
        firsts = slice(None) if self._of_words else offsets_of(parsed.lengths)[:-1]
        self.add(parsed.layout.path, parsed.lines[firsts])

    def error(self, instance: int, cause: str) -> DataError:
        """An error at the first line of an instance."""
        for path, lines in self._pieces:
            if instance < len(lines):
                return DataError(path, lines[instance], cause)
            instance -= len(lines)
        raise IndexError("fewer instances were read")

    def located(self, error: InstanceError) -> DataError:
        """The error at the line of its instance."""
        noun = "word" if self._of_words else error.noun.replace("instance", "sentence")
        return self.error(error.instance, error.about(f"this {noun}"))


@contextmanager
def locating(places: Places, dev_places: Places | None = None) -> Iterator[None]:
    """A block whose errors about an instance of some files, or of a dev file, name its line."""
    try:
        yield
    except InstanceError as error:
        raise (dev_places if dev_places and error.in_dev else places).located(error) from None


def places_in(parsed: ParsedChunk, *, of_words: bool = False) -> Places:
    """Those of one chunk, and then of the margins after and before it."""
    places = Places(of_words=of_words)
    places.add_chunk(parsed)
    if parsed.margins is not None:
        places.add(parsed.layout.path, parsed.margins.after.lines)
        places.add(parsed.layout.path, parsed.margins.before.lines)
    return places
