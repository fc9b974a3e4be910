"""LRE at work on files of facts."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distrolearn.base.types import Report
from distrolearn.datasets.formats.fact_columns import FactColumns
from distrolearn.datasets.formats.triplets import (
    FactFile,
    KnownFacts,
    read_fact_file,
    stream_fact_file,
)
from distrolearn.datasets.messages import shorten
from distrolearn.estimators.lre.completion import Completion
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.rows import ANSWER, ASKED, RELATION, Row, as_rows
from distrolearn.estimators.names import composed
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.numbered import NumberedChunk, in_chunks
from distrolearn.files.places import Places
from distrolearn.files.remembering import remember, remembered
from distrolearn.files.summaries import Summary, say_what_was_read

_EXAMPLES = 2


class FileRow(NamedTuple):
    """A fact or a question, the cells of its row, and their order if the output is to keep it."""

    fact: Row
    cells: Row
    columns: FactColumns | None


class LREAdapter(FileAdapter):
    """Completes and ranks triplets."""

    flags = ("header", "columns", "known", "confidence", "k_best")
    model: LRE

    def chunks(self, path: str) -> Iterator[NumberedChunk[FileRow]]:
        for piece in self._read(path, whole=False):
            columns = piece.columns if piece.is_stated else None
            pairs = zip(piece.facts, piece.cells, strict=True)
            rows = (FileRow(fact, cells, columns) for fact, cells in pairs)
            yield from in_chunks(path, zip(piece.lines, rows, strict=True))

    def instances(self, chunk: NumberedChunk[FileRow]) -> list[Row]:
        return [row.fact for row in chunk.checked(self._check_question)]

    def predict(self, chunk: NumberedChunk[FileRow]) -> bytes:
        rows = chunk.checked(self._check_question)
        completions = self.model.completions([row.fact for row in rows])
        output = []
        for line, row, completion in zip(chunk.lines, rows, completions, strict=True):
            if self.options.k_best:
                output.append(_as_json(line, completion, self.options.k_best))
            else:
                output.append(self._as_row(row, completion))
        return "".join(f"{text}\n" for text in output).encode()

    def evaluate(self, path: str) -> Report:
        pieces = (piece for other in self.options.known for piece in self._read(other, whole=True))
        known = (fact for piece in pieces for fact in piece.facts)
        return self.model.evaluate(self._gold_facts(path), known=known)

    def _gold_facts(self, path: str) -> Iterator[Row]:
        """At their end, it says what was read."""
        census = _Census()
        for piece in self._read(path, whole=True):
            census.add(path, piece)
            yield from piece.facts
        census.say()

    def _read(self, path: str, *, whole: bool) -> Iterator[FactFile]:
        known = KnownFacts(remembered(self.model).get("columns"), self.model.facts_.relation_ids)
        return stream_fact_file(path, self.options, known, whole=whole)

    def _check_question(self, row: FileRow) -> None:
        self.model.facts_.check_question(tuple(map(composed, row.fact)))

    def _as_row(self, row: FileRow, completion: Completion) -> str:
        filled = completion.filled(row.fact)
        cells = row.columns.put_back(filled, row.cells) if row.columns else list(filled)
        if self.options.confidence:
            cells.append(f"{self._confidence(row.fact, completion):.3f}")
        return "\t".join(cells)

    def _confidence(self, row: Row, completion: Completion) -> float:
        """The probability of the best answer, or of the one that the row gives."""
        if ASKED in row:
            return float(completion.probabilities.max())
        answer = self.model.facts_.concept_ids[composed(row[ANSWER])]
        return float(completion.probabilities[answer])


def read_for_training(
    model: LRE, paths: Sequence[str], dev: str | None, options: ReadOptions, places: Places
) -> tuple[list[Row], list[Row] | None]:
    """The facts to train on and those of `dev`. The model remembers the first file's columns."""
    files = [read_fact_file(path, options, whole=True) for path in paths]
    census = _Census()
    facts = []
    for path, file in zip(paths, files, strict=True):
        facts += file.facts
        places.add(path, file.lines)
        census.add(path, file)
    census.say()
    columns = str(files[0].columns) if files[0].columns else None
    if columns:
        remember(model, {"columns": columns})
    if not dev:
        return facts, None
    known = KnownFacts(columns, {fact[RELATION] for fact in facts})
    return facts, read_fact_file(dev, options, known, whole=True).facts


def read_for_calibration(
    model: LRE, path: str, training: Sequence[Row], options: ReadOptions
) -> list[Row]:
    """The rows for `calibrate`. They are checked now, so that no training is lost to a fault."""
    facts = Facts().including(as_rows(training))
    known = KnownFacts(remembered(model).get("columns"), facts.relation_ids)
    file = read_fact_file(path, options, known)
    rows = as_rows(file.facts)
    return NumberedChunk(path, file.lines, rows).checked(facts.check_calibration)


class _Census:
    """Counts what some files of facts hold, a piece at a time."""

    def __init__(self) -> None:
        self._summaries: dict[str, Summary] = {}
        self._facts = 0
        self._concepts: set[str] = set()
        self._relations: set[str] = set()

    def add(self, path: str, piece: FactFile) -> None:
        self._summaries.setdefault(path, _summary(path, piece))
        self._facts += len(piece.facts)
        for *arguments, relation, answer in piece.facts:
            self._concepts.update(arguments, [answer])
            self._relations.add(relation)

    def say(self) -> None:
        counts = {
            "fact": self._facts,
            "concept": len(self._concepts),
            "relation": len(self._relations),
        }
        say_what_was_read(list(self._summaries.values()), counts)


def _summary(path: str, file: FactFile) -> Summary:
    columns = file.columns or FactColumns.in_order(len(file.facts[0]))
    header = " with a header" if file.has_header else ""
    examples = (
        f"{shorten(relation)}({', '.join(map(shorten, arguments))}) = {shorten(answer)}"
        for *arguments, relation, answer in file.facts[:_EXAMPLES]
    )
    return Summary(path, f"{file.format}{header}, columns {columns}", "; ".join(examples))


def _as_json(line: int, completion: Completion, k_best: int) -> str:
    record = {
        "line": line,
        "answers": list(completion.answers()),
        "best": completion.best(k_best),
        "dont_know": completion.dont_know,
    }
    return json.dumps(record)
