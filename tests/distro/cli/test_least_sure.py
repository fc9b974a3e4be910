"""`predict --least-sure`."""

import json
from pathlib import Path

import pytest

from distrolearn import (
    LRE,
    Classifier,
    Emission,
    Model,
    Multiclass,
    Pipeline,
    PlainTokenizer,
    Tagger,
    load,
)
from distrolearn.datasets import read_documents, read_tagged
from distrolearn.files.tagger import TaggerAdapter
from distrolearn.inspection import least_sure

SENTENCES = [["The", "dog", "."], ["Zoë", "qux"], ["It", "is", "."], ["blarg", "a,b", "wibble"]]


def lines_of(row, between="\n", header=""):
    """`SENTENCES` with a word on each line."""
    blocks = (
        "".join(row.format(word=word, id=id, sentence=number) for id, word in enumerate(words, 1))
        for number, words in enumerate(SENTENCES, 1)
    )
    return header + between.join(blocks)


LAYOUTS = {
    "words": lines_of("{word}\n"),
    "sentences": "\n".join(map(" ".join, SENTENCES)),
    "word/tag": "\n".join(" ".join(f"{word}/X" for word in words) for words in SENTENCES),
    "marks": lines_of("{word} X\n", between="-DOCSTART- X\n"),
    "header": lines_of("{word}\tX\n", header="Word\tTag\n"),
    "plus": lines_of("{id}\t{word}\t_\n", header="# global.columns = ID FORM UPOS\n"),
    "table": lines_of('{sentence},"{word}",X\n', between="", header="Sentence,Word,Tag\n"),
    "json": "\n\n".join(
        json.dumps({"tokens": words}) for words in [*SENTENCES[:2], [], *SENTENCES[2:]]
    ),
    "no ids": lines_of('"{word}",X\n', between=",\n", header="Word,Tag\n"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, splits):
    folder = tmp_path_factory.mktemp("least_sure")
    for name, text in splits.items():
        (folder / name).write_text(text, "utf-8")
    Tagger(epochs=1).fit(*read_tagged(folder / "train")).save(folder / "model")
    return folder


def test_the_picks_are_pythons_as_predict_writes_them(run, monkeypatch):
    blocks = run("predict model test --confidence").out.strip().split("\n\n")
    picked = least_sure(load("model"), read_tagged("test")[0], 7)
    expected = "".join(blocks[index] + "\n\n" for index in picked)
    assert run("predict model test --least-sure 7 --confidence").out == expected

    whole = run("predict model test --least-sure 7").out
    monkeypatch.setattr(TaggerAdapter, "chunk_bytes", 512)
    Path("pool").mkdir()
    Path("pool/again").write_bytes(Path("test").read_bytes())
    assert run("predict model test pool --least-sure 7 --jobs 2").out == whole


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_the_picks_of_any_layout_can_be_trained_on(run, layout, encoding, end):
    Path("pool").write_text(LAYOUTS[layout], encoding, newline=end)
    flag = "--format sentences" if layout == "sentences" else ""
    run(f"predict model pool --least-sure 3 -o picks {flag}")
    model = load("model")
    expected = [SENTENCES[index] for index in least_sure(model, SENTENCES, 3)]
    label = "predicted" if layout in ("header", "table", "no ids", "json") else None
    assert read_tagged("picks", label=label) == (expected, model.predict(expected))


def test_comments_multiword_tokens_and_empty_nodes_stay_with_their_sentence(run):
    rest = "\t_" * 8
    sentence = f"1-2\tzq{rest}\n1\tz{rest}\n2\tq{rest}\n2.1\tx{rest}\n\n"
    text = f"# sent_id = 1\n1\t.{rest}\n\n# sent_id = 2\n{sentence}"
    assert (
        run("predict model --least-sure 1", text).out
        == (run("predict model", text).out.split("\n\n", 1)[1])
    )


def test_sentences_of_two_tables_with_one_id_stay_apart(run):
    Path("a").write_text("Sentence,Word,Tag\n1,zzz,X\n1,qux,X\n")
    Path("b").write_text("Sentence,Word,Tag\n1,wibble,X\n1,blarg,X\n")
    run("predict model a b --least-sure 2 -o picks")
    assert sorted(read_tagged("picks", label="predicted")[0]) == [
        ["wibble", "blarg"],
        ["zzz", "qux"],
    ]


def test_a_stated_encoding_is_kept_and_so_is_the_header_of_a_skipped_sentence(run):
    text = "Word\tTag\nbroken\n\n" + "Zoë\tX\nqux\tX\n\n" * 5
    Path("pool").write_text(text, "latin-1")
    run("predict model pool --least-sure 2 -o picks --encoding latin-1 --skip-bad --header")
    assert read_tagged("picks", encoding="latin-1", label="predicted")[0] == [["Zoë", "qux"]]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_predict_too_extends_the_header_above_a_skipped_sentence(run, separator):
    end = "\n" if separator == "\t" else ",\n"
    text = f"Word,Tag\nbroken,,,X\n{end}" + f"The,X\ndog,X\n{end}" * 5
    out = run("predict model --skip-bad --header --confidence", text.replace(",", separator)).out
    header, broken, _, first = (line.split(separator) for line in out.splitlines()[:4])
    assert header[:3] == ["Word", "Tag", "predicted"]
    assert len(header) == len(first) == 4
    assert broken == ["broken", "", "", "X"]


def test_picks_read_a_gazetteer_and_a_transformer_once(run, transformer, sentences_read):
    X = [["in", "rome"], ["by", "ada"], ["so", "what"]]
    y = [["O", "B-LOC"], ["O", "B-PER"], ["O", "O"]]
    tagger = Tagger(gazetteer={"places": ["rome", "oslo"]}, transformer=transformer, epochs=2)
    tagger.fit(X, y)
    Pipeline.from_stages(tokenizer=PlainTokenizer(), recognizer=tagger).save("pipeline")
    pool = [["in", "oslo"], ["by", "zed"], ["in", "rome"]]
    expected = [" ".join(pool[index]) for index in least_sure(tagger, pool, 2)]
    sentences_read.clear()
    out = run("predict pipeline --least-sure 2 --lines", "\n".join(map(" ".join, pool))).out
    assert [json.loads(line)["text"] for line in out.splitlines()] == expected
    assert len(sentences_read) == len(pool)


def test_kept_tags_leave_no_doubt(run):
    text = "zzz\tNOUN\nqux\tVERB\n\nThe\t_\ndog\t_\n\n"
    assert run("predict model --least-sure 1", text).out.startswith("zzz")
    assert run("predict model --least-sure 1 --keep", text).out.startswith("The")


def test_a_model_of_single_words_picks_sentences(run):
    Model([Emission()], Multiclass()).fit(["a", "b"] * 9, ["A", "B"] * 9).save("flat")
    out = run("predict flat --least-sure 1 --format sentences", "a b a\nzzz b\nb\n").out
    assert out.startswith("zzz/")


def test_a_classifier_writes_rows_to_train_on(run):
    Classifier().fit(["owls hunt", "mice hide"] * 3, ["owl", "mouse"] * 3).save("classifier")
    text = "owls hunt\n\nowls hide\nowls hide\n"
    run("predict classifier --least-sure 5 --confidence -o picks.jsonl", text)
    assert read_documents("picks.jsonl")[0] == ["owls hide", "owls hunt"]
    first, second = map(json.loads, Path("picks.jsonl").read_text().splitlines())
    assert first["confidence"] < second["confidence"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model test words", "inputs of one layout"),
        ("model test train -o train", "also an input"),
        ("model test -o model", "also an input"),
        ("model test -o .", "is a folder"),
        ("model test --k-best 2", "drop one"),
        ("facts test", "--least-sure does not apply"),
    ],
)
def test_refusals(run, line, message):
    Path("words").write_text(LAYOUTS["words"], "utf-8")
    if "facts" in line:
        LRE(epochs=1).fit([("a", "r", "b"), ("b", "r", "a")]).save("facts")
    assert message in run(f"predict {line} --least-sure 2", status=1).error
