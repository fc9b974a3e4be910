"""Read an annotation tool's export, and tell of all in it that is left out or changed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.annotations import offsets, shapes
from distrolearn.datasets.formats.annotations.offsets import Mark
from distrolearn.datasets.formats.annotations.shapes import Annotation, Unfit
from distrolearn.datasets.formats.json_lines import is_json
from distrolearn.datasets.formats.json_rows import Place, Row, converted_rows
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.sniffing.choosing import SAMPLE_BYTES
from distrolearn.datasets.messages import counted, quote, warn
from distrolearn.datasets.opening import BLOCK_BYTES, TextFile

Span: TypeAlias = tuple[int, int, str]

_EXAMPLE = '{"text": "Ann left.", "label": [[0, 3, "PER"]]}'
_TOO_UNLIKELY = 1e-6  # For a last run of rows to have no entities by chance.
_UNIT_PHRASES = {
    offsets.UTF_16: "count UTF-16 units, of which an emoji has two",
    offsets.CRLF_AS_ONE: "count CR LF as one character",
}


class Annotated(NamedTuple):
    """Texts, each with its spans in code points and its place, and the `layout` of their file."""

    texts: list[str]
    spans: list[list[Span]]
    places: list[Place]
    layout: str


class _Entry(NamedTuple):
    """One row.

    Attributes:
        task: In JSON-MIN, which has a row for each annotation, the id of the task.
        changed: When that annotation last was.
    """

    place: Place
    tool: str
    text: str
    annotation: Annotation | Unfit
    prediction: Annotation | None
    task: str | None
    changed: str


def read_entities(
    path: PathLike,
    *,
    text: str | None = None,
    label: str | None = None,
    offsets: str = "auto",
    encoding: str = "utf-8",
    skip_bad: bool = False,
) -> tuple[list[str], list[list[Span]]]:
    """Read texts and their `(start, end, label)` spans from doccano, Prodigy or Label Studio.

    Rows that are rejected, ignored, cancelled or not annotated yet are left out, with a warning.

    Args:
        path: JSON Lines or one JSON array, which may be compressed; or "-" for standard input.
        text: the key of the text, if it is not a usual one.
        label: the key of the spans, or in Label Studio the name of one set of labels.
        offsets: what the file's offsets count: "code-points", "utf-16", or "auto" for whichever
            fits each row. Those that are returned count code points, as Python does.
        encoding: the file's encoding, unless it has a byte order mark.
        skip_bad: leave out the broken rows, and warn of how many there were.

    Raises:
        DataError: the file is broken or has no annotated row; the message holds `file:line`.
    """
    options = FileOptions(text=text, label=label, offsets=offsets, skip_bad=skip_bad)
    file = TextFile(path, encoding)
    annotated = read_annotated(file, file.peek(SAMPLE_BYTES, BLOCK_BYTES), options)
    return annotated.texts, annotated.spans


def read_annotated(file: TextFile, head: bytes, options: FileOptions) -> Annotated:
    """All of a file whose `head` has been peeked at."""
    offsets.check_unit(options.offsets)
    path = display_name(file.path)
    if not (is_json(head) or options.skip_bad):
        found = "this is not JSON" if head.decode("utf-8-sig", "replace").strip() else "it is empty"
        raise DataError(path, 1, f"{found}; expected rows such as {_EXAMPLE}")
    as_entry = partial(_entry, options=options)
    entries = list(converted_rows(file, head, as_entry, skip_bad=options.skip_bad))
    entries = _or_predictions(_with_one_row_a_task(entries))
    kept = [entry for entry in entries if isinstance(entry.annotation, Annotation)]
    annotations = [entry.annotation for entry in kept if isinstance(entry.annotation, Annotation)]
    _report_unfit(path, entries, any_kept=bool(kept))

    texts = [entry.text for entry in kept]
    places = [entry.place for entry in kept]
    _report_rivals(places, annotations)
    _report_unread(places, annotations)
    marks = _in_code_points(texts, [own.marks for own in annotations], places, options.offsets)
    _report_misquoted(texts, marks, places)
    if kept[-1].tool == shapes.DOCCANO:
        _report_empty_end(marks, places)
    spans = [[(mark.start, mark.end, mark.label) for mark in own] for own in marks]
    tools = " and ".join(sorted({entry.tool for entry in kept}))
    return Annotated(texts, spans, places, f"{tools}, spans by their offsets")


def _entry(row: Row, options: FileOptions) -> _Entry:
    fields = row.fields
    label = None if options.label is None else str(options.label)
    text = shapes.text_of(fields, None if options.text is None else str(options.text))
    annotation = shapes.annotation_of(fields, label)
    prediction = shapes.prediction_of(fields, label) if annotation is Unfit.UNANNOTATED else None
    task = str(fields["id"]) if fields.get("annotation_id") and "id" in fields else None
    changed = shapes.last_change(fields)
    return _Entry(row.place, shapes.tool_of(fields), text, annotation, prediction, task, changed)


def _with_one_row_a_task(entries: list[_Entry]) -> list[_Entry]:
    """Keep the latest annotation of each, as a full export's reader does."""
    rivals: dict[object, list[_Entry]] = {}
    for index, entry in enumerate(entries):
        key = index if entry.task is None else (entry.task, entry.text)
        rivals.setdefault(key, []).append(entry)
    kept = []
    for group in rivals.values():
        latest = max(reversed(group), key=lambda entry: entry.changed)
        if len(group) > 1 and isinstance(latest.annotation, Annotation):
            latest = latest._replace(annotation=latest.annotation._replace(rivals=len(group) - 1))
        kept.append(latest)
    return kept


def _or_predictions(entries: list[_Entry]) -> list[_Entry]:
    """Beside people's work a prediction is a task still to do. Without any, it is all there is."""
    predicted = [entry for entry in entries if entry.prediction is not None]
    if not predicted or any(isinstance(entry.annotation, Annotation) for entry in entries):
        return entries
    warn(predicted[0].place.path, "no task is annotated, so their predictions stand in")
    return [entry._replace(annotation=entry.prediction or entry.annotation) for entry in entries]


def _report_unfit(path: str, entries: Sequence[_Entry], *, any_kept: bool) -> None:
    reasons = []
    total = 0
    for reason in Unfit:
        places = [entry.place for entry in entries if entry.annotation is reason]
        if places:
            reasons.append(f"{len(places):,} {reason.value} (first at {places[0].phrase()})")
            total += len(places)
    if not any_kept:
        found = f"found only rows to leave out: {', '.join(reasons)}" if total else "found no rows"
        advice = f"expected rows such as {_EXAMPLE} (--label names another key)"
        raise DataError(path, entries[0].place.line if entries else 1, f"{found}; {advice}")
    if total:
        warn(path, f"left out {counted(total, 'row')}: {', '.join(reasons)}")


def _report_rivals(places: Sequence[Place], annotations: Sequence[Annotation]) -> None:
    contested = [place for place, own in zip(places, annotations, strict=True) if own.rivals]
    if contested:
        found = f"found several annotations of {counted(len(contested), 'task')}, first of this one"
        _warn_at(contested[0], f"{found}; the ground truth is used, or else the latest")


def _report_unread(places: Sequence[Place], annotations: Sequence[Annotation]) -> None:
    rows = zip(places, annotations, strict=True)
    unread = [(place, own.unread) for place, own in rows if own.unread]
    if unread:
        place, key = unread[0]
        found = f"found further spans in {counted(len(unread), 'row')}, here under {quote(key)}"
        _warn_at(place, f"{found}; they are not read (--label names the key to read)")


def _in_code_points(
    texts: Sequence[str], marks: Sequence[list[Mark]], places: Sequence[Place], stated: str
) -> list[list[Mark]]:
    units = offsets.likeliest_units(texts, marks) if stated == "auto" else [stated] * len(texts)
    for unit, phrase in _UNIT_PHRASES.items():
        if stated == "auto" and unit in units:
            found = f"the offsets of {counted(units.count(unit), 'row')}, first this one, {phrase}"
            remedy = f"they were converted (--offsets {offsets.CODE_POINTS} leaves them)"
            _warn_at(places[units.index(unit)], f"{found}; {remedy}")
    return list(map(offsets.in_code_points, texts, marks, units))


def _report_misquoted(
    texts: Sequence[str], marks: Sequence[list[Mark]], places: Sequence[Place]
) -> None:
    misquoted = [
        (place, mark.quotation or "", text[mark.start : mark.end])
        for text, own, place in zip(texts, marks, places, strict=True)
        for mark in own
        if offsets.is_misquoted(text, mark)
    ]
    if misquoted:
        place, quotation, covered = misquoted[0]
        found = f"found {counted(len(misquoted), 'span')} whose offsets and text disagree"
        example = f"the first says {quote(quotation)} and covers {quote(covered)}"
        _warn_at(place, f"{found}: {example}; the offsets are used, so mend them if they are wrong")


def _report_empty_end(marks: Sequence[list[Mark]], places: Sequence[Place]) -> None:
    """doccano exports a text that nobody has looked at just as it does one with no entities."""
    done = max((index + 1 for index, own in enumerate(marks) if own), default=0)
    rest = len(marks) - done
    chance_of_none = (sum(not own for own in marks[:done]) + 1) / (done + 2)  # By Laplace's rule.
    if done and chance_of_none**rest < _TOO_UNLIKELY:
        found = f"the last {counted(rest, 'row')}, from here on, have no spans"
        advice = "if they are not annotated yet, remove them, or export only the approved ones"
        _warn_at(places[done], f"{found}, and count as texts without entities; {advice}")


def _warn_at(place: Place, cause: str) -> None:
    """Warn of something in a row."""
    warn(place.path, place.cause(cause), place.line)
