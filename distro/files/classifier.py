"""A classifier at work on files of documents, a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Array
from distrolearn.datasets.formats.documents import iter_documents, read_documents
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.features.documents.encoder import CHARACTERS_AT_ONCE, TextEncoder
from distrolearn.files.adapter import LabelAdapter, ReadOptions, Searchable
from distrolearn.metrics.labels import LabelMetrics

Chunk = tuple[list[str], list[str]]
"""Texts and their labels."""

_DOCUMENTS_AT_ONCE = 2048


class ClassifierAdapter(LabelAdapter, Searchable):
    """Labels and scores files of any format that `read_documents` takes."""

    flags = ("confidence",)
    reads_folders = True
    model: Classifier

    def __init__(self, model: Classifier, options: ReadOptions) -> None:
        super().__init__(model, options)
        if not isinstance(model.model_.encoder, TextEncoder):
            raise ValueError("this classifier reads matrices, not texts: use it from Python")
        self._names = list(map(str, model.classes_))

    @staticmethod
    def read_corpus(
        estimator: Classifier, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
    ) -> tuple[list[str], list[str]]:
        texts = []
        labels = []
        for path in paths:
            corpus = read_documents(path, encoding=options.encoding, format=options.format)
            texts += corpus[0]
            labels += corpus[1]
        return texts, labels

    def chunks(self, path: str, *, labelled: bool = False) -> Iterator[Chunk]:
        options, size = self.options, 0
        chunk: Chunk = [], []
        for document in iter_documents(
            path, encoding=options.encoding, format=options.format, labelled=labelled
        ):
            if size >= CHARACTERS_AT_ONCE or len(chunk[0]) == _DOCUMENTS_AT_ONCE:
                yield chunk
                chunk, size = ([], []), 0
            chunk[0].append(document.text)
            chunk[1].append(document.label)
            size += len(document.text)
        yield chunk

    def predict(self, chunk: Chunk) -> bytes:
        ids, confidence = self._classify(chunk)
        lines = [self._names[label] for label in ids.tolist()]
        if self.options.confidence:
            lines = [f"{line}\t{share:.3f}" for line, share in zip(lines, confidence, strict=True)]
        return "".join(f"{line}\n" for line in lines).encode()

    def report(self, metrics: LabelMetrics) -> dict[str, Any]:
        report = metrics.report()
        accuracy, documents, _ = map(report.pop, ("accuracy", "tokens", "sentences"))
        scores = [row["f1"] for row in report["labels"].values()]
        macro = sum(scores) / len(scores)
        return {"accuracy": accuracy, "macro_f1": macro, "documents": documents, **report}

    def metrics(self, path: str) -> LabelMetrics:
        total, chunks = LabelMetrics(spans=False), self.chunks(path, labelled=True)
        for tally in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total += tally
        return total

    def _count(self, chunk: Chunk) -> LabelMetrics:
        (ids, confidence), tally = self._classify(chunk), LabelMetrics(spans=False)
        each = np.arange(len(ids))
        tally.add(chunk[1], each, self._names, ids, np.ones_like(each), confidence=confidence)
        return tally

    def _classify(self, chunk: Chunk) -> tuple[Array, Array]:
        scores = self.model._scores(chunk[0])
        return scores.argmax(1), self.model._probabilities(scores).max(1)
