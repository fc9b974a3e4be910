"""Which column, or which key of JSON, holds the texts of documents, and which their labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.column_specs import Spec, is_small_number
from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, HALF, NEARLY_ALL, bare
from distrolearn.datasets.formats.column_kinds import Column, Kind
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.messages import quote

# What a header or a JSON key may call each field, in order of preference.
TEXT_NAMES = (
    "text",
    "document",
    "sentence",
    "content",
    "body",
    "message",
    "review",
    "comment",
    "tweet",
)
LABEL_NAMES = ("label", "class", "category", "target", "topic", "sentiment", "intent", "tag")
ID_NAMES = ("id", "index")

_ID_NAME = re.compile(r"|.*(id|idx|index)|unnamed\d+")  # Once `bare` has simplified it.
_FEW_ROWS = 4  # So few may each have a number of their own as a label.
_PROSE_WORDS = 3
_COLUMNS_TO_LIST = 12


@dataclass(frozen=True)
class Request:
    """A file of documents, and all that is known of it beforehand.

    Attributes:
        labelled: Whether labels are needed.
        known: The layout of the file that the model was trained on.
    """

    path: PathLike
    options: FileOptions
    labelled: bool
    known: KnownLayout | None = None

    @property
    def may_be_plain(self) -> bool:
        """Whether nothing rules out a file of one document a line."""
        options = self.options
        is_a_table = options.format is not None or options.text is not None or options.header
        return not (self.labelled or is_a_table)

    @property
    def text_names(self) -> tuple[str, ...]:
        """What the texts may be called if no column is stated, in order of preference."""
        known = self.known
        return (
            (known.names[known.text_column], *TEXT_NAMES) if known and known.names else TEXT_NAMES
        )

    @property
    def label_names(self) -> tuple[str, ...]:
        """The same for the labels."""
        known = self.known
        if known and known.names and known.label_column is not None:
            return known.names[known.label_column], *LABEL_NAMES
        return LABEL_NAMES


def find_name(wanted: Sequence[str], header: Sequence[str]) -> int | None:
    """Where the header has the earliest of the `wanted` names, in any case and punctuation."""
    simplified = [bare(name) for name in header]
    for name in wanted:
        if name and name in header:
            return header.index(name)
        if bare(name) and bare(name) in simplified:
            return simplified.index(bare(name))
    return None


def has_words(column: Column, least: int) -> bool:
    """Whether most cells of a column have so many words."""
    wordy = (value for value in column.counts if len(value.split(maxsplit=least)) >= least)
    return column.size > 0 and column.share_of(wordy) > HALF


def is_prose(column: Column) -> bool:
    """Whether most cells are sentences, and too long for names."""
    return has_words(column, _PROSE_WORDS)


@dataclass(frozen=True)
class Fields:
    """A sample of a file's columns, with their `names` if they have any, from this `line` on."""

    request: Request
    line: int
    names: Sequence[str]
    columns: Sequence[Column]

    def choose(self) -> tuple[int, int | None]:
        """The column of the texts and, if labels are needed, theirs.

        Each is the one that was stated, or remembered, or has a usual name, or is the only one
        that could be.
        """
        request = self.request
        text = self._stated("--text", request.options.text)
        label = self._stated("--label", request.options.label) if request.labelled else None
        if text is not None and text == label:
            raise self._error(f"--text and --label both name column {text + 1}")
        if text is None:
            text = self._named(request.text_names, label)
        if label is None:
            label = self._named(request.label_names, text)
        if request.known and (remembered := self.remembered_text()) is not None:
            if text is None and remembered != label:
                text = remembered
            is_whole = len(self.columns) >= len(request.known.values)
            if label is None and is_whole and text == request.known.text_column:
                label = request.known.label_column
        if text is None:
            text = self._only_text(label)
        if not request.labelled:
            return text, None
        return text, self._only_label(text) if label is None else label

    def remembered_text(self) -> int | None:
        """The column of texts, if the values show a layout like that of the training file."""
        known = self.request.known
        if known is None or not any(known.values) or not all(c.size for c in self.columns):
            return None
        if self.names and known.names:
            return None  # Then the names have decided.
        text = known.find_text(self.columns)
        return text if text is not None and self._may_be_text(text) else None

    def describe(self, column: int) -> str:
        """Such as `column 2 ("remark")`."""
        name = f" ({quote(self.names[column])})" if self.names else ""
        return f"column {column + 1}{name}"

    def _stated(self, flag: str, spec: Spec | None) -> int | None:
        if spec is None:
            return None
        name = str(spec).strip()
        if is_small_number(name) and 1 <= int(name) <= len(self.columns):
            return int(name) - 1
        column = find_name([name], self.names)
        if column is None:
            raise self._error(f"{flag} {quote(name)} is not among {self._listed()}")
        return column

    def _named(self, wanted: Sequence[str], taken: int | None) -> int | None:
        free = ["" if column == taken else name for column, name in enumerate(self.names)]
        return find_name(wanted, free)

    def _only_text(self, label: int | None) -> int:
        free = [column for column in range(len(self.columns)) if column != label]
        if len(free) == 1 and not self._is_id(free[0]):
            return free[0]
        if len(free) == len(self.columns) == 2 and not self.names:
            return self._text_of_a_pair()
        possible = list(filter(self._may_be_text, free))
        prose = [column for column in possible if is_prose(self.columns[column])] or possible
        varied = [column for column in possible if not self._repeats(column)] or possible
        candidates = [column for column in prose if column in varied]
        if len(candidates) != 1:
            raise self._unclear("texts")
        return candidates[0]

    def _text_of_a_pair(self) -> int:
        """Texts are more varied than labels or else longer, and have more words than ids."""

        def variety(column: int) -> tuple[int, int]:
            counts = self.columns[column].counts
            return len(counts), sum(len(value) * count for value, count in counts.items())

        other, text = sorted((0, 1), key=variety)
        if not self._may_be_text(text) and has_words(self.columns[other], 2):
            return other
        is_long = self.columns[other].size >= ENOUGH_TO_REPEAT
        if is_long and not self._repeats(other) and all(map(is_prose, self.columns)):
            raise self._unclear("texts")
        return text

    def _only_label(self, text: int) -> int:
        free = [column for column in range(len(self.columns)) if column != text]
        if not free:
            cause = f'found only {self._listed()}; expected "label" too'
            raise self._error(cause)
        candidates = [column for column in free if not self._is_id(column)]
        if len(candidates) > 1:
            candidates = [c for c in candidates if self.columns[c].kind is not Kind.BLANK]
        # Beside a text that has a name, the only other column is no guess.
        if not (self.names and len(free) == 1):
            few_rows = self.columns[text].size < ENOUGH_TO_REPEAT
            candidates = [c for c in candidates if few_rows or self._repeats(c)]
        if len(candidates) != 1:
            raise self._unclear("labels")
        return candidates[0]

    def _may_be_text(self, column: int) -> bool:
        kind = self.columns[column].kind
        return kind not in (Kind.NUMBERS, Kind.IDS, Kind.BLANK) and not self._is_id(column)

    def _repeats(self, column: int) -> bool:
        return self.columns[column].variety <= HALF * self.columns[column].size

    def _is_id(self, column: int) -> bool:
        values = self.columns[column]
        name = bare(self.names[column]) if self.names else None
        if name in ID_NAMES:
            return True
        if values.variety < NEARLY_ALL * values.size or has_words(values, 2):
            return False
        if name is not None and _ID_NAME.fullmatch(name):
            return True
        return values.size > _FEW_ROWS and values.kind in (Kind.NUMBERS, Kind.IDS)

    def _unclear(self, what: str) -> DataError:
        if not self.columns[0].size:
            return self._error("found a header, but no row that is as wide; expected documents")
        flags = "them with --text and --label" if self.request.labelled else "it with --text"
        return self._error(f"cannot tell which of {self._listed()} holds the {what}; name {flags}")

    def _listed(self) -> str:
        """The columns by number, each with its name or else a value."""
        shown = self.names or [next(iter(column.counts), "") for column in self.columns]
        listed = [f"{number} {quote(name)}" for number, name in enumerate(shown, 1)]
        more = ", ..." if len(listed) > _COLUMNS_TO_LIST else ""
        return f"the columns ({', '.join(listed[:_COLUMNS_TO_LIST])}{more})"

    def _error(self, cause: str) -> DataError:
        return DataError(self.request.path, self.line, cause)
