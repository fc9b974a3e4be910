"""The report and the picture of any trained model."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from distrolearn.base.types import Report
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.pretrained import learned_states
from distrolearn.features.gazetteers.encoder import Gazetteer
from distrolearn.features.tokens.encoder import piece_vectors
from distrolearn.features.vector_encoder import WordVectorEncoder
from distrolearn.features.word_pieces.vectors import PieceVectors
from distrolearn.inspection import geometry, plots, relational
from distrolearn.inspection.features import strongest_features
from distrolearn.inspection.parser import describe_parser
from distrolearn.inspection.pipeline import describe_pipeline, stage_to_draw
from distrolearn.inspection.settings import settings_of
from distrolearn.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LABELS = 3000  # Each costs a pass over all labels and all features.
_EPOCHS_SHOWN = 5
_HEADINGS = {"epoch": "epoch", "loss": "loss", "score": "dev_score"}  # Of an epoch's record.


def describe(model: Estimator | Model, *, count: int = 5) -> Report:
    """What `inspect --json` prints, with `count` nearest labels and features for each label."""
    if isinstance(model, Pipeline):
        return describe_pipeline(model, partial(describe, count=1))
    report: Report = {"model": type(model).__name__}
    core = _core(model)
    if core is None:
        return report | {"settings": settings_of(model)}
    report |= {
        "structure": type(core.structure).__name__,
        "parts": [type(part).__name__ for part in core.parts],
        "reads": _features_read(core.parts),
        "features": sum(core.encoder.widths.values()),
        "weights": sum(array.size for array in core.weights_.values()),
        "settings": settings_of(model),
        "training": _history(core),
        "label_sets": {name: _label_set(core, name) for name in core.labels_},
    }
    if pieces := _piece_vectors(core):
        report["word_vectors"] = str(pieces)  # With their revision.
    report["phrases_by_list"] = _phrases_by_list(core)
    if states := learned_states(core):
        report["transformer"] = str(states.transformer_)  # With its revision.
    if isinstance(model, HLRE) and model.word_classes_:  # Near words are then not alike.
        report["label_sets"]["concept"]["vectors"] = "made from classes"
    else:
        report |= _geometry(core, count)
    for name in core.labels_:
        section = strongest_features(core, name, count, limit=_MOST_LABELS)
        report[_title("strongest_features", core, name)] = section
    report |= _own_sections(model)
    return {title: section for title, section in report.items() if section not in ({}, [])}


def draw(model: Estimator | Model, figure: "Figure") -> None:
    """Draw what `inspect --plot` draws on a matplotlib figure."""
    if isinstance(model, Pipeline):
        model = stage_to_draw(model)
    core = _core(model)
    if core is None:
        raise ValueError(f"{type(model).__name__} has no model_, so there is nothing to draw")
    if isinstance(model, LRE):
        relational.draw_lre(model, figure)
    elif isinstance(model, HLRE):
        relational.draw_hlre(model, figure)
    else:
        name = next(iter(_sets_with_vectors(core) or core.labels_))
        plots.label_vectors(figure, core.labels_[name].names, core.vectors(name))


def _core(model: Estimator | Model) -> Model | None:
    """The `Model` to report on. A user's estimator need not call any of its own `model_`."""
    model.check_fitted()
    core = getattr(model, "model_", model)
    return core if isinstance(core, Model) else None


def _features_read(parts: Sequence[Part]) -> list[str]:
    """Each matrix or encoder that some part reads, unless there is only one."""
    read = [part.features for part in parts if part.features is not None]
    names = [own if isinstance(own, str) else type(own).__name__ for own in read]
    return list(dict.fromkeys(names)) if len(set(names)) > 1 else []


def _own_sections(model: Estimator | Model) -> Report:
    """What some ready-made models have to show besides their `Model`."""
    match model:
        case Parser():
            return describe_parser(model)
        case LRE():
            return relational.describe_lre(model)
        case HLRE():
            return relational.describe_hlre(model)
    return {}


def _piece_vectors(core: Model) -> PieceVectors | None:
    """Those of a tagger's own encoder, or of a part's, as in a parser."""
    for encoder in core.part_encoders_.values():
        if isinstance(encoder, WordVectorEncoder) and isinstance(encoder.vectors_, PieceVectors):
            return encoder.vectors_
    return piece_vectors(core.encoder)


def _phrases_by_list(model: Model) -> dict[str, int]:
    """The size of each list of the model's gazetteers."""
    sizes: dict[str, int] = {}
    for encoder in (model.encoder, *model.part_encoders_.values()):
        if isinstance(encoder, Gazetteer):
            sizes |= zip(encoder.lists.names, encoder.lists.sizes.tolist(), strict=True)
    return sizes


def _history(model: Model) -> list[Report]:
    """A few epochs from the first to the last, and the one that was best on the dev set."""
    history = getattr(model, "history_", [])
    last = len(history) - 1
    shown = {step * last // (_EPOCHS_SHOWN - 1) for step in range(_EPOCHS_SHOWN)}
    scores = [(record["score"], index) for index, record in enumerate(history) if "score" in record]
    if scores:
        _, best = max(scores)
        shown.add(best)
    return [
        {_HEADINGS[key]: value for key, value in record.items() if key in _HEADINGS}
        for index, record in enumerate(history)
        if index in shown
    ]


def _label_set(model: Model, name: str) -> Report:
    labels = model.labels_[name]
    one_hot = geometry.is_one_hot(labels)
    return {
        "labels": len(labels.names),
        "vectors": _origin(labels),
        "dimension": labels.dimension,
        "rank": labels.dimension if one_hot else geometry.label_rank(model, name=name),
        "rank_tolerance": geometry.RANK_TOLERANCE,
    }


def _geometry(model: Model, count: int) -> Report:
    """The sections on how the label vectors lie."""
    names = _sets_with_vectors(model)
    spectra = {name: geometry.spectrum(model, name=name).round(4).tolist() for name in names}
    sections: Report = {"singular_values": spectra}
    for name in names:
        sections[_title("nearest_labels", model, name)] = _neighbours(model, name, count)
        labels = model.labels_[name]
        if model.learner.margin and labels.unit and _origin(labels) == "learned":
            sections["note"] = (
                "A margin pushes labels that are easy to confuse apart, not together."
            )
            farthest = _neighbours(model, name, count, farthest=True)
            sections[_title("farthest_labels", model, name)] = farthest
    return sections


def _sets_with_vectors(model: Model) -> list[str]:
    return [name for name, labels in model.labels_.items() if not geometry.is_one_hot(labels)]


def _origin(labels: LabelSet) -> str:
    """Where a set's vectors come from."""
    if geometry.is_one_hot(labels):
        return "one-hot"
    if labels.compose:
        return "composed"
    return "learned" if labels.learned else "given"


def _title(section: str, model: Model, name: str) -> str:
    """The first label set's section has the plain title."""
    return section if name == next(iter(model.labels_)) else f"{section}_of_{name}"


def _neighbours(
    model: Model, name: str, count: int, *, farthest: bool = False
) -> dict[str, list[str]]:
    found = geometry.nearest_labels(model, count, name=name, limit=_MOST_LABELS, farthest=farthest)
    return {str(label): list(map(str, others)) for label, others in found.items()}
