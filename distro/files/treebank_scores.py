"""A pipeline's scores on a treebank, by the measures of the official UD scorer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Report
from distrolearn.datasets.formats.clues import NEARLY_ALL
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.sniffing.prose import RAW_TEXT
from distrolearn.datasets.formats.tagged import TaggedFile, no_words
from distrolearn.datasets.messages import warn
from distrolearn.document.document import Document
from distrolearn.document.rows import ANALYSIS, UNSPECIFIED
from distrolearn.document.treebank import Treebank, check_gold
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.analysing import Analyser, Origin
from distrolearn.files.cuts import CONTEXT, is_seamless
from distrolearn.files.summaries import Summary, say_what_was_read
from distrolearn.metrics.treebank import COLUMNS_READ, Matches, score_documents

_OF_THE_TOKENISER = ("Tokens", "Sentences", "Words")
# Among other columns, these count for nothing if neither the gold data nor the model has them.
_OPTIONAL = ("xpos", "feats")
_STRAY_SHARE = 0.01  # Values in fewer of a column's cells are slips.


@dataclass(frozen=True)
class _Counts:
    """Those of some sentences.

    Attributes:
        gold_values: How many words have a value in each column of the gold data.
        predicted: The columns in which the model has put any value.
        has_spacing: Whether any token of the gold text touches the next.
    """

    table: dict[str, Matches]
    gold_values: Counter[str]
    predicted: frozenset[str]
    has_spacing: bool

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(
            {measure: own + other.table[measure] for measure, own in self.table.items()},
            self.gold_values + other.gold_values,
            self.predicted | other.predicted,
            self.has_spacing or other.has_spacing,
        )

    def gold_share(self, column: str) -> float:
        """That of the words which have a value in it."""
        return self.gold_values[column] / self.table["Words"].gold

    @property
    def in_gold(self) -> frozenset[str]:
        """The columns that the gold data has."""
        return frozenset(name for name in ANALYSIS if self.gold_share(name) > _STRAY_SHARE)

    def supports(self, measure: str) -> bool:
        """Whether a measure says anything of the model."""
        columns = set(COLUMNS_READ[measure])
        if len(columns) > 1:
            columns -= set(_OPTIONAL) - self.in_gold - self.predicted
        return columns <= self.in_gold & self.predicted


def score_file(analyser: Analyser, path: str, options: ReadOptions, chunk_bytes: int) -> Report:
    """`score_treebank` for a file that must be one."""
    return score_treebank(analyser, _open(path, options, chunk_bytes), options)


def score_treebank(analyser: Analyser, file: TaggedFile, options: ReadOptions) -> Report:
    """Each measure's precision, recall, F1 and aligned accuracy, less those that say nothing."""
    has_tokeniser = analyser.stages.tokenizer is not None
    from_text = has_tokeniser and not options.gold_tokens
    if options.gold_tokens and not analyser.annotates:
        raise ValueError("--gold-tokens leaves nothing to score, as this model only tokenises")
    path = file.layout.path
    treebanks = _independent_parts(file, analyser if from_text else None)
    count = partial(_count, analyser, from_text=from_text)
    by_part = in_order(count, treebanks, count_jobs(options.jobs))
    first = next(by_part, None)
    if first is None:
        raise no_words(path)
    total = reduce(add, by_part, first)

    measures = [*_OF_THE_TOKENISER] if has_tokeniser or options.gold_tokens else []
    measures += filter(total.supports, COLUMNS_READ)
    _describe(file, analyser, total, from_text=from_text)
    if not measures:
        cause = f"it has no {_listed(total.predicted)}, so there is nothing to score"
        raise DataError(path, None, cause)
    return {measure: _row(total.table[measure]) for measure in measures}


def _open(path: str, options: ReadOptions, chunk_bytes: int) -> TaggedFile:
    needed = "a pipeline is scored against CoNLL-U, from which its raw text is rebuilt"
    if options.format == RAW_TEXT:
        raise ValueError(f"--format {RAW_TEXT} does not apply, since {needed}")
    file = TaggedFile(path, options, labelled=False, check=check_gold, size=chunk_bytes)
    if not file.layout.is_conll:
        raise DataError(path, file.layout.line, f"this is not CoNLL-U, but {needed}")
    return file


def _independent_parts(file: TaggedFile, analyser: Analyser | None) -> Iterator[Treebank]:
    """The file in parts, whose counts add up to those of the whole.

    With an `analyser`, a part ends only where its tokeniser would end a sentence unaided.
    """
    part = Treebank()
    tail = ""
    for chunk in file.chunks():
        parsed = chunk.parse()
        if not len(parsed.lines):
            continue
        text = "" if analyser is None else _text_of(parsed)
        if part.lengths and (analyser is None or _has_a_seam(analyser, tail, text[:CONTEXT])):
            yield part
            part = Treebank()
        part.add_chunk(parsed)
        tail = (tail + text)[-CONTEXT:]
    if part.lengths:
        yield part


def _text_of(parsed: ParsedChunk) -> str:
    treebank = Treebank()
    treebank.add_chunk(parsed)
    text, _ = treebank.rebuild()
    return text


def _has_a_seam(analyser: Analyser, before: str, after: str) -> bool:
    (whole,) = analyser.tokenise([before + after])
    return is_seamless(analyser.tokenise, whole, len(before))


def _count(analyser: Analyser, treebank: Treebank, *, from_text: bool) -> _Counts:
    gold = Document.from_treebank(treebank)
    origin = Origin.of_treebank(treebank, gold)
    predicted = analyser.segment(gold.text, origin) if from_text else gold.copy()
    columns = analyser.annotate(predicted, origin)
    predicted.columns.update(columns)
    segmentation = gold.segmentation
    return _Counts(
        score_documents(gold, predicted),
        gold_values=Counter({name: _count_values(gold.columns[name]) for name in ANALYSIS}),
        predicted=frozenset(name for name, values in columns.items() if _count_values(values)),
        has_spacing=bool(np.any(segmentation.starts[1:] == segmentation.ends[:-1])),
    )


def _count_values(column: list[str]) -> int:
    return len(column) - column.count(UNSPECIFIED)


def _describe(file: TaggedFile, analyser: Analyser, total: _Counts, *, from_text: bool) -> None:
    """Say what was read, what the model was given, and what is not scored."""
    given = "its raw text" if from_text else "its words"
    if not from_text and analyser.stages.tagger is None:
        given += " and any tags"
    remarks = [f"The model was given {given}."]
    if lacking := total.predicted - total.in_gold:
        remarks.append(f"The file has no {_listed(lacking)} to score.")
    if unpredicted := total.in_gold - total.predicted:
        remarks.append(f"The model predicts no {_listed(unpredicted)}.")
    path = file.layout.path
    sizes = {measure[:-1].lower(): total.table[measure].gold for measure in ("Sentences", "Words")}
    say_what_was_read([Summary(path, file.layout.format, " ".join(remarks))], sizes)
    for name in sorted(total.in_gold & total.predicted - {"feats"}):  # Many words have no features.
        if (share := total.gold_share(name)) < NEARLY_ALL:
            warn(path, f"only {share:.0%} of its words have {name.upper()}, yet all are scored")
    if from_text and not total.has_spacing:
        warn(
            path,
            "no token touches the next, as in a file without SpaceAfter=No, so its rebuilt text "
            "is easier to tokenise than real text",
        )


def _listed(columns: frozenset[str]) -> str:
    return " or ".join(name.upper() for name in ANALYSIS if name in columns)


def _row(matches: Matches) -> Report:
    return {
        "precision": matches.precision,
        "recall": matches.recall,
        "f1": matches.f1,
        "aligned_accuracy": matches.aligned_accuracy,
    }
