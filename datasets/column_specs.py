"""Column specs: how a user names a column, as in `--label` and `--inputs`.

A spec is a number from 1 ("3"), a name ("upos"), columns joined ("upos+feats"), or one key of
MISC ("misc:KEY"). Everywhere else, columns count from 0. An input's spec may follow "features:", to
say that its cells are lists of features.
"""

from collections.abc import Sequence
from typing import NamedTuple

from distrolearn.base.validation import plain

Spec = str | int

CONLLU_NAMES = ("id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

ALL_TAGS = ("upos", "feats", "xpos")
"""The only three columns that can be one label, as in `NOUN|Number=Plur|xpos=NNS`.

XPOS comes last since it may hold any character. No feature of UD has a name in lower case.
"""

FEATURES = "features:"

_BEFORE_XPOS = "|xpos="
_SYNONYMS = {"form": "word", "cpostag": "upos", "postag": "xpos"}
_NOT_IN_A_KEY = frozenset("|=\t\r\n")
_MOST_DIGITS = 9  # `int` refuses a very long string, and no file has so many columns or words.


class Selection(NamedTuple):
    """What a spec stands for."""

    columns: tuple[int, ...]  # Several if they are joined.
    key: str | None = None  # The KEY of "misc:KEY".


class Columns(NamedTuple):
    """The columns among which a spec chooses."""

    names: tuple[str, ...]  # In lower case, or none if the columns have only numbers.
    width: int
    word: int  # The column that "word" stands for, whatever its own name.

    def find(self, text: str) -> int | None:
        """The column of a number or a name, if there is one."""
        text = column_of(text)
        if is_small_number(text):
            return int(text) - 1 if 1 <= int(text) <= self.width else None
        for name in (text.lower(), _SYNONYMS.get(text.lower())):
            if name == "word":
                return self.word
            if name and name in self.names:
                return self.names.index(name)
        return None

    def select(self, spec: Spec) -> Selection | None:
        """What any spec stands for, or None if that is not among these columns."""
        text = column_of(spec)
        column = self.find(text)
        if column is not None:  # This comes first, since a header's name may hold ":" or "+".
            return Selection((column,))
        name, _, key = text.partition(":")
        if name.lower() == "misc" and "misc" in self.names and _is_key(key):
            return Selection((self.names.index("misc"),), key)
        joined = []
        for part in text.split("+"):
            column = self.find(part)
            if column is None:
                return None
            joined.append(column)
        return Selection(tuple(joined))


CONLLU_COLUMNS = Columns(CONLLU_NAMES, len(CONLLU_NAMES), CONLLU_NAMES.index("word"))


def split_specs(inputs: Spec | Sequence[Spec] | None) -> list[str]:
    """The specs in a value of `inputs`: "2,lemma", 2, or a list of them."""
    if inputs is None:
        return []
    given = plain(inputs)
    if isinstance(given, str | int):
        given = str(given).split(",")
    specs = [str(spec).strip() for spec in given]
    return [spec for spec in specs if spec]


def holds_features(spec: Spec) -> bool:
    """Whether an input's cells are lists of features, and not one string each."""
    return str(spec).strip().startswith(FEATURES)


def column_of(spec: Spec) -> str:
    """The spec without any "features:"."""
    return str(spec).strip().removeprefix(FEATURES)


def underscore_is_a_tag(spec: str) -> bool:
    """Whether "_" in this column says that there is nothing to say, not that nobody has said."""
    name, _, _ = spec.lower().partition(":")
    return name in ("feats", "misc")


def join_values(values: Sequence[str], columns: Sequence[str]) -> str:
    """The label of these values of the columns with these names. A later "_" is left out."""
    if tuple(columns) == ALL_TAGS:
        *others, xpos = values
        start = join_values(others, columns[:-1])
        return start if xpos == "_" else f"{start}{_BEFORE_XPOS}{xpos}"
    first, *others = values
    return "|".join([first, *(value for value in others if value != "_")])


def split_joined(label: str, *columns: str) -> tuple[str, ...]:
    """Undo `join_values`, for two columns or `ALL_TAGS`. A value may hold bars too."""
    if columns == ALL_TAGS:
        start, _, xpos = label.partition(_BEFORE_XPOS)
        upos, _, feats = start.partition("|")
        return upos or "_", feats or "_", xpos or "_"
    first, second = columns[:2]
    items = label.split("|")
    if second == "feats" and "=" in label:  # Features are the items that have names.
        cut = next(index for index, item in enumerate(items) if "=" in item)
    elif first == "feats" or second == "upos":
        cut = len(items) - ("=" not in items[-1])
    else:
        cut = len(items) if (first, second) == ("xpos", "feats") else 1
    cut = max(cut, 1)
    return "|".join(items[:cut]) or "_", "|".join(items[cut:]) or "_"


def is_small_number(text: str) -> bool:
    """Whether the text is a whole number that could count columns or words."""
    return text.isdecimal() and len(text) <= _MOST_DIGITS


def _is_key(text: str) -> bool:
    return bool(text) and _NOT_IN_A_KEY.isdisjoint(text)
