import pytest

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.strings import split_packed
from distrolearn.datasets.formats.tagged import read_chunks


@pytest.fixture(scope="session")
def unlabelled():
    """The format and the sentences of a file that is read as text to tag."""

    def unlabelled(path, **options):
        sentences = []
        for chunk in read_chunks(path, labelled=False, **options):
            parsed = chunk.parse()
            sentences += split_by_lengths(split_packed(parsed.column("word")), parsed.lengths)
        return chunk.layout.format, sentences

    return unlabelled
