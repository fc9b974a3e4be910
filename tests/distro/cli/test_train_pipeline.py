import json
import re
from pathlib import Path

import pytest

from distrolearn import Document, load
from distrolearn.base.errors import DataWarning
from distrolearn.cli.progress import ProgressMonitor

pytestmark = pytest.mark.usefixtures("few_epochs")

PLUGIN = """
class Upper:
    def predict(self, X):
        return [[token[0].upper() + "!" for token in tokens] for tokens in X]
"""
ONLY_TAGS = "--tokenizer none --lemmatizer none --parser none"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, annotated):
    folder = tmp_path_factory.mktemp("treebank")
    for name, (count, seed) in {"train": (10, 0), "more": (4, 1), "dev": (3, 2)}.items():
        (folder / f"{name}.conllu").write_text(annotated(count, seed).to_conllu())
    (folder / "upper.py").write_text(PLUGIN)
    return folder


def test_training_on_several_files_and_inspecting(run):
    said = run("train pipeline train.conllu more.conllu --dev dev.conllu -j 2 -o m.distro").err
    assert "with FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL" in said
    assert "14 sentences" in said
    assert all(f"\n{stage} " in said for stage in ("tokenizer", "tagger", "lemmatizer", "parser"))
    assert "warning" not in said
    assert load("m.distro").n_jobs is None
    assert "UPOS XPOS FEATS" in run("inspect m.distro").out


def test_a_dry_run_says_what_would_be_trained(run, annotated):
    document = annotated(3)
    document.columns["lemma"] = ["_"] * len(document.words)
    Path("no.conllu").write_text(document.to_conllu())
    said = run("train pipeline no.conllu --parser none --dry-run").err
    assert (
        "the dev set lacks lemmas" in run("train pipeline dev.conllu --dev no.conllu --dry-run").err
    )
    assert "the treebank has no lemmas" in said
    assert "Stages to train: tokenizer, tagger." in said


def test_a_broken_tree_is_refused_at_its_line_or_skipped(run, annotated):
    document = annotated(4)
    document.words[0].head = 0
    for word in document.sentences[1].words:  # To have no tree is no fault.
        word.head = None
    Path("bad.conllu").write_text(document.to_conllu())
    error = run("train pipeline train.conllu bad.conllu -o m.distro", status=1).error
    assert "bad.conllu:5: found a second word with HEAD 0" in error
    assert "--skip-bad" in error
    said = run("train pipeline bad.conllu --skip-bad --dry-run").err
    assert "only 2 of 3 sentences have trees" in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\n2\t", "\n3-4\tx" + "\t_" * 8 + "\n2\t", ":3: this sentence has the range 3-4"),
        ("\t.\t.\t", "\t.\t\t", "column 3 is empty"),
    ],
    ids=["range", "lemma"],
)
def test_a_misplaced_range_or_an_empty_cell_can_be_skipped(run, annotated, old, new, cause):
    Path("bad.conllu").write_text(annotated(3).to_conllu().replace(old, new, 1))
    error = run("train pipeline bad.conllu --dry-run", status=1).error
    assert cause in error
    assert "--skip-bad" in error
    assert "2 sentences" in run("train pipeline bad.conllu --skip-bad --dry-run").err
    with pytest.warns(DataWarning, match="skipped 1 broken sentence"):
        assert len(Document.read("bad.conllu", skip_bad=True).sentences) == 2


def test_the_tagger_saved_alone_writes_each_tag_to_its_column(run, annotated):
    run(f"train pipeline train.conllu {ONLY_TAGS} -o tags.distro")
    load("tags.distro").tagger_.save("alone.distro")
    bare = annotated(10)
    for name in ("upos", "xpos", "feats"):
        bare.columns[name] = ["_"] * len(bare.words)
    Path("bare.conllu").write_text(bare.to_conllu())
    assert run("predict alone.distro bare.conllu").out == Path("train.conllu").read_text()
    scores = json.loads(run("evaluate alone.distro train.conllu --json").out)
    assert [scores[name] for name in ("accuracy", "upos", "xpos", "ufeats")] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("content", "cause"), [("owls N\nhunt V\n", "learns from CoNLL-U"), ("", "empty|no words")]
)
def test_other_files_are_refused(run, content, cause):
    Path("other.txt").write_text(content)
    assert re.search(f"other.txt.*({cause})", run("train pipeline other.txt -o m", status=1).error)


def test_stages_come_from_models_and_plugins(run):
    run(f"train pipeline train.conllu {ONLY_TAGS} -o tags.distro")
    own = "--tagger tags.distro --lemmatizer Upper --parser none --plugin upper.py"
    for resume in ("", "", "--resume"):
        run(f"train pipeline more.conllu {own} --checkpoint c {resume} -o m.distro")
    assert "\towl\tOWL!\tNOUN\t" in run("predict m.distro --plugin upper.py", "the owl saw.").out
    for flags, cause in {
        "--tagger nnoe": "give auto, none, a model file",
        "--parser tags.distro": "that pipeline has no parser",
        "--tagger Lower --plugin upper.py": "the stages there are: Upper",
    }.items():
        assert cause in run(f"train pipeline train.conllu {flags} -o x", status=1).error


def test_ctrl_c_saves_the_stages_so_far_and_names_the_others(run, monkeypatch):
    def begin(monitor, stage):
        if stage == "lemmatizer":
            raise KeyboardInterrupt

    monkeypatch.setattr(ProgressMonitor, "begin", begin)
    said = run("train pipeline train.conllu -o m.distro", status=130).err
    assert "It lacks these stages: lemmatizer, parser." in said
    assert "\tNOUN\t" in run("predict m.distro", "the owl saw.").out
