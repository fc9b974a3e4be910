"""Rows with predicted entities, in the shapes that annotation tools import.

A row keeps its other fields. A fault in it is a `ValueError`, to which the caller adds the place.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from distrolearn.datasets.formats.annotations import shapes
from distrolearn.datasets.formats.json_rows import Fields
from distrolearn.datasets.messages import quote

MODEL_VERSION = "distrolearn"
"""By which Label Studio tells these predictions from others."""

_DECIMALS = 4
_KEYS_OF_DOCCANO = ("label", "labels", "entities")
_PROBABILITIES = "probabilities"
# What Prodigy says of a row's earlier spans, and which would be untrue of predicted ones.
_ABOUT_EARLIER_SPANS = ("answer", "relations", "_is_binary", "_task_hash")


class Found(NamedTuple):
    """An entity, with offsets in the unit of the output."""

    start: int
    end: int
    label: str
    text: str
    probability: float | None


class TokenPlace(NamedTuple):
    """A token, likewise."""

    start: int
    end: int
    text: str
    has_space_after: bool


class Prediction(NamedTuple):
    """What is to be written for one row.

    Attributes:
        text_key: Where the row has its text.
        label_key: The key for the spans, or the name of Label Studio's labels, if one was stated.
        tokens: Gives those of the text. Only Prodigy needs them.
    """

    fields: Fields
    text_key: str
    label_key: str | None
    entities: Sequence[Found]
    tokens: Callable[[], Sequence[TokenPlace]]


def row_for(tool: str, prediction: Prediction) -> Fields:
    """The row as one of `shapes.TOOLS` imports it."""
    if tool == shapes.LABEL_STUDIO:
        return _for_label_studio(prediction)
    return _for_prodigy(prediction) if tool == shapes.PRODIGY else _for_doccano(prediction)


def _for_doccano(prediction: Prediction) -> Fields:
    """Its triples have no room for a probability, so those stand beside them."""
    fields = prediction.fields
    key = prediction.label_key or _key_for_doccano(fields)
    if key == prediction.text_key:
        raise ValueError(f"{quote(key)} holds the text; give --label another key for the entities")
    row = _flattened(prediction, keep=key)
    entities = prediction.entities
    earlier = fields.get(key)
    has_objects = isinstance(earlier, list) and any(isinstance(own, dict) for own in earlier)
    if key == "entities" and (has_objects or "relations" in fields):
        row[key] = [
            {"id": number, "label": own.label, "start_offset": own.start, "end_offset": own.end}
            for number, own in enumerate(entities)
        ]
    else:
        row[key] = [[own.start, own.end, own.label] for own in entities]
    if key == "entities" and "relations" in fields:
        row["relations"] = []  # They name the ids of the entities that have just been replaced.
    row[_PROBABILITIES] = [_rounded(own.probability) for own in entities]
    return row


def _key_for_doccano(fields: Fields) -> str:
    """The row's own key for spans. A label of the whole text is not overwritten."""
    if not shapes.is_task(fields):
        for key in shapes.span_keys(fields):
            if key in _KEYS_OF_DOCCANO:
                return key
    data = shapes.own_data(fields)
    for key in ("label", "entities"):
        if data.get(key) is None:
            return key
    return "spans"


def _for_prodigy(prediction: Prediction) -> Fields:
    """It refuses a span that cuts one of the row's tokens, and cuts a text that has none itself."""
    if prediction.label_key not in (None, "spans"):
        raise ValueError('Prodigy needs the entities under "spans", so leave out --label')
    row = _flattened(prediction, keep="spans")
    text = row[prediction.text_key]
    if row.setdefault("text", text) != text:
        raise ValueError(f'Prodigy needs the text under "text", not {quote(prediction.text_key)}')
    entities = prediction.entities
    if not _are_on_tokens(entities, row.get("tokens")):
        row["tokens"] = [
            {"text": own.text, "start": own.start, "end": own.end, "id": number}
            | {"ws": own.has_space_after}
            for number, own in enumerate(prediction.tokens())
        ]
    beginning_at = {token["start"]: number for number, token in enumerate(row["tokens"])}
    ending_at = {token["end"]: number for number, token in enumerate(row["tokens"])}
    row["spans"] = [
        {
            "start": own.start,
            "end": own.end,
            "label": own.label,
            "text": own.text,
            "token_start": beginning_at[own.start],
            "token_end": ending_at[own.end],  # The last token, and not the one after it.
            "score": _rounded(own.probability),
        }
        for own in entities
    ]
    return row


def _are_on_tokens(entities: Sequence[Found], tokens: object) -> bool:
    """Whether these are tokens as Prodigy has them, and no entity cuts one."""
    if not isinstance(tokens, list) or not all(map(_is_token, tokens)):
        return False
    starts = {token["start"] for token in tokens}
    ends = {token["end"] for token in tokens}
    return bool(tokens) and all(own.start in starts and own.end in ends for own in entities)


def _is_token(token: object) -> bool:
    return isinstance(token, dict) and all(type(token.get(end)) is int for end in ("start", "end"))


def _for_label_studio(prediction: Prediction) -> Fields:
    """The entities go among a task's predictions, so its annotations stay as they are."""
    fields = prediction.fields
    is_task = shapes.is_task(fields)
    task: Fields = fields if is_task else {"data": _flattened(prediction, keep=None)}
    labels_name, text_name = _names_in_project(fields)
    results = [
        {
            "id": f"{MODEL_VERSION}-{number}",
            "from_name": prediction.label_key or labels_name,
            "to_name": text_name,
            "type": "labels",
            "value": {"start": own.start, "end": own.end, "text": own.text, "labels": [own.label]},
            "score": _rounded(own.probability),
        }
        for number, own in enumerate(prediction.entities)
    ]
    new: Fields = {"model_version": MODEL_VERSION, "result": results}
    probabilities = [own.probability for own in prediction.entities]
    if known := [probability for probability in probabilities if probability is not None]:
        new["score"] = _rounded(min(known))  # Label Studio sorts tasks by it.
    earlier = shapes.objects_under(task, "predictions")
    others = [own for own in earlier if own.get("model_version") != MODEL_VERSION]
    return task | {"predictions": [*others, new]}


def _names_in_project(fields: Fields) -> tuple[str, str]:
    """Those of its `Labels` and `Text` tags where the row shows them, or else its template's."""
    for key in ("annotations", "completions", "predictions"):
        for annotation in shapes.objects_under(fields, key):
            for result in shapes.objects_under(annotation, "result"):
                if result.get("type") == "labels":
                    return result.get("from_name", "label"), result.get("to_name", "text")
    is_minimal = shapes.tool_of(fields) == shapes.LABEL_STUDIO and not shapes.is_task(fields)
    keys = shapes.span_keys(fields) if is_minimal else []
    return keys[0] if keys else "label", "text"


def _flattened(prediction: Prediction, keep: str | None) -> Fields:
    """The row's own fields, less any earlier spans that would rival those under `keep`."""
    fields = prediction.fields
    row = dict(shapes.own_data(fields))
    if shapes.is_task(fields) and "id" in fields:
        row.setdefault("id", fields["id"])
    if prediction.label_key is None:
        for key in [*shapes.span_keys(row), _PROBABILITIES]:
            if key != keep:
                row.pop(key, None)
        if _has_verdict(fields):
            row = {key: value for key, value in row.items() if key not in _ABOUT_EARLIER_SPANS}
    if shapes.tool_of(fields) == shapes.LABEL_STUDIO:  # Only it lets a text have any name.
        row.setdefault("text", row[prediction.text_key])
    return row


def _has_verdict(fields: Fields) -> bool:
    """A row of questions may have an "answer" of its own."""
    return fields.get("answer") in ("accept", "reject", "ignore")


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, _DECIMALS)
