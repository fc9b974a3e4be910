import errno
import os
import runpy
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import pytest

from distrolearn.base import kernel_cache
from distrolearn.base.compiling import kernel

SOURCE = """
from distrolearn.base.compiling import kernel

STEP = 1

@kernel
def successor(number):
    return number + STEP

@kernel
def left(pair):
    return pair.left
"""
Pair = namedtuple("Pair", "left right")


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    """A file of kernels, in a process that has said nothing and has no cache of its own."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "user_cache_dir", lambda *_, **__: tmp_path / "user")
    monkeypatch.setattr(kernel_cache._History, "lost", False)
    monkeypatch.setattr(kernel_cache._log, "propagate", True)
    path = tmp_path / "package/counting.py"
    path.parent.mkdir()
    path.write_text(SOURCE)
    return path


def imported(source, name="successor"):
    return runpy.run_path(str(source))[name]


def compiles(source, number=1):
    """Whether a fresh import has to compile. Its answer must be right either way."""
    successor = imported(source)
    assert successor(number) == number + 1
    return not successor.stats.cache_hits


def refuse_writes(monkeypatch, folder, number):
    """Modes would not stop root. As on a full disk, the file is made before the write fails."""
    write_bytes = Path.write_bytes

    def refusing(path, content):
        if path.is_relative_to(folder):
            path.touch()
            raise OSError(number, os.strerror(number))
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", refusing)


def test_each_signature_is_compiled_once(source):
    assert [compiles(source, number) for number in (1, 0.5, 1, 0.5)] == [True, True, False, False]


def test_a_damaged_file_is_replaced(source):
    compiles(source, 0.5)
    (other,) = source.parent.rglob("*.nbc")
    compiles(source)
    (entry,) = set(source.parent.rglob("*.nbc")) - {other}
    whole = entry.read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 4] ^= 1
    for damaged in (b"", whole[:-1], bytes(len(whole)), flipped, other.read_bytes()):
        entry.write_bytes(damaged)
        assert compiles(source)
        assert not compiles(source)


def test_an_upgrade_under_a_running_process_leaves_no_stale_code(source):
    old = imported(source)
    source.write_text(SOURCE.replace("STEP = 1", "STEP = 2"))
    assert old(1) == 2
    assert imported(source)(1) == 3
    assert len(list(source.parent.rglob("*.nbc"))) == 1


def test_another_compiler_or_setting_compiles_again(source, monkeypatch):
    compiles(source)
    monkeypatch.setattr(kernel_cache, "_VERSIONS", ("0.1",))
    assert compiles(source)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert compiles(source)


def test_the_order_of_a_named_tuples_fields_counts(source, monkeypatch):
    assert imported(source, "left")(Pair(left=1, right=2)) == 1
    monkeypatch.setitem(globals(), "Pair", namedtuple("Pair", "right left"))
    assert imported(source, "left")(Pair(left=1, right=2)) == 1


def test_closures_do_not_share_their_code():
    def adder(step):
        return kernel(lambda number: number + step)

    assert [adder(step)(1) for step in (1, 2)] == [2, 3]


def test_a_read_only_install_is_read_and_added_to_elsewhere(source, tmp_path, monkeypatch, caplog):
    compiles(source)
    refuse_writes(monkeypatch, source.parent, errno.EROFS)
    assert [compiles(source, number) for number in (1, 0.5, 0.5)] == [False, True, False]
    assert len(list((tmp_path / "user").rglob("*.nbc"))) == 1
    assert "cannot be saved" not in caplog.text


def test_a_chosen_folder_is_the_only_one_unless_it_cannot_be_written(source, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(source / "no folder"))
    assert [compiles(source), compiles(source)] == [True, False]
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    assert [compiles(source), compiles(source)] == [True, False]
    assert len(list((tmp_path / "chosen").rglob("*.nbc"))) == 1


def test_a_full_disk_gives_one_warning_and_leaves_nothing(source, tmp_path, monkeypatch, caplog):
    refuse_writes(monkeypatch, tmp_path, errno.ENOSPC)
    assert compiles(source)
    assert compiles(source)
    assert caplog.text.count("cannot be saved") == 1
    assert f"__pycache__: {os.strerror(errno.ENOSPC)}" in caplog.text
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [source]


COMMAND = """
from distrolearn.cli import main
from distrolearn.cli.app import app
from distrolearn.cli.printing import announce_compiling

@app.command()
def count():
    announce_compiling()
    print(successor(1))

main()
"""


def test_a_command_says_that_kernels_are_kept_only_if_they_are(source, tmp_path):
    source.write_text(SOURCE + COMMAND)

    folders = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"

    def log(cache):
        line = [sys.executable, source, "count"]
        environment = os.environ | dict.fromkeys(folders, str(cache))
        result = subprocess.run(line, env=environment, capture_output=True, text=True, check=True)
        assert result.stdout == "2\n"
        return result.stderr.splitlines()

    compiling, ending = log(tmp_path / "cache")
    assert compiling.startswith("Compiling")
    assert "are kept" in ending
    (source.parent / "__pycache__").touch()  # Now each of the three folders lies below a file.
    compiling, ending = log(source / "no folder")
    assert "cannot be saved" in ending
    assert "kept" not in compiling + ending
