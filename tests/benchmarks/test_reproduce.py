import json
from functools import partial

import pytest
from typer.testing import CliRunner

from distrolearn import Classifier, Tagger
from distrolearn.benchmarks import distro_experiments, reproduce
from distrolearn.cli.app import app

SENTENCES = [
    [("owls", "NOUN"), ("hunt", "VERB")],
    [("mice", "NOUN"), ("hide", "VERB"), ("well", "ADV")],
]


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Tiny corpora in the real ones' layouts. Each test set has one wrong label."""
    monkeypatch.setattr(distro_experiments, "SEEDS", (0, 1))
    monkeypatch.setattr(distro_experiments, "MARGINS", (1.0,))
    monkeypatch.setattr(distro_experiments, "_BASQUE_DIMENSIONS", (4,))
    for kind in (Classifier, Tagger):
        monkeypatch.setattr(distro_experiments, kind.__name__, partial(kind, epochs=4))
    layouts = {
        "ptb_sample": "{word}\t{tag}\n",
        "conll2007_basque": "{id}\t{word}ñ\t_\tX\t{tag}\t_\t0\tROOT\t_\t_\n",
        "hu_szeged": "{id}\t{word}\t_\t{tag}\t_\tCase=Nom\t0\troot\t_\t_\n",
    }
    for corpus, row in layouts.items():
        (tmp_path / corpus).mkdir()
        for split, extra in (("train", SENTENCES), ("dev", []), ("test", [[("owls", "ADV")]])):
            text = "".join(
                "".join(row.format(id=i, word=w, tag=t) for i, (w, t) in enumerate(s, 1)) + "\n"
                for s in SENTENCES + extra
            )
            (tmp_path / corpus / f"{split}.txt").write_text(text, "latin-1")
    (tmp_path / "newsgroups").mkdir()
    for split, extra in (("train", [("owl", "a"), ("car", "b")] * 4), ("test", [("owl", "b")])):
        rows = [{"text": text, "label": y} for text, y in [("owl", "a"), ("car", "b"), *extra]]
        (tmp_path / "newsgroups" / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def run(*arguments, **options):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)], **options)


def test_the_slides_tables(data):
    result = run("newsgroups", "english", "basque", "--json", env={"DISTROLEARN_DATA": str(data)})
    tables = {name: report["results"] for name, report in json.loads(result.stdout).items()}
    assert [(row["vectors"], row["dim"], row["paper"]) for row in tables["english"]] == [
        ("one-hot", 3, 0.962), ("joint", 20, 0.967), ("alternating", 20, 0.967),
        ("joint", 5, 0.951), ("alternating", 5, 0.951),
    ]  # fmt: skip
    assert [row["dim"] for row in tables["newsgroups"]] == [2, 19, 19, 15, 15, 11, 11]
    for name, accuracy in (("newsgroups", 2 / 3), ("english", 5 / 6), ("basque", 5 / 6)):
        assert all(row["accuracy"] == pytest.approx(accuracy) for row in tables[name])
        assert all(row["megabytes"] > 0 for row in tables[name])


@pytest.mark.parametrize(
    ("name", "word"),
    [("morphology", "composed"), ("little-data", "composed"), ("nuclear-norm", "rank")],
)
def test_further_experiments_print_a_table(data, name, word):
    output = run(name, "--data", data).stdout
    assert word in output
    assert "0.8333" in output


def test_settings_are_chosen_on_held_out_data_alone():
    class Rigged(Classifier):
        def score(self, X, y):
            on_dev = X == ["dev"]
            return -abs(self.dim - (2 if on_dev else 3)) - abs(self.margin - (10 if on_dev else 5))

    train = ["owl", "car"], ["a", "b"]
    corpus = distro_experiments.Corpus(Rigged, train, train, (["dev"], ["a"]), (["test"], ["a"]))
    row = distro_experiments._row(corpus, "joint", (1, 2, 3), epochs=1)
    assert (row["dim"], row["margin"], row["accuracy"]) == (2, 10, -6)


def test_a_missing_corpus_is_skipped_unless_it_was_named(tmp_path, monkeypatch):
    experiments = {"english": distro_experiments.english, "built-in": lambda data: {"ran": True}}
    monkeypatch.setattr(reproduce, "EXPERIMENTS", experiments)
    reports = json.loads(run("--json", env={"DISTROLEARN_DATA": ""}).stdout)
    assert "--data" in reports["english"]["skipped"]
    assert reports["built-in"] == {"ran": True}
    assert "ptb_sample/train.*" in str(run("english", "--data", tmp_path).exception)
    assert "choose english, built-in" in str(run("french").exception)
    assert "no such folder" in str(run("--data", tmp_path / "none").exception)
