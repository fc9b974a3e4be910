"""From a tag for each word to a list of spans for each sentence."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import IntArray
from distrolearn.core.user_lists import as_instances
from distrolearn.metrics.spans import Spans, SpanTable, span_types


def tags_to_spans(tags: Iterable[Sequence[str]]) -> list[list[tuple[int, int, str]]]:
    """Each sentence's `(start, stop, type)`, as `Segments` takes them, by conlleval's rules.

    A tag is O, or a prefix and a type such as B-PER, in any scheme from IO to BIOES.
    """
    sentences = as_instances(tags, "tags")
    ids: dict[str, int] = {}
    for index, sentence in enumerate(sentences):
        for tag in sentence:
            if isinstance(tag, str) and tag in ids:
                continue
            if not isinstance(tag, str) or not (tag == "O" or span_types([tag])):
                raise InstanceError(index, f"{{}} has the tag {tag!r:.40}, not O or such as B-PER")
            ids[tag] = len(ids)

    lengths = lengths_of(sentences)
    numbered = np.fromiter(map(ids.__getitem__, chain.from_iterable(sentences)), np.int32)
    return spans_by_sentence(Spans(list(ids), numbered, lengths).select(), lengths, span_types(ids))


def spans_by_sentence(
    spans: SpanTable, lengths: IntArray, names: Sequence[str]
) -> list[list[tuple[int, int, str]]]:
    """Each sentence's `(start, stop, type)`, given the names of the types."""
    starts, stops, types = spans
    offsets = offsets_of(lengths)
    owners = offsets.searchsorted(starts, "right") - 1
    rows = np.column_stack([owners, starts - offsets[owners], stops - offsets[owners], types])

    found: list[list[tuple[int, int, str]]] = [[] for _ in lengths]
    for owner, start, stop, span_type in rows.tolist():
        found[owner].append((start, stop, names[span_type]))
    return found
