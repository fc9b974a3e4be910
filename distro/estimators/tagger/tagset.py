"""The user's tags, and the labels that the model learns in their place."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from distrolearn.base.errors import SettingError
from distrolearn.base.types import Array, BoolArray, IntArray, Label
from distrolearn.core.part import Operands, Part
from distrolearn.core.targets import UNKNOWN, Target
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

    seen: tuple[Label, ...] = ()
    scheme: str | None = None
    labels: tuple[Label, ...] = ()

    def including(self, tags: Tags, lengths: IntArray) -> "Tagset":
        """This tag set with more tags. Labels keep their order."""
        seen = tuple(dict.fromkeys([*self.seen, *tags.names]))
        scheme = self.scheme
        if not self.seen and all(isinstance(name, str) for name in seen):
            scheme = spans.detect_scheme(tags.names, tags.ids, lengths)
        elif scheme:
            for name in tags.names:
                if not _is_span_tag(name):
                    raise ValueError(f"the model tags {scheme} spans, and {name!r} is no such tag")
        added = spans.scheme_labels(_strings(seen), "BIOES") if scheme else seen
        labels = tuple(dict.fromkeys([*self.labels, *added]))
        if len(labels) > MOST_LABELS:
            raise SettingError(
                f"the data needs {len(labels):,} labels, such as {labels[len(labels) // 2]!r:.40}, "
                f"and a tagger takes at most {MOST_LABELS:,}: name the column of tags in label",
                "label",
            )
        return Tagset(seen, scheme, labels)

    @cached_property
    def names(self) -> list[Label]:
        """The tags that the model answers with."""
        return list(self._translation.external if self.scheme else self.labels)

    @cached_property
    def stands_for(self) -> BoolArray:
        """(labels, names) booleans: the tags that each label may be answered as."""
        if not self.scheme:
            return np.eye(len(self.labels), dtype=np.bool_)
        table: BoolArray = self._translation.stands_for[self._standard]
        return table

    def answer(self, labels: IntArray, lengths: IntArray) -> IntArray:
        """Ids (tokens,) into `names` for well-formed labels."""
        return self._translation(self._standard[labels], lengths) if self.scheme else labels

    @cached_property
    def answers(self) -> tuple[IntArray, IntArray]:
        """Each label's tag id at the start (labels,), and after another (labels, labels)."""
        size = len(self.labels)
        at_start = self.answer(np.arange(size), np.ones(size, np.int64))
        pairs = np.indices((size, size)).reshape(2, -1).T  # Each is read as a sentence of two.
        answered = self.answer(pairs.ravel(), np.full(len(pairs), 2)).reshape(size, size, 2)
        return at_start, answered[:, :, 1]

    def spell(self, ids: IntArray) -> list[Label]:
        """The names of some ids."""
        names: list[Label] = self._objects.take(ids).tolist()
        return names

    def spell_rows(self, ids: IntArray) -> list[list[Label]]:
        """The names of ids (rows, tokens)."""
        names: list[list[Label]] = self._objects.take(ids).tolist()
        return names

    def target(self, tags: Tags, lengths: IntArray) -> Target:
        """These tags as the labels to learn. One that the tag set lacks counts as unknown."""
        names = tags.names
        ids = tags.ids
        if self.scheme:
            tags = tags._replace(names=_strings(tags.names))  # Dev tags may be anything.
            names = spans.scheme_labels(tags.names, "BIOES")
            ids = spans.convert(tags.names, tags.ids, lengths, "BIOES")
        labels = places_among(names, self.labels)[ids]
        possible = {}
        gaps = tags.ids < 0
        if self.scheme and gaps.any():
            # Beside a gap, B-PER may be the start of a span or all of it.
            possible[0] = self._allowed_among_gaps(tags, lengths, self.scheme)
            beside_a_gap = np.roll(gaps, 1) | np.roll(gaps, -1)
            labels[beside_a_gap & (possible[0].sum(1) > 1)] = UNKNOWN
        elif tags.choices is not None:
            possible[0] = self.allowed(tags)
        labels[labels < 0] = UNKNOWN
        return Target(labels[None], possible)

    def allowed(self, tags: Tags) -> BoolArray:
        """(tokens, labels) booleans: the labels that agree with these tags."""
        places = places_among(tags.names, self.names)
        known = places >= 0
        # The labels that each tag may be. The last row serves the id -1, which allows all.
        meanings = np.ones((len(places), len(self.labels)), np.bool_)
        meanings[known] = self.stands_for.T[places[known]]
        allowed: BoolArray = meanings[tags.ids]
        if tags.choices is not None:
            is_any_tag = tags.choices[:, -1]
            allowed[~is_any_tag] = tags.choices[~is_any_tag, :-1] @ meanings[:-1]
        return allowed

    def constraints(self) -> list[Part]:
        """The parts that keep spans well formed."""
        if not self.scheme:
            return []
        names = _strings(self.labels)
        may_start, _, may_end = spans.allowed_moves(names, "BIOES")
        # With I and O alone, there is no way to say that one span ends where the next begins.
        touching = self.scheme != "IOB1" or any(
            name.startswith("B") for name in _strings(self.seen)
        )
        return [
            WellFormed(touching=touching),
            Boundary([names[label] for label in np.flatnonzero(~may_start)], at="start"),
            Boundary([names[label] for label in np.flatnonzero(~may_end)], at="end"),
        ]

    def _allowed_among_gaps(self, tags: Tags, lengths: IntArray, scheme: str) -> BoolArray:
        """`allowed`, once ill-formed spans are mended as a scorer would read them."""
        mended_ids = spans.convert(tags.names, tags.ids, lengths, scheme)
        allowed = self.allowed(Tags(spans.scheme_labels(tags.names, scheme), mended_ids))
        gaps = tags.ids < 0
        allowed[gaps] = self.allowed(tags)[gaps]
        return allowed

    @cached_property
    def _translation(self) -> spans.Translation:
        assert self.scheme
        return spans.Translation(_strings(self.seen), self.scheme)

    @cached_property
    def _standard(self) -> IntArray:
        """(labels,): the place of each among the BIOES labels of the translation."""
        return places_among(self.labels, self._translation.internal)[:-1]

    @cached_property
    def _objects(self) -> Array:
        return np.array(self.names, object)


class WellFormed(Constraint):
    """Forbids the neighbours that BIOES does. Without `touching`, spans of a type cannot meet."""

    def __init__(self, *, touching: bool = True) -> None:
        super().__init__(scored=("label", "label"))
        self.touching = touching

    def violations(self, operands: Operands) -> BoolArray:
        return _ill_formed_pairs(operands.names[0], self.touching)


@lru_cache(maxsize=8)  # Training asks at every step.
def _ill_formed_pairs(names: tuple[str, ...], touching: bool) -> BoolArray:
    """(1, labels, labels)."""
    _, may_follow, may_end = spans.allowed_moves(names, "BIOES")
    if not touching:
        span_types = np.array([name[1:] for name in names])
        ends_a_span = may_end & (np.array(names) != "O")
        same_type = span_types[:, None] == span_types
        may_follow = may_follow & ~(ends_a_span[:, None] & same_type)
    forbidden: BoolArray = ~may_follow[None]
    return forbidden


def _strings(names: Iterable[Label]) -> list[str]:
    return list(map(str, names))


def _is_span_tag(name: Label) -> bool:
    return isinstance(name, str) and (name == "O" or bool(spans.span_types([name])))
