import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.datasets import DataError, read_documents
from distrolearn.datasets.formats.documents import iter_documents

TEXTS, LABELS = ["Owls hunt, at night", "Voles hide"], ["1", "b"]


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "Owls hunt, at night", "label": 1}\n\n{"Label": "b", "TEXT": "Voles hide"}\n',
        'id,Text,LABEL\n7,"Owls hunt, at night",1\n,,\n8,Voles hide,b\n',
        "My notes;\n\ncategory;message;\n1;Owls hunt, at night;\nb;Voles hide;\n",
        "text\tkind\nOwls hunt, at night\t1\ntext\tkind\nVoles hide\tb\n",
        "1\tOwls hunt, at night\nb\tVoles hide\n",
    ],
)
def test_layouts_are_told_from_the_content(save, content):
    assert read_documents(save(content)) == (TEXTS, LABELS)
    assert read_documents(save(content), labelled=False) == (TEXTS, [])


@given(
    st.lists(st.text('ab ,;\t"\n\u2028', min_size=1).map("x{}x".format), min_size=1, max_size=4),
    st.sampled_from(",;"),
)
def test_what_the_csv_module_writes_reads_back(save, texts, separator):
    rows = [["text", "label"], *([text, "a"] for text in texts)]
    csv.writer(content := io.StringIO(), delimiter=separator).writerows(rows)
    assert read_documents(save(content.getvalue()))[0] == texts


def test_quotes_in_tsv(save):
    path = save('label\ttext\na\t"Hi" he said\nb\t"open\nc\tclose"\nd\t"two\nlines"\ne\tend\n')
    found = [(each.line, each.text) for each in iter_documents(path)]
    assert found == [
        (2, '"Hi" he said'),
        (3, '"open'),
        (4, 'close"'),
        (5, "two\nlines"),
        (7, "end"),
    ]


def test_a_long_cell(save):
    assert read_documents(save(f'text,label\n"{"a" * 200_000}",x\n'))[0] == ["a" * 200_000]


def test_half_a_surrogate_pair_is_replaced(save):
    assert read_documents(save('{"text": "a\\ud83d", "label": true}')) == (["a\ufffd"], ["true"])


def test_one_document_a_line_keeps_its_alignment(save):
    path = save("Owls hunt, at night\n\n[red] voles\n\n")
    assert read_documents(path, labelled=False)[0] == ["Owls hunt, at night", "", "[red] voles"]
    assert read_documents(save("text\na\n"), labelled=False)[0] == ["a"]
    assert read_documents(save("text\na\n"), labelled=False, format="lines")[0] == ["text", "a"]


def test_a_folder_for_each_class(tmp_path):
    files = {"b/1.txt": b"Voles\r\nhide\r\n", "a/2": b"two", "a/1": b"one", "a/.DS_Store": b"\0"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert read_documents(tmp_path) == (["one", "two", "Voles\nhide"], ["a", "a", "b"])
    assert read_documents(tmp_path / "a", labelled=False) == (["one", "two"], [])
    with pytest.raises(DataError, match="1: this file is in no class"):
        read_documents(tmp_path / "a")
    (tmp_path / "b/deeper").mkdir()
    with pytest.raises(DataError, match="deeper: found a folder"):
        read_documents(tmp_path)
    (tmp_path / "a/2").write_bytes(b"\ncaf\xe9")
    with pytest.raises(DataError, match="2:2: byte 0xE9"):
        read_documents(tmp_path)


@pytest.mark.parametrize(
    ("content", "line", "phrase"),
    [
        ('{"text": "a", "label": "b"}\n{"text": "a"\n', 2, "not JSON"),
        ('{"text": ' + "[" * 100_000, 1, "nesting"),
        ('[{"text": "a", "label": "b"}]', 1, "JSON array"),
        ('{"text": "a"}', 1, 'expected "label"'),
        ('{"text": null, "label": "b"}', 1, '"text" is null'),
        ('{"text": "a", "label": ["b", "c"]}', 1, '"label" is a list'),
        ("text,label\na,b\nc,d,e\n", 3, "found 3 columns where line 1 has 2"),
        ("text,label\na,\n", 2, 'the label ""'),
        ('text,label\n"a,b\nc,d\n', 2, "quote"),
        ("text,label\n,a\n", 1, "no text"),
        ("v1,v2\n" + "ham,Owls hunt\nham,Voles hide\nham,Go\n" * 5, 1, "may be a header"),
        ("Owls hunt\nVoles hide\n", 1, "no labelled documents"),
    ],
    ids=range(12),
)
def test_refusals(refuses, content, line, phrase):
    refuses(read_documents, content, line, phrase)


def test_newsgroups(corpora):
    texts, labels = read_documents(corpora / "newsgroups/test.jsonl.gz")
    assert (len(texts), len(set(labels))) == (7532, 20)
