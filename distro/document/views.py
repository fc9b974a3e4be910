"""The sentences, tokens and words of a `Document`. Each is a view, and holds no data of its own."""

from bisect import bisect_left
from dataclasses import dataclass
from numbers import Integral
from operator import attrgetter
from typing import TYPE_CHECKING

from distrolearn.datasets.column_specs import is_small_number
from distrolearn.document.entities import Entity
from distrolearn.document.rows import UNSPECIFIED

if TYPE_CHECKING:
    from distrolearn.document.document import Document


class _Cell:
    """An attribute of a word that is its cell in the document's column of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, word: "Word", owner: type | None = None) -> str | None:
        if word is None:
            return self
        value = word.document.columns[self._name][word.index]
        is_underscore = self._name == "lemma" and word.form == UNSPECIFIED
        return None if value == UNSPECIFIED and not is_underscore else value

    def __set__(self, word: "Word", value: str | None) -> None:
        if value is not None and not isinstance(value, str):
            raise ValueError(f"a word's {self._name} is a string or None, not {value!r:.60}")
        word.document.columns[self._name][word.index] = UNSPECIFIED if value is None else value


@dataclass(repr=False, unsafe_hash=True, slots=True)
class Word:
    """What bears a lemma, tags and a head. An attribute that is not known is None.

    Setting one changes the document.

    Attributes:
        index: Its place among the document's words, from 0.
        lemma: Its dictionary form.
        upos: Its universal part of speech.
        xpos: Its treebank's own tag.
        feats: Its morphology, such as "Case=Nom|Number=Plur".
        deprel: Its relation to its head.
    """

    document: "Document"
    index: int

    lemma = _Cell()
    upos = _Cell()
    xpos = _Cell()
    feats = _Cell()
    deprel = _Cell()

    @property
    def form(self) -> str:
        """The word itself."""
        return self.document.columns["form"][self.index]

    @property
    def id(self) -> int:
        """Its number in its sentence, from 1."""
        return self.index - self.token.sentence.word_indices.start + 1

    @property
    def head(self) -> int | None:
        """The `id` of the word that it depends on, or 0 for the root."""
        head = self.document.columns["head"][self.index]
        if head == UNSPECIFIED:
            return None
        if not is_small_number(head):
            raise ValueError(f'the head of {self!r} is {head!r:.60}, expected a number or "_"')
        return int(head)

    @head.setter
    def head(self, head: int | None) -> None:
        if head is not None and not _is_id_or_root(head, self.token.sentence):
            raise ValueError(
                f"a head is the id of a word in the same sentence, 0 or None, not {head!r:.60}"
            )
        self.document.columns["head"][self.index] = UNSPECIFIED if head is None else str(head)

    @property
    def token(self) -> "Token":
        """The token that it is, or is a part of."""
        first_words = self.document.segmentation.first_words
        return Token(self.document, int(first_words.searchsorted(self.index, "right")) - 1)

    @property
    def start(self) -> int:
        """Where it begins in the text. Words that do not spell their token each span all of it."""
        return self._span()[0]

    @property
    def end(self) -> int:
        """One past its last character."""
        return self._span()[1]

    def __repr__(self) -> str:
        return f"Word({self.form!r}, {self.start}:{self.end})"

    def _span(self) -> tuple[int, int]:
        segmentation = self.document.segmentation
        token = self.token.index
        place = self.index - int(segmentation.first_words[token])
        return segmentation.word_spans(self.document.text, token)[place]


@dataclass(repr=False, frozen=True, slots=True)
class Token:
    """A stretch of the text that is one word, or several as the French "du" is "de le".

    Attributes:
        index: Its place among the document's tokens, from 0.
    """

    document: "Document"
    index: int

    @property
    def start(self) -> int:
        """Where it begins in the document's text, in code points."""
        return int(self.document.segmentation.starts[self.index])

    @property
    def end(self) -> int:
        """One past its last character."""
        return int(self.document.segmentation.ends[self.index])

    @property
    def text(self) -> str:
        """Its characters, just as they were written."""
        return self.document.text[self.start : self.end]

    @property
    def words(self) -> list[Word]:
        """Its one or more words."""
        first, stop = self.document.segmentation.first_words[self.index : self.index + 2]
        return [Word(self.document, index) for index in range(first, stop)]

    @property
    def sentence(self) -> "Sentence":
        """The sentence that it lies in."""
        first_tokens = self.document.segmentation.first_tokens
        return Sentence(self.document, int(first_tokens.searchsorted(self.index, "right")) - 1)

    def __repr__(self) -> str:
        return f"Token({self.text!r}, {self.start}:{self.end})"


@dataclass(repr=False, frozen=True, slots=True)
class Sentence:
    """One or more tokens.

    Attributes:
        index: Its place among the document's sentences, from 0.
    """

    document: "Document"
    index: int

    @property
    def start(self) -> int:
        """Where its first token begins in the document's text."""
        return Token(self.document, self._token_indices[0]).start

    @property
    def end(self) -> int:
        """Where its last token ends."""
        return Token(self.document, self._token_indices[-1]).end

    @property
    def text(self) -> str:
        """Its characters, just as they were written."""
        return self.document.text[self.start : self.end]

    @property
    def tokens(self) -> list[Token]:
        """Its tokens."""
        return [Token(self.document, index) for index in self._token_indices]

    @property
    def words(self) -> list[Word]:
        """Its words. The one whose `id` is 1 comes first."""
        return [Word(self.document, index) for index in self.word_indices]

    @property
    def entities(self) -> list[Entity]:
        """Those of the document's entities that begin in it."""
        entities = self.document.entities
        first = bisect_left(entities, self.start, key=attrgetter("start"))
        return entities[first : bisect_left(entities, self.end, key=attrgetter("start"))]

    @property
    def word_indices(self) -> range:
        """The places of its words among the document's."""
        tokens = self._token_indices
        first_words = self.document.segmentation.first_words
        return range(first_words[tokens.start], first_words[tokens.stop])

    @property
    def starts_paragraph(self) -> bool:
        """Whether it comes first, or after a blank line."""
        first = self._token_indices.start
        return not first or self.document.segmentation.follows_break(self.document.text, first)

    def __repr__(self) -> str:
        return f"Sentence({self.text!r}, {self.start}:{self.end})"

    def _repr_html_(self) -> str:
        from distrolearn.document.drawing import as_html

        return as_html([self])

    @property
    def _token_indices(self) -> range:
        return range(*self.document.segmentation.first_tokens[self.index : self.index + 2])


def _is_id_or_root(head: object, sentence: Sentence) -> bool:
    is_number = isinstance(head, Integral) and not isinstance(head, bool)
    return is_number and head in range(len(sentence.word_indices) + 1)
