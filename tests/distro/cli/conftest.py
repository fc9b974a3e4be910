import io
import shutil
import sys
from types import SimpleNamespace

import pytest

from distrolearn.cli import main
from distrolearn.datasets.sample import sample_path


@pytest.fixture(scope="session")
def splits():
    """The text of a small training file and of a test file, in CoNLL-U."""
    blocks = sample_path().read_text("utf-8").strip().split("\n\n")
    sentences = [block + "\n\n" for block in blocks]
    return {"train": "".join(sentences[1::4]), "test": "".join(sentences[::12])}


@pytest.fixture
def run(folder, tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, among copies of the files in `folder`."""
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, text="", *, status=0):
        monkeypatch.setattr(sys, "argv", ["distrolearn", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        assert (1 if isinstance(code, str) else code) == status, (code, err)
        return SimpleNamespace(out=out, err=err, error=code)

    return run
