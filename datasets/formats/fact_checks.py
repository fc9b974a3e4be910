"""Warn when the facts that were read look as if their columns were mistaken."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, groupby
from operator import itemgetter

from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, HALF
from distrolearn.datasets.formats.column_kinds import Column, Kind
from distrolearn.datasets.formats.fact_columns import LEAST_WIDTH, FactColumns
from distrolearn.datasets.messages import quote_all, warn

_FAR_MORE = 2  # Times as many distinct names.
_LEAST_FACTS = 6  # Among fewer, variety shows nothing.
_MOST_IN_A_SLICE = 50  # So few sorted facts may have fewer heads than relations.
_MOST_COLUMNS = 32  # Every two of them are compared.
_EXAMPLES = 3
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?")


def warn_if_implausible(
    path: PathLike, facts: Sequence[Sequence[str]], read_as: FactColumns | None = None
) -> None:
    """Check a file's facts. `read_as` is the order that a header gave them, if one did."""
    ((width, _),) = Counter(map(len, facts)).most_common(1)
    if width > _MOST_COLUMNS:
        doubt = f"rows of {width} columns are read as facts with {width - 2} arguments"
        warn(path, f"{doubt}; --columns says which is which, with - for each to skip")
        return
    alike = [fact for fact in facts if len(fact) == width]
    found = [Column(map(itemgetter(place), alike)) for place in range(width)]
    for column in found:
        del column.counts["?"]
    if not all(column.size for column in found):
        return
    read_as = read_as or FactColumns.in_order(width)
    columns = dict(zip(read_as.places, found, strict=True))

    misfits = _no_concepts(columns, read_as.relation)
    kept = {place: column for place, column in columns.items() if place not in misfits}
    likelier: tuple[int, ...] | None
    if misfits and len(kept) >= LEAST_WIDTH:
        *_, relation, _ = kept
        likelier = _likelier_places(kept, relation) or tuple(kept)
    else:
        heads = read_as.places[0] if _may_be_a_sorted_slice(facts) else None
        likelier = _likelier_places(columns, read_as.relation, sorted_by=heads)

    if misfits:
        place = misfits[0]
        doubt = f"is read as concepts, but holds {columns[place].kind.value}"
    elif likelier:
        place = read_as.relation
        doubt = f"is read as the relation, but column {likelier[-2] + 1} looks more like one"
    else:
        return
    examples = quote_all(columns[place].commonest(_EXAMPLES))
    advice = f"if that is meant, pass --columns {read_as}"
    if likelier:
        advice = f"pass --columns {FactColumns(likelier, read_as.width)} or, {advice}"
    warn(path, f"column {place + 1} ({examples}) {doubt}; {advice}")


def _no_concepts(columns: dict[int, Column], relation: int) -> list[int]:
    """The columns of concepts that hold weights, dates or the rows' own ids."""
    concepts = {place: column for place, column in columns.items() if place != relation}
    has_names = any(column.kind is not Kind.NUMBERS for column in concepts.values())
    misfits = []
    for place, column in concepts.items():
        if column.kind is Kind.NUMBERS:
            if has_names or column.share_of(filter(_FRACTION.fullmatch, column.counts)) > HALF:
                misfits.append(place)
        elif column.kind is Kind.IDS and len(columns) > LEAST_WIDTH:
            others = (other for other in concepts.values() if other is not column)
            is_apart = not any(_overlap(column, other) for other in others)
            if is_apart and column.variety == column.size >= ENOUGH_TO_REPEAT:
                misfits.append(place)
    return misfits


def _may_be_a_sorted_slice(facts: Sequence[Sequence[str]]) -> bool:
    """Whether the facts are few, and each head's come in one run."""
    if len(facts) > _MOST_IN_A_SLICE:
        return False
    runs = [head for head, _ in groupby(fact[0] for fact in facts)]
    return len(runs) == len(set(runs))


def _likelier_places(
    columns: dict[int, Column], relation: int, *, sorted_by: int | None = None
) -> tuple[int, ...] | None:
    """The columns of head, relation and tail, if `relation` seems to be the wrong one.

    Heads and tails share names, and relations share none. Failing that, relations are few, though
    so are the names in the column that a slice of a file is `sorted_by`.
    """

    def variety(place: int) -> int:
        return columns[place].variety

    overlaps = {
        (first, second): _overlap(columns[first], columns[second])
        for first, second in combinations(sorted(columns), 2)
    }
    head, tail = max(overlaps, key=lambda pair: (overlaps[pair], relation not in pair))
    if overlaps[head, tail]:
        if relation not in (head, tail):
            return None
        remaining = [place for place in columns if place not in (head, tail)]
        between = [place for place in remaining if head < place < tail]
        return head, min(between or remaining, key=variety), tail

    # A column of one name may as well be the subject of all the facts, unless it comes last.
    *_, last = columns
    rivals = [place for place in columns if variety(place) > 1 or place == last]
    fewest = min((place for place in rivals if place != sorted_by), key=variety, default=relation)
    if columns[relation].size < _LEAST_FACTS or variety(relation) < _FAR_MORE * variety(fewest):
        return None
    others = {place: column for place, column in columns.items() if place != fewest}
    if fewest == last and len(others) >= LEAST_WIDTH:  # A note on each fact, such as its source.
        *_, relation, _ = others
        return _likelier_places(others, relation) or tuple(others)
    head, tail, *_ = sorted(others)
    return head, fewest, tail


def _overlap(first: Column, second: Column) -> float:
    """The Jaccard index of their names."""
    shared = len(first.counts.keys() & second.counts.keys())
    return shared / (first.variety + second.variety - shared)
