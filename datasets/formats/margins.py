"""Give each chunk of a stream the sentences on either side, for a model that reads them too.

A margin holds all the words within some reach of the chunk, wherever the cuts between chunks fall.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.document_marks import documents_at
from distrolearn.datasets.formats.passages import Margins, Passage

Item = TypeVar("Item")


def with_margins(
    chunks: Iterable[Chunk],
    columns: Sequence[str],
    reach: int,
    *,
    earlier: Iterable[Chunk] = (),
    later: Iterable[Chunk] = (),
) -> Iterator[Chunk]:
    """The chunks, each as soon as `reach` words after it have been read.

    Args:
        columns: The specs of those that the model reads.
        earlier, later: The text before and after the chunks, if they are not the whole file.
    """
    marks_seen = 0

    def read(chunk: Chunk) -> tuple[Chunk, Passage]:
        nonlocal marks_seen
        parsed = chunk.parse()
        marks = chunk.document_marks()
        documents = marks_seen + documents_at(parsed.first_lines, marks)
        marks_seen += len(marks)
        return replace(chunk, parsed=parsed), Passage.of(parsed, columns, documents)

    before = (passage for _, passage in map(read, earlier))
    after = (passage for _, passage in map(read, later))
    for chunk, margins in among_neighbours(map(read, chunks), len(columns), reach, before, after):
        yield replace(chunk, margins=margins)


def among_neighbours(
    items: Iterable[tuple[Item, Passage]],
    columns: int,
    reach: int,
    earlier: Iterable[Passage] = (),
    later: Iterable[Passage] = (),
) -> Iterator[tuple[Item, Margins]]:
    """`with_margins` for chunks of any kind, each with its sentences in so many columns."""
    before = Passage.empty(columns)
    for passage in earlier:
        before = Passage.joined([before, passage]).tail(reach)

    waiting: deque[tuple[Item, Passage]] = deque()

    def release(beyond: Sequence[Passage]) -> tuple[Item, Margins]:
        nonlocal before
        item, own = waiting.popleft()
        following = chain((passage for _, passage in waiting), beyond)
        margins = Margins(before, own.documents, Passage.first(reach, following, columns))
        before = Passage.joined([before, own.tail(reach)]).tail(reach)
        return item, margins

    words_after_first = 0
    for item, passage in items:
        words_after_first += passage.size if waiting else 0
        waiting.append((item, passage))
        while waiting and (words_after_first >= reach or not waiting[0][1].size):
            yield release(())
            words_after_first -= waiting[0][1].size if waiting else 0

    beyond = Passage.first(reach, later, columns)
    while waiting:
        yield release([beyond])
