import gzip
import json
import os
from pathlib import Path

import pytest

from distrolearn import Tagger, load
from distrolearn.datasets import DataError
from distrolearn.scaling import predict_files
from distrolearn.scaling.folders import LEDGER

BROKEN = b"1\tOwls\t_\tNOUN\t_\t_\t0\troot\t_\n\n"  # Nine columns.


@pytest.fixture
def folder(tmp_path, monkeypatch, text):
    """The working folder, with three different inputs under in/."""
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    sentences = [each + b"\n\n" for each in text.split(b"\n\n")[200:]]  # Not trained on.
    Path("in/a.conllu").write_bytes(b"".join(sentences[:20]))
    Path("in/b.conllu.gz").write_bytes(gzip.compress(b"".join(sentences[20:40])))
    Path("in/deep/a.conllu").write_bytes(b"".join(sentences[40:60]))
    Path("in/.hidden").write_bytes(b"\0")
    return ["a.conllu", "b.conllu.gz", "deep/a.conllu"]


def names(paths):
    return [path.relative_to("out").as_posix() for path in paths]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_folder_gives_what_each_file_gives_alone(model_file, folder, jobs):
    written, skipped = predict_files(model_file, "in", "out", n_jobs=jobs)
    assert (names(written), skipped) == (folder, [])
    for name in folder:
        alone = Path("alone" + Path(name).suffix)
        assert predict_files(load(model_file), Path("in", name), alone).written == [alone]
        assert Path("out", name).read_bytes() == alone.read_bytes()
        assert alone.read_bytes() != Path("in", name).read_bytes()
    assert gzip.decompress(Path("out/b.conllu.gz").read_bytes()).startswith(b"#")


def test_a_rerun_skips_only_what_is_still_right(model_file, folder, corpus):
    def rerun(model=model_file, **flags):
        written, skipped = predict_files(model, "in", "out", **flags)
        assert sorted(names(written + skipped)) == folder
        return names(written)

    assert rerun() == folder
    assert rerun(load(model_file), n_jobs=2) == []
    source, before = Path("in/a.conllu"), os.stat("in/a.conllu")
    source.write_bytes(source.read_bytes().replace(b"the", b"teh"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))  # The same size and time.
    assert rerun() == ["a.conllu"]
    Path("out/b.conllu.gz").unlink()
    Path("out/deep/a.conllu").write_bytes(Path("out/deep/a.conllu").read_bytes()[:-9])
    with open(Path("out", LEDGER), "a") as ledger:
        ledger.write('[]\n{"name": "a.con')
    assert rerun() == folder[1:]
    assert rerun() == []
    assert rerun(confidence=True) == folder
    assert rerun(Tagger(epochs=1).fit(*corpus[1])) == folder
    assert rerun() == folder


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("ending", [BROKEN, b"\0"], ids=["in a chunk", "in reading"])
def test_a_broken_file_keeps_earlier_outputs_and_its_own_old_one(model_file, folder, jobs, ending):
    Path("out/deep").mkdir(parents=True)
    Path("out/deep/a.conllu").write_text("old")
    with open("in/deep/a.conllu", "ab") as file:
        file.write(ending)
    with pytest.raises(DataError, match=r"in/deep/a\.conllu:\d+: "):
        predict_files(model_file, "in", "out", n_jobs=jobs)
    assert [path.read_text() for path in Path("out/deep").iterdir()] == ["old"]
    Path("in/deep/a.conllu").unlink()
    assert names(predict_files(model_file, "in", "out").skipped) == folder[:2]


@pytest.mark.parametrize(
    ("files", "output", "message"),
    [
        (["in/a.conllu", "in/deep/a.conllu"], "out", "both be written to out/a.conllu"),
        (["in", "deep"], "out", "both be written to out/deep;"),
        (["in"], "in", "also an input"),
        (["in/a.conllu"], "in", "also an input"),
        (["in/a.conllu"], "in/a.conllu", "also an input"),
        (["in"], "deep", "must be a folder"),
        (["in"], "-", "need an output folder"),
        (["-"], "out/", "a stream needs an output file"),
        (["empty"], "out", "holds no files"),
        (["in", "missing"], "out", "No such file"),
        ([], "out", "no inputs"),
    ],
)
def test_what_would_lose_a_file_is_refused_first(model_file, folder, files, output, message):
    Path("deep").write_text("Owls hunt .\n")
    Path("empty").mkdir()
    with pytest.raises((ValueError, OSError), match=message):
        predict_files(model_file, files, output)
    assert not Path("out").exists()


def test_neither_the_output_folder_nor_a_loop_of_links_is_read(model_file, folder):
    Path("in/deep/up").symlink_to("..")
    assert len(predict_files(model_file, "in", "in/out").written) == 3
    assert [len(each) for each in predict_files(model_file, "in", "in/out")] == [0, 3]


def test_the_command_says_what_it_skips(model_file, folder, command):
    code, alone, _ = command("predict", model_file, "in/a.conllu", "-o", "-")
    assert not code
    assert not Path("-").exists()
    command("predict", model_file, "in/a.conllu", "-o", "out/")
    code, _, said = command("predict", model_file, "in/a.conllu", "in/b.conllu.gz", "-o", "out")
    assert (code, said) == (0, "Skipped out/a.conllu: it is finished.\nWrote out/b.conllu.gz.\n")
    assert Path("out/a.conllu").read_bytes() == alone


def test_evaluate_draws_the_confusions(model_file, folder, command):
    pytest.importorskip("matplotlib")
    arguments = "evaluate", model_file, "in/a.conllu", "--json"
    code, report, _ = command(*arguments, "--plot", "errors.svg")
    assert (code, json.loads(report)) == (0, json.loads(command(*arguments)[1]))
    assert "NOUN" in Path("errors.svg").read_text()
    assert "also an input" in command(*arguments, "--plot", "in/a.conllu")[0]


def test_without_dask_only_the_cluster_is_refused(model_file, folder, python):
    code = """if True:
        import sys
        sys.modules["distributed"] = sys.modules["dask"] = None
        from distrolearn.cli import main
        from distrolearn.scaling import predict_files
        predict_files(sys.argv[2], "in", "out")
        main()"""
    result = python(code, "predict", model_file, "--scheduler", "unused")
    assert Path("out/a.conllu").exists()
    assert result.stderr.startswith(b'error: work on a cluster needs the "cluster" extra')
    assert result.stderr.count(b"\n") == 1
