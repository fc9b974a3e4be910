"""A classifier at work on files of documents, a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import FloatArray, IntArray, Report
from distrolearn.datasets.formats.documents import iter_documents, read_documents
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.features.documents.encoder import CHARACTERS_AT_ONCE, TextEncoder
from distrolearn.files.adapter import LabelAdapter, ReadOptions, Searchable
from distrolearn.metrics.labels import LabelMetrics

_DOCUMENTS_AT_ONCE = 2048


class DocumentChunk(NamedTuple):
    """Some texts of a file, and their labels."""

    texts: list[str]
    labels: list[str]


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
        return read_texts(paths, options)

    def chunks(self, path: str, *, labelled: bool = False) -> Iterator[DocumentChunk]:
        documents = iter_documents(
            path, encoding=self.options.encoding, format=self.options.format, labelled=labelled
        )
        chunk = DocumentChunk([], [])
        characters = 0
        for document in documents:
            if characters >= CHARACTERS_AT_ONCE or len(chunk.texts) == _DOCUMENTS_AT_ONCE:
                yield chunk
                chunk = DocumentChunk([], [])
                characters = 0
            chunk.texts.append(document.text)
            chunk.labels.append(document.label)
            characters += len(document.text)
        yield chunk

    def predict(self, chunk: DocumentChunk) -> bytes:
        ids, confidence = self._classify(chunk)
        lines = [self._names[label] for label in ids.tolist()]
        if self.options.confidence:
            pairs = zip(lines, confidence, strict=True)
            lines = [f"{name}\t{probability:.3f}" for name, probability in pairs]
        return "".join(f"{line}\n" for line in lines).encode()

    def report(self, metrics: LabelMetrics) -> Report:
        report = metrics.report()
        f1_by_label = [row["f1"] for row in report["labels"].values()]
        del report["sentences"]  # Each document was counted as a sentence of one token.
        summary = {
            "accuracy": report.pop("accuracy"),
            "macro_f1": sum(f1_by_label) / len(f1_by_label),
            "documents": report.pop("tokens"),
        }
        return summary | report

    def metrics(self, path: str) -> LabelMetrics:
        chunks = self.chunks(path, labelled=True)
        total = LabelMetrics(spans=False)
        for metrics in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total += metrics
        return total

    def _count(self, chunk: DocumentChunk) -> LabelMetrics:
        ids, confidence = self._classify(chunk)
        gold_ids = np.arange(len(ids))  # Into the labels as they come, repeats and all.
        lengths = np.ones_like(gold_ids)
        metrics = LabelMetrics(spans=False)
        metrics.add(chunk.labels, gold_ids, self._names, ids, lengths, confidence=confidence)
        return metrics

    def _classify(self, chunk: DocumentChunk) -> tuple[IntArray, FloatArray]:
        """Each text's best label, and its probability."""
        probabilities = self.model.predict_proba(chunk.texts)
        return probabilities.argmax(1), probabilities.max(1)


def read_texts(paths: Sequence[str], options: ReadOptions) -> tuple[list[str], list[str]]:
    """The texts of some files or folders, and their labels."""
    texts = []
    labels = []
    for path in paths:
        own_texts, own_labels = read_documents(
            path, encoding=options.encoding, format=options.format
        )
        texts += own_texts
        labels += own_labels
    return texts, labels
