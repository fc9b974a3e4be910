"""Part the sound rows of a file from the broken ones, where each row stands alone."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from distrolearn.datasets.formats.broken_rows import BrokenRowError, Skipped

Item = TypeVar("Item")


def sift(
    items: Iterable[Item | BrokenRowError], unit: str, *, skip_bad: bool
) -> Iterator[Item | None]:
    """The items, with None for each broken one if it is to be skipped and not refused."""
    skipped = Skipped(unit, skip_bad=skip_bad)
    remaining = iter(items)
    any_kept = False
    for item in remaining:
        if not isinstance(item, BrokenRowError):
            any_kept = True
            yield item
        elif skip_bad or any_kept or not all(isinstance(x, BrokenRowError) for x in remaining):
            skipped.add(item)
            yield None
        else:
            raise item.with_advice()  # Without --skip-bad, which would leave nothing.
    skipped.report(any_kept=any_kept)
