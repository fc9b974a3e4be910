"""A model that is trained from files keeps their layout, among the attributes that it saves."""

from collections.abc import Mapping
from typing import Any

from distrolearn.datasets.formats.known_layout import KnownLayout

_LAYOUT = "layout_"


def remember(model: object, layout: Mapping[str, Any]) -> None:
    """Let the model's file say how `predict` and `evaluate` are to try to read others."""
    vars(model).pop(_LAYOUT, None)
    if layout:
        vars(model)[_LAYOUT] = dict(layout)


def remembered(model: object) -> Mapping[str, Any]:
    """What `remember` was given. It is empty for a model that was trained from Python."""
    return getattr(model, _LAYOUT, {})


def known_layout(model: object) -> KnownLayout | None:
    """The layout of the words or documents that the model was trained on, if it has one."""
    layout = remembered(model)
    return KnownLayout(**layout) if layout else None
