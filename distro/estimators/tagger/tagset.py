"""The user's tags, and the labels that the model learns in their place."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from distrolearn.base.types import Array, BoolArray, IntArray, Label
from distrolearn.core.part import Operands, Part
from distrolearn.core.targets import UNKNOWN, Target
from distrolearn.features.tags import Tags, places_among
from distrolearn.metrics import spans
from distrolearn.metrics.notation import (
    NO_TYPES,
    STANDARD,
    Notation,
    count_tags,
)
from distrolearn.metrics.schemes import spans_may_touch
from distrolearn.parts.constraints import Boundary, Constraint

_FEW_TAGS = 40  # Python looks up so many names before numpy has started.


@dataclass(frozen=True, eq=False)
class Tagset:
    """Spans are learned in BIOES, which marks both ends, and answered in the user's notation.

    Attributes:
        seen: The user's tags that training saw, or their names if they have any.
        scheme, spelling: Their notation of spans. The scheme is None if they mark no spans.
        labels: What the model learns, in the order of its vectors.
        numbered: The user's tag for each name, if `tag_names` gave any.
    """

    seen: tuple[Label, ...] = ()
    scheme: str | None = None
    labels: tuple[Label, ...] = ()
    spelling: str = STANDARD
    numbered: Mapping[str, Label] | None = None

    @cached_property
    def notation(self) -> Notation | None:
        """How the user's tags, or their names, write spans."""
        if self.scheme is None:
            return None
        # A model file of the first release holds no spelling.
        return Notation(self.scheme, NO_TYPES if "B" in self.labels else self.spelling)

    @cached_property
    def names(self) -> list[Label]:
        """The tags that the model answers with."""
        return [tag for tag in self._all_tags if tag is not None]

    @cached_property
    def tags_are_labels(self) -> bool:
        """Whether the model's labels need no translation."""
        return self.scheme is None and self.numbered is None

    def named(self, tags: Iterable[Label]) -> list[Label]:
        """Each tag's name from `tag_names`, or else the tag itself."""
        return [self._name_of.get(str(tag), tag) for tag in tags]

    def count(self, tags: Tags) -> Counter[str]:
        """The tokens that have each tag, by its name."""
        return count_tags(_strings(self.named(tags.names)), tags.ids)

    def span_labels(self, tags: Iterable[Label]) -> list[str]:
        """The tags as labels of their scheme in the standard spelling, such as B-LOC."""
        assert self.notation
        return self.notation.read(_strings(self.named(tags)))

    @cached_property
    def stands_for(self) -> BoolArray:
        """(labels, names) booleans: the tags that each label may be answered as."""
        if not self.scheme:
            return np.eye(len(self.labels), dtype=np.bool_)
        table: BoolArray = self._translation.stands_for[self._standard][:, self._name_ids >= 0]
        return table

    def answer(self, labels: IntArray, lengths: IntArray) -> IntArray:
        """Ids (tokens,) into `names` for well-formed labels."""
        if not self.scheme:
            return labels
        return self._name_ids[self._translation(self._standard[labels], lengths)]

    @property
    def paired_token(self) -> int | None:
        """Which token of a pair, 0 or 1, has a tag that depends on both labels, if either has."""
        return {"IOB1": 1, "IOE1": 0}.get(str(self.scheme))

    @cached_property
    def answers(self) -> tuple[IntArray, IntArray]:
        """Each label's tag id alone (labels,), and `paired_token`'s in a pair (labels, labels)."""
        size = len(self.labels)
        alone = self.answer(np.arange(size), np.ones(size, np.int64))
        pairs = np.indices((size, size)).reshape(2, -1).T  # Each is read as a sentence of two.
        answered = self.answer(pairs.ravel(), np.full(len(pairs), 2)).reshape(size, size, 2)
        return alone, answered[:, :, self.paired_token or 0]

    def spell(self, ids: IntArray) -> list[Label]:
        """The names of some ids."""
        if len(ids) < _FEW_TAGS:
            names = self.names
            return [names[tag] for tag in ids.tolist()]
        spelled: list[Label] = self._objects.take(ids).tolist()
        return spelled

    def spell_rows(self, ids: IntArray) -> list[list[Label]]:
        """The names of ids (rows, tokens)."""
        names: list[list[Label]] = self._objects.take(ids).tolist()
        return names

    def target(self, tags: Tags, lengths: IntArray) -> Target:
        """These tags as the labels to learn. One that the tag set lacks counts as unknown."""
        names: Sequence[Label] = self.named(tags.names)
        ids = tags.ids
        if self.scheme:
            span_labels = self.span_labels(tags.names)
            names = spans.scheme_labels(span_labels, "BIOES")
            ids = spans.convert(span_labels, tags.ids, lengths, "BIOES")
        labels = places_among(names, self.labels)[ids]
        possible = {}
        gaps = tags.ids < 0
        if self.notation and gaps.any():
            # Beside a gap, B-PER may be the start of a span or all of it.
            possible[0] = self._allowed_among_gaps(tags, lengths, self.notation)
            beside_a_gap = np.roll(gaps, 1) | np.roll(gaps, -1)
            labels[beside_a_gap & (possible[0].sum(1) > 1)] = UNKNOWN
        elif tags.choices is not None:
            possible[0] = self.allowed(tags)
        labels[labels < 0] = UNKNOWN
        return Target(labels[None], possible)

    def allowed(self, tags: Tags) -> BoolArray:
        """(tokens, labels) booleans: the labels that agree with these tags."""
        places = places_among(self._as_answered(tags.names), self.named(self.names))
        known = places >= 0
        # The labels that each tag may be. The last row serves the id -1, which allows all.
        meanings = np.ones((len(places), len(self.labels)), np.bool_)
        meanings[known] = self.stands_for.T[places[known]]
        allowed: BoolArray = meanings[tags.ids]
        if tags.choices is not None:
            is_any_tag = tags.choices[:, -1]
            chosen = tags.choices[~is_any_tag, :-1]
            if np.array_equal(places[:-1], np.arange(len(self.labels))) and not self.scheme:
                allowed[~is_any_tag] = chosen  # The product would cost the square of the labels.
            else:
                allowed[~is_any_tag] = chosen @ meanings[:-1]
        return allowed

    def constraints(self) -> list[Part]:
        """The parts that keep spans well formed."""
        if not self.scheme:
            return []
        names = _strings(self.labels)
        may_start, _, may_end = spans.allowed_moves(names, "BIOES")
        touching = spans_may_touch(self._seen_labels, self.scheme)
        unnumbered = []
        if len(self.names) < len(self._all_tags):  # No path may need a tag that has no number.
            alone, in_pair = self.answers
            may_start = may_start & (alone >= 0)
            may_end = may_end & (alone >= 0)
            unnumbered = [(names[first], names[then]) for first, then in np.argwhere(in_pair < 0)]
        return [
            WellFormed(touching=touching, forbidden=unnumbered),
            Boundary([names[label] for label in np.flatnonzero(~may_start)], at="start"),
            Boundary([names[label] for label in np.flatnonzero(~may_end)], at="end"),
        ]

    def mended(self, tags: Tags, lengths: IntArray, notation: Notation) -> Tags:
        """The tags by name, with ill-formed spans mended as a scorer would read them."""
        labels = self.span_labels(tags.names)
        names = [notation.write(label) for label in spans.scheme_labels(labels, notation.scheme)]
        return Tags(names, spans.convert(labels, tags.ids, lengths, notation.scheme))

    def _allowed_among_gaps(self, tags: Tags, lengths: IntArray, notation: Notation) -> BoolArray:
        """`allowed`, once ill-formed spans are mended."""
        allowed = self.allowed(self.mended(tags, lengths, notation))
        gaps = tags.ids < 0
        allowed[gaps] = self.allowed(tags)[gaps]
        return allowed

    def _as_answered(self, tags: Iterable[Label]) -> Sequence[Label]:
        """The tags by name, with any strays as they are read."""
        if self.notation is None:
            return self.named(tags)
        return [self.notation.write(label) for label in self.span_labels(tags)]

    @cached_property
    def _name_of(self) -> dict[str, Label]:
        """By the tag as a string, since a file holds numbers in digits."""
        return {str(tag): name for name, tag in (self.numbered or {}).items()}

    @cached_property
    def _all_tags(self) -> list[Label | None]:
        """Every tag that the labels may stand for, with None for one that has no number."""
        names: Sequence[Label] = self.labels
        if self.notation:
            names = [self.notation.write(label) for label in self._translation.external]
        if self.numbered is None:
            return list(names)
        return [self.numbered.get(str(name)) for name in names]

    @cached_property
    def _name_ids(self) -> IntArray:
        """The place of each of `_all_tags` in `names`, or -1."""
        return places_among(self._all_tags, self.names)[:-1]

    @cached_property
    def _seen_labels(self) -> list[str]:
        assert self.notation
        return self.notation.read(_strings(self.seen))

    @cached_property
    def _translation(self) -> spans.Translation:
        assert self.scheme
        return spans.Translation(self._seen_labels, self.scheme)

    @cached_property
    def _standard(self) -> IntArray:
        """(labels,): the place of each among the BIOES labels of the translation."""
        return places_among(self.labels, self._translation.internal)[:-1]

    @cached_property
    def _objects(self) -> Array:
        return np.array(self.names, object)


class WellFormed(Constraint):
    """Forbids the neighbours that BIOES does, and any further pairs in `forbidden`.

    Without `touching`, spans of a type cannot meet.
    """

    def __init__(self, *, touching: bool = True, forbidden: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(forbidden, scored=("label", "label"))
        self.touching = bool(touching)  # It is a cache's key, and a file may hold anything.

    def violations(self, operands: Operands) -> BoolArray:
        pairs = _ill_formed_pairs(operands.names[0], self.touching)
        return pairs | super().violations(operands) if self.forbidden else pairs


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
