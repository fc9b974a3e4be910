"""What the columns of a file of tagged text mean."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from distrolearn.base.errors import DataError
from distrolearn.datasets.column_specs import (
    ALL_TAGS,
    CONLLU_NAMES,
    FEATURES,
    Columns,
    Selection,
    Spec,
    column_of,
    holds_features,
)
from distrolearn.datasets.messages import quote, shorten

CONLL_FORMATS = ("conllu", "conllx", "conll2009")
TAG_MARKS = {"word/tag": "/", "word|tag": "|", "word_tag": "_"}  # Between a word and its tag.
JSON = "json"  # A sentence in each row, as lists of words and of tags.
FORMATS = (*CONLL_FORMATS, "columns", "numbered", *TAG_MARKS, "csv", JSON, "words", "sentences")
DOCUMENT_MARK = "-DOCSTART-"  # The row between two documents in CoNLL-2003.

_UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X _".split()  # noqa: SIM905
)
_UNIVERSAL_SHARE = 0.8  # A tag set counts as universal even with a few tags of its own.


@dataclass(frozen=True)
class Layout:
    """How one file is laid out. Columns count from 0 here, and from 1 in a spec."""

    path: str
    format: str
    width: int
    line: int = 1  # The line that shows the width: a table's header, or a row of words.
    separator: str = "\t"  # A space stands for any run of spaces and tabs.
    names: tuple[str, ...] = ()  # In lower case.
    word_column: int = 0
    id_column: int | None = None  # It holds word ids, or in a table sentence ids.
    first_id: int = 1
    tags: frozenset[str] = frozenset()  # A sample of the last column, to tell comments by.
    encoding: str = "utf-8"
    header: tuple[str, ...] = ()  # As it is spelled, in a column file that has one; or JSON's keys.
    least_width: int | None = None  # If it is set, rows may have any width from this one up.

    @property
    def is_conll(self) -> bool:
        """Whether labels have columns of their own, which predictions replace."""
        return self.format in CONLL_FORMATS

    @property
    def has_sentence_a_line(self) -> bool:
        """Whether a line is a sentence. In all other formats it is a word."""
        return self.format in (*TAG_MARKS, JSON, "sentences")

    @property
    def annotation_columns(self) -> list[int]:
        """The columns that hold neither the words nor ids."""
        taken = (self.word_column, self.id_column)
        return [column for column in range(self.width) if column not in taken]

    @property
    def default_label(self) -> str:
        """The spec of the label when the user names none: "upos", or a column's number."""
        if self.is_conll and "upos" in self.names:
            return "upos"
        named = [column for column, name in enumerate(self.names) if name in ("label", "tag")]
        candidates = named or self.annotation_columns
        if not candidates:
            return str(self.width + 1)  # The column that a prediction would add.
        return str(candidates[-1] + 1)

    def with_words_in(self, column: int) -> "Layout":
        """The same layout, with another column as the words."""
        if column != self.id_column:
            return replace(self, word_column=column)
        format = "columns" if self.format == "numbered" else self.format
        return replace(self, format=format, word_column=column, id_column=None)

    def with_sentence_ids_in(self, column: int) -> "Layout":
        """A table with the same columns, in which a sentence ends where this one changes."""
        if self.is_conll or self.has_sentence_a_line or self.width == 1:
            cause = f"--sentence is for tables, and this is {self.format}; drop it"
            raise DataError(self.path, self.line, cause)
        words = self.word_column if self.word_column != column else (column + 1) % self.width
        return replace(self, format="csv", id_column=column, word_column=words, header=())

    def find(self, spec: Spec) -> int | None:
        """The column of a number or a name, if there is one."""
        return self._columns.find(str(spec).strip())

    def find_stated(self, spec: Spec, flag: str) -> int:
        """The column that a flag names."""
        column = self.find(spec)
        if column is None:
            cause = f"there is no column {quote(str(spec))} for {flag}"
            raise self._error_with_choices(cause)
        return column

    def phrase(self, spec: Spec) -> str:
        """What a message calls a column: "column 4 (upos)"."""
        columns, key = self.locate(spec)
        numbers = "+".join(str(column + 1) for column in columns)
        name = self.name(spec) if key or len(columns) > 1 else self._own_name(columns[0])
        noun = "columns" if len(columns) > 1 else "column"
        return (
            f"{noun} {numbers}" if name in ("", numbers) else f"{noun} {numbers} ({shorten(name)})"
        )

    def part_of(self, label: Spec, spec: Spec) -> int | None:
        """Which of the columns of a joined label the spec names, if any, counting from 0."""
        joined = self._select(label)
        column = self.find(spec)
        if joined is None or len(joined.columns) == 1 or column not in joined.columns:
            return None
        return joined.columns.index(column)

    def name(self, spec: Spec | None) -> str:
        """The spec that a model should remember: "5" becomes "xpos" in CoNLL-U and CoNLL-X.

        None is the default label. A column keeps its number only if it has no name of its own.
        """
        text = self.default_label if spec is None else str(spec).strip()
        if holds_features(text):
            return FEATURES + self.name(column_of(text))
        column = self._columns.find(text)
        if column is None:
            parts = text.split("+")
            is_joined_in_conll = self.is_conll and len(parts) > 1
            return "+".join(map(self.name, parts)) if is_joined_in_conll else text
        name = self._own_name(column)
        # A name may be empty or occur twice, and a comma would part it in a list of inputs.
        is_usable = self._columns.find(name) == column and "," not in name
        return name if is_usable else text

    def locate(self, spec: Spec) -> Selection:
        """The columns that a spec names, and its key if it is "misc:KEY"."""
        selection = self._select(spec)
        if selection is not None:
            return selection
        text = column_of(spec)
        cause = f"there is no column {quote(text)}"
        if not self.is_conll and text in CONLLU_NAMES:
            cause += ", which needs CoNLL-U or a header (--label and --inputs take numbers too)"
        else:
            cause += " for --label or --inputs"
        raise self._error_with_choices(cause)

    def check_label(self, label: Spec | None, inputs: Sequence[Spec] = ()) -> None:
        """Refuse a label that the model would also be given to read."""
        name = self.name(label)
        own = self.locate(name)
        of_features = [self.locate(spec) for spec in inputs if holds_features(spec)]
        is_among_features = own.key is None and any(
            set(own.columns) & set(other.columns) for other in of_features
        )
        if is_among_features or own in [self.locate(spec) for spec in ("word", *inputs)]:
            cause = f"column {quote(name)} is the label, but also the word or one of --inputs"
            raise self._error_with_choices(f"{cause}; choose with --label and --word")

    def adapt(
        self,
        label: str,
        *,
        inputs: Sequence[Spec] = (),
        labels: Collection[str] = (),
        scoring: bool = False,
    ) -> str:
        """The spec, in this file, of a label that a model learned from another file.

        `label` is what `name` gave in training, `inputs` are the model's input columns and
        `labels` its label set. With `scoring`, the column must hold gold labels.
        """
        self._check_inputs(inputs)
        if self.is_conll:
            adapted = self._conll_column(label, labels, scoring=scoring)
        elif scoring:
            adapted = self._gold_column(label, inputs)
        else:
            adapted = label  # Predictions go in a new column.
        if adapted is None:
            cause = f"the model learned column {quote(label)} of a file with another layout"
            raise self._error_with_choices(f"{cause}; name the column with --label")
        return adapted

    def _check_inputs(self, inputs: Sequence[Spec]) -> None:
        for spec in inputs:
            column, *joined = self.locate(spec).columns
            if not joined and column in (self.word_column, self.id_column):
                cause = f"the model reads column {quote(str(spec))}, which here holds words or ids"
                raise self._error_with_choices(f"{cause}; name its column with --inputs")

    def _conll_column(self, label: str, labels: Collection[str], *, scoring: bool) -> str | None:
        """Where a model's labels belong in CoNLL, where another file's numbers mean nothing."""
        is_named = not label.isdecimal() or label in self.names  # Extra columns go by number.
        if is_named and self._select(label) is not None:
            return label
        universal = len(_UNIVERSAL_TAGS.intersection(labels))
        if universal > _UNIVERSAL_SHARE * len(labels) and "upos" in self.names:
            return "upos"
        if not scoring and "misc" in self.names:
            return "misc:Tag"  # Guessing a column could overwrite the user's annotation.
        return None

    def _gold_column(self, label: str, inputs: Sequence[Spec]) -> str | None:
        """The model's own column, or else the default one, unless the model reads it."""
        taken = {self.word_column, self.id_column}
        taken.update(self._columns.find(str(spec)) for spec in inputs)
        has_no_order = self.format == JSON and label.isdecimal()
        for spec in [self.default_label] if has_no_order else [label, self.default_label]:
            column = self._columns.find(spec)
            if column is not None and column not in taken:
                return spec
        return None

    def _own_name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    @property
    def _columns(self) -> Columns:
        return Columns(self.names, self.width, self.word_column)

    def _select(self, spec: Spec) -> Selection | None:
        """A joined label is cut to be written, so it must be of two columns or of `ALL_TAGS`."""
        selection = self._columns.select(spec)
        if selection is None or len(selection.columns) == 1:
            return selection
        if selection.columns == tuple(map(self._columns.find, ALL_TAGS)):
            return selection
        first, second, *more = selection.columns
        return selection if first != second and not more else None

    def _error_with_choices(self, cause: str) -> DataError:
        if self.width == 1:
            choices = "this file holds only words"
        else:
            choices = f"this file has columns 1 to {self.width}"
            if self.names:
                choices += f" ({', '.join(map(shorten, self.names))})"
        return DataError(self.path, self.line, f"{cause}: {choices}")
