"""Workers that read and write the files themselves give what a local run gives."""

import gzip
import os
import signal
import warnings
from pathlib import Path

import pytest

from distrolearn import Classifier, Parser, Tagger, load
from distrolearn.datasets import DataError
from distrolearn.files.parser import ParserAdapter
from distrolearn.files.tagger import TaggerAdapter
from distrolearn.scaling import predict_files

distributed = pytest.importorskip("distributed")
fsspec = pytest.importorskip("fsspec")

BROKEN = b"1\tOwls\t_\tNOUN\t_\t_\t0\troot\t_\n\n"  # Nine columns.


@pytest.fixture
def adapter(monkeypatch):
    """The tagger's, with chunks so small that the sample is cut. It travels to workers whole."""

    class Small(TaggerAdapter):
        chunk_bytes = 2048

    monkeypatch.setattr("distrolearn.files.tagger.TaggerAdapter", Small)
    return Small


@pytest.fixture
def inputs(tmp_path, monkeypatch, text, adapter):
    """A file to cut, and small ones of which some cannot be, by names that workers cannot find."""
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    sentences = [sentence + b"\n\n" for sentence in text.split(b"\n\n")]
    Path("in/a.conllu").write_bytes(sentences[0])
    Path("in/b.conllu.gz").write_bytes(gzip.compress(b"".join(sentences[:20])))
    Path("in/deep/utf16.conllu").write_bytes(sentences[1].decode().encode("utf-16"))
    Path("in/large.conllu").write_bytes(text)
    Path("in/z.conllu").write_bytes(sentences[2])
    return "in"


def contents(folder):
    """Of all files, hidden or not. A folder that is left behind shows as None."""
    found = Path(folder).rglob("*")
    return {
        path.relative_to(folder): path.read_bytes() if path.is_file() else None for path in found
    }


def outcome(folder, model, source, name, **options):
    """The files that a run leaves in a new folder, its warnings and its error."""
    os.mkdir(folder)
    message = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            predict_files(model, source, os.path.join(folder, name), **options)
        except DataError as error:
            message = str(error)
    return contents(folder), sorted(str(warning.message) for warning in caught), message


def as_locally(client, model, source, name="", **flags):
    local = outcome("local", model, source, name, **flags)
    assert outcome("remote", model, source, name, client=client, shared=True, **flags) == local
    return local


def test_a_folder_is_filled_and_then_skipped(client, model_file, inputs, adapter, monkeypatch):
    files, _, error = as_locally(client, model_file, inputs, confidence=True)
    assert (len(files), error) == (7, None)

    def refuse(path):
        raise AssertionError(f"the client reads {path}")

    monkeypatch.setattr("distrolearn.datasets.opening.open_binary", refuse)
    monkeypatch.setattr("distrolearn.scaling.files.checksum", refuse)
    Path("remote/large.conllu").write_text("spoiled")
    Path("remote/large.conllu").chmod(0o640)
    lines = []
    options = {"client": client, "progress": lines.append, "confidence": True}
    written, skipped = predict_files(model_file, inputs, "remote", **options)
    assert (written, len(skipped), len(lines)) == ([Path("remote/large.conllu")], 4, 5)
    assert written[0].read_bytes() == files[Path("large.conllu")]
    assert written[0].stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "flags"), [("out.gz", {}), ("out", {"k_best": 2}), ("out", {"keep": True})]
)
def test_a_file_is_cut(client, model_file, inputs, name, flags):
    files, _, error = as_locally(client, model_file, "in/large.conllu", name, **flags)
    assert (list(files), error) == ([Path(name)], None)


def test_a_parser_numbers_its_sentences_across_parts(client, corpus, inputs, monkeypatch):
    class Small(ParserAdapter):
        chunk_bytes = 512

    monkeypatch.setattr("distrolearn.files.parser.ParserAdapter", Small)
    (words, _), _ = corpus
    tree = [("NOUN", 2, "nsubj"), ("VERB", 0, "root")]
    parser = Parser(epochs=1).fit([["owls", "hunt"]], [tree])
    Path("text").write_text("".join(" ".join(sentence) + "\n" for sentence in words))
    files, _, _ = as_locally(client, parser, "text", "out")
    assert b"# sent_id = %d\n" % len(words) in files[Path("out")]


def test_files_that_are_not_tagged_text_go_whole_to_workers(client, inputs):
    classifier = Classifier().fit(["good fun", "bad and dull"] * 4, ["yes", "no"] * 4)
    Path("texts").mkdir()
    for count in (1, 2, 3000):
        Path(f"texts/{count}.txt").write_text("so good\nso dull\n" * count)
    files, _, error = as_locally(client, classifier, "texts")
    assert (files[Path("3000.txt")].count(b"yes"), error) == (3000, None)


@pytest.mark.parametrize("fault", [BROKEN, b"\0", b"\xff"])
def test_an_error_names_its_true_line_and_stops_the_outputs(
    client, model_file, inputs, text, fault
):
    Path("in/large.conllu").write_bytes(text + fault + text + BROKEN)
    files, _, error = as_locally(client, model_file, inputs)
    assert error.startswith(f"in/large.conllu:{len(text.splitlines()) + 1}: ")
    assert Path("b.conllu.gz") in files
    assert Path("z.conllu") not in files


def test_skipped_sentences_are_counted_across_parts(client, model_file, inputs, text):
    Path("in/large.conllu").write_bytes((text + BROKEN) * 3)
    _, (warning,), _ = as_locally(client, model_file, "in/large.conllu", "out", skip_bad=True)
    assert warning.startswith("in/large.conllu: skipped 3 broken sentences; line ")


@pytest.mark.parametrize("victim", ["predict", "joined"])
def test_a_killed_worker_changes_no_byte(client, model_file, inputs, adapter, tmp_path, victim):
    here = os.getpid()
    killed = tmp_path / "killed"

    def die_once():
        if os.getpid() != here and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def predict(self, chunk):
        if chunk.first_line > 1000:
            die_once()
        return TaggerAdapter.predict(self, chunk)

    def joined(self, outputs):
        for number, output in enumerate(outputs):
            if number == 20:
                die_once()
            yield output

    setattr(adapter, victim, {"predict": predict, "joined": joined}[victim])
    as_locally(client, model_file, inputs)
    assert killed.exists()
    client.wait_for_workers(2, timeout=120)


def test_an_input_that_changes_is_not_mixed_with_itself(client, model_file, inputs, adapter, text):
    here = os.getpid()
    path = Path("in/large.conllu").absolute()
    changed = text.replace(b"the", b"teh")

    def predict(self, chunk):
        if os.getpid() != here and chunk.first_line > 1000 and path.read_bytes() != changed:
            before = path.stat()
            with open(path, "r+b") as file:
                file.write(changed)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return TaggerAdapter.predict(self, chunk)

    adapter.predict = predict
    lines = []
    remote = outcome("remote", model_file, inputs, "", client=client, progress=lines.append)
    assert remote == outcome("local", model_file, inputs, "")
    assert sum("finds another file" in line for line in lines) == 1


@pytest.fixture
def memory():
    """A store that each process has one of, as machines have their own disks."""
    system = fsspec.filesystem("memory")
    yield system
    system.store.clear()
    system.pseudo_dirs[:] = [""]


def test_workers_that_see_other_files_get_the_text_from_the_client(
    client, model_file, inputs, text, memory
):
    predict_files(model_file, "in/large.conllu", "local")
    memory.pipe("/text", text)
    client.run(lambda: fsspec.filesystem("memory").pipe("/text", text.replace(b"the", b"teh")))
    lines = []
    predict_files(model_file, "memory://text", "remote", client=client, progress=lines.append)
    predict_files(
        model_file, "in/large.conllu", "memory://out", client=client, progress=lines.append
    )
    assert Path("remote").read_bytes() == memory.cat("/out") == Path("local").read_bytes()
    assert "finds another file at memory://text" in lines[0]
    assert "does not see memory://.distrolearn-" in lines[1]
    assert memory.find("/") == ["/out", "/text"]

    with pytest.raises(ValueError, match="finds another file"):
        predict_files(model_file, "memory://text", "refused", client=client, shared=True)
    assert sorted(os.listdir()) == ["in", "local", "remote"]


def test_a_lone_file_that_cannot_be_cut_is_still_shared_out(client, model_file, inputs, text):
    Path("text.gz").write_bytes(gzip.compress(text))
    lines = []
    predict_files(model_file, "text.gz", "remote.txt", client=client, progress=lines.append)
    assert "text.gz is too much for one worker" in lines[0]
    files, _, _ = as_locally(client, model_file, "text.gz", "out")
    assert files[Path("out")] == Path("remote.txt").read_bytes()


def test_urls_are_read_and_written_by_workers_and_without_them(model_file, inputs, memory):
    model = load(model_file)
    predict_files(model, inputs, "local")
    expected = {f"/{name}": data for name, data in contents("local").items() if data is not None}
    memory.put("in", "/in", recursive=True)
    memory.pipe("/in/.hidden/file", b"\0")

    def outputs(folder):
        return {path.removeprefix(folder): memory.cat(path) for path in memory.find(folder)}

    options = {"processes": False, "dashboard_address": None, "threads_per_worker": 2}
    options["protocol"] = "tcp://"
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as threads,
    ):
        written, _ = predict_files(
            model, "memory://in", "memory://far", client=threads, shared=True
        )
    assert written[0] == "memory://far/a.conllu"
    assert outputs("/far") == expected
    assert predict_files(model, "memory://in", "memory://far").skipped == written
    for _ in range(2):  # The second run does not take the first one's outputs for inputs.
        predict_files(model, "memory://in", "memory://in/near")
    assert outputs("/in/near") == expected


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("memory://a", "memory:///a", "also an input"),
        ("memory://a", "memory://", "also an input"),
        ("memory://absent", "out", "No such file or directory: 'memory://absent'"),
        ("memory://absent", "out/", "No such file or directory: 'memory://absent'"),
        ("memory://a", "nonsense://out", "cannot be opened: Protocol not known"),
        ("memory://broken", "memory://a", r"memory://broken:\d+: expected 10"),
    ],
)
def test_a_url_that_fails_loses_nothing(model_file, inputs, text, memory, source, output, message):
    files = {"/a": text, "/broken": text + BROKEN}
    memory.pipe(files)
    with pytest.raises((ValueError, OSError), match=message):
        predict_files(model_file, source, output)
    assert memory.cat(memory.find("/")) == files


def test_the_command_takes_urls_and_the_flag(client, model_file, inputs, command):
    source = f"file://{os.getcwd()}/in/large.conllu"
    remotely = "--scheduler", client.scheduler.address
    _, expected, _ = command("predict", model_file, source)
    for flag in ("--shared", "--no-shared"):
        output = f"file://{os.getcwd()}/out{flag}/"
        assert command("predict", model_file, source, "-o", output, flag, *remotely)[0] == 0
        assert Path(f"out{flag}/large.conllu").read_bytes() == expected
    assert "(--output)" in command("predict", model_file, source, "--shared", *remotely)[0]
    assert "(--scheduler)" in command("predict", model_file, source, "--shared")[0]


def test_worker_processes_cut_and_join_behind_a_url(client, model_file, inputs):
    """A chained URL is not turned into a path, so all of it goes through fsspec."""
    predict_files(model_file, inputs, "local")
    source, output = (f"dir://{name}::file://{os.getcwd()}" for name in ("in", "remote"))
    written, _ = predict_files(model_file, source, output, client=client, shared=True)
    assert contents("remote") == contents("local")
    assert predict_files(model_file, source, output, client=client, shared=True).skipped == written


def test_workers_read_the_context_beyond_their_excerpts(client, corpus, inputs):
    tagger = Tagger(context="document", epochs=2).fit(*corpus[0])
    files, _, error = as_locally(client, tagger, "in/large.conllu", "out", confidence=True)
    assert (len(files), error) == (1, None)
