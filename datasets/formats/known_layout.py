"""What a model remembers of its training file, to know others of the same layout by."""

from collections.abc import Sequence
from typing import NamedTuple

from distrolearn.datasets.formats.clues import MOST
from distrolearn.datasets.formats.column_kinds import PLACEHOLDERS, Column, Kind

_VALUES_TO_KEEP = 50  # These cover most cells in a column of tags.


class KnownLayout(NamedTuple):
    """The layout of a file of words or of documents. Columns count from 0.

    Attributes:
        names: Those of the columns in lower case, if they had any.
        text_column: That of the words, or of a document's text.
        values: The commonest values of each column, but none for the text's.
        sentence_column: That of the sentence ids in a table of words.
    """

    format: str
    names: Sequence[str]
    text_column: int
    label_column: int | None
    values: Sequence[Sequence[str]]
    sentence_column: int | None = None

    @classmethod
    def of(
        cls,
        format: str,
        names: Sequence[str],
        columns: Sequence[Column],
        text_column: int,
        label_column: int | None,
    ) -> "KnownLayout":
        """From a sample of a file's columns."""
        values = [column.commonest(_VALUES_TO_KEEP) for column in columns]
        for index, column in enumerate(columns):
            if index == text_column or column.kind is Kind.PROSE:
                values[index] = []
        return cls(format, list(names), text_column, label_column, values)

    def named(self, column: int | None, names: Sequence[str]) -> int | None:
        """Where another header has the name of this column."""
        name = self.names[column] if self.names and column is not None else None
        return names.index(name) if name and name in names else None

    def find_text(self, columns: Sequence[Column]) -> int | None:
        """Which of another file's columns holds the text, if they are laid out as these were.

        They may lack the label, or have predictions added.
        """
        everything = list(range(len(self.values)))
        without_label = [column for column in everything if column != self.label_column]
        for kept in (everything, without_label):
            if (
                self.text_column in kept
                and len(columns) >= len(kept)
                and self._agree(kept, columns)
            ):
                return kept.index(self.text_column)
        return None

    def _agree(self, kept: list[int], columns: Sequence[Column]) -> bool:
        """One column must hold what it held, and none may show that the columns have moved."""
        found = dict(zip(kept, columns, strict=False))
        text = found.pop(self.text_column)
        if any(_holds(text, values) for values in self.values if values):
            return False
        for index, column in found.items():
            was_numbers = Column(self.values[index]).kind is Kind.NUMBERS
            if was_numbers and column.kind not in (Kind.NUMBERS, Kind.BLANK):
                return False
        return any(_holds(column, self.values[index]) for index, column in found.items())


def _holds(column: Column, values: Sequence[str]) -> bool:
    """Whether most cells are among the values or are placeholders, and not by chance."""
    expected = PLACEHOLDERS.union(values)
    # Sentences of equal length may all end in "." or "?", and these are tags too.
    signs = expected.intersection(column.counts) - set(".?!")
    return bool(signs) and column.share_of(expected) >= MOST
