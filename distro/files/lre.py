"""LRE at work on files of facts."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distrolearn.base.types import Report
from distrolearn.datasets.formats.fact_columns import FactColumns
from distrolearn.datasets.formats.triplets import FactFile, KnownFacts, read_fact_file
from distrolearn.datasets.messages import shorten
from distrolearn.estimators.lre.completion import Completion
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.lre.rows import ANSWER, ASKED, RELATION, Row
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
        file = self._read(path, whole=False)
        columns = file.columns if file.is_stated else None
        pairs = zip(file.facts, file.cells, strict=True)
        rows = (FileRow(fact, cells, columns) for fact, cells in pairs)
        return in_chunks(path, zip(file.lines, rows, strict=True))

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
        gold = self._read(path, whole=True)
        _say_what_was_read([path], [gold])
        files = [self._read(other, whole=True) for other in self.options.known]
        return self.model.evaluate(gold.facts, known=[row for file in files for row in file.facts])

    def _read(self, path: str, *, whole: bool) -> FactFile:
        known = KnownFacts(remembered(self.model).get("columns"), self.model.facts_.relation_ids)
        return read_fact_file(path, self.options, known, whole=whole)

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
    _say_what_was_read(paths, files)
    facts = []
    for path, file in zip(paths, files, strict=True):
        facts += file.facts
        places.add(path, file.lines)
    columns = str(files[0].columns) if files[0].columns else None
    if columns:
        remember(model, {"columns": columns})
    if not dev:
        return facts, None
    known = KnownFacts(columns, {fact[RELATION] for fact in facts})
    return facts, read_fact_file(dev, options, known, whole=True).facts


def _say_what_was_read(paths: Sequence[str], files: Sequence[FactFile]) -> None:
    facts = [fact for file in files for fact in file.facts]
    concepts = {name for fact in facts for name in (*fact[:RELATION], fact[ANSWER])}
    relations = {fact[RELATION] for fact in facts}
    counts = {"fact": len(facts), "concept": len(concepts), "relation": len(relations)}
    say_what_was_read(list(map(_summary, paths, files)), counts)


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
