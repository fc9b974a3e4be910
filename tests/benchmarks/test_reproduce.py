import json

from typer.testing import CliRunner

from distrolearn.benchmarks import distro_experiments, reproduce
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
