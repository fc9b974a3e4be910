"""A classifier at work on files of documents, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import display_name
from distrolearn.base.normalising import normalised
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import FloatArray, IntArray, PathLike, Report
from distrolearn.datasets.formats.column_kinds import Column
from distrolearn.datasets.formats.document_checks import TEXTS_TO_CHECK, warn_if_implausible
from distrolearn.datasets.formats.document_columns import Request
from distrolearn.datasets.formats.documents import (
    FASTTEXT_PREFIX,
    DocumentFile,
    DocumentRecord,
    open_documents,
)
from distrolearn.datasets.formats.json_rows import as_json
from distrolearn.datasets.messages import quote, shorten
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.doubt import doubts_about_texts, most_doubtful
from distrolearn.features.documents.encoder import CHARACTERS_AT_ONCE, TextEncoder
from distrolearn.files.adapter import LabelAdapter, ReadOptions, Searchable
from distrolearn.files.picks import Pick, Picks
from distrolearn.files.remembering import known_layout, remember
from distrolearn.files.summaries import Summary, say_what_was_read
from distrolearn.metrics.labels import LabelMetrics
from distrolearn.metrics.mistakes import ErrorLog, Place

_DOCUMENTS_AT_ONCE = 2048
_EXAMPLES = 2


class DocumentChunk(NamedTuple):
    """Some texts of a file, their labels, and the places among its rows of those `skipped`.

    Attributes:
        places: The file and line of each text.
    """

    texts: list[str]
    labels: list[str]
    skipped: list[int]
    places: list[tuple[PathLike, int]]


class ClassifierAdapter(LabelAdapter, Searchable):
    """Labels and scores files of any format that `read_documents` takes."""

    flags = ("header", "text", "label", "confidence", "errors", "least_sure")
    reads_folders = True
    model: Classifier

    def __init__(self, model: Classifier, options: ReadOptions) -> None:
        super().__init__(model, options)
        if not isinstance(model.model_.encoder, TextEncoder):
            raise ValueError("this classifier reads matrices, not texts: use it from Python")
        self._names = list(map(str, model.classes_))
        self._classes = set(self._names)

    @staticmethod
    def read_corpus(
        estimator: Classifier, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
    ) -> tuple[list[str], list[str]]:
        return read_texts(estimator, paths, options, is_training=remember)

    def chunks(self, path: str) -> Iterator[DocumentChunk]:
        request = Request(path, self.options, labelled=False, known=known_layout(self.model))
        return _in_chunks(open_documents(request, every_row=True).documents)

    def instances(self, chunk: DocumentChunk) -> list[str]:
        return chunk.texts

    def predict(self, chunk: DocumentChunk) -> bytes:
        lines = []
        if chunk.texts:
            ids, confidence = self._classify(chunk)
            lines = [self._names[label] for label in ids.tolist()]
            if self.options.confidence:
                pairs = zip(lines, confidence, strict=True)
                lines = [f"{name}\t{probability:.3f}" for name, probability in pairs]
        for place in chunk.skipped:
            lines.insert(place, "")
        return "".join(f"{line}\n" for line in lines).encode()

    def picks(self, chunk: DocumentChunk, n: int) -> Picks:
        """As JSON Lines, since the labels alone that `predict` writes would not say of what."""
        picks = []
        if chunk.texts:
            ids, confidence = self._classify(chunk)
            doubts = doubts_about_texts(chunk.texts, confidence)
            for place in most_doubtful(doubts, lambda at: normalised(chunk.texts[at]), n):
                text = chunk.texts[place]
                row: Report = {"text": text, "label": self._names[ids[place]]}
                if self.options.confidence:
                    row["confidence"] = round(float(confidence[place]), 3)
                output = as_json(row).decode() + "\n"
                picks.append(Pick(doubts[place], normalised(text), output))
        return Picks(picks, path="", layout="JSON Lines", encoding="utf-8")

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
        request = Request(path, self.options, labelled=True, known=known_layout(self.model))
        file = open_documents(request)
        first: list[DocumentRecord] = []
        labels = Column([])

        def noted() -> Iterator[DocumentRecord]:
            for document in filter(None, file.documents):
                if len(first) < TEXTS_TO_CHECK:
                    first.append(document)
                label = self._class_of(document.label)
                labels.counts[label] += 1
                yield document._replace(label=label)

        total = LabelMetrics(spans=False)
        self.error_log = ErrorLog("label", "document") if self.options.errors else None
        jobs = count_jobs(self.options.jobs)
        for chunk, ids, confidence in in_order(self._classified, _in_chunks(noted()), jobs):
            self._count(total, chunk, ids, confidence, file.format == "folders")
        counts = {"document": labels.size, "label": labels.variety}
        say_what_was_read([_summary(file, first)], counts)
        warn_if_implausible(file.origin, [each.text for each in first], labels, self._classes)
        return total

    def _class_of(self, label: str) -> str:
        """The label as the model spells it. One that read a table may have fastText's prefix."""
        spellings = (label, FASTTEXT_PREFIX + label, label.removeprefix(FASTTEXT_PREFIX))
        return next((name for name in spellings if name in self._classes), label)

    def _classified(self, chunk: DocumentChunk) -> tuple[DocumentChunk, IntArray, FloatArray]:
        return chunk, *self._classify(chunk)

    def _count(
        self,
        metrics: LabelMetrics,
        chunk: DocumentChunk,
        ids: IntArray,
        confidence: FloatArray,
        is_folder: bool,
    ) -> None:
        gold_ids = np.arange(len(ids))  # Into the labels as they come, repeats and all.
        lengths = np.ones_like(gold_ids)
        metrics.add(chunk.labels, gold_ids, self._names, ids, lengths, confidence=confidence)
        if self.error_log is None:
            return
        for index, (path, line) in enumerate(chunk.places):
            labels = chunk.labels[index], self._names[ids[index]]
            place = Place([line], name=display_name(path) if is_folder else None)
            self.error_log.add_label(chunk.texts[index], *labels, float(confidence[index]), place)

    def _classify(self, chunk: DocumentChunk) -> tuple[IntArray, FloatArray]:
        """Each text's best label, and its probability."""
        probabilities = self.model.predict_proba(chunk.texts)
        return probabilities.argmax(1), probabilities.max(1)


def _in_chunks(documents: Iterable[DocumentRecord | None]) -> Iterator[DocumentChunk]:
    chunk = DocumentChunk([], [], [], [])
    characters = 0
    for document in documents:
        rows = len(chunk.texts) + len(chunk.skipped)
        if characters >= CHARACTERS_AT_ONCE or rows == _DOCUMENTS_AT_ONCE:
            yield chunk
            chunk = DocumentChunk([], [], [], [])
            characters = 0
            rows = 0
        if document is None:
            chunk.skipped.append(rows)
        else:
            chunk.texts.append(document.text)
            chunk.labels.append(document.label)
            chunk.places.append((document.path, document.line))
            characters += len(document.text)
    yield chunk


def read_texts(
    classifier: Classifier, paths: Sequence[str], options: ReadOptions, *, is_training: bool = False
) -> tuple[list[str], list[str]]:
    """The texts of some files or folders, and their labels.

    Training data is summarised and checked, and the classifier remembers its first layout.
    """
    texts = []
    labels = []
    files = []
    summaries = []
    known = None if is_training else known_layout(classifier)
    for path in paths:
        file = open_documents(Request(path, options, labelled=True, known=known))
        documents = list(filter(None, file.documents))
        texts += [document.text for document in documents]
        labels += [document.label for document in documents]
        files.append(file)
        summaries.append(_summary(file, documents))
    if is_training:
        counts = Column(labels)
        say_what_was_read(summaries, {"document": counts.size, "label": counts.variety})
        warn_if_implausible(files[0].origin, texts, counts)  # Each file may hold one class.
        if layout := next((file.layout for file in files if file.layout), None):
            remember(classifier, layout._asdict())
    return texts, labels


def _summary(file: DocumentFile, documents: Sequence[DocumentRecord]) -> Summary:
    path, text, label = file.origin
    columns = f", texts in {text}, labels in {label}" if text else ""
    examples = (f"{quote(each.text)} is {shorten(each.label)}" for each in documents[:_EXAMPLES])
    return Summary(str(path), file.format + columns, "; ".join(examples))
