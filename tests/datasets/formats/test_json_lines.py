import gzip

import pytest

from distrolearn.datasets import DataError, read_json_lines


def test_each_line_that_is_not_blank_is_an_object(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"a": [1, 2]}\n \n{"b": "x\u2028y"}', encoding="utf-8")
    assert read_json_lines(path) == [{"a": [1, 2]}, {"b": "x\u2028y"}]


def test_a_compressed_file_from_windows_reads_the_same(tmp_path):
    path = tmp_path / "rows.jsonl.gz"
    path.write_bytes(gzip.compress('{"a": "café"}\r\n{}\r\n'.encode("utf-8-sig")))
    assert read_json_lines(path) == [{"a": "café"}, {}]


@pytest.mark.parametrize(
    ("line", "cause"), [('{"a": ', "not JSON"), ("[{}]", "a JSON array"), ("7", "bare JSON value")]
)
def test_a_broken_line_is_named(tmp_path, line, cause):
    path = tmp_path / "rows.jsonl"
    path.write_text(f"{{}}\n{line}\n")
    with pytest.raises(DataError, match=f"rows.jsonl:2: .*{cause}"):
        read_json_lines(path)


def test_an_empty_file_is_refused(refuses):
    refuses(read_json_lines, "\n", 1, "empty")
