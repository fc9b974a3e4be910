"""Each mistake by its kind, counted so that the kinds add up to precision and recall."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from distrolearn.metrics.rates import Outcomes

if TYPE_CHECKING:
    from distrolearn.document.entities import Entity, Offsets

Unit: TypeAlias = Literal["span", "tag", "label"]
"""What is right or wrong: a span, a word's tag, or the label of a whole text."""

KINDS: dict[Unit, tuple[str, ...]] = {
    "span": ("missed", "spurious", "boundary", "type", "boundary and type"),
    "tag": ("tag",),
    "label": ("label",),
}

MOST_PASSAGES = 20_000
"""A page lists no more. So many take about 25 MB, which a browser still opens in seconds."""

Pieces: TypeAlias = str | Sequence[str]
"""What a mark's offsets count: the code points of a text, or the words of a sentence."""


class Mark(NamedTuple):
    """A label on the pieces `start` to `stop - 1`. A gold one has no probability."""

    start: int
    stop: int
    label: str
    text: str
    probability: float | None = None


class Mistake(NamedTuple):
    """The gold marks that were not found at one place, and what was predicted there instead."""

    kind: str
    instance: int
    gold: tuple[Mark, ...]
    predicted: tuple[Mark, ...]

    @property
    def start(self) -> int:
        """Where the first of its marks starts."""
        return min(mark.start for mark in self.gold + self.predicted)

    @property
    def stop(self) -> int:
        """Where the last of them stops."""
        return max(mark.stop for mark in self.gold + self.predicted)

    @property
    def labels(self) -> set[str]:
        """Those of both sides."""
        return {mark.label for mark in self.gold + self.predicted}


class Place(NamedTuple):
    """Where an instance stands in a file.

    Attributes:
        lines, starts: The line on which each stretch of it stands, and the piece that begins that.
        name: What to call the place where a line would not tell, as in a folder or a JSON array.
    """

    lines: Sequence[int]
    starts: Sequence[int] = (0,)
    name: str | None = None

    def phrase(self, mistake: Mistake) -> str:
        """Where a mistake starts."""
        stretch = bisect_right(self.starts, max(mistake.start, 0)) - 1
        return self.name or f"line {self.lines[stretch]}"


class WrongPassage(NamedTuple):
    """A sentence or a text with its mistakes, and its spans that are `right`."""

    pieces: Pieces
    mistakes: list[Mistake]
    right: Sequence[Mark] = ()
    place: Place | None = None


def text_of(pieces: Pieces, start: int, stop: int) -> str:
    """A stretch of a text, or of words with spaces between them."""
    start, stop = max(start, 0), max(stop, 0)  # A gold span may lie anywhere.
    return pieces[start:stop] if isinstance(pieces, str) else " ".join(pieces[start:stop])


def mark_of(
    pieces: Pieces, start: int, stop: int, label: str, probability: float | None = None
) -> Mark:
    """A mark with its text."""
    return Mark(start, stop, label, text_of(pieces, start, stop), probability)


class ErrorLog:
    """The counts of all that was compared, and the passages that were wrong.

    Args:
        noun: What an instance is called.
        most_passages: How many to keep. The counts go on past it.

    Attributes:
        instances, wrong_instances: How many were compared, and how many had a mistake.
        right: By label, the marks that were found.
        counts: By kind, the mistakes.
        gold, predicted: By kind and label, the marks of that side in mistakes.
        involved: By kind and label, the mistakes that have the label on either side.
        confusions: By gold and predicted label, the mistakes of the label alone.
    """

    def __init__(self, unit: Unit, noun: str, *, most_passages: float = MOST_PASSAGES) -> None:
        self.unit = unit
        self.noun = noun
        self._most_passages = most_passages
        self.passages: list[WrongPassage] = []
        self.instances = 0
        self.wrong_instances = 0
        self.right = Counter[str]()
        self.counts = dict.fromkeys(KINDS[unit], 0)
        self.gold = {kind: Counter[str]() for kind in self.counts}
        self.predicted = {kind: Counter[str]() for kind in self.counts}
        self.involved = {kind: Counter[str]() for kind in self.counts}
        self.confusions = Counter[tuple[str, str]]()

    def add_spans(
        self,
        pieces: Pieces,
        gold: Iterable[Mark],
        predicted: Iterable[Mark],
        place: Place | None = None,
    ) -> None:
        """Compare the spans of the next instance. Those of one side may overlap."""
        right, missing, extra = _paired(gold, predicted, _extent_and_label)
        retyped, missing, extra = _paired(missing, extra, _extent)
        groups: list[_Group] = [((wanted,), (found,)) for wanted, found in retyped]
        groups += _overlapping(missing, extra)
        mistakes = [Mistake(_kind_of(*group), self.instances, *group) for group in groups]
        mistakes.sort(key=lambda mistake: (mistake.start, mistake.stop))
        found = [mark for _, mark in right]
        self.right.update(mark.label for mark in found)
        self.add(WrongPassage(pieces, mistakes, found, place))

    def add_entities(
        self,
        text: str,
        gold: Iterable["Offsets"],
        predicted: Iterable["Entity"],
        place: Place | None = None,
    ) -> None:
        """Compare the entities of the next text."""
        wanted = [mark_of(text, *span) for span in gold]
        self.add_spans(text, wanted, [Mark(*entity) for entity in predicted], place)

    def add_label(
        self, text: str, gold: str, predicted: str, probability: float, place: Place | None = None
    ) -> None:
        """Compare the label of the next text."""
        mistakes = []
        if gold == predicted:
            self.right[gold] += 1
        else:
            wanted = mark_of(text, 0, len(text), gold)
            found = wanted._replace(label=predicted, probability=probability)
            mistakes.append(Mistake("label", self.instances, (wanted,), (found,)))
        self.add(WrongPassage(text, mistakes, place=place))

    def add(self, passage: WrongPassage) -> None:
        """Count the next instance and its mistakes, if it has any."""
        self.instances += 1
        if not passage.mistakes:
            return
        self.wrong_instances += 1
        if len(self.passages) < self._most_passages:
            self.passages.append(passage)
        for mistake in passage.mistakes:
            kind, _, gold, predicted = mistake
            self.counts[kind] += 1
            self.gold[kind].update(mark.label for mark in gold)
            self.predicted[kind].update(mark.label for mark in predicted)
            self.involved[kind].update(mistake.labels)
            if kind in ("type", "tag", "label"):
                self.confusions[gold[0].label, predicted[0].label] += 1

    def outcomes(self) -> Outcomes:
        """The counts from which precision and recall follow."""
        right = self.right.total()
        predicted = sum(marks.total() for marks in self.predicted.values())
        gold = sum(marks.total() for marks in self.gold.values())
        return Outcomes(right, right + predicted, right + gold)

    def outcomes_by_label(self) -> dict[str, Outcomes]:
        """The same for each label that either side has, in alphabetical order."""
        predicted = sum(self.predicted.values(), self.right)
        gold = sum(self.gold.values(), self.right)
        labels = sorted(gold | predicted)
        return {name: Outcomes(self.right[name], predicted[name], gold[name]) for name in labels}


_Group: TypeAlias = tuple[tuple[Mark, ...], tuple[Mark, ...]]  # Gold marks, and predicted ones.


def _extent(mark: Mark) -> tuple[int, int]:
    return mark.start, mark.stop


def _extent_and_label(mark: Mark) -> tuple[int, int, str]:
    return mark.start, mark.stop, mark.label


def _paired(
    gold: Iterable[Mark], predicted: Iterable[Mark], key: Callable[[Mark], Hashable]
) -> tuple[list[tuple[Mark, Mark]], list[Mark], list[Mark]]:
    """The pairs of a gold and a predicted mark with the same key, and the rest of each side."""
    waiting = defaultdict(list)
    for mark in gold:
        waiting[key(mark)].append(mark)
    pairs = []
    extra = []
    for mark in predicted:
        if waiting.get(key(mark)):
            pairs.append((waiting[key(mark)].pop(), mark))
        else:
            extra.append(mark)
    return pairs, [mark for marks in waiting.values() for mark in marks], extra


def _overlapping(gold: list[Mark], predicted: list[Mark]) -> Iterator[_Group]:
    """The marks that chains of overlaps join, and alone each that the other side does not touch."""
    touched_gold, untouched_gold = _by_touch(gold, predicted)
    touched_predicted, untouched_predicted = _by_touch(predicted, gold)
    yield from (((mark,), ()) for mark in untouched_gold)
    yield from (((), (mark,)) for mark in untouched_predicted)

    sided = [(mark, True) for mark in touched_gold] + [(mark, False) for mark in touched_predicted]
    chains: list[tuple[list[Mark], list[Mark]]] = []
    reach = 0
    for mark, is_gold in sorted(sided, key=lambda pair: _extent_and_label(pair[0])):
        if not chains or mark.start >= reach:
            chains.append(([], []))
        chain_gold, chain_predicted = chains[-1]
        (chain_gold if is_gold else chain_predicted).append(mark)
        reach = max(reach, mark.stop)
    yield from ((tuple(wanted), tuple(found)) for wanted, found in chains)


def _by_touch(marks: list[Mark], others: list[Mark]) -> tuple[list[Mark], list[Mark]]:
    """The marks that share a piece with one of the others, and those that do not."""
    extents = sorted(_extent(other) for other in others if other.start < other.stop)
    starts = [start for start, _ in extents]
    reaches = list(accumulate((stop for _, stop in extents), max))
    touched: list[Mark] = []
    untouched: list[Mark] = []
    for mark in marks:
        begun = bisect_left(starts, mark.stop)  # So many others start before the mark stops.
        touches = mark.start < mark.stop and begun > 0 and reaches[begun - 1] > mark.start
        (touched if touches else untouched).append(mark)
    return touched, untouched


def _kind_of(gold: tuple[Mark, ...], predicted: tuple[Mark, ...]) -> str:
    if not predicted:
        return "missed"
    if not gold:
        return "spurious"
    marks = gold + predicted
    if len({_extent(mark) for mark in marks}) == 1:
        return "type"
    return "boundary" if len({mark.label for mark in marks}) == 1 else "boundary and type"
