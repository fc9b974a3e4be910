"""A pipeline on a cluster gives the outputs and the messages of a local run."""

import warnings
from pathlib import Path

import pytest

from distrolearn.datasets.formats.raw_text import REACH
from distrolearn.files.pipeline import PipelineAdapter
from distrolearn.scaling import predict_files


@pytest.fixture
def model(prose_pipeline, monkeypatch):
    class Small(PipelineAdapter):
        chunk_bytes = text_chunk_bytes = REACH

    monkeypatch.setattr("distrolearn.files.pipeline.PipelineAdapter", Small)
    return prose_pipeline.tokenizer_


def outcome(model, output, **options):
    said = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        written, _ = predict_files(model, "in", output, progress=said.append, **options)
    remarks = [line for line in said if "read as" in line]
    return [path.read_bytes() for path in written], remarks, [str(own.message) for own in caught]


def test_workers_share_out_even_one_long_line(model, prose, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/empty.txt").touch()
    line = prose.text.replace("\n", " ")
    last_line = "owls" * (REACH // 4)
    Path("in/long.txt").write_text(f"A title\r\n{line * (8 * REACH // len(line))}\r\n\n{last_line}")

    outputs, remarks, warned = outcome(model, "local")
    assert len(remarks) == 2
    assert warned == ["in/long.txt:4: a sentence of thousands of characters was split"]
    for shared in (False, True):
        assert outcome(model, f"{shared}", client=client, shared=shared) == (
            outputs,
            remarks,
            warned,
        )
