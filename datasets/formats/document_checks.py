"""Warn when the documents that were read look as if their columns were mistaken."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.clues import NEARLY_ALL
from distrolearn.datasets.formats.column_kinds import Column, Kind
from distrolearn.datasets.messages import quote_all, warn

TEXTS_TO_CHECK = 200

_LEAST_DOCUMENTS = 10  # Fewer may well each have a label of their own.
_LONGEST_ID = 40  # In characters. A text in a script without spaces is longer.
_EXAMPLES = 3


class Origin(NamedTuple):
    """Where a file's texts and labels are, such as "column 2". Empty if there is no choice."""

    path: PathLike
    text: str = ""
    label: str = ""


def warn_if_implausible(
    origin: Origin, texts: Sequence[str], labels: Column, classes: Collection[str] = ()
) -> None:
    """Check some first `texts` and all the `labels`, given the `classes` of a model, if any."""
    sample = Column(texts[:TEXTS_TO_CHECK])
    is_short = all(len(text) <= _LONGEST_ID for text in sample.counts)
    if origin.text and is_short and sample.kind in (Kind.NUMBERS, Kind.IDS):
        found = f"the texts in {origin.text} ({quote_all(sample.commonest(_EXAMPLES))})"
        warn(origin.path, f"{found} look like {sample.kind.value}; --text names another column")

    if doubt := _doubt_about(labels, classes):
        where = f" in {origin.label}" if origin.label else ""
        advice = "; --label names another column" if origin.label else ""
        examples = quote_all(labels.commonest(_EXAMPLES))
        warn(origin.path, f"the labels{where} ({examples}) {doubt}{advice}")


def _doubt_about(labels: Column, classes: Collection[str]) -> str:
    if classes:
        return "are all unknown to the model" if labels.counts.keys().isdisjoint(classes) else ""
    if labels.variety == 1 < labels.size:
        return "are all the same"
    if labels.size >= _LEAST_DOCUMENTS and labels.variety >= NEARLY_ALL * labels.size:
        return "are nearly all different"
    return ""
