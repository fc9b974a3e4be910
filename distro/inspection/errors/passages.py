"""A wrong sentence as a card: its text once, and under it each mistake, gold beside predicted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from distrolearn.document.highlighting import as_prose
from distrolearn.inspection.errors.markup import as_label, badge, class_of, direction_of
from distrolearn.metrics.mistakes import Mark, Mistake, Pieces, WrongPassage, text_of

_CONTEXT = 160  # Characters kept at each end of a long stretch that has no mistake.
_NOTHING = '<span class="nothing">nothing</span>'


class _Stretch(NamedTuple):
    """Some pieces, and the markup to put around them."""

    start: int
    stop: int
    opening: str
    closing: str


def card(passage: WrongPassage, label_numbers: Mapping[str, int]) -> str:
    """`label_numbers` holds what the page's filter knows each label by."""
    direction = direction_of(text_of(passage.pieces, 0, len(passage.pieces)))
    rows = [
        _row(passage, mistake, number, direction, label_numbers)
        for number, mistake in enumerate(passage.mistakes, 1)
    ]
    text = f'<p class="text" dir="{direction}">{_in_context(passage)}</p>'
    opening = '<article class="single">' if len(rows) == 1 else "<article>"  # It needs no numbers.
    return f"{opening}{text}{''.join(rows)}</article>\n"


def _in_context(passage: WrongPassage) -> str:
    """The whole text, with its mistakes highlighted and numbered, and right spans underlined."""
    stretches = [
        _Stretch(
            mistake.start,
            mistake.stop,
            f'<mark class="{class_of(mistake.kind)}" data-number="{number}">',
            "</mark>",
        )
        for number, mistake in enumerate(passage.mistakes, 1)
        if mistake.kind != "label"
    ]
    for mark in passage.right:
        opening = f'<u title="{as_prose(mark.label)}, right">'
        stretches.append(_Stretch(mark.start, mark.stop, opening, "</u>"))
    return _marked_up(passage.pieces, 0, len(passage.pieces), _apart(stretches))


def _row(
    passage: WrongPassage, mistake: Mistake, number: int, direction: str, numbers: Mapping[str, int]
) -> str:
    labels = " ".join(str(numbers[label]) for label in sorted(mistake.labels))
    probabilities = [mark.probability for mark in mistake.predicted if mark.probability is not None]
    sureness = f' data-probability="{max(probabilities):.4f}"' if probabilities else ""
    place = (
        as_prose(passage.place.phrase(mistake)) if passage.place else f"index {mistake.instance}"
    )
    gold = _side(passage.pieces, mistake, mistake.gold)
    predicted = _side(passage.pieces, mistake, mistake.predicted)
    return (
        f'<div class="error" data-kind="{mistake.kind}" data-labels="{labels}"{sureness}>'
        f'<div class="what" data-number="{number}">{badge(mistake.kind)}</div>'
        f'<div class="gold"><span dir="{direction}">{gold}</span></div>'
        f'<div class="predicted"><span dir="{direction}">{predicted}</span></div>'
        f'<div class="place">{place}</div></div>'
    )


def _side(pieces: Pieces, mistake: Mistake, marks: Sequence[Mark]) -> str:
    """All the text of a mistake, with the marks of one side boxed."""
    if not marks:
        return _NOTHING
    if mistake.kind == "label":
        return _caption(marks[0])
    boxes = [
        _Stretch(mark.start, mark.stop, '<span class="box">', f" {_caption(mark)}</span>")
        for mark in marks
    ]
    if len(_apart(boxes)) == len(boxes):
        return _marked_up(pieces, mistake.start, mistake.stop, boxes)
    return " ".join(_marked_up(pieces, box.start, box.stop, [box]) for box in boxes)


def _caption(mark: Mark) -> str:
    probability = "" if mark.probability is None else f"&nbsp;<small>{mark.probability:.2f}</small>"
    return f'<span class="caption" dir="ltr">{as_label(mark.label)}{probability}</span>'


def _apart(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """In order, without those that overlap one before them, as nested gold spans do."""
    kept: list[_Stretch] = []
    for stretch in sorted(stretches, key=lambda each: (each.start, -each.stop)):
        if not kept or stretch.start >= kept[-1].stop:
            kept.append(stretch)
    return kept


def _marked_up(pieces: Pieces, start: int, stop: int, stretches: Iterable[_Stretch]) -> str:
    """The text from `start` to `stop`, given stretches of it that are in order and apart."""
    shown = []
    done = start
    for first, last, opening, closing in stretches:
        shown.append(_shortened(text_of(pieces, done, first)))
        shown.append(f"{opening}{_shortened(text_of(pieces, first, last))}{closing}")
        done = last
    shown.append(_shortened(text_of(pieces, done, stop)))
    return ("" if isinstance(pieces, str) else " ").join(filter(None, shown))


def _shortened(text: str) -> str:
    if len(text) <= 3 * _CONTEXT:  # A cut is to save at least as much as one end keeps.
        return as_prose(text)
    head, tail = as_prose(text[:_CONTEXT]), as_prose(text[-_CONTEXT:])
    return f'{head}<span class="cut"> […] </span>{tail}'
