"""The tagger's commands, run in this process."""

import json
import tarfile
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from distrolearn import Tagger, load
from distrolearn.cli.progress import ProgressMonitor
from distrolearn.datasets import read_tagged

MORPHOLOGY = (
    "1\tLe\t_\tDET\t_\tNumber=Sing\t2\tdet\t_\t_\n"
    "2\tcafé\t_\tNOUN\t_\tGender=Masc|Number=Sing\t0\troot\t_\tKind=drink\n"
    "3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"
)
CHUNKS = "The DT B-NP\nowl NN I-NP\nhunts VB B-VP\n. . O\n\nMice NN B-NP\nhide VB B-VP\n\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("tagger")
    for name, text in splits.items():
        (folder / name).write_text(text, "utf-8")
    Tagger(epochs=3).fit(*read_tagged(folder / "train")).save(folder / "model")
    Tagger().fit([[{"a": 1}]], [["A"]]).save(folder / "features")
    (folder / "morphology").write_text(MORPHOLOGY, "utf-8")
    (folder / "chunks").write_text(CHUNKS)
    (folder / "empty").write_text("")
    return folder


def test_the_saved_file_is_the_same_for_any_number_of_jobs(run):
    run("train tagger train --epochs 1 -o one")
    run("train tagger train --epochs 1 -o two --jobs 2")
    assert Path("one").read_bytes() == Path("two").read_bytes()


def test_train_evaluate_predict(run):
    log = run("train tagger train --dev test --epochs 3 -o new").err
    assert log.count("   dev 0.") == 3
    assert "calibration error" in log
    report = json.loads(run("evaluate new test --json").out)
    assert f"dev {report['accuracy']:.4f}) after" in log
    assert report["known"]["accuracy"] > report["unknown"]["accuracy"] > 0.5
    assert {"labels", "confusions", "calibration_error"} <= report.keys()
    assert "Confusions" in run("evaluate new test --plot matrix.png").out
    assert Path("matrix.png").read_bytes().startswith(b"\x89PNG")

    run("predict new test -o tagged")
    words, tags = read_tagged("tagged")
    assert tags == load("new").predict(words)
    assert run("predict new", Path("test").read_text("utf-8")).out == Path("tagged").read_text()


def test_the_command_and_the_class_train_the_same_model(run):
    run("train tagger train --epochs 3 -o new")
    assert run("predict new test --confidence").out == run("predict model test --confidence").out


def test_morphology_fills_both_columns_and_keeps_the_spelling(run):
    run("train tagger morphology --label upos+feats -o new")
    gold = unicodedata.normalize("NFD", MORPHOLOGY)
    rows = [line.split("\t") for line in gold.split("\n")]
    blank = "\n".join("\t".join([*r[:3], *"___", *r[6:]] if r[0] else r) for r in rows)
    assert run("predict new", blank).out == gold
    assert load("new").model_.labels_["label"].compose


@pytest.mark.parametrize("label", ["feats", "misc:Kind", "4"])
def test_any_column_can_be_the_label(run, label):
    run(f"train tagger morphology --label {label} -o new")
    assert run("predict new morphology").out == MORPHOLOGY
    assert json.loads(run("evaluate new morphology --json").out)["tokens"] == 3


def test_inputs_are_remembered_and_spans_are_scored(run):
    run("train tagger chunks --inputs 2 -o new")
    assert run("predict new", "A DT\nowl NN\n").out == "A DT B-NP\nowl NN I-NP\n"
    report = json.loads(run("evaluate new chunks --json").out)
    assert (report["f1"], report["scheme"], report["types"]["NP"]["support"]) == (1, "IOB2", 2)
    assert "I-NP beats" in run("explain new A/DT owl/NN --position 1").out
    assert "WORD/INPUT" in run("explain new A vole", status=1).error
    assert "<stdin>:1" in run("predict new", "A\nvole\n", status=1).error


@pytest.mark.parametrize(
    ("tags", "flags", "scheme"),
    [
        ("B-L M-L E-L O S-L", "", "BMES"),
        ("I-L I-L E-L O E-L", "", "IOE2"),
        ("L_B L_I L_I O L_B", "", "IOB2"),
        ("L L L O L", "--spans io", "IO"),
        ("1 2 2 0 1", "--tag-names O,B-L,I-L", "IOB2"),
        ("B-L I-L I-L O B-L", "--spans none", None),
    ],
)
def test_the_models_scheme_governs_the_log_and_the_report(run, tags, flags, scheme):
    words = ["Port", "Old", "Velmora", "greets", "Quillby"]
    tagged = "".join(f"{word} {tag}\n" for word, tag in zip(words, tags.split(), strict=True))
    Path("names").write_text(tagged)
    log = run(f"train tagger names --dev names -o new {flags}").err
    assert f"{'span F1' if scheme else 'accuracy'} on dev 1.0000" in log
    assert run("predict new", "\n".join(words) + "\n").out.split() == tagged.split()
    report = json.loads(run("evaluate new names --json").out)
    assert report.get("scheme") == scheme
    assert not scheme or (report["strict"]["f1"], report["types"]["L"]["support"]) == (1, 2)


def test_keep_fixes_some_tags(run):
    run("train tagger chunks -o new")
    tagged = run("predict new --keep", "The _\nowl I-VP\n. _\n").out
    assert tagged == "The _ B-VP\nowl I-VP I-VP\n. _ O\n"
    assert ":3: no well-formed" in run("predict new --keep", "a _\n\nb O\nc I-NP\n", status=1).error
    assert ":2: the model has no tag 'X'" in run("predict new --keep", "a _\nb X\n", status=1).error
    blank = MORPHOLOGY.replace("DET", "_").replace("PUNCT", "VERB")
    assert "3\t.\t_\tVERB" in run("predict model --keep", blank).out
    unlabelled = run("predict model --keep", "The _\nowl _\n").out
    assert unlabelled == "The _ DET\nowl _ NOUN\n"


def test_a_partly_labelled_file_trains(run):
    Path("gaps").write_text(CHUNKS + "The DT _\nowl NN _\nhide VB B-VP\n")
    assert "2 words tagged _ are unlabelled" in run("train tagger gaps -o new").err
    assert "_" not in load("new").classes_
    assert json.loads(run("evaluate new gaps --json").out)["unlabelled"] == 2


def test_confidence_and_k_best(run):
    tagger, words = load("model"), ["Le", "café", "."]
    (found,) = map(json.loads, run("predict model morphology --k-best 3").out.splitlines())
    paths = [path._asdict() for path in tagger.predict_paths([words], k=3)[0]]
    assert found == {"line": 1, "paths": paths}
    lines = run("predict model morphology --confidence").out.splitlines()
    for line, row in zip(lines, tagger.predict_marginals_single(words), strict=False):
        assert line.endswith(f"Confidence={row[line.split()[3]]:.3f}")


def test_explain(run):
    expected = load("model").explain(["Owls", "hunt", "."], 1)
    assert run("explain model Owls hunt . --position 1").out == f"{expected}\n"
    found = json.loads(run("explain model Owls hunt . --position 1 --json").out)
    assert sum(row["score"] for row in found["contributions"]) == pytest.approx(found["margin"])


def test_a_model_is_trained_further(run):
    before = json.loads(run("evaluate model test --json").out)["accuracy"]
    Path("more").write_text("She PRON\nlikes VERB\n#owls TAG\n. _\n")
    run("train tagger more --from model -o new --epochs 20")
    assert run("predict new --format sentences", "She likes #owls").out.count("#owls/TAG") == 1
    assert json.loads(run("evaluate new test --json").out)["accuracy"] > before - 0.02
    assert "_" not in load("new").classes_


def test_word_vectors_and_costs(run):
    Path("vectors").write_text("2 2\nowl 1 0\nmice 0 1\n")
    run("train tagger chunks --word-vectors vectors --cost B-VP=2 -o new")
    Path("vectors").unlink()
    run("train tagger chunks --from new -o newer")
    assert json.loads(run("evaluate newer chunks --json").out)["f1"] == 1


@pytest.mark.parametrize("dev", ["", "--dev test"])
@pytest.mark.parametrize("stop", [0.3, 0.9])
def test_a_stopped_run_is_saved_and_resumes_to_the_same_model(run, monkeypatch, dev, stop):
    def advance(self, done):
        if done > stop:
            raise KeyboardInterrupt

    command = f"train tagger train {dev} --epochs 4"
    run(f"{command} -o unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(ProgressMonitor, "advance", advance)
        assert "best model so far" in run(f"{command} -o new --checkpoint state", status=130).err
    assert json.loads(run("evaluate new test --json").out)["accuracy"] > 0.7
    assert "epoch   1" not in run(f"{command} -o new --checkpoint state --resume").err
    assert Path("new").read_bytes() == Path("unbroken").read_bytes()


@pytest.fixture
def stopping(monkeypatch):
    def report(self, record):
        raise KeyboardInterrupt

    monkeypatch.setattr(ProgressMonitor, "report", report)


@pytest.mark.usefixtures("stopping")
def test_a_stopped_run_replaces_no_file(run):
    Path("en.distro").write_bytes(Path("model").read_bytes())
    Path("en.interrupted-2.distro").write_bytes(Path("train").read_bytes())
    before = {path: path.read_bytes() for path in Path().glob("en.*")}
    for spare in ("en.interrupted.distro", "en.interrupted-3.distro"):
        log = run("train tagger en.interrupted-2.distro -o en.distro", status=130).err
        assert f"so far to {spare}; en.distro is left as it was" in log
        assert json.loads(run(f"evaluate {spare} test --json").out)["accuracy"] > 0.5
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.usefixtures("stopping")
def test_a_stopped_run_that_cannot_be_saved_says_so(run, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    error = run("train tagger train -o model", status=1).error
    assert error == "error: model.interrupted: No space left on device"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict test model", "swapped"),
        ("evaluate test model", "swapped"),
        ("evaluate model model", "swapped"),
        ("train tagger model -o new", "swapped"),
        ("train tagger missing -o new", "missing: No such file"),
        ("train tagger . -o new", ".: "),
        ("train tagger empty -o new", "empty:1"),
        ("train tagger train --dev empty -o new", "empty:1"),
        ("train tagger train -o no/new", "does not exist"),
        ("train tagger train -o train", "also an input"),
        ("train tagger train --dev test -o test", "also an input"),
        ("train tagger train -o new --checkpoint new", "a file each"),
        ("train tagger train -o new --checkpoint model", "would be overwritten"),
        ("train tagger train -o new --resume", "checkpoint"),
        ("train tagger train -o new --label xpos", "train:"),
        ("train tagger train -o new --label 11", "11"),
        ("train tagger chunks -o new --inputs 3", "3"),
        ("train tagger train -o new --dim 0", "dim"),
        ("train tagger train -o new --dim 99999999", "dim"),
        ("train tagger train -o new --epochs many", "epochs"),
        ("train tagger train -o new --learner best", "learner"),
        ("train tagger train -o new --cost NOUN", "TAG=NUMBER"),
        ("train tagger train -o new --cost NOON=2", "NOON"),
        ("train tagger train -o new --word-vectors chunks", "chunks:1"),
        ("train tagger train -o new --from model --dim 3", "cannot change"),
        ("train tagger train -o new --from features", "features"),
        ("train tagger chunks -o new --from model --inputs 2", "a word in training"),
        ("train tagger train -o model --from model", "also an input"),
        ("train tagger ud:nonsense -o new", "not the name of a treebank"),
        ("predict model test -o test", "also an input"),
        ("predict model test -o model", "also an input"),
        ("predict model test --inputs 3", "--inputs"),
        ("predict features test", "from Python"),
        ("predict model empty", "empty:1"),
        ("evaluate model empty", "empty:1"),
        ("evaluate model test --known test", "does not apply"),
        ("explain model one word --position 2", "2 tokens"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, status=1)
    assert result.error.startswith("error: ")
    assert message in result.error
    assert "\n" not in result.error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_labels_are_never_markup(run):
    Path("odd").write_text("a\t[red]\nb\t$\\x$\nc\t\x1b[31m\n[/]\t[/bold]\n")
    run("train tagger odd -o new")
    for line in ("evaluate new odd --plot matrix.png", "inspect new"):
        shown = run(line).out
        assert all(label in shown for label in ("[red]", "$\\x$", "\\x1b[31m", "[/bold]"))
        assert "\x1b" not in shown
    assert "\\x1b[31m beats" in run("explain new a b c --position 2").out


def test_a_treebank_by_name_brings_its_splits(run, monkeypatch):
    (tags := Path("mirror/UD_Owlish-Barn/archive/refs/tags")).mkdir(parents=True)
    with tarfile.open(tags / "r2.15.tar.gz", "w:gz") as tar:
        for split, path in {"train": "train", "dev": "morphology", "test": "test"}.items():
            tar.add(path, f"UD_Owlish-Barn-r2.15/ow-ud-{split}.conllu")
    handler = partial(SimpleHTTPRequestHandler, directory="mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("DISTROLEARN_UD_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DISTROLEARN_CACHE", "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert "   dev " in run("train tagger ud:Owlish-Barn --epochs 2 -o new").err
    for command in ("evaluate", "predict"):
        assert run(f"{command} new ud:Owlish-Barn").out == run(f"{command} new test").out
    assert run("predict new ud:Owlish-Barn:dev").out == run("predict new morphology").out


def test_a_dry_run_checks_the_settings(run):
    refusal = run("train tagger train --context documents --dry-run", status=1)
    assert "context must be" in refusal.error


def test_context_is_remembered_and_cannot_change(run):
    story = "-DOCSTART- O\n\nMr O\nZorbek B-PER\n\nwe O\nlike O\nZorbek B-PER\n\n"
    Path("stories").write_text(story * 5)
    assert "5 documents" in run("train tagger stories --context document --epochs 2 -o news").err
    run("train tagger stories --from news -o later")
    assert load("later").context == "document"
    run("train tagger stories --epochs 1 -o plain")
    refusal = run("train tagger stories --from plain --context document -o other", status=1)
    assert "--context cannot change" in refusal.error
