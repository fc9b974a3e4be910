import json
from functools import partial

import pytest
from typer.testing import CliRunner

from distrolearn import Classifier, Tagger
from distrolearn.benchmarks import distro_experiments
from distrolearn.cli.app import app

SENTENCES = [
    [("owls", "NOUN"), ("hunt", "VERB")],
    [("mice", "NOUN"), ("hide", "VERB"), ("well", "ADV")],
]
DOCUMENTS = [("owl", "a"), ("car", "b")]
LAYOUTS = {
    "ptb_sample": "{word}\t{tag}\n",
    "conll2007_basque": "{id}\t{word}ñ\t_\tX\t{tag}\t_\t0\tROOT\t_\t_\n",
    "hu_szeged": "{id}\t{word}\t_\t{tag}\t_\tCase=Nom\t0\troot\t_\t_\n",
}


def write_sentences(path, layout, sentences):
    text = ""
    for sentence in sentences:
        for number, (word, tag) in enumerate(sentence, 1):
            text += layout.format(id=number, word=word, tag=tag)
        text += "\n"
    path.write_text(text, "latin-1")


def write_documents(path, documents):
    lines = [json.dumps({"text": text, "label": label}) for text, label in documents]
    path.write_text("\n".join(lines))


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Tiny corpora in the real ones' layouts. Each test set has one wrong label."""
    monkeypatch.setattr(distro_experiments, "SEEDS", (0, 1))
    monkeypatch.setattr(distro_experiments, "MARGINS", (1.0,))
    monkeypatch.setattr(distro_experiments, "BASQUE_DIMENSIONS", (4,))
    for kind in (Classifier, Tagger):
        monkeypatch.setattr(distro_experiments, kind.__name__, partial(kind, epochs=4))
    for corpus, layout in LAYOUTS.items():
        (tmp_path / corpus).mkdir()
        write_sentences(tmp_path / corpus / "train.txt", layout, SENTENCES * 2)
        write_sentences(tmp_path / corpus / "dev.txt", layout, SENTENCES)
        write_sentences(tmp_path / corpus / "test.txt", layout, [*SENTENCES, [("owls", "ADV")]])
    (tmp_path / "newsgroups").mkdir()
    write_documents(tmp_path / "newsgroups" / "train.jsonl", DOCUMENTS * 5)
    write_documents(tmp_path / "newsgroups" / "test.jsonl", [*DOCUMENTS, ("owl", "b")])
    return tmp_path


def run(*arguments, **options):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)], **options)


def test_the_slides_tables(data):
    result = run("newsgroups", "english", "basque", "--json", env={"DISTROLEARN_DATA": str(data)})
    tables = {name: report["results"] for name, report in json.loads(result.stdout).items()}
    assert [(row["vectors"], row["dim"], row["paper"]) for row in tables["english"]] == [
        ("one-hot", 3, 0.962),
        ("joint", 20, 0.967),
        ("alternating", 20, 0.967),
        ("joint", 5, 0.951),
        ("alternating", 5, 0.951),
    ]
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


def test_a_quick_run_trains_each_row_once_on_a_sample(data, monkeypatch):
    sizes = []
    fit = Tagger.fit
    monkeypatch.setattr(Tagger, "fit", lambda self, X, y: sizes.append(len(X)) or fit(self, X, y))
    monkeypatch.setattr(distro_experiments, "_INSTANCES_IN_A_QUICK_RUN", 3)
    report = json.loads(run("english", "--quick", "--json", "--data", data).stdout)["english"]
    assert sizes == [3] * len(report["results"]) == [3] * 5


def test_settings_are_chosen_on_held_out_data_alone():
    class Rigged(Classifier):
        def score(self, X, y):
            best_dim, best_margin = (2, 10) if X == ["dev"] else (3, 5)
            return -abs(self.dim - best_dim) - abs(self.margin - best_margin)

    train = ["owl", "car"], ["a", "b"]
    corpus = distro_experiments.Corpus(Rigged, train, train, (["dev"], ["a"]), (["test"], ["a"]))
    row = distro_experiments.tuned_row(corpus, "joint", (1, 2, 3), epochs=1)
    assert (row["dim"], row["margin"], row["accuracy"]) == (2, 10, -6)
