"""A pipeline's entities against those of a file, by their exact offsets."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import DataError, InstanceError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Report
from distrolearn.datasets.messages import quote_all, warn
from distrolearn.document.document import Document
from distrolearn.document.entities import Offsets
from distrolearn.document.fitting_spans import MisfitCounts, distinct_spans, fit_to_words
from distrolearn.files import treebank_scores
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.analysing import Analyser, Origin
from distrolearn.files.entities.gold import (
    IN_CONLLU,
    Gold,
    check_flags_apply,
    is_treebank,
    open_gold,
    read_gold,
)
from distrolearn.files.entities.mistakes import log_text
from distrolearn.metrics.calibration import CalibrationBins
from distrolearn.metrics.entities import EntityCounts
from distrolearn.metrics.mistakes import ErrorLog

_LABELS_TO_SHOW = 3


class Compared(NamedTuple):
    """One of the gold texts, by its `number`, with the predicted entities and the `gold` ones."""

    number: int
    predicted: Document
    gold: list[Offsets]


def score_file(
    analyser: Analyser, path: str, options: ReadOptions, chunk_bytes: int, log: ErrorLog | None
) -> Report:
    """Precision, recall and F1, in all and by type. A treebank's other columns get UD's table."""
    file = open_gold(path, options, chunk_bytes)
    if is_treebank(file, options) and analyser.stages.fill_columns:
        if log is not None:
            advice = f"for its entities, pass --label {IN_CONLLU}"
            raise DataError(path, None, f"--errors does not apply to a whole treebank; {advice}")
        return treebank_scores.score_treebank(analyser, file, options)
    check_flags_apply([file], options)
    gold = read_gold([file], options)
    texts = compared(analyser, gold, options, chunk_bytes)
    return report_of(gold, texts if log is None else _logged(gold, texts, log))


def compared(
    analyser: Analyser, gold: Gold, options: ReadOptions, chunk_bytes: int
) -> Iterator[Compared]:
    """Each text in turn."""
    items = gold.items(with_tokens=options.gold_tokens or analyser.stages.tokenizer is None)
    bounds = cuts(np.array([len(text) + 1 for text in gold.texts]), chunk_bytes)
    runs = [range(first, stop) for first, stop in pairwise(bounds)]
    predict = partial(_predicted, analyser, gold, items)
    for run, documents in zip(runs, in_order(predict, runs, count_jobs(options.jobs)), strict=True):
        for number, document in zip(run, documents, strict=True):
            yield Compared(number, document, distinct_spans(document.text, gold.spans[number]))


def report_of(gold: Gold, texts: Iterator[Compared]) -> Report:
    """The scores. Warns of gold spans that no output could match."""
    counts = EntityCounts()
    misfits = MisfitCounts()
    probabilities = []
    are_right = []
    for number, document, spans in texts:
        counts.add(spans, [entity[:3] for entity in document.entities])
        fitted = fit_to_words(document.text, document.segmentation, spans)
        misfits.add(number, document.text, fitted)
        right = set(spans)
        for entity in document.entities:
            if entity.probability is not None:
                probabilities.append(entity.probability)
                are_right.append(entity[:3] in right)
    path = gold.places[0].path
    if not counts.gold:
        raise DataError(path, None, "no text has an entity, so there is nothing to score")
    for warning in misfits.warnings(scoring=True):
        gold.warn_of(warning)
    _check_labels(path, counts)

    report = counts.report()
    by_type = report.pop("types")
    report |= {"texts": len(gold.texts), "entities": counts.gold.total()}
    if probabilities:
        bins = CalibrationBins()
        bins.add(np.array(probabilities), np.array(are_right))
        report["calibration_error"] = bins.error()
    return report | {"types": by_type}


def _logged(gold: Gold, texts: Iterator[Compared], log: ErrorLog) -> Iterator[Compared]:
    for text in texts:
        log_text(log, gold, text.number, text.gold, text.predicted.entities)
        yield text


def _predicted(
    analyser: Analyser, gold: Gold, items: list[str] | list[Document], run: range
) -> list[Document]:
    own = items[run.start : run.stop]
    texts = [item for item in own if isinstance(item, str)]
    try:
        documents = analyser.tokenise(texts) if texts else []
    except InstanceError as error:
        error.instance += run.start
        raise gold.located(error) from None
    documents += [item for item in own if isinstance(item, Document)]
    analyser.recognise(documents, [Origin.of_row(gold.places[number]) for number in run])
    return documents


def _check_labels(path: str, counts: EntityCounts) -> None:
    if counts.predicted and counts.gold.keys().isdisjoint(counts.predicted):
        own, found = (sorted(side)[:_LABELS_TO_SHOW] for side in (counts.gold, counts.predicted))
        cause = f"its labels, such as {quote_all(own)}, are not the model's, {quote_all(found)}"
        warn(path, f"{cause}; rename them, or name others with --label")
