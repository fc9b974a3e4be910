"""Any bytes give a result or our own error, and well-formed text gives the right result."""

import csv
import io
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import datasets
from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.strings import split_packed
from distrolearn.datasets import DataError
from distrolearn.datasets.formats.layout import FORMATS
from distrolearn.datasets.formats.tagged import read_chunks

PIECES = [
    *'\n\n\n\r\t\t  ,;"#/_|=()[]{}:?.12aXé²\x0c\ufeff',
    *["\r\n", "\n\n", "1-2", "# a = b\n", "-DOCSTART-", "a X\n", "a\tX\n", "a/X ", "(a b)\n"],
    *["sid,word,tag\n", "word\ttag\n", "1,a,X\n", "text,label\n", "head,relation,tail\n"],
    *["1\ta\t_\tX\t_\t_\t0\troot\t_\t", "2\tb\t_\tX\t_\tA=b\t1\tdep\t_\tK=v\n", "a\tr\tb\n"],
    *["# global.columns = ", "FORM ", "ID ", "MISC ", '{"text": "a", "label": ', "1}\n"],
]
MAGIC = [b"", b"", b"\x1f\x8b\x08", b"BZh91AY&SY", b"\xfd7zXZ\0", b"\xff\xfe", b"\xef\xbb\xbf"]
near_text = st.lists(st.sampled_from(PIECES), max_size=25).map(lambda some: "".join(some).encode())
any_bytes = near_text | st.builds(bytes.__add__, st.sampled_from(MAGIC), st.binary(max_size=40))

READERS = [
    datasets.read_parsed,
    datasets.read_trees,
    datasets.read_json_lines,
    partial(datasets.read_tagged, label="misc:K", inputs="upos+feats"),
    partial(datasets.read_documents, labelled=False),
    *(partial(datasets.read_tagged, format=format) for format in (None, *FORMATS)),
    *(partial(datasets.read_triplets, format=format) for format in (None, "csv", "tsv")),
    *(partial(datasets.read_documents, format=format) for format in (None, "csv", "tsv", "jsonl")),
]


@given(any_bytes)
def test_readers_give_a_result_or_our_error(save, data):
    path = save(data)
    for reader in READERS:
        try:
            assert reader(path)
        except DataError as error:
            line, cause = error.line, error.cause
        else:
            continue
        assert 1 <= line <= data.count(b"\n") + data.count(b"\r") + 1
        assert cause.isprintable()


@given(any_bytes)
def test_the_writer_only_adds_labels(save, data):
    path = save(data)
    for format in (None, *FORMATS):
        with suppress(DataError):
            parsed_chunks = [
                chunk.parse() for chunk in read_chunks(path, format=format, labelled=False)
            ]
            assert b"".join(parsed.write({}) for parsed in parsed_chunks) == data
            for parsed in parsed_chunks:
                assert parsed.lengths.sum() == len(parsed.lines) == parsed.column("word").count(0)
                for spec in ("upos", "misc:K"):
                    written = parsed.write({spec: (["<>"], np.zeros_like(parsed.lines))})
                    labels = written.decode(parsed.layout.encoding).count("<>")
                    assert labels == len(parsed.lines) or b"<" in data


def render(format, sentences, added=None):
    """A naive writer. With `added`, the file as it should be after predicting that label."""
    out = io.StringIO()
    table = csv.writer(out, lineterminator="\n")
    extra = [added] if added else []
    if format == "csv":
        table.writerow(["sentence", "word", "tag", *(["predicted"] if added else [])])
    for number, sentence in enumerate(sentences):
        for at, (word, tag) in enumerate(sentence, 1):
            if format == "csv":
                table.writerow([number, word, tag, *extra])
            elif format == "conllu":
                out.write(f"{at}\t{word}\t_\t{added or tag}\t_\t_\t_\t_\t_\t_\n")
            elif format == "word/tag":
                out.write(f"{word}/{added or tag} ")
            else:
                out.write({"tabs": "\t", "spaces": " "}[format].join([word, tag, *extra]) + "\n")
        out.write("\n" * (format != "csv"))
    return out.getvalue()


words = st.text('a#_"1,;|é€\u2028\xa0\x0c', min_size=1, max_size=4)
pairs = st.tuples(words, st.sampled_from(["NN", "B-X", "O"]))


@pytest.mark.parametrize("format", ["conllu", "tabs", "spaces", "word/tag", "csv"])
@given(
    sentences=st.lists(st.lists(pairs, min_size=1, max_size=4), min_size=1, max_size=4),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    size=st.integers(1, 200),
)
def test_chunks_of_any_size_read_and_write_the_same(
    save, format, sentences, line_end, encoding, size
):
    # The first 512 bytes always come in one piece.
    sentences = [[("Owls" * 130, "NN"), ("hunt", "O")], *sentences]
    before, after = (
        render(format, sentences, added).replace("\n", line_end) for added in (None, "P")
    )
    chunks = read_chunks(save(before.encode(encoding)), size=size)
    found, written, lines = [], b"", before.split(line_end)
    for parsed in (chunk.parse() for chunk in chunks):
        label = parsed.layout.default_label
        values = list(
            zip(
                split_packed(parsed.column("word")), split_packed(parsed.column(label)), strict=True
            )
        )
        found += split_by_lengths(values, parsed.lengths)
        written += parsed.write({label: (["P"], np.zeros_like(parsed.lines))})
        for (word, _), line in zip(values, parsed.lines, strict=True):
            assert word in lines[line - 1].replace('""', '"') or word in lines[line - 1]
    assert found == sentences
    assert written == after.encode(encoding)
