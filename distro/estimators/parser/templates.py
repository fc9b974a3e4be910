"""The parser's feature templates. A model keeps its own copy, so these may change."""

from distrolearn.features.arcs.nodes import CLASSES


def _cross(*factors: str) -> list[str]:
    """Every way to take one of the comma-separated choices from each factor."""
    texts = [""]
    for factor in factors:
        texts = [
            f"{text} {choice.strip()}".strip() for text in texts for choice in factor.split(",")
        ]
    return texts


_BETWEEN = ",".join(f"between{index}" for index in range(CLASSES - 1))
_AROUND = """h.-1.tag d.-1.tag, h.-1.tag d.+1.tag, h.+1.tag d.-1.tag, h.+1.tag d.+1.tag,
    h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag"""

# Every pair of words is scored with these, to find each word's likely heads.
FIRST_PASS = [
    *_cross("h.tag, d.tag, h.tag d.tag, h.kind d.kind, h.word d.tag, h.tag d.word", "way, span"),
    *_cross("h.word, d.word, h.stem d.stem, h.full d.tag, h.tag d.full, h.suffix d.kind", "way"),
    *_cross("h.kind d.suffix, h.word d.kind, h.kind d.word, h.shape d.shape", "way"),
    *_cross("h.tag d.tag", _AROUND, "way"),
    *_cross("h.tag d.tag", "h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag", "span"),
    *_cross("h.tag d.tag", "h.-1.word, h.+1.word, d.-1.word, d.+1.word", "way"),
    *_cross("h.tag d.tag", "h.-1.tag h.-2.tag, d.-1.tag d.-2.tag, d.+1.tag d.+2.tag", "way"),
    *_cross("h.tag d.tag", "agreement, rivals peers, d.-2.word, h.-2.word", "way"),
    *_cross("h.tag d.tag", _BETWEEN, "way"),
]

# The rest score only the likely arcs, and may read the tree that the first pass guessed.
ARCS = [
    *FIRST_PASS,
    *_cross("belief, guess", ", h.tag d.tag way"),
    *_cross("h.kind d.kind", "guess, agreement way, rivals way"),
    *_cross("h.word d.word, h.full d.full, h.stem d.kind, h.kind d.stem", "way"),
    *_cross(
        "h.tag d.tag, h.stem d.tag, h.tag d.stem",
        "d.first.word, d.second.word, h.first.word",
        "way",
    ),
    *_cross("h.tag d.tag", "d.children, h.children, d.last.word, h.last.word", "way"),
    *_cross("h.tag d.tag", "d.first.tag d.second.tag, d.first.tag h.first.tag", "way"),
    *_cross("h.tag d.tag", "d.first.word h.first.word, d.first.word h.parent.tag", "way"),
    *_cross("h.tag d.tag", "h.parent.tag, h.parent.word, d.parent.tag guess", "way"),
    *_cross("h.tag d.tag", "d.before.tag d.after.tag, d.before.word, d.after.word", "way"),
    *_cross("h.tag d.tag d.first.word", "rivals way, span"),
    *_cross("h.kind d.kind", "d.first.word, d.first.tag d.before.tag", "way"),
    *_cross("h.tag d.word", "h.parent.tag, h.parent.stem, h.first.word, h.children", "way"),
]

RELATIONS = [
    *_cross("way, span, belief, d.word, d.stem, d.suffix, d.full, h.word, h.stem, h.full"),
    *_cross("h.tag, d.tag, h.kind d.kind, h.word d.tag, h.tag d.word, h.suffix d.kind", "way"),
    *_cross("h.stem d.kind, h.tag d.suffix, h.tag d.full, h.shape d.shape, h.stem d.stem", "way"),
    *_cross("h.tag d.tag", "way, span, agreement way, rivals peers way"),
    *_cross("h.tag d.tag", "h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag", "way"),
    *_cross("d.tag", "d.-1.word, d.+1.word, h.-1.word, h.+1.word, d.-1.tag d.+1.tag", "way"),
    *_cross("h.tag d.kind", "d.first.word, d.second.word, d.children", "way"),
    *_cross("d.tag", "d.first.word, d.last.word, d.first.tag d.second.tag", "way"),
    *_cross("d.tag", "h.first.word, h.second.word, h.children, h.last.kind", "way"),
    *_cross("d.tag", "d.before.word, d.after.word, d.before.tag d.after.tag", "way"),
    *_cross("h.stem d.first.word, h.parent.tag h.tag d.tag, h.kind d.kind d.before.kind", "way"),
]

SIBLINGS = [
    *_cross("s.tag d.tag, h.tag s.tag d.tag, h.kind s.kind d.kind", "way, span"),
    *_cross("s.word d.tag, s.tag d.word, s.word d.word, s.kind d.kind", "way, h.tag way"),
    *_cross("h.stem s.tag d.tag, s.full d.full, s.suffix d.suffix", "way"),
    *_cross(
        "h.tag s.tag d.tag", "s.-1.tag, s.+1.tag, d.-1.tag, d.+1.tag, h.-1.tag, h.+1.tag", "way"
    ),
    *_cross("h.tag s.tag d.tag", "s.first.word, d.first.word, s.first.tag d.first.tag", "way"),
    *_cross("s.tag d.tag", "s.first.word d.first.word, h.tag guess, h.tag agreement", "way"),
]
