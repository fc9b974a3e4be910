"""What `inspect` says of a pipeline."""

import inspect
from collections.abc import Callable

from distrolearn.base.types import Report
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.pipeline import defaults, tagging
from distrolearn.estimators.pipeline.estimator import Pipeline

_COLUMNS = {
    "tokenizer": ["form"],
    "lemmatizer": ["lemma"],
    "parser": ["head", "deprel"],
    "recognizer": ["entities"],
}


def describe_pipeline(pipeline: Pipeline, describe: Callable[[Estimator], Report]) -> Report:
    """A line for each stage, and the start of what `describe` says of those that are estimators."""
    pipeline.check_fitted()
    overview = []
    sections: Report = {}
    for name in defaults.STAGES:
        stage = getattr(pipeline, f"{name}_")
        if stage is None:
            continue
        columns = tagging.columns_of(stage) if name == "tagger" else _COLUMNS[name]
        fills = " ".join(columns).upper()
        overview.append({"stage": name, "model": type(stage).__name__, "fills": fills})
        if isinstance(stage, Estimator):
            sections[name] = _abridged(describe(stage), type(stage))
    report: Report = {"model": type(pipeline).__name__, "stages": overview}
    if pipeline.lacking_:
        report["untrained"] = ", ".join(pipeline.lacking_)
    return report | sections


def stage_to_draw(pipeline: Pipeline) -> Estimator:
    """The tagger, whose label vectors show most, or else the parser or the recogniser."""
    pipeline.check_fitted()
    for stage in (pipeline.tagger_, pipeline.parser_, pipeline.recognizer_):
        if isinstance(stage, Estimator):
            return stage
    raise ValueError("this pipeline has no built-in tagger or parser, so there is nothing to draw")


def _abridged(report: Report, kind: type[Estimator]) -> Report:
    """Its sizes, its best score on dev, and those of its settings that are not the defaults."""
    section: Report = {title: report[title] for title in ("features", "weights") if title in report}
    if "label_sets" in report:
        section["labels"] = max(labels["labels"] for labels in report["label_sets"].values())
    scores = [epoch["dev_score"] for epoch in report.get("training", []) if "dev_score" in epoch]
    if scores:
        section["dev_score"] = max(scores)
    parameters = inspect.signature(kind).parameters
    for name, value in report["settings"].items():
        default = parameters[name].default
        if value != (list(default) if isinstance(default, tuple) else default):
            section[name] = report.get(name, value)  # A transformer then shows its revision.
    return section
