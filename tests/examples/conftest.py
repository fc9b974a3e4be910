import json
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys):
    """`run_example("letters", folder)` runs that script, and returns its last line as JSON.

    It runs in this process, where the kernels are already loaded.
    """

    def run(name, folder):
        script = str(EXAMPLES / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, str(folder)])
        runpy.run_path(script, run_name="__main__")
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    return run
