"""Timing a pipeline stage by stage: its input in sentences, and the calls that are timed."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from distrolearn import Document, Pipeline
from distrolearn.base.arrays import offsets_of
from distrolearn.benchmarks.speed.timing import once
from distrolearn.datasets.token_lists import are_token_lists
from distrolearn.estimators.pipeline.defaults import STAGES
from distrolearn.estimators.pipeline.inputs import items_of

_WRITING = "writing CoNLL-U"


class Sentence(NamedTuple):
    """A sentence as raw text or as CoNLL-U, with the blanks that follow it."""

    text: str
    is_raw: bool
    words: int


def sentences_of(pipeline: Pipeline, X: Any) -> list[Sentence]:
    """What `predict` takes may be one long text, which must be cut to be timed in slices."""
    items = items_of(X)
    if are_token_lists(items):
        items = [Document.from_token_lists(items)]
    # The pipeline's own tokeniser is to meet the text only once.
    tokenising = copy.deepcopy(pipeline.tokenizer_)
    cutter = pipeline if tokenising is None else Pipeline.from_stages(tokenizer=tokenising)
    sentences = []
    for item in items:
        document = cutter.predict([item])[0] if isinstance(item, str) else item
        texts = _raw_texts(document) if isinstance(item, str) else _conllu_texts(document)
        for text, words in zip(texts, document.lengths.tolist(), strict=True):
            sentences.append(Sentence(text, isinstance(item, str), words))
    return sentences


def as_input(sentences: Sequence[Sentence]) -> list[str | Document]:
    """Undo `sentences_of`."""
    items: list[str | Document] = []
    for is_raw, run in groupby(sentences, lambda sentence: sentence.is_raw):
        text = "".join(sentence.text for sentence in run)
        items.append(text if is_raw else Document.from_conllu(text))
    return items


def time_stages(pipeline: Pipeline, X: list[str | Document]) -> dict[str, float]:
    """The seconds of each stage, run as a pipeline by itself on the output of the one before."""
    seconds = {}
    documents: list[Any] = X
    for name in STAGES:
        stage = getattr(pipeline, f"{name}_")
        has_work = name != "tokenizer" or any(isinstance(item, str) for item in X)
        if stage is not None and has_work:
            timing = once(partial(Pipeline.from_stages(**{name: stage}).predict, documents))
            documents = timing.result
            seconds[name] = timing.seconds
    seconds[_WRITING] = once(partial(_write, documents)).seconds
    return seconds


def predict_and_write(pipeline: Pipeline, X: list[str | Document]) -> list[str]:
    """All the stages in one call."""
    return _write(pipeline.predict(X))


def _write(documents: list[Document]) -> list[str]:
    return [document.to_conllu() for document in documents]


def _raw_texts(document: Document) -> list[str]:
    first_tokens = offsets_of(document.segmentation.token_counts)[:-1]
    text = document.text + "\n\n"  # It must not run into the next one.
    bounds = [*document.segmentation.starts[first_tokens].tolist(), len(text)]
    return [text[start:stop] for start, stop in pairwise(bounds)]


def _conllu_texts(document: Document) -> list[str]:
    return [f"{rows}\n\n" for rows in document.to_conllu().split("\n\n") if rows]
