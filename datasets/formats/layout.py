"""What the columns of a file of tagged text mean."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from distrolearn.base.errors import DataError
from distrolearn.datasets.opening import quote

Spec = str | int

FORMATS = ("conllu", "conllx", "columns", "numbered", "word/tag", "csv", "words", "sentences")
CONLLU_NAMES = ("id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
CONLLX_NAMES = (*CONLLU_NAMES[:8], "phead", "pdeprel")
UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X _".split()  # noqa: SIM905
)
_SYNONYMS = {"form": "word", "cpostag": "upos", "postag": "xpos"}


@dataclass(frozen=True)
class Layout:
    """How one file is laid out. Columns count from 0 here, and from 1 in a spec.

    A spec names a column as `--label` does: "word", "upos", "upos+feats", "misc:KEY", "3", or a
    name from the file's header.
    """

    path: str
    format: str
    width: int
    line: int = 1  # The line that shows the width: a table's header, or a row of words.
    separator: str = "\t"  # A space stands for any run of spaces and tabs.
    names: tuple[str, ...] = ()  # In lower case.
    word: int = 0
    counter: int | None = None  # The column of word ids, or in a table of sentence ids.
    first_id: int = 1
    tags: frozenset[str] = frozenset()  # A sample of the last column, to tell comments by.
    encoding: str = "utf-8"

    @property
    def is_conll(self) -> bool:
        """Whether labels have columns of their own, which predictions replace."""
        return self.format in ("conllu", "conllx")

    @property
    def default_label(self) -> str:
        """The spec of the label when the user names none: "upos", or the last column's number."""
        if self.is_conll and "upos" in self.names:
            return "upos"
        others = [column for column in range(self.width) if column not in (self.word, self.counter)]
        named = [column for column, name in enumerate(self.names) if name in ("label", "tag")]
        return str((named or others or [self.width])[-1] + 1)

    def name(self, spec: Spec | None) -> str:
        """The spec that a model should remember: "5" becomes "xpos" in CoNLL-U and CoNLL-X.

        None is the default label. A column keeps its number only if it has no name of its own.
        """
        text = self.default_label if spec is None else str(spec).strip()
        column = self._find(text)
        name = self.names[column] if self.names and column is not None else ""
        return name if self._find(name) == column is not None and "," not in name else text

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
        for spec in inputs:
            if self.locate(spec)[0] in ([self.word], [self.counter]):
                cause = f"the model reads column {quote(str(spec))}, which here holds words or ids"
                raise self._error(f"{cause}; name its column with --inputs: {self._choices()}")
        if not self.is_conll:
            column = self._find(label)
            taken = {self.word, self.counter, *(self._find(str(each)) for each in inputs)}
            if not scoring or (column is not None and column not in taken):
                return label
            if self._find(self.default_label) not in {*taken, None}:
                return self.default_label
        elif not label.isdecimal() and self._has(label):
            return label
        elif len(UNIVERSAL_TAGS.intersection(labels)) > 0.8 * len(labels) and "upos" in self.names:
            return "upos"
        elif not scoring and "misc" in self.names:
            return "misc:Tag"  # Guessing a column could overwrite the user's annotation.
        cause = f"the model learned column {quote(label)} of a file with another layout"
        raise self._error(f"{cause}; name the column with --label: {self._choices()}")

    def locate(self, spec: Spec) -> tuple[list[int], str | None]:
        """The one or two columns that a spec names, and its key if it is "misc:KEY"."""
        text = str(spec).strip()
        name, _, key = text.partition(":")
        if (column := self._find(text)) is not None:
            return [column], None
        if (
            name.lower() == "misc"
            and "misc" in self.names
            and key
            and not set(key) & set("|=\t\r\n")
        ):
            return [self.names.index("misc")], key
        parts = [self._find(part) for part in text.split("+")]
        if len(parts) == 2 and None not in parts and parts[0] != parts[1]:
            return [part for part in parts if part is not None], None
        cause = f"there is no column {quote(text)} for --label or --inputs"
        if not self.is_conll and text in CONLLU_NAMES:
            cause = f"there is no column {quote(text)}, which needs CoNLL-U or a header"
            cause += " (--label and --inputs take numbers too)"
        raise self._error(f"{cause}: {self._choices()}")

    def check_label(self, label: Spec | None, inputs: Sequence[Spec] = ()) -> None:
        """Refuse a label that the model would also be given to read."""
        name = self.name(label)
        columns = self.locate(name)
        if columns in [self.locate(spec) for spec in ("word", *inputs)]:
            cause = f"column {quote(name)} is the label, but also the word or one of --inputs"
            raise self._error(f"{cause}; choose another with --label: {self._choices()}")

    def _has(self, spec: str) -> bool:
        try:
            return bool(self.locate(spec))
        except DataError:
            return False

    def _find(self, text: str) -> int | None:
        if text.isdecimal() and len(text) < 10:
            return int(text) - 1 if 1 <= int(text) <= self.width else None
        for name in (text.lower(), _SYNONYMS.get(text.lower())):
            if name == "word":
                return self.word
            if name and name in self.names:
                return self.names.index(name)
        return None

    def _choices(self) -> str:
        if self.width == 1:
            return "this file holds only words"
        names = f" ({', '.join(quote(name)[1:-1] for name in self.names)})" if self.names else ""
        return f"this file has columns 1 to {self.width}{names}"

    def _error(self, cause: str) -> DataError:
        return DataError(self.path, self.line, cause)
