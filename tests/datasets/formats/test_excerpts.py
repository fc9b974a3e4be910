"""The excerpts of a file hold the chunks that reading all of it gives."""

import gzip
from itertools import pairwise

import numpy as np
import pytest

from distrolearn.datasets.formats.excerpts import find_excerpt
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.opening import Excerpt, is_plain_utf8

SIZE = 512
WORDS = [("Owls", "NOUN"), ("hunt", "VERB"), ("été", "NOUN"), ("often", "ADV"), (".", "PUNCT")]


def lines_of(format, number, words):
    if format == "conllu":
        rows = [f"{id}\t{word}\t_\t{tag}" + "\t_" * 6 for id, (word, tag) in enumerate(words, 1)]
        return [f"# sent_id = {number}", *rows, ""]
    if format == "word/tag":
        return [" ".join(map("/".join, words))]
    if format == "csv":
        header = [] if number else ["sentence,word,tag"]
        return header + [f"s{number},{word},{tag}" for word, tag in words]
    return [*map("\t".join, words), "", *[" "] * (number % 2)]


def opened(path):
    return TaggedFile(path, FileOptions(), size=SIZE)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("longest", [6, 150], ids=["short", "longer than a block"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("format", ["conllu", "columns", "word/tag", "csv"])
def test_excerpts_hold_the_chunks_of_the_whole(tmp_path, format, line_end, longest):
    random = np.random.default_rng(0)
    lines = []
    for number in range(1500 // longest + 30):
        drawn = random.integers(len(WORDS), size=random.integers(2, longest))
        lines += lines_of(format, number, [WORDS[index] for index in drawn])
    content = ("\ufeff" + line_end.join(lines)).encode()
    path = tmp_path / "text"
    path.write_bytes(content)
    file = opened(path)
    whole = [(chunk.first_line, chunk.data) for chunk in file.chunks()]

    marks = [0, *sorted(random.integers(1, len(content), 12).tolist()), len(content)]
    chunks = []
    excerpts = 0
    first_line = 1
    for ends in pairwise(marks):
        start, stop, line_count = find_excerpt(str(path), file.layout, SIZE, *ends)
        if start < stop:
            narrowed = opened(path)
            narrowed.narrow_to(Excerpt(start, stop, first_line, stop == len(content)))
            chunks += [(chunk.first_line, chunk.data) for chunk in narrowed.chunks()]
            first_line += line_count
            excerpts += 1
    assert excerpts > 4
    assert chunks == whole


@pytest.mark.parametrize(
    ("content", "encoding", "expected"),
    [
        ("é".encode(), "UTF8", True),
        ("é".encode("utf-8-sig"), "latin-1", True),
        ("é".encode("latin-1"), "latin-1", False),
        ("é".encode("utf-16"), "utf-8", False),
        (gzip.compress(b"e", mtime=0), "utf-8", False),
    ],
)
def test_only_plain_utf8_can_be_read_from_any_place(tmp_path, content, encoding, expected):
    (tmp_path / "text").write_bytes(content)
    assert is_plain_utf8(tmp_path / "text", encoding) == expected
