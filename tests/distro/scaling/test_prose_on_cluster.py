"""A pipeline on a cluster gives the outputs and the messages of a local run."""

import warnings
from pathlib import Path

import pytest

from distrolearn import Pipeline
from distrolearn.datasets.formats.raw_text import REACH
from distrolearn.files.pipeline import PipelineAdapter
from distrolearn.scaling import predict_files


@pytest.fixture
def model(prose_pipeline, monkeypatch):
    class Small(PipelineAdapter):
        chunk_bytes = text_chunk_bytes = REACH

    monkeypatch.setattr("distrolearn.files.pipeline.PipelineAdapter", Small)
    return Pipeline.from_stages(tokenizer=prose_pipeline.tokenizer_, tagger=prose_pipeline.tagger_)


def outcome(model, output, **options):
    said = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        written, _ = predict_files(model, "in", output, progress=said.append, **options)
    remarks = [line for line in said if "read as" in line]
    return [path.read_bytes() for path in written], remarks, [str(own.message) for own in caught]


@pytest.mark.parametrize("shared", [False, True])
def test_workers_share_out_even_one_long_line(model, prose, client, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/empty.txt").touch()
    Path("in/given.conllu").write_text(prose.to_conllu())
    line = prose.text.replace("\n", " ")
    Path("in/line.txt").write_text("A title\n\n" + line * (8 * REACH // len(line)))
    Path("in/list.txt").write_text("Owls\r\n" + "owls and " * (REACH // 2))

    expected = outcome(model, "local", lines=False)
    assert outcome(model, "remote", client=client, shared=shared) == expected
    assert len(expected[1]) == 4


@pytest.mark.parametrize("shared", [False, True])
def test_workers_warn_by_the_line(model, client, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/list.txt").write_text("Owls hunt.\r\n" * 12_000 + "owls and " * (REACH // 4))
    expected = outcome(model, "local", lines=True)
    assert outcome(model, "remote", lines=True, client=client, shared=shared) == expected
    assert expected[2][0].startswith("in/list.txt:12001: a sentence")
