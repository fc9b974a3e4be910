"""A plain `Model` that parses."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import first_true
from distrolearn.base.strings import split_packed
from distrolearn.datasets.formats.dependencies import iter_parsed
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.columns import Columns, open_for, read_text
from distrolearn.files.dependencies import DependencyAdapter, Parse, sentence_error
from distrolearn.files.model.words import (
    Examples,
    as_instances,
    columns_of,
    labels_of,
    phrase_for,
)
from distrolearn.files.places import Places
from distrolearn.files.tagged_summaries import FileRead, say_what_words_were_read
from distrolearn.model import Model
from distrolearn.structures.tree import MOST_WORDS


class TreeAdapter(DependencyAdapter):
    """Runs a model on a `Tree`."""

    chunk_bytes = 1 << 16  # Each word has an arc from every other.
    flags = (*DependencyAdapter.flags, "inputs")
    model: Model

    def __init__(self, model: Model, options: ReadOptions) -> None:
        super().__init__(model, options)
        self.inputs = columns_of(model).inputs_to_read(options.inputs)
        self._relations = list(map(str, labels_of(model)))

    @staticmethod
    def read_corpus(
        model: Model, paths: Sequence[str], columns: Columns, options: ReadOptions, places: Places
    ) -> tuple[Examples, Columns, list[FileRead]]:
        """The data for `fit`, the names that the first file gives its columns, and the files."""
        if columns.label:
            raise ValueError(f"--label does not apply to {phrase_for(model)}, which learns DEPREL")
        X: list[object] = []
        y: list[object] = []
        files = []
        relations: set[str] = set()
        words = 0
        for path in paths:
            file = open_for(model, path, columns, options, trees=True)
            for chunk in iter_parsed(file, "head", columns.inputs):  # It reads no tags.
                parsed = chunk.parsed
                for label in ("head", "deprel"):
                    parsed.layout.check_label(label, columns.inputs)
                if not X:
                    columns = Columns(None, [parsed.layout.name(spec) for spec in columns.inputs])
                places.add_chunk(parsed)
                arcs = list(zip(chunk.heads.tolist(), split_packed(chunk.relations), strict=True))
                X += as_instances(model, read_text(parsed, columns.inputs).tokens(), parsed.lengths)
                y += as_instances(model, arcs, parsed.lengths)
                relations.update(relation for _, relation in arcs)
                words += len(arcs)
            files.append(FileRead.of(file))
        say_what_words_were_read(files, len(X), words, len(relations))
        return (X, y), columns, files

    def parse(self, parsed: ParsedChunk) -> Parse:
        too_long = first_true(parsed.lengths > MOST_WORDS)
        if too_long is not None:
            cause = f"has over {MOST_WORDS:,} words, too many for a Tree: split it"
            raise sentence_error(parsed, too_long, cause)
        batch = self.model.encode(read_text(parsed, self.inputs))
        (relations,) = self.model.decode(batch)
        arcs = np.flatnonzero(relations >= 0)
        arcs = arcs[np.lexsort((batch["dependent"][arcs], batch.owners[arcs]))]  # By word.
        return Parse(batch["head"][arcs], Tags(self._relations, relations[arcs]))

    def model_phrase(self) -> str:
        return phrase_for(self.model)
