import bz2
import errno
import gzip
import lzma
import os
import signal
import subprocess
import sys

import pytest

from distrolearn.base.errors import DataError
from distrolearn.base.output import atomic_output, check_output

pytestmark = pytest.mark.skipif(os.name != "posix", reason="links, modes and pipes are POSIX's")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


def test_an_input_is_refused_under_any_name(tmp_path, old):
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    for name in ("old", "soft", "hard", f"../{tmp_path.name}/old"):
        with pytest.raises(DataError, match="also an input"):
            check_output(tmp_path / name, inputs=["missing", old])
    check_output(tmp_path / "new", inputs=[old, "-", "ud:English-EWT"])
    assert sorted(os.listdir(tmp_path)) == ["hard", "old", "soft"]


def test_standard_input_can_be_the_output(old):
    code = f"from distrolearn.base.output import *; check_output({str(old)!r}, inputs=['-'])"
    with old.open() as file:
        done = subprocess.run([sys.executable, "-c", code], stdin=file, capture_output=True)
    assert b"also an input" in done.stderr


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("missing/new", "does not exist"),
        ("old/new", "does not exist"),
        ("loop", "cannot be written"),
        ("x" * 300, "cannot be written"),
    ],
    ids=range(6),
)
def test_paths_that_cannot_be_written(tmp_path, old, name, phrase):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(DataError, match=phrase):
        check_output(f"{tmp_path}/{name}")


def test_a_read_only_file_is_refused(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Modes do not bind root.
    with pytest.raises(DataError, match="read-only"):
        check_output(old)


def test_links_and_permissions_are_kept(tmp_path, old):
    old.chmod(0o640)
    (link := tmp_path / "link").symlink_to(old)
    with atomic_output(link) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o640)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
def test_a_fault_leaves_only_the_old_file(tmp_path, old, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)), atomic_output(old) as file:
        file.write(b"new")
    assert (os.listdir(tmp_path), old.read_bytes()) == (["old"], b"old")


def test_a_failed_rename_names_the_output_and_not_its_temporary_file(tmp_path):
    with pytest.raises(IsADirectoryError) as failure, atomic_output(tmp_path / "new"):
        (tmp_path / "new").mkdir()
    assert str(failure.value).endswith(f": '{tmp_path / 'new'}'")
    assert os.listdir(tmp_path) == ["new"]


def test_the_error_of_an_input_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"), atomic_output(tmp_path / "new"):
        (tmp_path / "missing").read_bytes()


def test_a_kill_leaves_the_old_file(old):
    code = f"""if True:
        import signal
        from distrolearn.base.output import atomic_output
        with atomic_output({str(old)!r}) as file:
            file.write(b"new" * 100_000)
            signal.raise_signal(signal.SIGKILL)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert old.read_bytes() == b"old"


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_output(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()
    check_output(os.devnull, inputs=[os.devnull])


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_compression_is_by_request_and_reproducible(tmp_path, monkeypatch, suffix, module):
    def written(name, **options):
        with atomic_output(tmp_path / f"{name}{suffix}", **options) as file:
            file.write(b"new")
        return (tmp_path / f"{name}{suffix}").read_bytes()

    first = written("a", compress=True)
    monkeypatch.setattr("time.time", lambda: 12345.0)
    assert written("b", compress=True) == first
    assert module.decompress(first) == written("c") == b"new"
