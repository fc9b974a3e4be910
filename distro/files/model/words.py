"""How the words of a file reach a plain `Model`.

`Model` has no setting for the columns of a file. One that is trained from files keeps them among
its fitted attributes, which are saved with it.
"""

from collections.abc import Sequence

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.types import IntArray, Label
from distrolearn.features.packing import Packed, TokenKind
from distrolearn.files.columns import Columns
from distrolearn.model import Model

Examples = tuple[list[object] | Packed, list[object]]
"""The `X` and `y` of `Model.fit`."""

_COLUMNS = "columns_"


def remember_columns(model: Model, columns: Columns) -> None:
    """Let the model's file say where `predict` and `evaluate` are to look."""
    vars(model)[_COLUMNS] = {"label": columns.label, "inputs": list(columns.inputs)}


def columns_of(model: Model) -> Columns:
    """What a trained model knows of the columns that it reads."""
    columns = Columns(**getattr(model, _COLUMNS, {}))
    return columns._replace(kind=token_kind(model))


def token_kind(model: Model) -> TokenKind | None:
    """What each token was in training, if the encoder keeps that."""
    kind = getattr(model.encoder, "kind", None)
    return kind if isinstance(kind, TokenKind) else None


def labels_of(model: Model) -> tuple[Label, ...]:
    """The names in a trained model's only label set."""
    (labels,) = model.labels_.values()
    return tuple(labels.names)


def phrase_for(model: Model) -> str:
    """What a message calls the model."""
    return f"a Model on {type(model.structure).__name__}"


def as_instances(model: Model, items: Sequence[object], lengths: IntArray) -> list[object]:
    """An item for each word, grouped as the model's `X` and `y` are."""
    if model.structure.flat:
        return list(items)
    return list(split_by_lengths(list(items), lengths))
