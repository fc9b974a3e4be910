import re

from typer.testing import CliRunner

from distrolearn.cli.app import app


def test_the_demo_analyses_raw_text_and_shows_its_work():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    assert 80 < int(re.search(r"parts of speech (\d+)%", result.stdout)[1]) < 100
    assert re.search(r"(?m)^owl +owl +NOUN +nsubj +hunted", result.stdout)
    for expected in ("model-labelled", "words/s", "Sentence 2", "n't"):
        assert expected in result.stdout
