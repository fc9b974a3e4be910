import inspect
import json

import pytest
from typer.testing import CliRunner

from distrolearn.benchmarks import contents, distro_experiments, reproduce
from distrolearn.cli.app import app


def run(*arguments, **options):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)], **options)


def test_a_missing_corpus_is_skipped_unless_it_was_named(tmp_path, monkeypatch):
    experiments = {"english": distro_experiments.english, "built-in": lambda data: {"ran": True}}
    monkeypatch.setattr(reproduce, "EXPERIMENTS", experiments)
    reports = json.loads(run("--json", env={"DISTROLEARN_DATA": ""}).stdout)
    assert "--data" in reports["english"]["skipped"]
    assert reports["built-in"] == {"ran": True}
    assert "ptb_sample/train.*" in str(run("english", "--data", tmp_path).exception)
    assert "choose english, built-in" in str(run("french").exception)
    assert "no such folder" in str(run("--data", tmp_path / "none").exception)


def test_help_names_every_experiment():
    assert list(contents.EXPERIMENTS) == list(reproduce.EXPERIMENTS)
    text = run("--help").stdout
    assert all(f"  {name}  " in text for name in reproduce.EXPERIMENTS)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_an_experiment_is_printed_before_the_next_begins(flags, monkeypatch):
    def fail(data):
        raise ValueError("stopped")

    experiments = {"first": lambda data: {"found": "owls"}, "second": fail}
    monkeypatch.setattr(reproduce, "EXPERIMENTS", experiments)
    result = run(*flags, env={"DISTROLEARN_DATA": ""})
    assert "owls" in result.stdout
    assert str(result.exception) == "stopped"


@pytest.mark.parametrize("name", reproduce.EXPERIMENTS)
def test_each_experiment_takes_its_quick_settings(name, monkeypatch):
    signature = inspect.signature(reproduce.EXPERIMENTS[name])
    monkeypatch.setitem(
        reproduce.EXPERIMENTS, name, lambda data, **own: {"got": signature.bind(data, **own).kwargs}
    )
    ((_, report),) = reproduce.reproduce([name], quick=True)
    assert "neither confirm" in report["note"]
    assert report["got"]
