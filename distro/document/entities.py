"""Named entities: labelled stretches of a text."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Offsets: TypeAlias = tuple[int, int, str]
"""An entity as annotation tools have it: its start, its end and its label."""


class Entity(NamedTuple):
    """A labelled stretch of a document's text.

    Attributes:
        start: Where it begins, in code points.
        end: One past its last character.
        text: Its characters, just as they were written.
        probability: That both its ends and its label are right, or None if it was not predicted.
    """

    start: int
    end: int
    label: str
    text: str
    probability: float | None = None


def as_offsets(spans: object) -> list[Offsets]:
    """Some `(start, end, label)` or `Entity`s in plain types. They may lie anywhere."""
    if isinstance(spans, str | bytes | dict) or not isinstance(spans, Iterable):
        raise ValueError(f"expected a list of (start, end, label), not {spans!r:.60}")
    return list(map(_as_offsets, spans))


def entities_in(text: str, spans: Iterable[Any]) -> list[Entity]:
    """A user's spans of this text, in order. An `Entity` keeps its probability."""
    spans = list(spans) if isinstance(spans, Iterator) else spans
    entities = []
    for (start, end, label), span in zip(as_offsets(spans), spans, strict=True):
        if not 0 <= start < end <= len(text):
            raise ValueError(
                f"an entity spans {start} to {end}, but needs 0 <= start < end <= {len(text)}"
            )
        probability = span.probability if isinstance(span, Entity) else None
        entities.append(Entity(start, end, label, text[start:end], probability))
    return sorted(entities, key=lambda entity: (entity.start, entity.end))


def _as_offsets(span: object) -> Offsets:
    fields = span[:3] if isinstance(span, Entity) else span
    match fields:
        case [int() | np.integer() as start, int() | np.integer() as end, str() as label] if label:
            return int(start), int(end), str(label)
    raise ValueError(
        f"an entity is (start, end, label), with two whole numbers and a name, not {span!r:.60}"
    )
