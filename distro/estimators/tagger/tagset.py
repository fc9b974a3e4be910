"""The user's tags, and the labels that the model learns in their place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import UNKNOWN
from distrolearn.core.part import Operands, Part
from distrolearn.features.tags import Tags, places_among
from distrolearn.metrics import spans
from distrolearn.parts.constraints import Boundary, Constraint

MOST_LABELS = 10_000  # The table of transitions then takes 400 MB.


@dataclass(frozen=True, eq=False)
class Tagset:
    """Spans are learned in BIOES, which marks both ends, and answered in the user's scheme.

    Attributes:
        seen: The user's tags that training saw.
        scheme: Their span scheme, or None.
        labels: What the model learns, in the order of its vectors.
    """

    seen: tuple[Any, ...] = ()
    scheme: str | None = None
    labels: tuple[Any, ...] = ()

    def including(self, tags: Tags, lengths: Array) -> "Tagset":
        """This tag set with more tags. Labels keep their order."""
        seen = tuple(dict.fromkeys([*self.seen, *tags.names]))
        scheme = self.scheme
        if not self.seen and all(isinstance(name, str) for name in seen):
            scheme = spans.detect_scheme(tags.names, tags.ids, lengths)
        elif scheme and (odd := [n for n in tags.names if not _is_span_tag(n)]):
            raise ValueError(f"the model tags {scheme} spans, and {odd[0]!r} is no such tag")
        added = spans.scheme_labels(seen, "BIOES") if scheme else seen
        labels = tuple(dict.fromkeys([*self.labels, *added]))
        if len(labels) > MOST_LABELS:
            raise ValueError(
                f"the data needs {len(labels):,} labels, such as {labels[len(labels) // 2]!r:.40}, "
                f"and a tagger takes at most {MOST_LABELS:,}: does label (--label) name the column "
                "of tags?"
            )
        return Tagset(seen, scheme, labels)

    @cached_property
    def names(self) -> list[Any]:
        """The tags that the model answers with."""
        return self._translation.external if self.scheme else list(self.labels)

    @cached_property
    def stands_for(self) -> Array:
        """(labels, names) booleans: the tags that each label may be answered as."""
        if not self.scheme:
            return np.eye(len(self.labels), dtype=np.bool_)
        table: Array = self._translation.stands_for[self._standard]
        return table

    def answer(self, labels: Array, lengths: Array) -> Array:
        """Ids (tokens,) into `names` for well-formed labels."""
        return self._translation(self._standard[labels], lengths) if self.scheme else labels

    @cached_property
    def answers(self) -> tuple[Array, Array]:
        """Each label's tag id at the start (labels,), and after another (labels, labels)."""
        size = len(self.labels)
        pairs = np.indices((size, size)).reshape(2, -1).T.ravel()
        after = self.answer(pairs, np.full(size * size, 2))[1::2].reshape(size, size)
        return self.answer(np.arange(size), np.ones(size, np.int64)), after

    def spell(self, ids: Array) -> list[Any]:
        """The names of some ids."""
        names: list[Any] = self._objects.take(ids).tolist()
        return names

    def gold(self, tags: Tags, lengths: Array) -> tuple[Array, Array | None]:
        """Gold labels (tokens,), and candidates (tokens, labels) if some are open to choice."""
        names, ids, possible = tags.names, tags.ids, None
        if self.scheme:
            tags = tags._replace(names=list(map(str, tags.names)))  # Dev tags may be anything.
            names = spans.scheme_labels(tags.names, "BIOES")
            ids = spans.convert(tags.names, tags.ids, lengths, "BIOES")
        own = places_among(names, self.labels)[ids]
        if self.scheme and (gaps := tags.ids < 0).any():
            # Beside a gap, B-PER may be the start of a span or all of it.
            mended = spans.convert(tags.names, tags.ids, lengths, self.scheme)
            possible = self.allowed(Tags(spans.scheme_labels(tags.names, self.scheme), mended))
            possible[gaps] = self.allowed(tags)[gaps]
            own[(np.roll(gaps, 1) | np.roll(gaps, -1)) & (possible.sum(1) > 1)] = -1
        elif tags.choices is not None:
            possible = self.allowed(tags)
        return np.where(own < 0, np.int32(UNKNOWN), own), possible

    def allowed(self, tags: Tags) -> Array:
        """(tokens, labels) booleans: the labels that agree with these tags."""
        own = places_among(tags.names, self.names)
        meanings = np.ones((len(own), len(self.labels)), np.bool_)  # The last row serves id -1.
        meanings[own >= 0] = self.stands_for.T[own[own >= 0]]
        allowed: Array = meanings[tags.ids]
        if tags.choices is not None:
            narrowed = np.flatnonzero(~tags.choices[:, -1])
            allowed[narrowed] = tags.choices[narrowed, :-1] @ meanings[:-1]
        return allowed

    def constraints(self) -> list[Part]:
        """The parts that keep spans well formed."""
        if not self.scheme:
            return []
        names = self.labels
        start, _, end = spans.allowed_moves(names, "BIOES")
        # With I and O alone, there is no way to say that one span ends where the next begins.
        touching = self.scheme != "IOB1" or any(name.startswith("B") for name in self.seen)
        return [
            WellFormed(touching=touching),
            Boundary([names[i] for i in np.flatnonzero(~start)], at="start"),
            Boundary([names[i] for i in np.flatnonzero(~end)], at="end"),
        ]

    @cached_property
    def _translation(self) -> spans.Translation:
        assert self.scheme
        return spans.Translation(self.seen, self.scheme)

    @cached_property
    def _standard(self) -> Array:
        return places_among(self.labels, self._translation.internal)[:-1]

    @cached_property
    def _objects(self) -> Array:
        return np.array(self.names, object)


class WellFormed(Constraint):
    """Forbids the neighbours that BIOES does. Without `touching`, spans of a type cannot meet."""

    def __init__(self, *, touching: bool = True) -> None:
        super().__init__(scored=("label", "label"))
        self.touching = touching

    def violations(self, operands: Operands) -> Array:
        if operands.names not in self._tables:
            names = operands.names[0]
            _, moves, ends = spans.allowed_moves(names, "BIOES")
            if not self.touching:
                kinds = np.array([name[1:] if name != "O" else "O" for name in names])
                moves &= ~((kinds[:, None] == kinds) & ends[:, None] & (kinds != "O"))
            self._tables[operands.names] = ~moves[None]
        return self._tables[operands.names]


def _is_span_tag(name: Any) -> bool:
    return isinstance(name, str) and (name == "O" or bool(spans.span_types([name])))
