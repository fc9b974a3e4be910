"""The parser's feature templates. A model keeps its own copy, so these may change."""

from distrolearn.features.arcs import standard
from distrolearn.features.arcs.standard import cross

# Every pair of words is scored with these, to find each word's likely heads.
FIRST_PASS = standard.ARCS

# The rest score only the likely arcs, and may read the tree that the first pass guessed.
ARCS = [
    *FIRST_PASS,
    *cross("belief, guess", ", h.tag d.tag way"),
    *cross("h.kind d.kind", "guess, agreement way, rivals way"),
    *cross("h.word d.word, h.full d.full, h.stem d.kind, h.kind d.stem", "way"),
    *cross(
        "h.tag d.tag, h.stem d.tag, h.tag d.stem",
        "d.first.word, d.second.word, h.first.word",
        "way",
    ),
    *cross("h.tag d.tag", "d.children, h.children, d.last.word, h.last.word", "way"),
    *cross("h.tag d.tag", "d.first.tag d.second.tag, d.first.tag h.first.tag", "way"),
    *cross("h.tag d.tag", "d.first.word h.first.word, d.first.word h.parent.tag", "way"),
    *cross("h.tag d.tag", "h.parent.tag, h.parent.word, d.parent.tag guess", "way"),
    *cross("h.tag d.tag", "d.before.tag d.after.tag, d.before.word, d.after.word", "way"),
    *cross("h.tag d.tag d.first.word", "rivals way, span"),
    *cross("h.kind d.kind", "d.first.word, d.first.tag d.before.tag", "way"),
    *cross("h.tag d.word", "h.parent.tag, h.parent.stem, h.first.word, h.children", "way"),
]

RELATIONS = [
    *cross("way, span, belief, d.word, d.stem, d.suffix, d.full, h.word, h.stem, h.full"),
    *cross("h.tag, d.tag, h.kind d.kind, h.word d.tag, h.tag d.word, h.suffix d.kind", "way"),
    *cross("h.stem d.kind, h.tag d.suffix, h.tag d.full, h.shape d.shape, h.stem d.stem", "way"),
    *cross("h.tag d.tag", "way, span, agreement way, rivals peers way"),
    *cross("h.tag d.tag", "h.-1.tag, h.+1.tag, d.-1.tag, d.+1.tag", "way"),
    *cross("d.tag", "d.-1.word, d.+1.word, h.-1.word, h.+1.word, d.-1.tag d.+1.tag", "way"),
    *cross("h.tag d.kind", "d.first.word, d.second.word, d.children", "way"),
    *cross("d.tag", "d.first.word, d.last.word, d.first.tag d.second.tag", "way"),
    *cross("d.tag", "h.first.word, h.second.word, h.children, h.last.kind", "way"),
    *cross("d.tag", "d.before.word, d.after.word, d.before.tag d.after.tag", "way"),
    *cross("h.stem d.first.word, h.parent.tag h.tag d.tag, h.kind d.kind d.before.kind", "way"),
]

SIBLINGS = [
    *standard.SIBLINGS,
    *cross("h.tag s.tag d.tag", "s.first.word, d.first.word, s.first.tag d.first.tag", "way"),
    *cross("s.tag d.tag", "s.first.word d.first.word, h.tag guess, h.tag agreement", "way"),
]
