"""A tagger at work on files, a chunk at a time and with no Python object for a token."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Array
from distrolearn.datasets.column_specs import split_specs, underscore_is_a_tag
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import (
    Chunk,
    blank_column,
    is_blank,
    iter_columns,
    read_chunks,
)
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice, NoPathError
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.metrics.labels import LabelMetrics

_PROBABILITIES = [f"{step / 1000:.3f}" for step in range(1001)]


class TaggerAdapter(FileAdapter):
    """Tags and scores files of any format that `read_tagged` takes."""

    flags = ("label", "inputs", "confidence", "k_best", "keep")
    model: Tagger

    def __init__(self, model: Tagger, reading: ReadOptions) -> None:
        super().__init__(model, reading)
        encoder = model.model_.encoder
        if not isinstance(encoder, TokenEncoder) or not encoder.words or encoder.standardiser:
            raise ValueError("this tagger reads your own features, not words: use it from Python")
        self._words, self._inputs = encoder.words, split_specs(reading.inputs or model.inputs)
        if len(self._inputs) != self._words.inputs:
            raise ValueError(
                f"the model reads {self._words.inputs} columns besides the word, and --inputs "
                f"names {len(self._inputs)}"
            )
        self._names = list(map(str, model.classes_))

    def chunks(self, path: str) -> Iterator[Chunk]:
        reading = self.reading
        return read_chunks(
            path, encoding=reading.encoding, format=reading.format, labelled=reading.keep
        )

    def answer(self, chunk: Chunk) -> bytes:
        sheet = chunk.parse()
        if not len(sheet.lines):
            return b"" if self.reading.k_best else sheet.write({})
        try:
            return self._answer(sheet)
        except NoPathError as error:
            line = sheet.lines[sheet.lengths[: error.instance].sum()]
            cause = "no well-formed spans agree with the tags of this sentence"
            raise DataError(sheet.layout.path, line, cause) from None

    def _answer(self, sheet: ParsedChunk) -> bytes:
        label = self._label(sheet.layout, scoring=self.reading.keep)
        kept = self._kept(sheet, label) if self.reading.keep else None
        lattice = self._lattice(self._text(sheet), kept)
        if self.reading.k_best:
            found = zip(
                sheet.lines[offsets_of(sheet.lengths)[:-1]].tolist(),
                lattice.paths(self.reading.k_best, self.model.temperature_),
                strict=True,
            )
            rows = ({"line": line, "paths": [p._asdict() for p in paths]} for line, paths in found)
            return "".join(json.dumps(row) + "\n" for row in rows).encode()
        ids = lattice.best_tags()
        columns = {label: (self._names, ids)}
        if self.reading.confidence:
            steps = np.rint(self._confidence(lattice, ids) * 1000).astype(np.int32)
            columns["misc:Confidence"] = _PROBABILITIES, steps
        return sheet.write(columns)

    def evaluate(self, path: str) -> dict[str, Any]:
        return self.tally(path).report()

    def tally(self, path: str) -> LabelMetrics:
        """The counts behind `evaluate`."""
        chunks = read_chunks(path, encoding=self.reading.encoding, format=self.reading.format)
        total, first, labelled = LabelMetrics(), None, False
        for sheet, tally, blank in in_order(self._count, chunks, count_jobs(self.reading.jobs)):
            first = first or (sheet if len(sheet.lines) else None)
            labelled |= not blank
            total += tally
        if first is None:
            raise DataError(path, 1, "the file has no words, only comments or a header")
        if not labelled:
            raise blank_column(first, self._label(first.layout, scoring=True))
        return total

    def tokens(self, arguments: Sequence[str]) -> list[tuple[str, ...]]:
        """A sentence typed as one argument, or as one a token. Inputs follow a word after "/"."""
        words = arguments[0].split() if len(arguments) == 1 else arguments
        tokens = [tuple(word.rsplit("/", len(self._inputs))) for word in words]
        for token in tokens:
            if len(token) <= len(self._inputs):
                form = "/".join(["WORD", *["INPUT"] * len(self._inputs)])
                raise ValueError(f"this model reads each token as {form}, not {'/'.join(token)!r}")
        return tokens

    def _count(self, chunk: Chunk) -> tuple[ParsedChunk, LabelMetrics, bool]:
        sheet, tally = chunk.parse(), LabelMetrics()
        if not len(sheet.lines):
            return sheet, tally, True
        column, text = sheet.column(self._label(sheet.layout, scoring=True)), self._text(sheet)
        gold = Tags.from_column(column, self.model.unlabelled)
        lattice = self._lattice(text)
        ids = lattice.best_tags()
        extras = {"known": self._words.knows(text), "confidence": self._confidence(lattice, ids)}
        tally.add(gold.names, gold.ids, self._names, ids, sheet.lengths, **extras)
        return sheet, tally, is_blank(column)

    def _label(self, layout: Layout, *, scoring: bool) -> str:
        if self.reading.label:
            return layout.name(self.reading.label)
        # A model trained from Python may name no column. "0" is none, so its tags decide.
        label = str(self.model.label or ("0" if layout.is_conll else layout.default_label))
        if not self.model.label and layout.is_conll and any("=" in name for name in self._names):
            label = (
                "feats"
                if all("=" in n.split("|")[0] or n == "_" for n in self._names)
                else "upos+feats"
            )
        return layout.adapt(label, inputs=self._inputs, labels=self._names, scoring=scoring)

    def _text(self, sheet: ParsedChunk) -> Packed:
        columns = [sheet.column(spec) for spec in ("word", *self._inputs)]
        return Packed.from_columns(sheet.lengths, columns)

    def _lattice(self, text: Packed, allowed: Tags | None = None) -> Lattice:
        model = self.model.model_
        return Lattice(model, self.model.tagset_, model.encode(text), allowed)

    def _confidence(self, lattice: Lattice, ids: Array) -> Array:
        chosen, start = np.empty(len(ids)), 0
        for marginals in lattice.marginals(self.model.temperature_):
            rows = slice(start, start := start + len(marginals))
            chosen[rows] = marginals[np.arange(len(marginals)), ids[rows]]
        return chosen.clip(0, 1)

    def _kept(self, sheet: ParsedChunk, label: str) -> Tags:
        tags = Tags.from_column(sheet.column(label), "_")
        own = dict(zip(self._names, self.model.classes_, strict=True))
        for name in sorted(set(tags.names) - set(own))[:1]:
            line = sheet.lines[np.argmax(tags.ids == tags.names.index(name))]
            raise DataError(sheet.layout.path, line, f"the model has no tag {name!r} to keep")
        return tags._replace(names=[own[name] for name in tags.names])


def read_labelled(
    tagger: Tagger, paths: Sequence[str], reading: ReadOptions, *, remember: bool = False
) -> tuple[Packed, Tags]:
    """Files in the compact form that `Tagger.fit` takes.

    With `remember`, the tagger's `label` and `inputs` become the names that the first file gives
    those columns, so that they mean the same in any other.
    """
    lengths, columns = [], []
    for path in paths:
        inputs = split_specs(tagger.inputs)
        specs = [tagger.label, "word", *inputs]
        options: dict[str, Any] = {"encoding": reading.encoding, "format": reading.format}
        for sheet, packed in iter_columns(path, specs, optional=inputs, **options):
            layout = sheet.layout
            layout.check_label(tagger.label, inputs)
            if remember:
                remember = False
                tagger.label = layout.name(tagger.label)
                tagger.inputs = ",".join(map(layout.name, inputs)) or None
            lengths.append(sheet.lengths)
            columns.append(packed)
    if tagger.unlabelled == "_" and underscore_is_a_tag(str(tagger.label)):
        tagger.unlabelled = None
    tags, *words = (b"".join(pieces) for pieces in zip(*columns, strict=True))
    text = Packed.from_columns(np.concatenate(lengths), words)
    return text, Tags.from_column(tags, tagger.unlabelled)
