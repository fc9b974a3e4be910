"""A document's words, as a list for each column of CoNLL-U."""

from collections.abc import Iterator, MutableMapping

from distrolearn.document.rows import COLUMNS, UNSPECIFIED
from distrolearn.document.segmentation import Segmentation
from distrolearn.document.spelling import Spelling


class Columns(MutableMapping[str, list[str]]):
    """All of `COLUMNS`. Each is made when it is first asked for, so tokenising makes no strings.

    Attributes:
        made: Those that have been asked for or assigned.
    """

    def __init__(self, spelling: Spelling, segmentation: Segmentation) -> None:
        self._spelling = spelling
        self._segmentation = segmentation
        self.made: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> list[str]:
        if name not in self.made:
            self[name] = self._initial(name)
        return self.made[name]

    def __setitem__(self, name: str, values: list[str]) -> None:
        if name not in COLUMNS:
            raise KeyError(f"there is no column {name!r}; there are {', '.join(COLUMNS)}")
        self.made[name] = values

    def __delitem__(self, name: str) -> None:
        raise TypeError(f'a document has every column: to clear {name}, assign "_" for each word')

    def __iter__(self) -> Iterator[str]:
        return iter(COLUMNS)

    def __len__(self) -> int:
        return len(COLUMNS)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _initial(self, name: str) -> list[str]:
        if name == "form":
            return self._spelling.word_forms()
        if name == "misc":
            return self._spelling.word_misc()
        return [UNSPECIFIED] * self._segmentation.word_total
