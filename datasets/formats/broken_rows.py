"""Rows that cannot be read: refusing them, or skipping and counting them."""

from collections.abc import Sequence

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.messages import counted, warn


class BrokenRowError(DataError):
    """One row or sentence is at fault, and the rest of the file may be sound.

    Attributes:
        formats: Those in which the row might not be broken.
    """

    def __init__(
        self, path: PathLike, line: int | None, cause: str, formats: Sequence[str] = ()
    ) -> None:
        super().__init__(path, line, cause)
        self.formats = formats

    def with_advice(self, *advice: str) -> DataError:
        """The error for users to see."""
        return DataError(self.path, self.line, "; ".join([self.cause, *advice]))


def skip_bad_advice(unit: str) -> str:
    """What every refusal of a broken row, sentence or tree ends in."""
    return f"--skip-bad skips such {unit}s"


class Skipped:
    """The broken units of one file, such as rows or sentences."""

    def __init__(self, unit: str, *, skip_bad: bool) -> None:
        self._unit = unit
        self._skip_bad = skip_bad
        self.first: BrokenRowError | None = None
        self.count = 0

    def add(self, error: BrokenRowError) -> None:
        """Count one more or, without --skip-bad, refuse it."""
        if not self._skip_bad:
            raise error.with_advice(skip_bad_advice(self._unit)) from None
        self.first = self.first or error
        self.count += 1

    def extend(self, later: "Skipped") -> None:
        """Count those of a later excerpt of the file too."""
        self.first = self.first or later.first
        self.count += later.count

    def report(self, *, any_kept: bool) -> None:
        """At the end of the file, warn of them all at once."""
        first = self.first
        if first is None:
            return
        if not any_kept:
            raise first.with_advice(f"every {self._unit} is broken, so none is left")
        skipped = f"skipped {counted(self.count, f'broken {self._unit}')}"
        warn(first.path, f"{skipped}; line {first.line} is the first: {first.cause}")
