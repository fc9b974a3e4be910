"""Where doccano, Prodigy and Label Studio keep a row's text and its spans.

A fault in a row is a `ValueError`, to which the caller adds the place.
"""

import json
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from distrolearn.datasets.column_specs import is_small_number
from distrolearn.datasets.formats.annotations.offsets import Mark
from distrolearn.datasets.formats.document_columns import TEXT_NAMES, find_name
from distrolearn.datasets.formats.document_json import without_surrogates
from distrolearn.datasets.formats.json_rows import Fields
from distrolearn.datasets.messages import quote, quote_all, shorten

DOCCANO = "doccano"
PRODIGY = "prodigy"
LABEL_STUDIO = "label-studio"
TOOLS = (DOCCANO, PRODIGY, LABEL_STUDIO)

_SPAN_KEYS = ("label", "labels", "entities", "spans", "ents", "annotations")
_TEXT_KEYS = (*TEXT_NAMES, "data")  # Some releases of doccano export the text as "data".
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_SIGNS_OF_PRODIGY = frozenset(["spans", "answer", "_input_hash", "_task_hash", "_view_id"])


class Unfit(Enum):
    """Why a row says nothing of its text's entities. The value is what a message calls it."""

    UNANNOTATED = "not annotated yet"
    REJECTED = "rejected"
    IGNORED = "ignored"
    CANCELLED = "cancelled"
    BINARY = "with a verdict on one span only"


class Annotation(NamedTuple):
    """A row's spans.

    Attributes:
        rivals: How many annotations they were preferred to, such as other people's.
        unread: Another key of the row that holds further spans.
    """

    marks: list[Mark]
    rivals: int = 0
    unread: str | None = None


def tool_of(fields: Fields) -> str:
    """The tool whose shape a row has. A bare text has doccano's."""
    if is_task(fields) or _is_minimal_task(fields):
        return LABEL_STUDIO
    return DOCCANO if _SIGNS_OF_PRODIGY.isdisjoint(fields) else PRODIGY


def is_task(fields: Fields) -> bool:
    """Whether this is one of Label Studio's in full, and not in its JSON-MIN."""
    return isinstance(fields.get("data"), dict) and "text" not in fields


def text_key(fields: Fields, stated: str | None) -> str:
    """The key of the text: in a task's "data", or else in the row itself."""
    data = own_data(fields)
    if (stated or "text") in data:
        return stated or "text"
    keys = list(data)
    index = find_name(_TEXT_KEYS if stated is None else [stated], keys)
    if index is not None:
        return keys[index]
    strings = [key for key in keys if isinstance(data[key], str) and key not in _BOOKKEEPING]
    if stated is None and len(strings) == 1 and tool_of(fields) == LABEL_STUDIO:
        return strings[0]  # There the user chooses its name.
    if stated is None and "tokens" in keys:
        raise ValueError("found tokens and no text; `read_tagged` reads tokens with their tags")
    found = f"found the keys {quote(', '.join(keys))}; expected {quote(stated or 'text')}"
    raise ValueError(f"{found} among them (--text names another)")


def own_data(fields: Fields) -> Fields:
    """What the user gave the tool."""
    data: Fields = fields["data"] if is_task(fields) else fields
    return data


def text_of(fields: Fields, stated: str | None) -> str:
    """The row's text, of the very length that its offsets refer to."""
    key = text_key(fields, stated)
    text = own_data(fields)[key]
    if not isinstance(text, str):
        raise ValueError(f"{quote(key)} is {_shown(text)}; expected one string")
    return without_surrogates(text)


def span_keys(fields: Fields, stated: str | None = None) -> list[str]:
    """The keys that hold spans, or else the first usual one that holds an empty list."""
    if stated is not None:
        return [stated] if fields.get(stated) is not None else []
    # In JSON-MIN each set of labels has a key of the user's choice.
    if named := [key for key, value in fields.items() if _holds_regions(value)]:
        return named
    lists = [key for key in _SPAN_KEYS if isinstance(fields.get(key), list)]
    filled = [key for key in lists if any(isinstance(own, list | dict) for own in fields[key])]
    return (filled or [key for key in lists if not fields[key]])[:1]


def annotation_of(fields: Fields, stated: str | None) -> Annotation | Unfit:
    """What people made of a row. `stated` is the key of the spans, or their set of labels."""
    if is_task(fields):
        return _annotation_of_task(fields, stated)
    answer = fields.get("answer")
    if answer in ("reject", "ignore"):
        return Unfit.REJECTED if answer == "reject" else Unfit.IGNORED
    if fields.get("_is_binary"):
        return Unfit.BINARY
    keys = span_keys(fields, stated)
    if keys:
        marks = [mark for key in keys for mark in _marks_under(fields, key)]
        unread = _key_of_further_spans(fields, keys, marks) if stated is None else None
        return Annotation(marks, unread=unread)
    if answer == "accept" or fields.get("annotation_id"):  # These tools leave out an empty list.
        return Annotation([])
    for key in _SPAN_KEYS:
        if stated is None and fields.get(key) is not None:
            expected = 'expected spans such as [[0, 4, "PER"]]'
            advice = "`train classifier` learns a label of the whole text"
            raise ValueError(f"{quote(key)} is {_shown(fields[key])}; {expected} ({advice})")
    return Unfit.UNANNOTATED


def prediction_of(fields: Fields, stated: str | None) -> Annotation | None:
    """The last of a task's predictions, if it has any."""
    predictions = objects_under(fields, "predictions") if is_task(fields) else []
    return Annotation(_marks_of_results(predictions[-1], stated)) if predictions else None


def objects_under(fields: Fields, key: str) -> list[Fields]:
    """Those in a list. Label Studio may export the ids of predictions in their place."""
    items = fields.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _key_of_further_spans(fields: Fields, read: list[str], marks: list[Mark]) -> str | None:
    for key in _SPAN_KEYS:
        if key not in read and fields.get(key):
            with suppress(ValueError):  # It holds something else.
                if {own[:3] for own in _marks_under(fields, key)} - {own[:3] for own in marks}:
                    return key
    return None


def _annotation_of_task(fields: Fields, stated: str | None) -> Annotation | Unfit:
    """The ground truth if there is one, or else the latest that was not cancelled."""
    annotations = objects_under(fields, "annotations") or objects_under(fields, "completions")
    finished = [own for own in annotations if not (own.get("was_cancelled") or own.get("skipped"))]
    if not finished:
        return Unfit.CANCELLED if annotations else Unfit.UNANNOTATED
    finished.sort(key=lambda own: (bool(own.get("ground_truth")), last_change(own)))
    return Annotation(_marks_of_results(finished[-1], stated), rivals=len(finished) - 1)


def last_change(annotation: Fields) -> str:
    """When Label Studio says that it was, in a form that sorts."""
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _marks_of_results(annotation: Fields, stated: str | None) -> list[Mark]:
    """Other results are relations, choices and notes."""
    marks = []
    text_names = set()
    for result in objects_under(annotation, "result"):
        value = result.get("value")
        has_labels = isinstance(value, dict) and "labels" in value
        is_region = has_labels or result.get("type") in ("labels", "hypertextlabels")
        if is_region and stated in (None, result.get("from_name")):
            marks += _marks_of(value)
            text_names.add(str(result.get("to_name") or ""))
    text_names.discard("")
    if len(text_names) > 1:
        found = f"found spans in several texts of one task, {quote_all(sorted(text_names))}"
        raise ValueError(f"{found}; name one text with --text, and its set of labels with --label")
    return marks


def _is_minimal_task(fields: Fields) -> bool:
    return "annotation_id" in fields or any(map(_holds_regions, fields.values()))


def _holds_regions(value: object) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    return "start" in value[0] and "labels" in value[0]


def _marks_under(fields: Fields, key: str) -> list[Mark]:
    if not isinstance(fields[key], list):
        raise ValueError(f"{quote(key)} is {_shown(fields[key])}; expected a list of spans")
    return [mark for span in fields[key] for mark in _marks_of(span)]


def _marks_of(span: object) -> list[Mark]:
    """One for each label of a span."""
    quotation = None
    if isinstance(span, list) and len(span) >= len(("start", "end", "label")):
        start, end, label = span[:3]
    elif isinstance(span, dict):
        if span.get("answer") == "reject":  # Prodigy's word that this is no entity.
            return []
        start = span.get("start", span.get("start_offset"))
        end = span.get("end", span.get("end_offset"))
        label = span.get("labels", span.get("label", span.get("type")))
        if isinstance(span.get("text"), str):
            quotation = without_surrogates(span["text"])
    else:
        raise ValueError(f'found the span {_shown(span)}; expected one such as [0, 4, "PER"]')
    if not (_is_whole(start) and _is_whole(end)):
        raise ValueError(f"the span {_shown(span)} needs a start and an end, as whole numbers")
    labels = label if isinstance(label, list) else [label]
    if not labels or not all(map(_is_label, labels)):
        raise ValueError(f"the span from {int(start)} to {int(end)} has no label")
    names = [without_surrogates(str(own)).strip() for own in labels]
    return [Mark(int(start), int(end), name, quotation) for name in names]


def _is_whole(value: object) -> bool:
    if isinstance(value, str):  # As a way through a spreadsheet leaves it.
        return is_small_number(value)
    return type(value) is int or (type(value) is float and value.is_integer())


def _is_label(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and bool(value.strip()))


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False))
