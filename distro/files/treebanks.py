"""Treebanks for a pipeline to learn from."""

from collections.abc import Sequence

from distrolearn.datasets.formats.tagged import TaggedFile, no_words
from distrolearn.document.document import Document
from distrolearn.document.rows import ANALYSIS, UNSPECIFIED
from distrolearn.document.treebank import Treebank
from distrolearn.files.summaries import Summary, say_what_was_read

_WORDS_SHOWN = 12


def read_treebanks(files: Sequence[TaggedFile]) -> list[Document]:
    """A document for each file. A sentence may lack a tree, but may not have a broken one."""
    documents = []
    summaries = []
    for file in files:
        path = file.layout.path
        treebank = Treebank()
        for chunk in file.chunks():
            treebank.add_chunk(chunk.parse())
        if not treebank.lengths:
            raise no_words(path)
        document = Document.from_treebank(treebank)
        documents.append(document)
        summaries.append(Summary(path, _layout(file, document), _example(document)))
    counts = {
        "sentence": sum(len(own.lengths) for own in documents),
        "token": sum(len(own.segmentation.starts) for own in documents),
        "word": sum(int(own.lengths.sum()) for own in documents),
    }
    say_what_was_read(summaries, counts)
    return documents


def _layout(file: TaggedFile, document: Document) -> str:
    filled = [name for name in ANALYSIS if set(document.columns[name]) != {UNSPECIFIED}]
    return f"{file.layout.format} with {', '.join(['form', *filled]).upper()}"


def _example(document: Document) -> str:
    """The start of the text as it was rebuilt, which shows whether its spaces are right."""
    tokens = document.sentences[0].tokens
    start, end = tokens[0].start, tokens[:_WORDS_SHOWN][-1].end
    return f"{document.text[start:end]!r:.90}"
