import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.datasets import DataError, read_vectors


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "file"

    def read(data):
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_vectors(path)

    return read


@pytest.mark.parametrize("word", ["owl", "1990", "1.5", ". . .", "New York", "a\xa0b", "\xa0", "#"])
@pytest.mark.parametrize(
    "layout",
    [
        "the 1 -2.5\n{} 3e-1 4\n",
        "2 2\nthe 1 -2.5 \n{} 3e-1 4 \n",
        "2000000 2\nthe 1 -2.5\n{} 3e-1 4\n",  # Cut with `head`.
        "\ufeff2 2\r\nthe\t1\t-2.5\r\n\r\n{}\t3e-1\t4",
    ],
)
def test_glove_and_word2vec(read, word, layout):
    text = layout.format(word)
    for data in (text, gzip.compress(text.encode())):
        words, vectors = read(data)
        assert words == ["the", word]
        np.testing.assert_array_equal(vectors, np.float32([[1, -2.5], [0.3, 4]]), strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", ":1: the file has no vectors"),
        ("a 1 2\nb 1\n", ":2: found 1 numbers"),
        ("a 1 2\nb 0.5 2 3\n", ":2: found 3 numbers"),
        ("a 1 2\nb 1 x\n", ":2: found 0 numbers"),
        ("a 1 2\nb 1 nan\n", ":2: .* not finite"),
        ("a 1 2\nb 1 1e99\n", ":2: .* not finite"),
        ("1 2\na 1 2\nb 1 2\n", ":3: found 2 words, but the header says 1"),
        ("3 2\n", ":1: the file has no vectors"),
        ("3 2\na 1 2\nb 1", ":3: found 1 numbers"),
        ("just words\n", ":1: found 0 numbers"),
        (b"1 2\na " + np.ones(2, np.float32).tobytes(), ":2: .* binary"),
    ],
)
def test_a_broken_file_names_its_line(read, data, message):
    with pytest.raises(DataError, match=message):
        read(data)


@given(st.text("a 1.9\n\t\xa0-e", max_size=30) | st.binary(max_size=30))
def test_any_bytes_give_vectors_or_our_own_error(read, data):
    try:
        words, vectors = read(data)
    except DataError:
        return
    assert len(words) == len(vectors)
    assert np.isfinite(vectors).all()
