"""The templates that need only words and tags. A model keeps its own copy, so these may change."""

from itertools import product

from distrolearn.features.arcs.nodes import CLASSES

_ROWS_FOR_A_WORD = 32


def cross(*factors: str) -> list[str]:
    """Every way to take one of the comma-separated choices from each factor."""
    choices = [factor.split(",") for factor in factors]
    return [" ".join(" ".join(chosen).split()) for chosen in product(*choices)]


def folded_rows(words: int, most: int) -> int:
    """The power of two to fold features into: 32 to 64 rows for each word of the data."""
    return min(1 << (_ROWS_FOR_A_WORD * words).bit_length(), most)


_BETWEEN = ",".join(f"between{index}" for index in range(CLASSES - 1))
_AROUND = """h.-1.tag d.-1.tag, h.-1.tag d.+1.tag, h.+1.tag d.-1.tag, h.+1.tag d.+1.tag,
    h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag"""

ARCS = [
    *cross("h.tag, d.tag, h.tag d.tag, h.kind d.kind, h.word d.tag, h.tag d.word", "way, span"),
    *cross("h.word, d.word, h.stem d.stem, h.full d.tag, h.tag d.full, h.suffix d.kind", "way"),
    *cross("h.kind d.suffix, h.word d.kind, h.kind d.word, h.shape d.shape", "way"),
    *cross("h.tag d.tag", _AROUND, "way"),
    *cross("h.tag d.tag", "h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag", "span"),
    *cross("h.tag d.tag", "h.-1.word, h.+1.word, d.-1.word, d.+1.word", "way"),
    *cross("h.tag d.tag", "h.-1.tag h.-2.tag, d.-1.tag d.-2.tag, d.+1.tag d.+2.tag", "way"),
    *cross("h.tag d.tag", "agreement, rivals peers, d.-2.word, h.-2.word", "way"),
    *cross("h.tag d.tag", _BETWEEN, "way"),
]

SIBLINGS = [
    *cross("s.tag d.tag, h.tag s.tag d.tag, h.kind s.kind d.kind", "way, span"),
    *cross("s.word d.tag, s.tag d.word, s.word d.word, s.kind d.kind", "way, h.tag way"),
    *cross("h.stem s.tag d.tag, s.full d.full, s.suffix d.suffix", "way"),
    *cross(
        "h.tag s.tag d.tag", "s.-1.tag, s.+1.tag, d.-1.tag, d.+1.tag, h.-1.tag, h.+1.tag", "way"
    ),
]

# Templates of one end, which still fire where the pair of tags is new. With no tags it often is.
ENDS = [
    *cross("way, span, span rivals peers"),
    *cross("d.stem, d.suffix, d.full, d.shape, h.stem, h.suffix, h.full, h.shape", "way, span"),
    *cross("d.-1.tag, d.+1.tag, h.-1.tag, h.+1.tag", "way, span, d.tag way, h.tag way"),
    *cross(_BETWEEN, "way, d.tag way"),
]
