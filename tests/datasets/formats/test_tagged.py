import gzip
import json
from itertools import chain
from pathlib import Path

import conllu
import pytest

from distrolearn.datasets import DataError, read_tagged
from distrolearn.datasets.formats import cutting, word_finding
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.tagged import TaggedFile, iter_labelled, read_chunks

CASES = Path(__file__).parents[1] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
CAUSES = {
    "label_column_blank.conllu": 'xpos is "_" .* --label .*upos',
    "nine_columns.conllu": "expected 10 tab-separated columns, found 9",
    "tabs_became_spaces.conllu": "no tabs .* 10 separated by spaces",
    "latin1_read_as_utf8.txt": "0xF1 is not valid UTF-8.*--encoding latin-1",
    "ragged_columns.txt": "found 2 columns where line 1 has 3",
    "word_without_tag.txt": r'token 2 \("also"\) has no /TAG',
}


def row(number, word, upos="X", feats="_", misc="_"):
    return f"{number}\t{word}\t_\t{upos}\t_\t{feats}\t_\t_\t_\t{misc}\n"


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_cases(unlabelled, name, forced):
    case, path = EXPECTED[name], CASES / name
    options = {"format": case["format"] if forced else None, **case.get("options", {})}
    if "error" in case:
        with pytest.raises(DataError, match=f"{name}:{case['error']['line']}: .*{CAUSES[name]}"):
            read_tagged(path, label=case.get("label"), **options)
        return
    words, labels = read_tagged(path, label=case.get("label"), **options)
    assert words == [[word for word, _ in sentence] for sentence in case["sentences"]]
    assert labels == [[label for _, label in sentence] for sentence in case["sentences"]]
    assert unlabelled(path, **options) == (case["format"], words)
    written = b"".join(chunk.parse().write({}) for chunk in read_chunks(path, **options))
    assert written == path.read_bytes()


def test_quotes_in_tables(save):
    content = 'sid,word,tag\n1,",",A\n1,"""",B\n1,",C\n'
    assert read_tagged(save(content))[0] == [[",", '"', '"']]
    assert read_tagged(save('sid\tword\ttag\n1\t"\t"\n')) == ([['"']], [['"']])


def test_words_keep_their_spaces_and_their_spelling(save):
    content = "xe đạp\tN\ncafe\u0301\tN\ncafé\tN\n"
    assert read_tagged(save(content))[0] == [["xe đạp", "cafe\u0301", "café"]]


@pytest.mark.parametrize(
    ("content", "line", "phrase"),
    [
        (row(1, "a") + row(2, "b") + row(1, "c"), 3, "ids restart"),
        (row(1, "a") + row(3, "b"), 2, 'found word id "3", expected 2'),
        (row(1, "a") + "\n" + row(2, "b"), 3, "expected 1"),
        (row(1, "a") + row("\x1b", "b"), 2, '"\\x1b"'),
        (row(1, "a") + row(2, ""), 2, "column 2 is empty"),
        (row(1, "a").replace("\t_\n", "\n"), 1, "found 9"),
        ("# text = nothing\n", 1, "no words"),
        ("# global.columns = ID UPOS\n1\tX\n", 1, "no FORM"),
        ("a\nb\tX\nc\tX\n", 1, "found 1 column where line 2 has 2"),
        ("a\tX\nb X\nc\tX\n", 2, "no tabs"),
        ("a\tX\n\n#tag X\nc\tX\n", 3, "no tabs"),
        ("a\tX\n\n#tag\nc\tX\n", 3, "found 1 column"),
        ("a N X\n\n# CD\nc N X\n", 3, "found 2 columns"),
        ("a _\nb _\n", 1, '"_" (unspecified)'),
        ("Owls\nhunt\n", 1, "without labels"),
        ("Owls hunt voles at night .\n", 1, "without labels"),
        ("a/X c/X b/\n", 1, "token 3"),
        ('{"text": "Owls hunt", "label": "bird"}\n', 1, "classifier"),
        ("sid,word,tag\n1,a,X\n1,,,X\n", 3, "found 4 columns where line 1 has 3"),
        ("sid,word,tag\n1,a,X\n1,b,\n", 3, "column 3 is empty"),
        ("sid,word\n1,a\n", 1, "no column"),
        ("sid,pos,tag\n1,NN,O\n1,VB,O\n", 1, "a column named word"),
        ("((a b) c)\n", 1, "bracketed trees"),
        (row(1, "a") * 3, 2, "ids restart"),
        (row(1, "a") + "\n\ufeff" + row(1, "b"), 3, "byte order mark"),
    ],
)
def test_refusals(refuses, content, line, phrase):
    refuses(read_tagged, content, line, phrase)


@pytest.mark.parametrize("shift", range(8))
@pytest.mark.parametrize(
    "broken", [b"\xe2\x82", b"\xac", b"\xed\xa0\x80", b"\xc3x" + b"y" * 16 + b"\xa9"]
)
def test_bad_bytes_far_into_a_file(refuses, shift, broken):
    good = "€ X\n\n".encode() * 1500
    refuses(read_tagged, good + b"a" * shift + broken + b" X\n", 3001, "not valid UTF-8")


def test_labels_and_inputs(save, refuses):
    content = row(1, "a", "NOUN", "Case=Ine|Number=Sing", "XNE=1|NE=b=c") + row(2, "b", "ADV")
    path = save(content)
    assert read_tagged(path, label="upos+feats")[1] == [["NOUN|Case=Ine|Number=Sing", "ADV"]]
    assert read_tagged(path, label="misc:NE")[1] == [["b=c", "_"]]
    assert read_tagged(path, label=6) == read_tagged(path, label="FEATS")
    for inputs in ("4, lemma", [4, "lemma"]):
        tokens, _ = read_tagged(path, label="feats", inputs=inputs)
        assert tokens == [[("a", "NOUN", "_"), ("b", "ADV", "_")]]
    for label in (0, 11, "ner", "misc:", "upos+ner"):
        refuses(read_tagged, content, 1, "no column", label=label)
    refuses(read_tagged, content, 1, "unspecified", label="misc:ne")
    refuses(read_tagged, content, 1, "also the word", label=2)
    refuses(read_tagged, content, 1, "one of --inputs", inputs=4)


def test_packed_columns(save):
    content = "a _\n\n" * 300_000 + "é X\nb _\n"  # The only label is in the second chunk.
    chunks, columns = zip(
        *iter_labelled(TaggedFile(save(content), FileOptions()), "2"), strict=True
    )
    words = b"".join(chunk.column("word") for chunk in chunks)
    labels = b"".join(columns)
    assert len(chunks) == 2
    assert [length for chunk in chunks for length in chunk.lengths] == [1] * 300_000 + [2]
    assert words == ("a\0" * 300_000 + "é\0b\0").encode()
    assert labels == b"_\0" * 300_000 + b"X\0_\0"


@pytest.mark.parametrize("word", ["a X\n", "a/X "])
def test_sentence_limit(save, refuses, monkeypatch, word):
    assert len(read_tagged(save(word * 100_000))[0][0]) == 100_000
    monkeypatch.setattr(word_finding, "MAX_SENTENCE_WORDS", 1000)
    refuses(read_tagged, f"{word.strip()}\n\n{word * 1001}", 3, "limit of 1,000 words")


def test_a_sentence_without_end_is_refused_before_it_is_all_read(save, monkeypatch):
    monkeypatch.setattr(cutting, "MAX_SENTENCE_WORDS", 1000)
    with pytest.raises(DataError, match=r":3: .* blank line"):
        list(read_chunks(save("a X\n\n" + "a X\n" * 30_000 + "\0"), size=4096))


def test_corpora_round_trip_and_agree_with_other_readers(corpora):
    paths = [*corpora.glob("*/*.conll*.gz"), *corpora.glob("*/*.txt.gz")]
    assert paths
    for path in paths:
        data, encoding = gzip.decompress(path.read_bytes()), "utf-8"
        if "basque" in path.parent.name:
            encoding = "latin-1"
        chunks = list(read_chunks(path, encoding=encoding))
        assert b"".join(chunk.parse().write({}) for chunk in chunks) == data
        if not chunks[0].layout.is_conll:
            # Bytes, since `str.split` would cut the Dutch words that hold a no-break space.
            rows = [list(map(bytes.decode, line.split())) for line in data.splitlines()]
            rows = [cells for cells in rows if cells and cells[0] != "-DOCSTART-"]
            words, labels = (list(chain(*sentences)) for sentences in read_tagged(path))
            assert (words, labels) == ([cells[0] for cells in rows], [cells[-1] for cells in rows])
        elif path.name == "test.conllu.gz":
            oracle = [
                each.filter(id=lambda id: type(id) is int) for each in conllu.parse(data.decode())
            ]
            expected = [
                [[word[key] for word in each] for each in oracle] for key in ("form", "upos")
            ]
            assert list(read_tagged(path)) == expected
