"""A parser at work on files, a chunk at a time and with no Python object for a word."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from distrolearn.base.arrays import first_true, offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import Report
from distrolearn.datasets.formats.dependencies import gold_heads, iter_parsed
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import Chunk, is_blank, read_chunks
from distrolearn.estimators.parser.defaults import MOST_WORDS
from distrolearn.estimators.parser.estimator import Parser, too_long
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
        columns = self._trees(parsed).columns(self.model.label)
        filled = {spec: (column.names, column.ids) for spec, column in columns.items()}
        return parsed.as_conllu().write(filled)

    def evaluate(self, path: str) -> Report:
        chunks = self.chunks(path, labelled=True)
        total = Counter[str]()
        for counts in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total.update(counts)
        words = total["words"]
        if not words:
            raise DataError(path, 1, "the file has no words, only comments or a header")
        report = {"uas": total["right_heads"] / words, "las": total["right_arcs"] / words}
        if total["chunks_with_tags"]:
            report["accuracy"] = total["right_tags"] / words
        return report | {"words": words, "sentences": total["sentences"]}

    def _count(self, chunk: Chunk) -> dict[str, int]:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return {}
        heads = gold_heads(parsed)
        relations = Tags.from_column(parsed.column("deprel"), None)
        found = self._trees(parsed)
        spec, found_tags = found.tag_column(self.model.label)
        tags = parsed.column(spec)
        return {
            "right_heads": int((found.heads == heads).sum()),
            "right_arcs": int(attached(found.heads, found.relations, heads, relations).sum()),
            "right_tags": int(agree(found_tags, Tags.from_column(tags, None)).sum()),
            "chunks_with_tags": not is_blank(tags),
            "words": len(heads),
            "sentences": len(parsed.lengths),
        }

    def _trees(self, parsed: ParsedChunk) -> Trees:
        _check_lengths(parsed)
        text = Packed.from_columns(parsed.lengths, [parsed.column("word")])
        return self.model.predict_packed(text)


def read_treebank(
    parser: Parser, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
) -> tuple[Packed, Trees]:
    """Files in the compact form that `Parser.fit` takes.

    With `remember`, the parser's `label` becomes the name that the first file gives that column.
    """
    lengths = []
    words: list[bytes] = []
    tags = []
    heads = []
    relations = []
    for path in paths:
        for chunk in iter_parsed(path, parser.label, options.encoding, options.format):
            _check_lengths(chunk.parsed)
            if parser.label is not None:
                chunk.parsed.layout.check_label(parser.label, ["head", "deprel"])
                if remember and not words:
                    parser.label = chunk.parsed.layout.name(parser.label)
            lengths.append(chunk.parsed.lengths)
            words.append(chunk.words)
            tags.append(chunk.tags)
            heads.append(chunk.heads)
            relations.append(chunk.relations)
    text = Packed.from_columns(np.concatenate(lengths), [b"".join(words)])
    return text, Trees(_joined(tags), np.concatenate(heads), _joined(relations))


def _joined(columns: Sequence[bytes]) -> Tags:
    return Tags.from_column(b"".join(columns), None)


def _check_lengths(parsed: ParsedChunk) -> None:
    sentence = first_true(parsed.lengths > MOST_WORDS)
    if sentence is not None:
        line = parsed.lines[offsets_of(parsed.lengths)[sentence]]
        cause = f"this sentence {too_long(parsed.lengths[sentence])}"
        raise DataError(parsed.layout.path, line, cause)
