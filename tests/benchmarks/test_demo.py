from typer.testing import CliRunner

from distrolearn.cli.app import app


def test_the_demo_learns_tags_and_shows_its_work():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    accuracy = float(result.stdout.split("accuracy")[1].split("%")[0])
    assert 80 < accuracy < 100
    for expected in ("model-labelled", "tokens/s", "The/DET", "Nearest tags", "PROPN"):
        assert expected in result.stdout
