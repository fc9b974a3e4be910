"""Give each chunk of a stream the sentences on either side, for a model that reads them too.

A margin holds all the words within some reach of the chunk, wherever the cuts between chunks fall.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.document_marks import documents_at, find_marks
from distrolearn.datasets.formats.passages import Margins, Passage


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
        marks = find_marks(chunk.data, chunk.first_line)
        documents = marks_seen + documents_at(parsed.first_lines, marks)
        marks_seen += len(marks)
        return replace(chunk, parsed=parsed), Passage.of(parsed, columns, documents)

    before = Passage.empty(len(columns))
    for _, passage in map(read, earlier):
        before = Passage.joined([before, passage]).tail(reach)

    waiting: deque[tuple[Chunk, Passage]] = deque()

    def release(beyond: Sequence[Passage]) -> Chunk:
        nonlocal before
        chunk, own = waiting.popleft()
        following = chain((passage for _, passage in waiting), beyond)
        margins = Margins(before, own.documents, Passage.first(reach, following, len(columns)))
        before = Passage.joined([before, own.tail(reach)]).tail(reach)
        return replace(chunk, margins=margins)

    words_after_first = 0
    for chunk, passage in map(read, chunks):
        words_after_first += passage.size if waiting else 0
        waiting.append((chunk, passage))
        while waiting and (words_after_first >= reach or not waiting[0][1].size):
            yield release(())
            words_after_first -= waiting[0][1].size if waiting else 0

    beyond = Passage.first(reach, (passage for _, passage in map(read, later)), len(columns))
    while waiting:
        yield release([beyond])
