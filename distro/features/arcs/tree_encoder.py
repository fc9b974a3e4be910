"""The default encoder of a `Tree`, from plain sentences to the features of all their arcs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from distrolearn.base.strings import split_packed
from distrolearn.base.types import BoolArray, LabelIds, Sentences
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.features.arcs import standard
from distrolearn.features.arcs.encoder import LEAST_COUNT, ArcEncoder
from distrolearn.features.arcs.features import Templates
from distrolearn.features.arcs.nodes import CLASSES, Nodes, commonest_tags
from distrolearn.features.arcs.sites import SentenceArcs, arcs_within
from distrolearn.features.hashing import KeyTable
from distrolearn.features.packing import PLAIN_WORD, Packed, TokenKind, pack, pack_strings
from distrolearn.features.tags import Tags

_FREQUENT_WORDS = 100  # Mostly function words and punctuation.
_ENDING = 2  # Letters.
_MOST_FOLDED_ROWS = 1 << 22
_WORDS_TO_DROP_RARE_KEYS = 2000  # With fewer, too few keys recur, and all take little room.


def _untrained_arcs(words: int = 0) -> ArcEncoder:
    rows = standard.folded_rows(words, _MOST_FOLDED_ROWS)
    templates = {
        "sparse": Templates(standard.ARCS + standard.ENDS, KeyTable()),
        "arcs": Templates(standard.ARCS + standard.ENDS, rows),
        "siblings": Templates(standard.SIBLINGS, rows),
    }
    return ArcEncoder(templates)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TreeEncoder(Encoder):
    """For tokens that are words, or tuples of a word and its tags.

    It makes the matrices "sparse" for `Emission`, "arcs" for `Arc` and "siblings" for `Siblings`.
    One that no part reads is never computed. All its arguments hold what it has learned.

    Attributes:
        kind: What a token was in training.
        frequent_words: Where tokens have no tag, these stand for their own. Any other word's is
            its ending.
        common_tags: Those that have a class.
    """

    kind: TokenKind = PLAIN_WORD
    frequent_words: Sequence[str] = ()
    common_tags: Sequence[str] = ()
    arcs: ArcEncoder = field(default_factory=_untrained_arcs)
    position_kind = "arc"

    def __post_init__(self) -> None:
        if len(self.common_tags) >= CLASSES:
            raise ValueError(f"at most {CLASSES - 1} tags can have a class")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @property
    def widths(self) -> dict[str, int]:
        return self.arcs.widths

    def learn(
        self, X: Sentences | Packed, gold: LabelIds, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = pack(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        encoder: Self = self if extend else self._for_text(text)
        least_count = LEAST_COUNT if text.size >= _WORDS_TO_DROP_RARE_KEYS else 1
        arcs, batch = encoder.arcs.learn(
            encoder._every_arc(text), gold, extend=extend, least_count=least_count
        )
        return replace(encoder, arcs=arcs), batch

    def encode(self, X: Sentences | Packed) -> Batch:
        return self.arcs.encode(self._every_arc(pack(X)))

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        fewer = self.arcs.keeping(name, kept)
        return None if fewer is None else replace(self, arcs=fewer)

    def _for_text(self, text: Packed) -> Self:
        """An encoder that knows the text's words and tags, and none of its features yet."""
        if text.named or text.vectors is not None:
            raise ValueError(
                "the features of arcs need words or tuples such as (word, tag), but each token "
                f"here is {text.kind}: give the model an encoder, such as TokenEncoder()"
            )
        frequent_words = _frequent_words(text) if text.kind == PLAIN_WORD else []
        return replace(
            self,
            kind=text.kind,
            frequent_words=frequent_words,
            common_tags=commonest_tags(_tags(text, frequent_words)),
            arcs=_untrained_arcs(text.size),
        )

    def _every_arc(self, text: Packed) -> SentenceArcs:
        if text.size and text.kind != self.kind:
            raise ValueError(f"each token was {self.kind} in training, but here is {text.kind}")
        nodes = Nodes.of(text, _tags(text, self.frequent_words), self.common_tags)
        return arcs_within(nodes, reach=text.lengths)


def _frequent_words(text: Packed) -> list[str]:
    counts = Counter(word.lower() for word in split_packed(text.columns[0]))
    return [word for word, _ in counts.most_common(_FREQUENT_WORDS)]


def _tags(text: Packed, frequent_words: Sequence[str]) -> Tags:
    """Each token's inputs joined as in `NOUN|Case=Ine`, or else a stand-in made from its word."""
    words, *inputs = text.columns
    if inputs:
        joined = ["|".join(own) for own in zip(*map(split_packed, inputs), strict=True)]
        return Tags.from_column(pack_strings(joined), None)
    distinct = Tags.from_column(words, None)
    frequent = set(frequent_words)
    return Tags([_stand_in_tag(word, frequent) for word in distinct.names], distinct.ids)


def _stand_in_tag(word: str, frequent: set[str]) -> str:
    if word.lower() in frequent:
        return word.lower()
    if word[:1].isdigit():
        return "<number>"
    if word[:1].isupper():
        return "<capital>"
    return f"-{word[-_ENDING:]}"
