"""Any model that gives each sentence a dependency tree, at work on files a chunk at a time."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import ClassVar, NamedTuple

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import DataError
from distrolearn.base.threads import count_jobs, in_order
from distrolearn.base.types import IntArray, Report, Token
from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.heads import gold_heads
from distrolearn.datasets.formats.parsed_chunk import UNNUMBERED, ParsedChunk
from distrolearn.datasets.formats.tagged import TaggedFile, is_blank, no_words
from distrolearn.datasets.messages import warn
from distrolearn.estimators.parser.trees import agree, attached
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import SentenceAdapter
from distrolearn.files.columns import Columns, open_for, read_text
from distrolearn.files.places import locating, places_in
from distrolearn.files.summaries import say_what_was_read
from distrolearn.files.tagged_summaries import FileRead


class Parse(NamedTuple):
    """What a model finds for each word of a chunk.

    Attributes:
        tags: If it tags the words too: the spec of their column, and the tags.
    """

    heads: IntArray
    relations: Tags
    tags: tuple[str, Tags] | None = None


class DependencyAdapter(SentenceAdapter):
    """Parses files of any format that a tagger reads. What is not CoNLL comes out as CoNLL-U.

    Attributes:
        chunk_bytes: A word takes far more memory here than in a tagger, so chunks are smaller.
        inputs: The columns that the model reads besides the word.
    """

    flags: ClassVar[tuple[str, ...]] = ("header", "sentence", "word")
    chunk_bytes: ClassVar[int]
    inputs: Sequence[str] = ()

    @abstractmethod
    def parse(self, parsed: ParsedChunk) -> Parse:
        """The trees of a chunk that has words."""

    def open(self, path: str) -> TaggedFile:
        return self._open(path, labelled=False)

    def chunks_of(self, file: TaggedFile) -> Iterator[Chunk]:
        return chunks_to_parse(file, self.inputs)

    def joined(self, outputs: Iterable[bytes]) -> Iterator[bytes]:
        return with_sentence_ids(outputs)

    def instances(self, chunk: Chunk) -> list[list[Token]]:
        text = read_text(chunk.parse(), self.inputs)
        return split_by_lengths(list(text.tokens()), text.lengths)

    def predict(self, chunk: Chunk) -> bytes:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return parsed.write({}) if parsed.layout.is_conll else b""
        found = self._parse_by_line(parsed)
        columns = {}
        if found.tags:
            spec, tags = found.tags
            columns[spec] = tags.names, tags.ids
        numerals = [str(head) for head in range(found.heads.max() + 1)]
        columns["head"] = numerals, found.heads
        columns["deprel"] = found.relations.names, found.relations.ids
        return parsed.as_conllu().write(columns)

    def evaluate(self, path: str) -> Report:
        file = self._open(path, labelled=True)
        chunks = file.chunks("deprel", self.inputs)
        total = Counter[str]()
        for counts in in_order(self._count, chunks, count_jobs(self.options.jobs)):
            total.update(counts)
        words = total["words"]
        if not words:
            raise no_words(path)
        sizes = {"sentence": total["sentences"], "word": words}
        say_what_was_read([FileRead.of(file).summary], sizes)
        report = {"uas": total["right_heads"] / words, "las": total["right_arcs"] / words}
        if total["chunks_with_tags"]:
            report["accuracy"] = total["right_tags"] / words
        return report | {"words": words, "sentences": total["sentences"]}

    def _open(self, path: str, *, labelled: bool) -> TaggedFile:
        columns = Columns(inputs=self.inputs)
        reading = {"labelled": labelled, "trees": labelled, "size": self.chunk_bytes}
        watch = None if labelled else self._prose_watch
        return open_for(self.model, path, columns, self.options, watch=watch, **reading)

    def _parse_by_line(self, parsed: ParsedChunk) -> Parse:
        """`parse`, with errors that name a line of the file and not a sentence of the chunk."""
        with locating(places_in(parsed)):
            return self.parse(parsed)

    def _count(self, chunk: Chunk) -> dict[str, int]:
        parsed = chunk.parse()
        if not len(parsed.lines):
            return {}
        heads = gold_heads(parsed)
        relations = Tags.from_column(parsed.column("deprel"), None)
        found = self._parse_by_line(parsed)
        counts = {
            "right_heads": int((found.heads == heads).sum()),
            "right_arcs": int(attached(found.heads, found.relations, heads, relations).sum()),
            "words": len(heads),
            "sentences": len(parsed.lengths),
        }
        if found.tags:
            spec, tags = found.tags
            column = parsed.column(spec)
            counts["right_tags"] = int(agree(tags, Tags.from_column(column, None)).sum())
            counts["chunks_with_tags"] = not is_blank(column)
        return counts


def chunks_to_parse(
    file: TaggedFile, inputs: Sequence[str] = (), reach: int = 0
) -> Iterator[Chunk]:
    """Its chunks, and at their end a warning if new trees may contradict its DEPS."""
    has_deps = False
    for chunk in file.chunks(inputs=inputs, reach=reach):
        if "deps" in file.layout.names and not has_deps:
            parsed = chunk.parse()
            has_deps = parsed.has_values(file.layout.names.index("deps"))
            chunk = replace(chunk, parsed=parsed)
        yield chunk
    if has_deps:
        warn(
            file.layout.path,
            f"DEPS, {file.layout.phrase('deps')}, keeps the input's enhanced graph, which the "
            "new HEAD and DEPREL may contradict; blank or rebuild it before you rely on it",
        )


def with_sentence_ids(outputs: Iterable[bytes]) -> Iterator[bytes]:
    """Number the `UNNUMBERED` sentences from 1, through all the outputs."""
    numbers = count(1)
    for output in outputs:
        first, *sentences = output.split(UNNUMBERED)
        numbered = [b"# sent_id = %d\n%b" % (next(numbers), rest) for rest in sentences]
        yield b"".join([first, *numbered])


def sentence_error(parsed: ParsedChunk, sentence: int, cause: str) -> DataError:
    """An error at the first word of one of a chunk's sentences."""
    return places_in(parsed).error(sentence, f"this sentence {cause}")
