"""Choosing what to label next."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from distrolearn.base.normalising import normalised
from distrolearn.base.types import Token
from distrolearn.base.validation import Whole
from distrolearn.core.user_lists import as_instances
from distrolearn.datasets import token_lists
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.doubt import doubts_about_texts, most_doubtful, per_word
from distrolearn.estimators.pipeline import inputs
from distrolearn.estimators.pipeline.doubting import Recognition
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.inputs import lattice_of
from distrolearn.features.document_ids import DocumentIds
from distrolearn.features.packing import pack
from distrolearn.inspection.instances import (
    check_no_documents,
    recognizer_of,
    texts_of,
    unsupported,
)


def least_sure(
    model: Estimator, X: Any, n: int, *, documents: DocumentIds | None = None
) -> list[int]:
    """The indices into `X` of the n that `predict --least-sure` would pick, least sure first.

    It takes a `Tagger`, a `Classifier` or a `Pipeline` with a recognizer, and what that model's
    `predict` takes. No text is picked twice, nor an empty one, so there may be fewer than n.
    """
    n = Whole(1).check("n", n)
    if isinstance(model, Tagger):
        return _of_tagger(model, as_instances(X), n, documents)
    if isinstance(model, Classifier):
        check_no_documents(model, documents)
        return _of_classifier(model, X, n)
    if isinstance(model, Pipeline):
        check_no_documents(model, documents)
        return _of_pipeline(model, X, n)
    raise unsupported("least_sure", model)


def _of_tagger(
    tagger: Tagger, sentences: Sequence[Any], n: int, documents: DocumentIds | None
) -> list[int]:
    lattice = lattice_of(tagger, sentences, None, documents)
    doubts = per_word(lattice.surprisals(tagger.temperature_), lattice.lengths)
    if token_lists.are_token_lists(sentences):
        sentences = token_lists.values_of(sentences, "word")
    return most_doubtful(doubts, lambda place: _text_of(sentences[place]), n)


def _text_of(sentence: Sequence[Token]) -> Hashable:
    """Its words, or else all its features."""
    text = pack([sentence])
    if text.columns:
        return text.columns[0]
    named = text.named and (text.named.names, text.named.values.tobytes())
    return named, None if text.vectors is None else text.vectors.tobytes()


def _of_pipeline(pipeline: Pipeline, X: Any, n: int) -> list[int]:
    recognizer = recognizer_of(pipeline)
    items = inputs.items_of(X)
    if token_lists.are_token_lists(items):
        raise ValueError("a pipeline picks among texts: for TokenLists, give its recognizer_")
    documents = inputs.tokenised(items, pipeline.tokenizer_)
    doubts = Recognition(recognizer, documents).doubts()
    return most_doubtful(doubts, lambda place: normalised(documents[place].text), n)


def _of_classifier(classifier: Classifier, X: Any, n: int) -> list[int]:
    X, texts = texts_of(classifier, X)
    confidence = classifier.predict_proba(X).max(1)
    if texts is None:
        return most_doubtful(-np.log(confidence), lambda place: place, n)
    doubts = doubts_about_texts(texts, confidence)
    return most_doubtful(doubts, lambda place: normalised(texts[place]), n)
