"""A tagger with context gives the same from a file as from lists, however the file is cut."""

import json
from itertools import islice, pairwise

import numpy as np
import pytest

from distrolearn import AtLeast, Tagger
from distrolearn.datasets import DataError, DataWarning, read_tagged
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.opening import Excerpt
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.tagger import TaggerAdapter
from distrolearn.scaling import predict_files

MARK = "-DOCSTART- O\n\n"


@pytest.fixture(scope="module")
def sentences(stories):
    """As a column file spells them. A name's mentions lie anywhere in 3,500 words."""
    X, y, _ = stories(100, seed=5)
    order = np.random.default_rng(0).permutation(len(X))
    return ["".join(map("{} {}\n".format, X[index], y[index])) + "\n" for index in order]


def written(tmp_path, sentences, marks=()):
    path = tmp_path / "text"
    path.write_text("".join(MARK * (at in marks) + own for at, own in enumerate(sentences)))
    return str(path)


def adapter_of(tagger, chunk_bytes, **flags):
    adapter = TaggerAdapter(tagger, ReadOptions(**flags))
    adapter.chunk_bytes = chunk_bytes
    return adapter


def best_paths(adapter, chunks):
    """Their scores show any change in the features, as tags would not."""
    lines = b"".join(map(adapter.predict, chunks)).splitlines()
    return [json.loads(line)["paths"][0]["score"] for line in lines]


@pytest.mark.parametrize("marks", [(), (700,), range(0, 800, 90)], ids=["none", "late", "many"])
def test_chunks_change_nothing(context_tagger, sentences, tmp_path, marks):
    path = written(tmp_path, sentences, marks)
    X, y, ids = read_tagged(path, document_ids=True)
    assert len(set(ids)) == len({0, *marks})
    expected = [best.score for (best,) in context_tagger.predict_paths(X, documents=ids)]
    for size in (700, 9000, 1 << 20):
        adapter = adapter_of(context_tagger, size, k_best=1)
        assert best_paths(adapter, adapter.chunks(path)) == pytest.approx(expected, abs=1e-3)
    report = adapter_of(context_tagger, 2000, jobs=3).evaluate(path)
    assert report["f1"] == pytest.approx(context_tagger.score(X, y, documents=ids))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_excerpts_and_skipped_sentences_change_nothing(
    context_tagger, sentences, tmp_path, monkeypatch, line_end
):
    monkeypatch.setattr("distrolearn.datasets.formats.tagged._MARGIN_BYTES", 1500)
    broken = [*sentences[:400], "-DOCSTART- O\ntoo many cells\n\n", *sentences[400:]]
    path = written(tmp_path, [own.replace("\n", line_end) for own in broken])
    with pytest.warns(DataWarning, match="skipped 1 broken"):
        X, _, ids = read_tagged(path, skip_bad=True, document_ids=True)
    assert ids == [0] * 400 + [1] * 400
    expected = [best.score for (best,) in context_tagger.predict_paths(X, documents=ids)]

    adapter = adapter_of(context_tagger, 2048, k_best=1, skip_bad=True)
    size = (tmp_path / "text").stat().st_size
    found = []
    skipped = 0
    first_line = 1
    for ends in pairwise([*range(0, size, 5000), size]):
        file = adapter.open(path)
        start, stop, lines = file.find_excerpt(*ends)
        if start < stop:
            file.narrow_to(Excerpt(start, stop, first_line, stop == size))
            found += best_paths(adapter, adapter.chunks_of(file))
            skipped += file.skipped.count
            first_line += lines
    assert found == pytest.approx(expected, abs=1e-3)
    assert skipped == 1


def test_one_huge_document_is_streamed(sentences, tmp_path):
    file = TaggedFile(written(tmp_path, sentences * 40), FileOptions(), size=4096)
    chunks = list(islice(file.chunks(reach=100), 30))
    assert sum(1 for _ in file._blocks) > 200  # Those that are still unread.
    for chunk in chunks[1:]:
        before, _, after = chunk.margins
        assert 100 <= before.size < 105
        assert 100 <= after.size < 105


def test_files_never_share_a_document(context_tagger, sentences, tmp_path):
    path = written(tmp_path, sentences[:30], marks=[20])
    text, _ = TaggerAdapter.read_corpus(Tagger(), [path, path], ReadOptions())
    assert np.bincount(text.documents).tolist() == [20, 10, 20, 10]

    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_text("Mr O\nZorbek O\nspoke O\n\nwe O\nlike O\nZorbek O\n")
    (tmp_path / "in/b").write_text("it O\nrained O\nin O\nZorbek O\n\nwe O\nlike O\nZorbek O\n")
    predict_files(context_tagger, tmp_path / "in", tmp_path / "out")
    assert [(tmp_path / "out" / name).read_text().split()[-1] for name in "ab"] == [
        "B-PER",
        "B-LOC",
    ]


def test_a_fault_in_a_margin_is_named_by_its_own_line(stories, sentences, tmp_path):
    tagger = Tagger(context="document", epochs=1, parts=[AtLeast("O", n=2)]).fit(*stories(4)[:2])
    line = "".join(sentences[:60]).count("\n") + 1
    for fault in ("one O\n\n", "too many cells\n\n"):
        path = written(tmp_path, [*sentences[:60], fault, *sentences[60:]])
        with pytest.raises(DataError, match=f"text:{line}:"):
            adapter_of(tagger, 700).evaluate(path)


def test_each_row_of_json_is_a_document(context_tagger, sentences, tmp_path):
    X, y = read_tagged(written(tmp_path, sentences[:100]))
    rows = [{"tokens": words, "ner_tags": tags} for words, tags in zip(X, y, strict=True)]
    (tmp_path / "rows").write_text("".join(json.dumps(row) + "\n" for row in rows))
    adapter = adapter_of(context_tagger, 700, k_best=1)
    alone = [best.score for (best,) in context_tagger.predict_paths(X, documents=range(len(X)))]
    found = best_paths(adapter, adapter.chunks(str(tmp_path / "rows")))
    assert found == pytest.approx(alone, abs=1e-3)
