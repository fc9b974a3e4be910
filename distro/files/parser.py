"""A parser at work on files, a chunk at a time and with no Python object for a word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.datasets.formats.dependencies import gold_heads, iter_parsed
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import Chunk, is_blank, read_chunks
from distrolearn.estimators.parser.estimator import MOST_WORDS, Parser, too_long
from distrolearn.estimators.parser.trees import Trees, agree, attached
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import FileAdapter, ReadOptions, Searchable

_CHUNK_BYTES = 1 << 18  # A word takes far more memory in a parser than in a tagger.


class ParserAdapter(FileAdapter, Searchable):
    """Parses files of any format that a tagger reads. What is not CoNLL comes out as CoNLL-U."""

    model: Parser

    @staticmethod
    def read_corpus(
        estimator: Parser, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
    ) -> tuple[Packed, Trees]:
        return read_treebank(estimator, paths, options, remember=remember)

    def chunks(self, path: str, *, labelled: bool = False) -> Iterator[Chunk]:
        encoding, format = self.options.encoding, self.options.format
        return read_chunks(
            path, encoding=encoding, format=format, labelled=labelled, size=_CHUNK_BYTES
        )

    def predict(self, chunk: Chunk) -> bytes:
        sheet = chunk.parse()
        if not len(sheet.lines):
            return sheet.write({}) if sheet.layout.is_conll else b""
        columns = self._parse(sheet).columns(self.model.label)
        return sheet.as_conllu().write({spec: (c.names, c.ids) for spec, c in columns.items()})

    def evaluate(self, path: str) -> dict[str, Any]:
        chunks, total = self.chunks(path, labelled=True), Counter[str]()
        for counts in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total.update(counts)
        if not total["words"]:
            raise DataError(path, 1, "the file has no words, only comments or a header")
        names = ("uas", "las", "accuracy") if total["tagged"] else ("uas", "las")
        shares = {name: total[name] / total["words"] for name in names}
        return shares | {"words": total["words"], "sentences": total["sentences"]}

    def _count(self, chunk: Chunk) -> dict[str, int]:
        sheet = chunk.parse()
        if not len(sheet.lines):
            return {}
        heads, relations = gold_heads(sheet), Tags.from_column(sheet.column("deprel"), None)
        found = self._parse(sheet)
        spec, tags = next(iter(found.columns(self.model.label).items()))
        return {
            "uas": int((found.heads == heads).sum()),
            "las": int(attached(found.heads, found.relations, heads, relations).sum()),
            "accuracy": int(agree(tags, Tags.from_column(sheet.column(spec), None)).sum()),
            "tagged": not is_blank(sheet.column(spec)),
            "words": len(heads),
            "sentences": len(sheet.lengths),
        }

    def _parse(self, sheet: ParsedChunk) -> Trees:
        _check_lengths(sheet)
        return self.model._parse(Packed.from_columns(sheet.lengths, [sheet.column("word")]))


def read_treebank(
    parser: Parser, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
) -> tuple[Packed, Trees]:
    """Files in the compact form that `Parser.fit` takes.

    With `remember`, the parser's `label` becomes the name that the first file gives that column.
    """
    rows: list[tuple[Any, ...]] = []
    for path in paths:
        for sheet, *columns in iter_parsed(path, parser.label, options.encoding, options.format):
            _check_lengths(sheet)
            if parser.label is not None:
                sheet.layout.check_label(parser.label, ["head", "deprel"])
                if remember and not rows:
                    parser.label = sheet.layout.name(parser.label)
            rows.append((sheet.lengths, *columns))
    lengths, words, tags, heads, relations = zip(*rows, strict=True)
    tags_, relations_ = (Tags.from_column(b"".join(pieces), None) for pieces in (tags, relations))
    text = Packed.from_columns(np.concatenate(lengths), [b"".join(words)])
    return text, Trees(tags_, np.concatenate(heads), relations_)


def _check_lengths(sheet: ParsedChunk) -> None:
    for sentence in np.flatnonzero(sheet.lengths > MOST_WORDS)[:1]:
        line = sheet.lines[offsets_of(sheet.lengths)[sentence]]
        raise DataError(
            sheet.layout.path, line, f"this sentence {too_long(sheet.lengths[sentence])}"
        )
