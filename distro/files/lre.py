"""LRE at work on files of facts."""

import json
from collections.abc import Iterable, Iterator

from distrolearn.base.errors import DataError
from distrolearn.base.types import Report
from distrolearn.datasets.formats.triplets import numbered_triplets
from distrolearn.estimators.lre.completion import Completion
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.lre.rows import ANSWER, ASKED, Row
from distrolearn.estimators.names import composed
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.numbered import NumberedChunk, in_chunks
from distrolearn.files.places import Places


class LREAdapter(FileAdapter):
    """Completes and ranks triplets."""

    flags = ("known", "confidence", "k_best")
    model: LRE

    def chunks(self, path: str) -> Iterator[NumberedChunk[Row]]:
        return in_chunks(path, _numbered_rows(path, self.options))

    def predict(self, chunk: NumberedChunk[Row]) -> bytes:
        completions = self.model.completions(chunk.checked(self._check_question))
        output = []
        for line, row, completion in zip(chunk.lines, chunk.items, completions, strict=True):
            if self.options.k_best:
                output.append(_as_json(line, completion, self.options.k_best))
            else:
                output.append(self._as_row(row, completion))
        return "".join(f"{text}\n" for text in output).encode()

    def evaluate(self, path: str) -> Report:
        known = read_facts(self.options.known, self.options)
        return self.model.evaluate(read_facts([path], self.options), known=known)

    def _check_question(self, row: Row) -> None:
        self.model.facts_.check_question(tuple(map(composed, row)))

    def _as_row(self, row: Row, completion: Completion) -> str:
        cells = list(completion.filled(row))
        if self.options.confidence:
            cells.append(f"{self._confidence(row, completion):.3f}")
        return "\t".join(cells)

    def _confidence(self, row: Row, completion: Completion) -> float:
        """The probability of the best answer, or of the one that the row gives."""
        if ASKED in row:
            return float(completion.probabilities.max())
        answer = self.model.facts_.concept_ids[composed(row[ANSWER])]
        return float(completion.probabilities[answer])


def read_facts(
    paths: Iterable[str], options: ReadOptions, places: Places | None = None
) -> list[Row]:
    """The rows of some files, none of which may be a question."""
    facts = []
    for path in paths:
        lines = []
        for line, row in _numbered_rows(path, options):
            if ASKED in row:
                raise DataError(path, line, "found ?; expected a whole fact. Only predict takes ?")
            facts.append(row)
            lines.append(line)
        if places:
            places.add(path, lines)
    return facts


def _numbered_rows(path: str, options: ReadOptions) -> Iterator[tuple[int, Row]]:
    rows, lines = numbered_triplets(path, encoding=options.encoding, format=options.format)
    return zip(lines, rows, strict=True)


def _as_json(line: int, completion: Completion, k_best: int) -> str:
    record = {
        "line": line,
        "answers": list(completion.answers()),
        "best": completion.best(k_best),
        "dont_know": completion.dont_know,
    }
    return json.dumps(record)
