"""What `predict --least-sure` picks from each chunk, and how the picks of all become one file."""

import codecs
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.estimators.doubt import most_doubtful

NO_ID = "_"
"""How an empty cell of sentence ids is read."""

_BYTE_ORDER_MARK = "\ufeff"


class Pick(NamedTuple):
    """A sentence or a row that is worth labelling.

    Attributes:
        text: What is equal for two that are the same text.
        output: Its lines as `predict` writes them, with whatever ends it.
        sentence_id: In a table, where a change of id is all that ends a sentence.
    """

    doubt: float
    text: Hashable
    output: str
    sentence_id: str | None = None


class Picks(NamedTuple):
    """The picks of a chunk, least sure first, and what their output must know of its file.

    Attributes:
        layout: In words. Only the picks of one layout can share an output.
        header: The line that names the columns, as it is written, if this chunk has it.
        encoding: That of the output, if the format does not keep the one that was stated.
    """

    picks: list[Pick]
    path: str
    layout: str
    header: str = ""
    encoding: str | None = None


def merged(by_chunk: Iterable[Picks], n: int) -> Picks | None:
    """The first n of all chunks' picks, with no more held than those and one chunk's."""
    kept = None
    for later in by_chunk:
        kept = kept or later._replace(picks=[])
        if later.layout != kept.layout:
            cause = f"this is {later.layout}, and {kept.path} is {kept.layout}"
            advice = "--least-sure writes one file, so give it inputs of one layout"
            raise DataError(later.path, None, f"{cause}; {advice}")
        first = _first([*kept.picks, *later.picks], n)
        kept = kept._replace(picks=first, header=kept.header or later.header)
    return kept


def as_pieces(picks: Picks, encoding: str) -> list[bytes]:
    """The header and each pick, in the encoding that their inputs were said to have."""
    encoding = picks.encoding or encoding
    header = picks.header
    if codecs.lookup(encoding).name != "utf-8":  # In UTF-8, a spreadsheet needs the mark.
        header = header.removeprefix(_BYTE_ORDER_MARK)
    try:
        return list(codecs.iterencode([header, *_outputs(picks)], encoding))
    except UnicodeEncodeError as error:
        cause = f"the picks hold {error.object[error.start]!r}, which {encoding} cannot write"
        raise ValueError(f"{cause}; convert the inputs to UTF-8") from None


def _first(picks: list[Pick], n: int) -> list[Pick]:
    doubts = np.array([pick.doubt for pick in picks])
    return [picks[place] for place in most_doubtful(doubts, lambda at: picks[at].text, n)]


def _outputs(picks: Picks) -> Iterator[str]:
    """A sentence with no id of its own would join the one above, but for a header between them."""
    last_id = None
    for pick in picks.picks:
        if last_id is not None and pick.sentence_id in (last_id, NO_ID):
            if not picks.header:
                cause = f"two of the picks have the sentence id {last_id!r:.40}"
                raise DataError(picks.path, None, f"{cause}; give the table a header")
            yield picks.header.removeprefix(_BYTE_ORDER_MARK)
        yield pick.output
        last_id = pick.sentence_id
