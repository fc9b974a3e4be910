"""A plain `Model` that parses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from distrolearn.base.arrays import first_true, offsets_of
from distrolearn.base.errors import DataError, NoOutputError
from distrolearn.base.strings import split_packed
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Array, IntArray, LabelIds, Report
from distrolearn.datasets.formats.dependencies import gold_heads, iter_parsed
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import Chunk, read_chunks
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.columns import Columns, no_words, read_text
from distrolearn.files.model.words import (
    Examples,
    as_instances,
    columns_of,
    encode,
    labels_of,
    phrase_for,
)
from distrolearn.model import Model
from distrolearn.structures.tree import MOST_WORDS

if TYPE_CHECKING:
    pass

_CHUNK_BYTES = 1 << 16  # Each word has an arc from every other, so a chunk must be small.


class TreeAdapter(FileAdapter):
    """Runs a model on a `Tree`. It fills HEAD and DEPREL, and writes other formats as CoNLL-U."""

    flags = ("inputs",)
    model: Model

    def __init__(self, model: Model, options: ReadOptions) -> None:
        super().__init__(model, options)
        self._inputs = columns_of(model).inputs_to_read(options.inputs)
        self._relations = list(map(str, labels_of(model)))

    @staticmethod
    def read_corpus(
        model: Model, paths: Sequence[str], columns: Columns, options: ReadOptions
    ) -> tuple[Examples, Columns]:
        """The data for `fit`, and the names that the first file gives its columns."""
        if columns.label:
            raise ValueError(f"--label does not apply to {phrase_for(model)}, which learns DEPREL")
        X: list[object] = []
        y: list[object] = []
        for path in paths:
            for chunk in iter_parsed(path, "deprel", options.encoding, options.format):
                parsed = chunk.parsed
                for label in ("head", "deprel"):
                    parsed.layout.check_label(label, columns.inputs)
                if not X:
                    columns = Columns(None, [parsed.layout.name(spec) for spec in columns.inputs])
                arcs = list(zip(chunk.heads.tolist(), split_packed(chunk.relations), strict=True))
                X += as_instances(model, read_text(parsed, columns.inputs).tokens(), parsed.lengths)
                y += as_instances(model, arcs, parsed.lengths)
        return (X, y), columns

    def chunks(self, path: str, *, labelled: bool = False) -> Iterator[Chunk]:
        return read_chunks(
            path,
            encoding=self.options.encoding,
            format=self.options.format,
            labelled=labelled,
            size=_CHUNK_BYTES,
        )

    def predict(self, chunk: Chunk) -> bytes:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return parsed.write({}) if parsed.layout.is_conll else b""
        heads, relations = self._parse(parsed)
        numbers = [str(head) for head in range(heads.max() + 1)]
        columns = {"head": (numbers, heads), "deprel": (self._relations, relations)}
        return parsed.as_conllu().write(columns)

    def evaluate(self, path: str) -> Report:
        total = Counter[str]()
        chunks = self.chunks(path, labelled=True)
        for counts in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total.update(counts)
        if not total["words"]:
            raise no_words(path)
        scores = {name: total[name] / total["words"] for name in ("uas", "las")}
        return scores | {"words": total["words"], "sentences": total["sentences"]}

    def _count(self, chunk: Chunk) -> dict[str, int]:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return {}
        right_heads = gold_heads(parsed)
        gold = Tags.from_column(parsed.column("deprel"), None)
        heads, relations = self._parse(parsed)
        has_head = heads == right_heads
        has_relation = _universal(self._relations)[relations] == _universal(gold.names)[gold.ids]
        return {
            "uas": int(has_head.sum()),
            "las": int((has_head & has_relation).sum()),
            "words": len(heads),
            "sentences": len(parsed.lengths),
        }

    def _parse(self, parsed: ParsedChunk) -> tuple[IntArray, LabelIds]:
        """Each word's head and relation, (words,) each."""
        first_lines = parsed.lines[offsets_of(parsed.lengths)[:-1]]
        too_long = first_true(parsed.lengths > MOST_WORDS)
        if too_long is not None:
            cause = f"this sentence has over {MOST_WORDS:,} words, too many for a Tree: split it"
            raise DataError(parsed.layout.path, first_lines[too_long], cause)
        batch = encode(self.model, read_text(parsed, self._inputs))
        try:
            (relations,) = self.model.decode(batch)
        except NoOutputError as error:
            cause = "this sentence has no possible output"
            raise DataError(parsed.layout.path, first_lines[error.instance], cause) from None
        arcs = np.flatnonzero(relations >= 0)
        arcs = arcs[np.lexsort((batch["dependent"][arcs], batch.owners[arcs]))]  # By word.
        return batch["head"][arcs], relations[arcs]

    def model_phrase(self) -> str:
        return phrase_for(self.model)


def _universal(relations: Sequence[str]) -> Array:
    """The relations without their subtypes, which the UD scorer does not count."""
    return np.array([relation.partition(":")[0] for relation in relations])
