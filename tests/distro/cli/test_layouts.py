"""Layouts of public corpora: each is read rightly, or the command says what to do."""

import json
import shlex
from pathlib import Path

import pytest

from distrolearn.datasets import read_documents, read_tagged, read_triplets

LAYOUTS = Path(__file__).parents[2] / "datasets" / "layouts"
CASES = json.loads((LAYOUTS / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("default::distrolearn.datasets.DataWarning")


@pytest.fixture(scope="module")
def folder():
    return LAYOUTS


def having(key):
    return [name for name, case in CASES.items() if key in case]


def flags(case):
    options = case.get("options", {}).items()
    return " ".join(f"--{k.replace('_', '-')} {'' if v is True else v}" for k, v in options)


def read(kind, path, options):
    options = {name: value for name, value in options.items() if name != "spans"}
    if kind == "lre":
        return list(map(list, read_triplets(path, **options)))
    if kind == "classifier":
        return list(map(list, zip(*read_documents(path, **options), strict=True)))
    sentences = zip(*read_tagged(path, **options), strict=True)
    return [list(map(list, zip(*sentence, strict=True))) for sentence in sentences]


@pytest.mark.parametrize("name", [name for name in having("reads") if "refusal" not in CASES[name]])
def test_what_is_stated_is_read_without_a_warning(run, name):
    case = CASES[name]
    assert read(case["kind"], name, case.get("options", {})) == case["reads"]
    assert "warning" not in run(f"train {case['kind']} {name} --dry-run {flags(case)}").err


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("io_tags.txt", 0),
        ("label_first.txt", 0),
        ("word_not_first.txt", 0),
        ("last_column_not_label.tsv", 0),
        ("relation_last.tsv", 0),
        ("triplets_extra_column.tsv", 0),
        ("empty_word.tsv", 1),
        ("two_roots.conll", 1),
        ("crfsuite_attributes.txt", 1),
        ("webanno.tsv", 1),
        ("list_cells.csv", 1),
        ("ntriples_tabs.nt", 1),
    ],
)
def test_a_wrong_guess_names_the_flag_or_the_format(run, name, status):
    case = CASES[name]
    result = run(f"train {case['kind']} {name} --dry-run", status=status)
    said = result.error if status else result.err
    assert (case.get("says") or case["refusal"]) in said


@pytest.mark.parametrize("name", ["label_first.txt", "word_not_first.txt", "header_as_word.tsv"])
def test_the_flags_in_a_warning_end_it(run, name):
    warning = run(f"train tagger {name} --dry-run").err.splitlines()[0]
    advice = shlex.join(warning.rpartition("pass ")[2].split())
    assert advice.startswith("--")
    assert "warning" not in run(f"train tagger {name} --dry-run {advice}").err


@pytest.mark.parametrize("name", having("spans"))
def test_spans_are_learned_and_scored(run, name):
    log = run(f"train tagger {name} -o model {flags(CASES[name])}").err
    assert "; spans in " in log
    assert json.loads(run(f"evaluate model {name} --json").out)["f1"] == 1


@pytest.mark.parametrize(("name", "count"), [("empty_word.tsv", 2), ("two_roots.conll", 1)])
def test_broken_sentences_are_skipped_and_counted(run, name, count):
    log = run(f"train {CASES[name]['kind']} {name} -o model --skip-bad --epochs 1").err
    assert f"skipped {count} broken sentence" in log
    assert "  1 sentence, " in run(f"evaluate model {name} --skip-bad").err


def test_a_dry_run_says_what_was_read_and_writes_nothing(run):
    assert run("train parser conll2009.txt --dry-run -o model").err.splitlines()[-3:] == [
        "Read conll2009.txt as conll2009, words in column 2 (word), "
        "labels in columns 5+7 (upos+feats), trees in columns 9+11 (head+deprel):",
        "  2 sentences, 4 words, 4 labels; 3 relations",
        "  Owls/NNS  hunt/VBP  Soft/JJ  moss/NN",
    ]
    assert not Path("model").exists()
    run("train parser conll2009.txt", status=2)
