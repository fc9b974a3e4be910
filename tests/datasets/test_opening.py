import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save as model_bytes

from distrolearn import datasets
from distrolearn.datasets import DataError, opening
from distrolearn.datasets.messages import quote

SAMPLES = {
    "read_tagged": "Owls\tNOUN\nchassé\tVERB\n\nGo\tVERB\n",
    "read_parsed": "# text = Olé\n1\tOlé\t_\tINTJ\t_\t_\t0\troot\t_\t_\n\n",
    "read_documents": 'label,text\nbird,"Owls, café"\nmammal,Voles\n',
    "read_triplets": "Ann\tmother\tZoë\nBob\tfather\tCy\n",
    "read_trees": "((the owl) café)\n(a b)\n",
}
SAVINGS = {
    "bom": lambda sample: sample.encode("utf-8-sig"),
    "utf-16": lambda sample: sample.encode("utf-16"),
    "utf-16-be": lambda sample: f"\ufeff{sample}".encode("utf-16-be"),
    "utf-32": lambda sample: sample.encode("utf-32"),
    "crlf": lambda sample: sample.replace("\n", "\r\n"),
    "crcrlf": lambda sample: sample.replace("\n", "\r\r\n"),
    "cr": lambda sample: sample.replace("\n", "\r"),
    "no final newline": lambda sample: sample.rstrip("\n"),
    "trailing spaces": lambda sample: sample.replace("\n", "  \n"),
    "blank lines around": lambda sample: f"\n \n{sample}\n\t\n",
    "gzip": lambda sample: gzip.compress(sample.encode()),
    "bzip2": lambda sample: bz2.compress(sample.encode()),
    "xz": lambda sample: lzma.compress(sample.encode("utf-16")),
}
every_reader = pytest.mark.parametrize(
    ("reader", "sample"),
    [(getattr(datasets, name), sample) for name, sample in SAMPLES.items()],
    ids=list(SAMPLES),
)


@every_reader
@pytest.mark.parametrize("saving", SAVINGS)
def test_how_a_file_was_saved_does_not_matter(save, reader, sample, saving):
    assert reader(save(SAVINGS[saving](sample))) == reader(save(sample))


@every_reader
def test_standard_input(save, monkeypatch, reader, sample):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(sample.encode()))))
    assert reader("-") == reader(save(sample))
    with pytest.raises(DataError, match=r"^<stdin>:1: "):
        reader("-")


@every_reader
def test_another_encoding_must_be_named(save, refuses, reader, sample):
    line = 1 + [each.isascii() for each in sample.split("\n")].index(False)
    refuses(reader, sample.encode("latin-1"), line, "--encoding latin-1")
    refuses(reader, sample.encode("latin-1"), line, "is not valid ASCII", encoding="ascii")
    assert reader(save(sample.encode("latin-1")), encoding="latin-1") == reader(save(sample))


@every_reader
def test_files_that_are_not_text(refuses, reader, sample):
    zipfile.ZipFile(workbook := io.BytesIO(), "w").writestr("sheet.xml", sample)
    refuses(reader, workbook.getvalue(), 1, "save it as CSV")
    refuses(reader, model_bytes({"weights": np.zeros(3)}), 1, "arguments swapped")
    refuses(reader, sample.encode("utf-16-le"), 1, "--encoding utf-16-le")
    for module in (gzip, bz2, lzma):
        refuses(reader, module.compress(sample.encode())[:-9], 1, "cut short")
    for empty in ("", "\ufeff \n\n", gzip.compress(b"")):
        refuses(reader, empty, 1, "expected")


@every_reader
def test_unknown_options(refuses, reader, sample):
    refuses(reader, sample, None, "unknown --encoding", encoding="hex")
    refuses(reader, sample, None, "unknown --format", format="xml")


@every_reader
def test_line_limit(refuses, monkeypatch, reader, sample):
    monkeypatch.setattr(opening, "MAX_LINE_BYTES", 1 << 20)
    refuses(reader, sample + "x" * (3 << 20), sample.count("\n") + 1, "limit of 1 MB")


def test_only_real_line_ends_end_a_line(save):
    word = "a\x0b\x0c\x1c\x85\u2028\u2029b"
    assert list(opening.read_lines(save(f"{word}\nc"))) == [(1, word), (2, "c")]
    assert datasets.read_tagged(save(f"{word} X\nc Y")) == ([[word, "c"]], [["X", "Y"]])
    assert datasets.read_tagged(save(f"{word}\tX\nc\tY")) == ([[word, "c"]], [["X", "Y"]])


@given(st.text("a\r\n", max_size=30), st.integers(1, 8))
def test_blocks_end_at_line_ends_and_know_their_lines(save, tail, size):
    data = ("a" * 510 + tail).encode()
    done = b""
    for line, block in opening.TextFile(save(data)).blocks(size):
        assert line == 1 + len(opening.LINE_END.findall(done))
        assert not done or len(done) in [end.end() for end in opening.LINE_END.finditer(data)]
        assert opening.count_lines(block) == len(opening.split_lines(block + b"a")) - 1
        done += block
    assert done == data


def test_errors_pickle_and_hold_no_escape_codes():
    error = pickle.loads(pickle.dumps(DataError("a.txt", 3, quote("\x1b[31m[red]"))))
    assert isinstance(error, ValueError)
    assert str(error) == 'a.txt:3: "\\x1b[31m[red]"'


def test_only_tagged_text_loads_numba():
    code = """if True:
        import sys
        import distrolearn.base.output, distrolearn.datasets.treebanks
        from distrolearn.datasets import DataError, read_documents, read_trees, read_triplets
        sys.exit("numba" in sys.modules or "pooch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
