import numpy as np
import pytest

from distrolearn.datasets import DataWarning, read_tagged
from distrolearn.datasets.formats.document_marks import sentences_by_document

COLUMNS = "-DOCSTART- O\nOwls N\nhunt V\n\nGo V\n\n-DOCSTART- O\n\n-DOCSTART- O\n\n-DOCSTART-s N\n"


def read(tmp_path, text, **options):
    (tmp_path / "file").write_bytes(text.encode())
    return read_tagged(tmp_path / "file", documents=True, **options)


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_mark_begins_a_document(tmp_path, start, line_end):
    words, tags = read(tmp_path, start + COLUMNS.replace("\n", line_end))
    assert words == [["Owls", "hunt", "Go"], ["-DOCSTART-s"]]
    assert tags == [["N", "V", "V"], ["N"]]


def test_a_separator_stands_between_sentences(tmp_path):
    words, tags = read(tmp_path, COLUMNS, separator=("<s>", "O"))
    assert words == [["Owls", "hunt", "<s>", "Go"], ["-DOCSTART-s"]]
    assert tags == [["N", "V", "O", "V"], ["N"]]


def test_a_separator_has_the_columns_of_the_other_tokens(tmp_path):
    text = "Owls NNS B-X\n\nGo VB O\n"
    (words,), _ = read(tmp_path, text, inputs=[2], separator=("<s>", "O"))
    assert words == [("Owls", "NNS"), ("<s>", "<s>"), ("Go", "VB")]
    (words,), _ = read(tmp_path, text, inputs=[2], separator=(("<s>", "."), "O"))
    assert words[1] == ("<s>", ".")
    with pytest.raises(ValueError, match="the word and each of inputs"):
        read(tmp_path, text, separator=(("<s>", "."), "O"))


def test_a_separator_is_a_pair_and_needs_documents(tmp_path):
    with pytest.raises(ValueError, match="a token and its label"):
        read(tmp_path, COLUMNS, separator="<>")
    with pytest.raises(ValueError, match="set documents"):
        read_tagged(tmp_path / "file", separator=("<s>", "O"))


def test_conllu_marks_them_by_a_comment(tmp_path):
    def sentence(word):
        return f"1\t{word}\t_\t{word.upper()}\t_\t_\t0\troot\t_\t_\n\n"

    text = sentence("a") + "# newdoc id = 2\n" + sentence("b") + sentence("c")
    assert read(tmp_path, text)[0] == [["a"], ["b", "c"]]


def test_a_mark_counts_though_its_sentence_is_skipped(tmp_path):
    sound = "Owls N\nhunt V\n\n"
    with pytest.warns(DataWarning, match="skipped"):
        words, _ = read(tmp_path, f"{sound * 9}-DOCSTART- O\nGo V V V\n\n{sound}", skip_bad=True)
    assert list(map(len, words)) == [18, 2]


def test_without_marks_runs_of_sentences_stand_in():
    assert sentences_by_document(np.arange(65), []).tolist() == [30, 30, 5]
