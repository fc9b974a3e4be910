"""A model's mistakes on data that is in memory."""

import math
from collections.abc import Iterator
from typing import Any

from distrolearn.base.threads import count_jobs
from distrolearn.base.types import PathLike
from distrolearn.core.user_lists import as_instances
from distrolearn.document.document import Document
from distrolearn.document.fitting_spans import distinct_spans
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.classifier.inputs import as_labels
from distrolearn.estimators.doubt import confidence_in
from distrolearn.estimators.pipeline import inputs, recognising
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.inputs import lattice_of, tags_of
from distrolearn.estimators.tagger.tag_reading import warn_of_strays
from distrolearn.features.document_ids import DocumentIds
from distrolearn.features.tags import Tags
from distrolearn.inspection.errors import page
from distrolearn.inspection.instances import (
    check_no_documents,
    recognizer_of,
    texts_of,
    unsupported,
    words_of,
)
from distrolearn.metrics.mistakes import ErrorLog, Mistake
from distrolearn.metrics.tag_mistakes import Tagging, TagLog


class ErrorReport:
    """The mistakes that `evaluate --errors` shows, to iterate over, to count or to read.

    It takes a `Tagger`, a `Classifier` or a `Pipeline` with a recognizer, and what that model's
    `score` takes. A notebook shows its summary and first mistakes.

    Each mistake has a `kind`, its `instance` in `X`, and tuples of `gold` and of `predicted` marks.
    A mark has a `start`, a `stop`, a `label`, a `text` and, if it was predicted, a `probability`.
    Offsets count a sentence's words, or a text's code points.
    """

    def __init__(
        self, model: Estimator, X: Any, y: Any = None, *, documents: DocumentIds | None = None
    ) -> None:
        if isinstance(model, Tagger):
            self._log: ErrorLog = _of_tagger(model, X, y, documents)
        elif isinstance(model, Classifier):
            check_no_documents(model, documents)
            self._log = _of_classifier(model, X, y)
        elif isinstance(model, Pipeline):
            check_no_documents(model, documents)
            self._log = _of_pipeline(model, X, y)
        else:
            raise unsupported("ErrorReport", model)

    @property
    def counts(self) -> dict[str, int]:
        """How many mistakes there are of each kind that this model can make."""
        return dict(self._log.counts)

    @property
    def right(self) -> int:
        """How many spans, tags or labels are right. Each of the others is in one mistake."""
        return self._log.right.total()

    def save(self, path: PathLike) -> None:
        """Write the page, which needs no other file."""
        page.save_page(self._log, path, title="Errors")

    def __iter__(self) -> Iterator[Mistake]:
        for passage in self._log.passages:
            yield from passage.mistakes

    def __len__(self) -> int:
        return sum(self._log.counts.values())

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self._log.counts.items())
        return f"<ErrorReport: {self.right:,} right; errors: {counts}>"

    def _repr_html_(self) -> str:
        return page.for_notebook(self._log)


def _of_tagger(tagger: Tagger, X: Any, y: Any, documents: DocumentIds | None) -> TagLog:
    sentences = as_instances(X)
    y = tags_of(tagger, sentences, y)
    lattice = lattice_of(tagger, sentences, None, documents)
    gold = Tags.from_lists(y, lattice.lengths, tagger.unlabelled)
    tagset = tagger.tagset_
    warn_of_strays("y", gold, tagset, stacklevel=4)
    gold_names = list(map(str, tagset.named(gold.names)))
    names = list(map(str, tagset.named(tagset.names)))
    words = [word for sentence in words_of(sentences) for word in sentence]
    best = lattice.best_tags()
    tagging = Tagging(words, lattice.lengths, gold_names, gold.ids, names, best)
    if tagset.scheme:
        spans = lattice.spans(tagger.span_temperature_ or tagger.temperature_)
        tagging = tagging._replace(spans=spans)
    else:
        confidence = confidence_in(best, lattice.marginals(tagger.temperature_))
        tagging = tagging._replace(confidence=confidence)
    log = TagLog(names, tagset.notation or False, most_passages=math.inf)
    log.add_tagging(tagging)
    return log


def _of_pipeline(pipeline: Pipeline, X: Any, y: Any) -> ErrorLog:
    recognizer = recognizer_of(pipeline)
    if y is None:
        golds = inputs.items_of([X] if isinstance(X, Document) else X)
        if not all(isinstance(gold, Document) for gold in golds):
            raise ValueError("y must be given, since only Documents hold their own entities")
        X = golds if pipeline.tokenizer_ is None else [gold.text for gold in golds]
        y = [gold.entities for gold in golds]
    documents = inputs.tokenised(inputs.items_of(X), pipeline.tokenizer_)
    spans = recognising.spans_in(y, len(documents))
    recognising.count_misfits(documents, spans).warn(scoring=True, stacklevel=3)
    log = ErrorLog("span", "text", most_passages=math.inf)
    if documents:
        found = recognising.find_entities(recognizer, documents, count_jobs(pipeline.n_jobs))
        for document, gold, entities in zip(documents, spans, found, strict=True):
            log.add_entities(document.text, distinct_spans(document.text, gold), entities)
    return log


def _of_classifier(classifier: Classifier, X: Any, y: Any) -> ErrorLog:
    if y is None:
        raise ValueError("y must be given: the label of each row")
    X, texts = texts_of(classifier, X)
    probabilities = classifier.predict_proba(X)
    predicted = classifier.classes_[probabilities.argmax(1)].tolist()
    gold = as_labels(y, len(predicted))
    names = {label: str(label) for label in classifier.classes_.tolist()}  # 1.0 is the class 1.
    log = ErrorLog("label", "document", most_passages=math.inf)
    for row, probability in enumerate(probabilities.max(1).tolist()):
        text = texts[row] if texts else f"row {row}"
        wanted = names.get(gold[row], str(gold[row]))
        log.add_label(text, wanted, names[predicted[row]], probability)
    return log
