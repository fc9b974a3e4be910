import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from distrolearn import Tagger, load
from distrolearn.base.errors import DivergenceError
from distrolearn.scaling import search
from distrolearn.storage.model_file import digest

GRID = {"dim": [2, "one-hot"], "learner": ["svm", "perceptron"]}


class Unstable(Tagger):
    def fit(self, *data, **options):
        if self.learner == "perceptron":
            raise DivergenceError
        return super().fit(*data, **options)


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_trial_is_a_plain_fit_and_the_best_comes_first(corpus, jobs):
    tagger, corpora = Tagger(epochs=2), [corpus, corpus[::-1]]
    rankings = search(tagger, GRID, *corpora, n_jobs=jobs)
    for (train, dev), ranking in zip(corpora, rankings, strict=True):
        models = [Tagger(epochs=2, **t.settings).fit(*train, dev=dev) for t in ranking.trials]
        scores = [trial.score for trial in ranking.trials]
        assert scores == [model.score(*dev) for model in models] == sorted(scores, reverse=True)
        assert len({repr(trial.settings) for trial in ranking.trials}) == 4
        assert digest(ranking.model) == digest(models[0])
    assert repr(tagger) == "Tagger(epochs=2)"
    assert not hasattr(tagger, "model_")


def test_a_trial_that_diverges_comes_last(corpus):
    [ranking] = search(Unstable(epochs=1), {"learner": ["perceptron", "svm"]}, corpus)
    assert [trial.score is None for trial in ranking.trials] == [False, True]
    assert ranking.model.learner == "svm"
    with pytest.raises(DivergenceError):
        search(Unstable(), {"learner": ["perceptron"]}, corpus)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"dims": [2]}, "no setting 'dims'"),
        ({"dim": [2, 0]}, "dim must be"),
        ({"learner": ["svm", "cfr"]}, "learner must be"),
        ({"l2": [0, -1]}, "l2 must be"),
        ({"learner": "svm"}, "a list of values for learner"),
        ({"dim": []}, "at least one value"),
        ({"order": [3]}, "corpus 0 order=3: order must be"),
    ],
)
def test_a_bad_grid_is_refused_before_any_trial_ends(corpus, grid, message):
    with pytest.raises(ValueError, match=message):
        search(Tagger(epochs=1), grid, corpus, progress=pytest.fail)


@pytest.fixture
def files(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    sentences = [each + b"\n\n" for each in text.split(b"\n\n")]
    for at, name in enumerate(["a/train", "a/dev", "b/train", "b/dev"]):
        Path(name).parent.mkdir(exist_ok=True)
        Path(f"{name}.conllu").write_bytes(b"".join(sentences[40 * at : 40 * at + 40]))
    return "a/train.conllu b/train.conllu --dev a/dev.conllu --dev b/dev.conllu".split()  # noqa: SIM905


def test_the_command_saves_what_train_would(files, command):
    grid = "--dim", "2,8", "--dim", "one-hot", "--l2", "0.5", "--epochs", "2"
    code, out, _ = command("search", "tagger", *files, *grid, "-j", "1", "-o", "best", "--json")
    report = json.loads(out)
    assert (code, len(report["trials"])) == (0, 6)
    for name, best in zip("ab", report["best"], strict=True):
        own = [row["score"] for row in report["trials"] if row["corpus"] == f"{name}/train.conllu"]
        assert best["score"] == max(own)
        data = best["corpus"], "--dev", f"{name}/dev.conllu"
        command("train", "tagger", *data, "--dim", best["dim"], *grid[4:], "-o", "alone")
        assert digest(load(f"best/{name}-train.distro")) == digest(load("alone"))


def test_a_classifier_is_searched_and_then_reads_a_folder_of_classes(files, command):
    for name, text in [("owl", "hoot hoot at night"), ("cow", "moo in the field")]:
        Path("texts", name).mkdir(parents=True)
        for at in range(3):
            Path("texts", name, f"{at}.txt").write_text(f"{text}\n{at}")
    flags = "--dev", "texts", "--learner", "svm,crf", "-j", "1", "-o", "best", "--json"
    code, out, _ = command("search", "classifier", "texts", *flags)
    assert (code, [row["score"] for row in json.loads(out)["trials"]]) == (0, [1, 1])
    assert command("predict", "best", "texts")[1] == b"cow\n" * 3 + b"owl\n" * 3
    if find_spec("matplotlib"):
        plain = command("evaluate", "best", "texts", "--json")
        assert command("evaluate", "best", "texts", "--json", "--plot", "a.svg")[:2] == plain[:2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tagger a/train.conllu", "name a file with --dev"),
        ("tagger a/train.conllu b/train.conllu --dev a/dev.conllu", "its own --dev"),
        ("tagger a/train.conllu --dev a/dev.conllu --l2 much", "--l2 takes numbers"),
        ("tagger a/train.conllu --dev a/dev.conllu -o a/dev.conllu", "also an input"),
        ("tagger a/train.conllu a/train.conllu --dev x --dev y -o out", "both be saved"),
        ("a/train.conllu b/train.conllu", "the kind of model first"),
    ],
)
def test_the_command_refuses_in_one_line(files, command, arguments, message):
    assert message in command("search", *arguments.split())[0]
