"""Raw text in chunks, from the start of a file or from its midst."""

import gzip
import re
from itertools import pairwise

import pytest

from distrolearn.datasets.formats import raw_text
from distrolearn.datasets.formats.raw_text import REACH, Cut, RawTextFile
from distrolearn.datasets.opening import Excerpt, TextFile, count_lines

TEXT = "Žluťoučký kůň úpěl 🦉.\r\nMice hide.\r\r\n\n" * 6000


def at_a_word(text):
    found = re.search(r"\S\s+(?=\S)", text)
    return found and Cut(found.end())


def opened(path, encoding="utf-8", size=REACH):
    return RawTextFile(TextFile(path, encoding), at_a_word, size)


def read(path):
    return [chunk.text() for chunk in opened(path).chunks()]


@pytest.mark.parametrize(
    "content",
    [TEXT.encode(), TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), gzip.compress(TEXT.encode())],
    ids=["plain", "marked", "utf-16", "compressed"],
)
def test_chunks_are_the_whole_text_and_know_their_lines(save, content):
    chunks = list(opened(save(content)).chunks())
    assert "".join(chunk.text() for chunk in chunks) == TEXT
    assert len(chunks) > 5
    assert max(len(chunk.data) for chunk in chunks) < 2 * REACH
    assert [chunk.is_last for chunk in chunks].index(True) == len(chunks) - 1
    for chunk, following in pairwise(chunks):
        assert following.first_line == chunk.first_line + count_lines(chunk.data)


@pytest.mark.parametrize("size", [REACH, 50_000])
def test_excerpts_hold_the_very_chunks_of_the_whole(save, size):
    path = save(TEXT + " " * 3 * size + TEXT)
    end = path.stat().st_size
    chunks = []
    line = 1
    for ends in pairwise([*range(0, end, 41_003), end]):
        start, stop, lines = opened(path, size=size).find_excerpt(*ends)
        if start < stop:
            file = opened(path, size=size)
            file.narrow_to(Excerpt(start, stop, line, stop == end))
            chunks += file.chunks()
            line += lines
    assert chunks == list(opened(path, size=size).chunks())


def test_what_was_peeked_at_is_read_again(save):
    file = TextFile(save(TEXT))
    assert TEXT.encode().startswith(file.peek(3000, 1000))
    assert b"".join(file.pieces(1000)) == TEXT.encode()


def test_faults_are_named_by_their_line(refuses, monkeypatch):
    monkeypatch.setattr(raw_text, "BLOCK_BYTES", 1001)  # So that line ends straddle the pieces.
    lines = count_lines(TEXT.encode())
    refuses(read, TEXT.encode() + b"caf\xe9", lines + 1, "--encoding latin-1")
    refuses(read, TEXT + "\0", lines + 1, "NUL byte")
    refuses(read, "%PDF-1.7\n", 1, "this is a PDF")


def test_endless_blanks_are_refused(refuses, monkeypatch):
    monkeypatch.setattr(raw_text, "MAX_BLANK_BYTES", 2 * REACH)
    refuses(read, "Owls" + " " * 5 * REACH + "hunt", 1, "run of blanks")
    refuses(read, b"Owls\n" + b"\xe9" * 5 * REACH, 2, "not valid UTF-8")
