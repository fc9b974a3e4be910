"""What models remember of their files, and what `predict` and `evaluate` then read and write."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from udtools import udeval

from distrolearn.datasets import read_tagged
from distrolearn.files.parser import ParserAdapter

pytestmark = pytest.mark.filterwarnings("default::distrolearn.datasets.DataWarning")

CHUNKS = "The Art B-NP\nowl N I-NP\nhunts V B-VP\n\nMice N B-NP\nhide V B-VP\n\n"
FEATURES = {
    "NOUN": ["Number=Sing", "Number=Plur|Number[psor]=Sing", "Number=Plur"],
    "VERB": ["Tense=Past", "_"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    """The sample's nouns and verbs get features that no model can predict in full."""
    folder = tmp_path_factory.mktemp("reading")
    for name, text in splits.items():
        rows = [line.split("\t") for line in text.split("\n")]
        for number, row in enumerate(rows):
            if row[0].isdecimal():
                choices = FEATURES.get(row[3], ["_"])
                row[5] = choices[number % len(choices)]
        (folder / name).write_text("\n".join(map("\t".join, rows)), "utf-8")
    (folder / "chunks").write_text(CHUNKS * 3)
    return folder


def rewritten(template, separator=" "):
    """The chunks with other columns: {0} is the word, {1} its part of speech and {2} its tag."""
    lines = [template.format(*line.split()) if line else "" for line in CHUNKS.splitlines()]
    return "".join(line.replace(" ", separator) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("trained", "flags", "given", "separator"),
    [
        ("{0} {1} {2}", "", "{0} {1} _", " "),
        ("{0} {1} {2}", "--inputs 2", "{0} {1} ?", " "),
        ("{0} {1} {2}", "", "{0} {1}", " "),
        ("{0} {1} {2}", "", "{0} {1} _", ","),
        ("{2} {0}", "--word 2", "_ {0}", "\t"),
        ("{2} {1} {0}", "--word 3 --label 1", "{1} {0}", " "),
        ("doc {1} {0} {2}", "--word 3", "other {1} {0} -", " "),
    ],
)
def test_predict_tries_the_layout_of_training_first(run, trained, flags, given, separator):
    Path("file").write_text(rewritten(trained, separator) * 3)
    run(f"train tagger file -o model {flags}")
    one_sentence = rewritten(given, separator).split("\n\n")[0] + "\n"
    tagged = rewritten(given + " {2}", separator).split("\n\n")[0] + "\n"
    assert run("predict model", one_sentence).out == tagged
    assert json.loads(run("evaluate model file --json").out)["f1"] == 1


def test_other_layouts_are_still_told_from_their_content(run):
    Path("file").write_text(rewritten("{2} {1} {0}") * 3)
    run("train tagger file -o model --word 3 --label 1")
    sentences = run("predict model", "The owl hunts\nThe owl hunts\n").out
    assert sentences == "The/B-NP owl/I-NP hunts/B-VP\n" * 2
    assert json.loads(run("evaluate model chunks --json").out)["f1"] == 1


def test_a_header_is_remembered_by_its_names(run):
    Path("file").write_text("Art Wort Klasse\n" + rewritten("{1} {0} {2}"))
    run("train tagger file -o model --word wort --label klasse")
    tagged = run("predict model", "Wort Art\nMice N\nhide V\n").out
    assert tagged == "Wort Art predicted\nMice N B-NP\nhide V B-VP\n"


def test_evaluate_says_what_it_read_and_doubts_labels_that_the_model_lacks(run):
    run("train tagger chunks -o model")
    result = run("evaluate model chunks --json")
    assert result.err.splitlines()[-3:-1] == [
        "Read chunks as columns, words in column 1, labels in column 3:",
        "  6 sentences, 15 words, 3 labels; spans in IOB2",
    ]
    assert "100% of the labels in column 2" in run("evaluate model chunks --label 2").err


def test_predict_leaves_a_skipped_sentence_as_it_was(run):
    run("train tagger chunks -o model")
    broken = "Mice N _\nhide\n\n"
    text = rewritten("{0} {1} _")
    assert "--skip-bad" in run("predict model", text + broken + text, status=1).error
    result = run("predict model --skip-bad", text + broken + text)
    tagged = rewritten("{0} {1} _ {2}")
    assert result.out == tagged + broken + tagged
    assert "skipped 1 broken sentence; line 9 " in result.err


@pytest.mark.parametrize("label", ["upos+feats", "6+4"])
def test_each_column_of_a_joined_label_is_scored_as_the_official_scorer_does(run, label):
    run(f"train tagger train -o model --label {label} --epochs 2")
    run("predict model test -o tagged")
    official = udeval.evaluate(*map(udeval.load_conllu_file, ("test", "tagged")))
    both = json.loads(run("evaluate model test --json").out)
    assert both["accuracy"] < both["ufeats"] < 1
    for column, key, name in [("upos", "upos", "UPOS"), ("feats", "ufeats", "UFeats")]:
        alone = json.loads(run(f"evaluate model test --json --label {column}").out)
        assert alone["accuracy"] == pytest.approx(official[name].f1)
        assert both[key] == pytest.approx(official[name].f1)

    run("predict model test -o upos --label upos --confidence")
    assert read_tagged("upos")[1] == read_tagged("tagged")[1]
    assert read_tagged("upos", label="feats") == read_tagged("test", label="feats")


def test_new_conllu_numbers_its_sentences_and_old_deps_are_named(run, monkeypatch):
    run("train parser train -o model --epochs 1")
    monkeypatch.setattr(ParserAdapter, "chunk_bytes", 512)
    parsed = run("predict model", "Owls hunt .\n\nMice hide at night .\n" * 50).out
    assert re.findall(r"# sent_id = (.*)", parsed) == [str(number) for number in range(1, 101)]
    assert re.findall(r"# text = (.*)", parsed) == ["Owls hunt .", "Mice hide at night ."] * 50
    assert "DEPS" not in run("predict model", parsed).err
    enhanced = parsed.replace("\t_\t_\n", "\t0:root\t_\n", 1)
    assert "DEPS" in run("predict model", enhanced).err


def test_a_label_stays_text_in_a_table_and_reads_back(run):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+A1", "'=1+1", "-LRB-", "@", "=", "-1", "@SUBJ", "''"]
    words = [f"w{chr(97 + number)}" for number in range(len(labels))]
    Path("file").write_text("".join(map("{}\t{}\n\n".format, words, labels)) * 3)
    run("train tagger file -o model")
    table = run("predict model", "sentence,word\n" + "".join(f"{w}1,{w}\n" for w in words)).out
    cells = [row["predicted"] for row in csv.DictReader(io.StringIO(table))]
    assert cells == [f"'{label}" for label in labels[:5]] + labels[5:]
    Path("table").write_text(table)
    assert read_tagged("table")[1] == [[label] for label in labels]


def test_a_search_takes_the_same_flags_and_its_model_remembers(run):
    Path("file").write_text(rewritten("{2} {0}") * 3 + "broken\n")
    run("search tagger file --dev file --word 2 --skip-bad --spans iob2 --seed 0 -j 1 -o model")
    assert run("predict model", "_ Mice\n_ hide\n").out == "_ Mice B-NP\n_ hide B-VP\n"
    assert "--text" in run("search tagger file --dev file --text 2", status=1).error


def test_sentence_ids_are_remembered_and_word_numbers_are_no_words(run):
    Path("file").write_text("Mice,B-NP,1\nhide,B-VP,1\nMice,B-NP,2\n")
    run("train tagger file -o model --sentence 3")
    assert "  2 sentences, " in run("evaluate model file").err
    run("train tagger chunks -o model")
    numbered = run("predict model", "1\tMice\tB-NP\n2\thide\tB-VP\n").out
    assert numbered == "1\tMice\tB-NP\tB-NP\n2\thide\tB-VP\tB-VP\n"


@pytest.mark.parametrize("flag", ["", "--dev"])
def test_a_later_file_with_other_columns_is_named(run, flag):
    Path("file").write_text(rewritten("{0} {2}"))
    log = run(f"train tagger file {flag} chunks --dry-run").err
    assert "warning: chunks: the labels in column 2" in log


def test_a_table_of_the_same_width_is_not_mistaken_for_a_column_file(run):
    Path("file").write_text("s1,Mice,B-NP\ns1,hide,B-VP\ns2,Mice,B-NP\ns2,hide,B-VP\n")
    run("train tagger file -o model")
    log = run("evaluate model -", "Mice NNS B-NP\nhide VBP B-VP\n").err
    assert "as columns, words in column 1, labels in column 3" in log
