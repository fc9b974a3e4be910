"""Named entities: labelled stretches of a text."""

from collections.abc import Iterable, Iterator, Mapping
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
    """Some `(start, end, label)` or `Entity`s in plain types. They may lie anywhere.

    A span may also be a dict with those keys, and the list may stand under "entities" in a dict, as
    in spaCy's training data.
    """
    spans = _unwrapped(spans)
    if isinstance(spans, str | bytes | Mapping) or not isinstance(spans, Iterable):
        raise ValueError(f"expected a list of (start, end, label), not {spans!r:.60}")
    return list(map(_as_offsets, spans))


def entities_in(text: str, spans: Iterable[Any]) -> list[Entity]:
    """A user's spans of this text, in order. An `Entity` keeps its probability."""
    spans = _unwrapped(spans)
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


def _unwrapped(spans: Any) -> Any:
    return spans.get("entities", spans) if isinstance(spans, dict) else spans


def _as_offsets(span: object) -> Offsets:
    fields = span
    if isinstance(span, Entity):
        fields = span[:3]
    elif isinstance(span, Mapping):
        fields = [span.get("start"), span.get("end"), span.get("label")]
    elif isinstance(span, np.ndarray):
        fields = span.tolist()
    match fields:
        case [int() | np.integer() as start, int() | np.integer() as end, str() as label] if label:
            return int(start), int(end), str(label)
    raise ValueError(
        f"an entity is (start, end, label), with two whole numbers and a name, not {span!r:.60}"
    )
