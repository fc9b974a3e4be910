import subprocess
import sys

import pytest
from typer.main import get_command

from distrolearn.cli.app import app
from distrolearn.estimators import KINDS
from distrolearn.files.adapter import FileAdapter
from distrolearn.files.kinds import adapter_class, estimator_class, kind_of

COMMANDS = get_command(app).commands
TRAINING = COMMANDS["train"].commands


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_a_command_and_an_adapter(kind):
    subclass = type("Own", (estimator_class(kind),), {})
    assert kind_of(subclass()) == kind
    assert issubclass(adapter_class(kind), FileAdapter)
    assert kind in TRAINING


def test_each_command_that_makes_or_opens_a_model_takes_plugins():
    names = COMMANDS.keys() - {"train", "demo", "reproduce"}
    for command in [*TRAINING.values(), *(COMMANDS[name] for name in names)]:
        assert "plugin" in [parameter.name for parameter in command.params], command.name


def test_each_command_takes_quiet():
    for command in [*TRAINING.values(), *(COMMANDS[name] for name in COMMANDS.keys() - {"train"})]:
        assert "quiet" in [parameter.name for parameter in command.params], command.name


def test_help_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "distrolearn", "train", "tagger", "--help"]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    modules = {row.split("|")[-1].strip() for row in imports.splitlines()}
    assert "typer" in modules
    assert not modules & {"numba", "numpy", "scipy"}
