"""Rows of tokens and tags, as Hugging Face data has them."""

import json

import pytest

from distrolearn.datasets import DataError, DataWarning, read_tagged

ROWS = [
    {"id": "0", "tokens": ["Ann", "left"], "ner_tags": [1, 0], "pos_tags": ["N", "V"]},
    {"id": "1", "tokens": [], "ner_tags": [], "pos_tags": []},
    {"id": "2", "tokens": ["New York", "é"], "ner_tags": [3, 0], "pos_tags": ["N", None]},
]
WORDS = [["Ann", "left"], ["New York", "é"]]
TAGS = [["1", "0"], ["3", "0"]]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "a.jsonl").write_bytes(content.encode())
        return read_tagged(tmp_path / "a.jsonl", **options)

    return read


def test_entity_tags_are_the_default_and_any_list_can_be_named(read):
    assert read(lines(*ROWS)) == (WORDS, TAGS)
    assert read("\ufeff" + lines(*ROWS).replace("\n", "\r\n\r\n").strip()) == (WORDS, TAGS)
    assert read(lines(*ROWS), label="pos_tags")[1] == [["N", "V"], ["N", "_"]]
    assert read(lines(*ROWS), inputs="pos_tags")[0][0] == [("Ann", "N"), ("left", "V")]
    assert read(lines({"Forms": ["Ann"], "upos": ["X"]}), word="Forms") == ([["Ann"]], [["X"]])


def test_each_row_is_a_document(read):
    assert read(lines(*ROWS), documents=True) == (WORDS, TAGS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"tokens": ["a", "b"], "ner_tags": [0]}', '"ner_tags" needs a list with a value'),
        ('{"tokens": ["a", ""], "ner_tags": [0, 0]}', '"tokens" needs .* no empty string'),
        ('{"tokens": "a b", "ner_tags": [0, 0]}', "no list of words"),
        ('{"tokens": ["a"', "not JSON"),
    ],
)
def test_a_broken_row_is_refused_or_skipped(read, row, cause):
    with pytest.raises(DataError, match=f"a.jsonl:4: .*{cause}.*--skip-bad"):
        read(lines(*ROWS) + row)
    with pytest.warns(DataWarning, match="skipped 1 broken sentence; line 4"):
        assert read(lines(*ROWS) + row, skip_bad=True) == (WORDS, TAGS)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (lines({"text": "Ann", "label": [[0, 3, "PER"]]}), "train pipeline"),
        (lines({"text": "Ann", "tokens": [{"text": "Ann"}], "answer": "accept"}), "train pipeline"),
        (json.dumps([{"data": {"text": "Ann"}}], indent=2), "train pipeline"),
        (lines({"text": "Ann", "label": "news"}), "train classifier"),
        (lines({"tokens": ["Ann"]}), 'no list that is as long as "tokens"'),
        (json.dumps(ROWS), "jq -c"),
    ],
)
def test_other_json_is_sent_where_it_belongs(read, content, advice):
    with pytest.raises(DataError, match=f"a.jsonl:1: .*{advice}"):
        read(content)


def test_a_whole_number_with_a_point_is_the_same_tag(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"tokens": ["Ann", "left", "Oslo"], "ner_tags": [1.0, 0.0, 1]}\n')
    assert read_tagged(path)[1] == [["1", "0", "1"]]
