"""From the arguments of `Pipeline.fit` to what it will learn, with all the warnings."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from distrolearn.base.errors import DataWarning, naming_dev
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.estimators.pipeline import inputs, recognising
from distrolearn.estimators.pipeline.build import StageSetting
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.estimators.pipeline.plan import Plan, for_annotations, make_plan
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.evidence import check as check_evidence
from distrolearn.estimators.tokenizer.treebanks import as_documents

_CALLER_OF_FIT = 3  # As a `stacklevel`.


class Lessons(NamedTuple):
    """What training will do, what it learns from, and any dev set."""

    plan: Plan
    corpus: Corpus
    dev: Corpus | None


def lessons_of(
    stages: Mapping[str, StageSetting], evidence: Mapping[str, Any], X: Any, y: Any, dev: Any
) -> Lessons:
    """Refuse what cannot be learned, and warn of what will be left out, before any training."""
    check_evidence(Tagger(**evidence))
    if y is None:
        inputs.check_not_texts(X)
        corpus = Corpus.of(as_documents(X))
    else:
        stages = for_annotations(stages)
        corpus = _annotations(X, y, stages["tokenizer"])
        if not any(corpus.spans):
            raise ValueError("there is nothing to train on: no text has an entity")
    plan = make_plan(stages, corpus, evidence)
    unseen = None
    if dev is not None:
        with naming_dev():
            if y is None:
                unseen = Corpus.of(as_documents(dev, "it"))
            else:
                unseen = _dev_texts(dev, stages["tokenizer"])
            if not len(unseen.lengths):
                raise ValueError("it has no words")

    for remark in [*plan.remarks, *plan.remarks_on_dev(unseen)]:
        warnings.warn(remark, DataWarning, stacklevel=_CALLER_OF_FIT)
    if "recognizer" in plan.to_train:
        misfits = recognising.count_misfits(corpus.documents, corpus.spans)
        misfits.warn(stacklevel=_CALLER_OF_FIT)
        if not misfits.kept:
            raise ValueError("there is nothing to train on: no span holds a word of its text")
        if unseen is not None:
            misfits = recognising.count_misfits(unseen.documents, unseen.spans)
            misfits.warn(in_dev=True, stacklevel=_CALLER_OF_FIT)
    elif y is not None:
        remark = "the recognizer is used as it is, and learns nothing from these spans"
        warnings.warn(remark, DataWarning, stacklevel=_CALLER_OF_FIT)
    return Lessons(plan, corpus, unseen)


def _annotations(X: object, y: object, tokenizer: object) -> Corpus:
    items = inputs.items_of(X)
    if are_token_lists(items):
        raise ValueError("a treebank holds its own labels: leave y out, and pass dev by name")
    spans = recognising.spans_in(y, len(items))
    return Corpus.of(inputs.tokenised(items, tokenizer), spans)


def _dev_texts(dev: object, tokenizer: object) -> Corpus:
    match dev:
        case [texts, spans] if not isinstance(texts, str):
            return _annotations(texts, spans, tokenizer)
    raise ValueError(f"it must be a pair (texts, spans), not {dev!r:.60}")
