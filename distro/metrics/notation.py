"""How the user's tags write spans: a scheme, such as IOB2, in a spelling, such as B_LOC."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import SettingError
from distrolearn.base.types import IntArray
from distrolearn.base.validation import OneOf
from distrolearn.metrics.schemes import (
    MARK_BOTH_ENDS,
    PREFIX_OF_ROLE,
    ROLE_OF_PREFIX,
    EndMarks,
    choose_scheme,
    prefixes_of,
)
from distrolearn.metrics.spans import Spans

# The schemes that each value of the setting `spans` may mean.
SCHEMES_OF_SETTING = {
    "auto": tuple(PREFIX_OF_ROLE),
    "none": (),
    "io": ("IO",),
    "iob1": ("IOB1",),
    "iob2": ("IOB2",),
    "ioe": ("IOE1", "IOE2"),
    "bioes": MARK_BOTH_ENDS,
}
SPANS = OneOf(tuple(SCHEMES_OF_SETTING))

# A spelling is a format of a prefix and a type.
STANDARD = "{prefix}-{type}"
NO_TYPES = "{prefix}"
BARE_TYPES = "{type}"
_AFFIXED = (STANDARD, "{prefix}_{type}", "{type}-{prefix}", "{type}_{prefix}")
_PATTERNS = {
    spelling: re.compile(
        spelling.format(prefix=f"(?P<prefix>[{''.join(ROLE_OF_PREFIX)}])", type="(?P<type>.+)"),
        re.DOTALL,
    )
    for spelling in (*_AFFIXED, NO_TYPES, BARE_TYPES)
}

# Tags that are no span tags count as slips while they are this few, or at most this share of all.
_FEW_STRAYS = 3
_SHARE_OF_STRAYS = 0.05
_STRAYS_NAMED = 5  # In a message.


class Notation(NamedTuple):
    """Turns tags into the labels that `schemes` knows, and back."""

    scheme: str
    spelling: str = STANDARD

    def read(self, tags: Iterable[str]) -> list[str]:
        """The label of each tag. One in another spelling is understood, and any other is O."""
        labels = [_label(tag, self.spelling) for tag in tags]
        if self.scheme != "IO":
            return labels
        return [label if label == "O" else "I" + label[1:] for label in labels]

    def write(self, label: str) -> str:
        """The tag of a label."""
        if label == "O":
            return label
        prefix, _, span_type = label.partition("-")
        return self.spelling.format(prefix=prefix, type=span_type)

    def strays(self, counts: Mapping[str, int]) -> dict[str, int]:
        """The counts of those tags that this notation does not have, commonest first."""
        prefixes = ["O", *prefixes_of(self.scheme)]
        found = Counter(
            {
                tag: counts[tag]
                for tag, label in zip(counts, self.read(counts), strict=True)
                if label[0] not in prefixes or self.write(label) != tag
            }
        )
        return dict(found.most_common())

    def describe_strays(self, counts: Mapping[str, int]) -> str | None:
        """A sentence that names the stray tags and says how they are read, if there are any."""
        strays = self.strays(counts)
        if not strays:
            return None
        phrases = []
        for tag, label in zip(list(strays)[:_STRAYS_NAMED], self.read(strays), strict=False):
            reading = "" if self.write(label) == tag else f", read as {self.write(label)!r:.40}"
            phrases.append(f"{tag!r:.40} ({strays[tag]:,}×{reading})")
        if len(strays) > _STRAYS_NAMED:
            phrases.append(f"{len(strays) - _STRAYS_NAMED:,} more")
        return f"stray tags among {self.scheme} spans: {', '.join(phrases)}"

    def reads_most_of(self, counts: Mapping[str, int]) -> bool:
        """Whether, O aside, more tokens have a span tag than another, or none has another."""
        in_spans, unreadable = _tally(counts, self.spelling)
        return in_spans > unreadable or not unreadable


def is_span_tag(tag: str) -> bool:
    """Whether a tag is a type with a span's prefix or suffix, such as B-LOC or LOC_I. O is not."""
    return any(_PATTERNS[spelling].fullmatch(tag) for spelling in _AFFIXED)


def count_tags(names: Sequence[str], ids: IntArray) -> Counter[str]:
    """The tokens of each tag. One that occurs only among a token's choices counts once."""
    counts: Counter[str] = Counter()
    by_id = np.bincount(ids[ids >= 0], minlength=len(names))
    for name, count in zip(names, by_id.tolist(), strict=True):
        counts[name] += max(count, 1)
    return counts


def recognise(
    names: Sequence[str], ids: IntArray, lengths: IntArray, spans: str = "auto"
) -> Notation | None:
    """The notation of tagged sentences, laid out as for `Spans`, or None if they mark no spans."""
    SPANS.check("spans", spans)
    counts = count_tags(names, ids)
    spelling = _choose_spelling(counts, spans)
    if spelling is None:
        return None
    labels = [_label(name, spelling) for name in names]
    return _in_best_scheme(counts, spelling, Spans(labels, ids, lengths).end_marks(), spans)


def recognise_counted(counts: Mapping[str, int], marks: EndMarks) -> Notation | None:
    """`recognise` for text of which only these counts were kept."""
    spelling = _choose_spelling(counts, "auto")
    return None if spelling is None else _in_best_scheme(counts, spelling, marks, "auto")


def read_in_any_spelling(tags: Iterable[str]) -> list[str]:
    """The label of each tag while the notation is not yet known."""
    return [tag if tag in ROLE_OF_PREFIX else _label(tag, STANDARD) for tag in tags]


def _label(tag: str, spelling: str) -> str:
    if tag == "O":
        return tag
    for tried in (spelling, *_AFFIXED) if spelling in _AFFIXED else (spelling,):
        if match := _PATTERNS[tried].fullmatch(tag):
            halves = {"prefix": "I"} | match.groupdict()
            return STANDARD.format(**halves) if "type" in halves else halves["prefix"]
    return "O"


def _tally(counts: Mapping[str, int], spelling: str) -> tuple[int, int]:
    """How many tokens have a span tag, and how many have neither that nor O."""
    in_spans = sum(count for tag, count in counts.items() if _label(tag, spelling) != "O")
    return in_spans, sum(counts.values()) - counts.get("O", 0) - in_spans


def _choose_spelling(counts: Mapping[str, int], spans: str) -> str | None:
    """The commonest spelling, if the tags are to be read as spans."""
    if spans == "none":
        return None

    def merit(spelling: str) -> tuple[int, bool]:
        """The second settles a tie, as for L-B and L-I, whose type is a prefix's letter too."""
        tokens = sum(count for tag, count in counts.items() if _PATTERNS[spelling].fullmatch(tag))
        return tokens, _mark_spans(counts, spelling)

    spelling = max([*_AFFIXED, NO_TYPES], key=merit)
    if spans == "auto":
        return spelling if _mark_spans(counts, spelling) else None
    in_spans, unreadable = _tally(counts, spelling)
    if spans == "io" and not _mark_spans(counts, spelling):
        spelling = BARE_TYPES
    elif unreadable and in_spans <= unreadable:
        others = (tag for tag in counts if tag != "O" and _label(tag, spelling) == "O")
        example = max(others, key=counts.__getitem__)
        raise SettingError(
            f'spans is "{spans}", but tags such as {example!r:.40} have no prefix like that of '
            'B-LOC: set spans to "io" if they are the types of spans, or else to "none"',
            "spans",
        )
    return spelling


def _mark_spans(counts: Mapping[str, int], spelling: str) -> bool:
    """Whether these are span tags with few strays, and not an ordinary tag set spelled alike."""
    in_spans, unreadable = _tally(counts, spelling)
    tolerated = max(_FEW_STRAYS, _SHARE_OF_STRAYS * sum(counts.values()))
    if unreadable >= in_spans or unreadable > tolerated:
        return False
    prefixes = {_label(tag, spelling)[0] for tag in counts} - {"O"}
    if spelling == NO_TYPES:  # Single letters make tag sets too, so a span's inside must show.
        return prefixes >= {"B", "I"} or prefixes >= {"B", "M", "E"}
    if "O" not in counts and unreadable and len(prefixes) == 1:  # As with TYPE_I and TYPE_II.
        return False
    if "B" in prefixes:
        return True
    # Names such as L-shape and U-shape are no span tags. Without B, only IOE ends a span.
    return prefixes.isdisjoint("LMW") and ("O" in counts or "I" in prefixes)


def _in_best_scheme(
    counts: Mapping[str, int], spelling: str, marks: EndMarks, spans: str
) -> Notation:
    by_label: Counter[str] = Counter()
    for tag, count in counts.items():
        by_label[_label(tag, spelling)] += count
    return Notation(choose_scheme(by_label, marks, SCHEMES_OF_SETTING[spans]), spelling)
