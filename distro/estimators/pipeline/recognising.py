"""The stage that finds entities: what it learns from, and what it gives."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of, split_by_lengths
from distrolearn.base.errors import InstanceError, Renumbering
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray
from distrolearn.datasets.formats.passages import Margins
from distrolearn.document.document import Document, opens_document
from distrolearn.document.entities import Entity, Offsets, as_offsets
from distrolearn.document.fitting_spans import (
    MisfitCounts,
    as_tags,
    distinct_spans,
    fit_to_words,
)
from distrolearn.estimators.pipeline import build, defaults, outputs
from distrolearn.estimators.pipeline.corpus import column_of
from distrolearn.estimators.runs import in_runs
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.metrics.entities import EntityCounts


class TaggedSentences(NamedTuple):
    """Sentences with a tag in IOB2 for each word, and for each the number of its document."""

    words: list[list[str]]
    tags: list[list[str]]
    documents: list[int]


def spans_in(y: object, texts: int) -> list[list[Offsets]]:
    """What `fit` and `score` take beside texts: the spans of each."""
    if isinstance(y, str | bytes | dict) or not isinstance(y, Iterable):
        raise ValueError(
            f"y must hold a list of (start, end, label) for each text, not {y!r:.60}; "
            "with a treebank, leave y out and pass dev by name"
        )
    if hasattr(y, "columns"):  # A table would give the names of its columns.
        raise ValueError("y must hold the spans of each text: give one column of this table")
    by_text = []
    for number, spans in enumerate(y):
        try:
            by_text.append(as_offsets(spans))
        except ValueError as error:
            raise InstanceError(number, f"y for {{}}: {error}", "text") from None
    if len(by_text) != texts:
        raise ValueError(f"X has {texts:,} texts, but y has the spans of {len(by_text):,}")
    return by_text


def count_misfits(documents: Sequence[Document], spans: Sequence[list[Offsets]]) -> MisfitCounts:
    """Those of each document's spans that do not fit its words."""
    counts = MisfitCounts()
    for number, (document, own) in enumerate(zip(documents, spans, strict=True)):
        fitted = fit_to_words(document.text, document.segmentation, own)
        counts.add(number, document.text, fitted)
    return counts


def count_entities(predicted: Sequence[Document], gold: Sequence[list[Offsets]]) -> EntityCounts:
    """The entities of some documents against the gold spans of each."""
    counts = EntityCounts()
    for document, own in zip(predicted, gold, strict=True):
        found = [entity[:3] for entity in document.entities]
        counts.add(distinct_spans(document.text, own), found)
    return counts


def tagged_sentences(
    documents: Sequence[Document], spans: Sequence[list[Offsets]]
) -> TaggedSentences:
    """What a tagger learns from. Sentences that share a span are joined."""
    tagged = TaggedSentences([], [], [])
    numbers = iter(document_numbers(documents).tolist())
    for document, own in zip(documents, spans, strict=True):
        word_spans = fit_to_words(document.text, document.segmentation, own).spans
        forms = column_of([document], "form")
        tags = as_tags(word_spans, len(forms))
        for first, stop in pairwise(offsets_of(document.lengths).tolist()):
            number = next(numbers)
            if tags[first].startswith("I-"):
                tagged.words[-1] += forms[first:stop]
                tagged.tags[-1] += tags[first:stop]
            else:
                tagged.words.append(forms[first:stop])
                tagged.tags.append(tags[first:stop])
                tagged.documents.append(number)
    return tagged


def find_entities(recognizer: Any, documents: Sequence[Document], jobs: int) -> list[list[Entity]]:
    """Those of each document. Errors count the sentences of all."""
    lengths = np.concatenate([document.lengths for document in documents])
    sentences = split_by_lengths(column_of(documents, "form"), lengths)
    numbers = document_numbers(documents) if reads_documents(recognizer) else None

    def predict(places: Sequence[int]) -> list[list[outputs.FoundSpan]]:
        run = slice(places[0], places[-1] + 1)
        options = {} if numbers is None else {"documents": numbers[run].tolist()}
        return outputs.spans(recognizer.predict_spans(sentences[run], **options), lengths[run])

    bounds = cuts(lengths, defaults.WORDS_AT_ONCE) if numbers is None else _cuts(lengths, numbers)
    threads = jobs if build.is_thread_safe(recognizer) else 1
    found = in_runs(predict, range(len(lengths)), bounds, threads)
    return entities_by_document(documents, found)


def find_entities_amid(
    recognizer: Tagger, documents: Sequence[Document], margins: Margins
) -> list[list[Entity]]:
    """`find_entities` for a piece of a longer text, of which the recogniser reads the margins."""
    lengths = np.concatenate([document.lengths for document in documents])
    sentences, numbers = sentences_amid(documents, margins)
    before = len(margins.before.lengths)
    nearest_own = (np.arange(len(sentences)) - before).clip(0, len(lengths) - 1)
    with Renumbering(nearest_own):
        found = recognizer.predict_spans(sentences, documents=numbers.tolist())
    return entities_by_document(
        documents, outputs.spans(found[before : before + len(lengths)], lengths)
    )


def entities_by_document(
    documents: Sequence[Document], spans: Sequence[Sequence[outputs.FoundSpan]]
) -> list[list[Entity]]:
    """Each document's entities, from the spans of all their sentences."""
    sentences = np.array([len(document.lengths) for document in documents])
    by_document = split_by_lengths(list(spans), sentences)
    return list(map(_as_entities, documents, by_document))


def sentences_amid(
    documents: Sequence[Document], margins: Margins
) -> tuple[list[list[str]], IntArray]:
    """Their sentences between those of the margins, and the number of each one's document."""
    lengths = np.concatenate([document.lengths for document in documents])
    before, after = (
        split_by_lengths(split_packed(passage.columns[0]), passage.lengths)
        for passage in (margins.before, margins.after)
    )
    sentences = [*before, *split_by_lengths(column_of(documents, "form"), lengths), *after]
    numbers = np.concatenate([margins.before.documents, margins.documents, margins.after.documents])
    return sentences, numbers


def beside(given: list[Entity], predicted: list[Entity]) -> list[Entity]:
    """The given entities, and those of the predicted that overlap none."""
    taken = {offset for entity in given for offset in range(entity.start, entity.end)}
    return [*given, *(own for own in predicted if taken.isdisjoint(range(own.start, own.end)))]


def reads_documents(recognizer: Any) -> bool:
    """Whether it is to be told which sentences form a document."""
    if isinstance(recognizer, Tagger):
        return bool(recognizer.context)
    return "documents" in build.keywords_of(recognizer, "predict_spans")


def document_numbers(documents: Sequence[Document]) -> IntArray:
    """(sentences,): a number that goes up at each Document, and at each `# newdoc` within one."""
    return np.cumsum(np.concatenate(list(map(opens_document, documents))))


def _cuts(lengths: IntArray, numbers: IntArray) -> list[int]:
    """The bounds of runs of sentences that part no document."""
    (firsts,) = np.nonzero(np.diff(numbers, prepend=0))
    bounds = np.append(firsts, len(lengths))
    sizes = np.diff(offsets_of(lengths)[bounds])
    return [int(bounds[cut]) for cut in cuts(sizes, defaults.WORDS_AT_ONCE)]


def _as_entities(
    document: Document, by_sentence: Sequence[Sequence[outputs.FoundSpan]]
) -> list[Entity]:
    if not any(by_sentence):
        return []
    text = document.text
    starts, ends = document.segmentation.word_offsets(text)
    entities = []
    for first_word, spans in zip(offsets_of(document.lengths).tolist(), by_sentence, strict=False):
        for first, stop, label, probability in spans:
            start = int(starts[first_word + first])
            end = int(ends[first_word + stop - 1])
            entities.append(Entity(start, end, label, text[start:end], probability))
    return entities
