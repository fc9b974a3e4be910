"""A pipeline over files and folders."""

import gzip
import re
import unicodedata
from pathlib import Path

import pytest
from udtools import Validator

from distrolearn import Document, Pipeline
from distrolearn.datasets import DataError, DataWarning
from distrolearn.datasets.formats.raw_text import REACH
from distrolearn.estimators.pipeline.defaults import MOST_WORDS
from distrolearn.files.pipeline import PipelineAdapter
from distrolearn.scaling import predict_files

AWKWARD = (
    " \r\n\tOwls hunt\r\nat night.\x07 Mice  hide.\r\n\r\n# No comment\f"
    + unicodedata.normalize("NFD", "A café | bar\\s is\u00a0open.")
    + "\u2028It is. \r\n"
)


class Splitter:
    """A tokeniser of the user's, with a sentence after each full stop."""

    def predict(self, texts):
        def sentences(text):
            for sentence in re.finditer(r"[^.\s][^.]*\.?", text):
                tokens = re.compile(r"\S+").finditer(text, *sentence.span())
                yield [token.span() for token in tokens]

        return [Document(text, sentences(text)) for text in texts]


class Faulty:
    """A tagger that gives too few tags to a sentence with "oops"."""

    def predict(self, X):
        return [["X" for word in words if word != "oops"] for words in X]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PipelineAdapter, "text_chunk_bytes", REACH)


def predicted(model, content, **flags):
    Path("in.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    predict_files(model, "in.txt", "out.conllu", **flags)
    return Path("out.conllu").read_bytes().decode()


def is_valid(path):
    return Validator(lang="ud", level=2, output=None).validate_files([path]).passed()


def test_awkward_text_gives_valid_conllu_from_which_it_is_rebuilt(prose_pipeline):
    output = predicted(prose_pipeline, AWKWARD)
    assert is_valid("out.conllu")
    assert Document.from_conllu(output).text == AWKWARD
    (whole,) = prose_pipeline.predict([AWKWARD])
    assert output == "# newdoc id = in.txt\n" + whole.to_conllu()
    for encoding in ("utf-8-sig", "utf-16"):
        assert predicted(prose_pipeline, AWKWARD.encode(encoding)) == output


@pytest.mark.parametrize(
    ("between", "lines"), [("\r\n \r\n", False), ("\n", False), (" ", False), ("\n", True)]
)
def test_chunks_give_what_the_whole_text_does(prose_pipeline, prose, between, lines):
    tokenizer = prose_pipeline.tokenizer_
    text = between.join(sentence.text for sentence in prose.sentences) + "\n\n"
    text = text.replace("\n\n", between) * (4 * REACH // len(text))
    (whole,) = tokenizer.predict([text], lines=lines)
    for jobs in (1, 3):
        output = predicted(tokenizer, text, lines=lines, n_jobs=jobs)
        assert output.splitlines()[1:] == whole.to_conllu().splitlines()


def test_a_tokeniser_of_your_own_cuts_a_long_paragraph():
    text = "Owls hunt at night. Mice hide. " * 4000
    output = predicted(Pipeline.from_stages(tokenizer=Splitter()), text, n_jobs=2)
    assert output.splitlines()[1:] == Splitter().predict([text])[0].to_conllu().splitlines()


@pytest.mark.parametrize("filler", ["word ", "x"])
def test_a_sentence_or_a_token_without_an_end_is_split_with_a_warning(filler):
    text = "Owls hunt.\n" + filler * (3 * REACH // len(filler))
    with pytest.warns(DataWarning, match="^in.txt:2: a sentence of thousands of characters"):
        output = predicted(Pipeline.from_stages(tokenizer=Splitter()), text)
    assert Document.from_conllu(output).text == text


def test_a_sentence_too_long_to_parse_is_named_by_its_line(prose_pipeline):
    model = Pipeline.from_stages(
        tokenizer=Splitter(), tagger=prose_pipeline.tagger_, parser=prose_pipeline.parser_
    )
    text = "Owls hunt.\r\n\r\n" + "owls " * (MOST_WORDS + 1)
    with pytest.warns(DataWarning, match="^in.txt:3: .*too long to parse") as caught:
        assert Document.from_conllu(predicted(model, text)).lengths.tolist() == [2, MOST_WORDS, 1]
    assert len(caught) == 1


def test_the_fault_of_a_stage_is_named_by_its_line():
    model = Pipeline.from_stages(tokenizer=Splitter(), tagger=Faulty())
    with pytest.raises(DataError, match=r"^in\.txt:3: the tagger gave .* this sentence"):
        predicted(model, "Owls hunt.\n\nMice say oops to that.")
    with pytest.raises(DataError, match=r"^in\.txt:3: "):
        predicted(model, "Owls\n\nMice\noops\n", format="words")


@pytest.fixture
def notes():
    Path("notes/deep").mkdir(parents=True)
    Path("notes/a b.txt").write_text("Owls hunt")
    Path("notes/blank").write_text(" \n\n")
    Path("notes/deep/2024.05.txt.gz").write_bytes(gzip.compress(b"Mice hide.\n"))
    Path("notes/empty.md").touch()
    return "notes"


def test_each_file_of_a_folder_becomes_a_conllu_file(prose_pipeline, notes):
    said = []
    written, _ = predict_files(prose_pipeline, notes, "out", progress=said.append)
    names = ["a b.conllu", "blank.conllu", "deep/2024.05.conllu.gz", "empty.conllu"]
    assert written == [Path("out", name) for name in names]
    assert written[1].read_bytes() == written[3].read_bytes() == b""
    assert b"# sent_id = 1\n# text = Mice hide.\n" in gzip.decompress(written[2].read_bytes())
    assert "notes/a b.txt: read as raw text" in said
    assert predict_files(prose_pipeline, notes, "out").skipped == written

    Path("notes/a b.md").touch()
    with pytest.raises(DataError, match=r"would both be written to out/a b\.conllu"):
        predict_files(prose_pipeline, notes, "out")


def test_several_files_go_to_one_valid_output(prose_pipeline, prose, notes):
    assert predict_files(prose_pipeline, notes, "all.conllu").written == [Path("all.conllu")]
    assert is_valid("all.conllu")
    output = Path("all.conllu").read_text()
    assert re.findall("# newdoc id = (.*)", output) == ["a b.txt", "deep/2024.05.txt.gz"]
    texts = [Document.from_conllu(own).text for own in re.split("# newdoc.*\n", output)[1:]]
    assert texts == ["Owls hunt", "Mice hide.\n"]

    with pytest.raises(DataError, match="given twice"):
        predict_files(prose_pipeline, [notes, notes], "all.conllu")
    Path("notes/z.conllu").write_text(prose.to_conllu())
    with pytest.raises(DataError, match=r"z\.conllu: CoNLL keeps its own sentence ids"):
        predict_files(prose_pipeline, notes, "all.conllu")


GIVEN = (
    "# sent_id = a\n# note = café\n"
    "1-2\tOwls've\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tOwls\t_\tINTJ\t_\t_\t_\t_\t_\tNote=x\n"
    "2\t've\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "2.1\tbeen\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "3\thunted mice\t_\t_\tVBN\t_\t_\t_\t_\tSpaceAfter=No\n\n"
)


@pytest.mark.parametrize("keep", [False, True])
def test_conllu_keeps_all_but_the_predicted_columns(prose_pipeline, keep):
    output = predicted(prose_pipeline, GIVEN, keep=keep)
    (expected,) = prose_pipeline.predict([Document.from_conllu(GIVEN)], keep=keep)
    assert output == expected.to_conllu()
    assert ("\tINTJ\t" in output) == keep
    as_saved = unicodedata.normalize("NFD", GIVEN).rstrip().replace("\n", "\r\n").encode("utf-16")
    assert predicted(prose_pipeline, as_saved, keep=keep) == output


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("1\tOwls\t_\n\n", "9: expected 10 tab-separated columns"),
        ("1-2\tOwls{0}\n1\tOwls{0}\n\n".format("\t_" * 8), "10: this sentence has the range"),
    ],
)
def test_a_broken_sentence_is_an_error_or_is_passed_on(prose_pipeline, broken, message):
    with pytest.raises(DataError, match=rf"^in\.txt:{message}"):
        predicted(prose_pipeline, GIVEN + broken)
    with pytest.warns(DataWarning, match="skipped 1 broken sentence"):
        output = predicted(prose_pipeline, GIVEN + broken + GIVEN, skip_bad=True)
    assert output == broken.join([predicted(prose_pipeline, GIVEN)] * 2)


@pytest.mark.parametrize(
    ("text", "format"),
    [("Owls/NNS don't/VBP ./.", None), ("Owls don't .", "sentences"), ("Owls\ndon't\n.", "words")],
)
def test_other_tokenised_text_keeps_its_words(prose_pipeline, text, format):
    output = predicted(prose_pipeline, text, format=format)
    assert Document.from_conllu(output).columns["form"] == ["Owls", "don't", "."]
    assert is_valid("out.conllu")


def test_white_space_that_conllu_forbids_in_a_word_is_trimmed(prose_pipeline):
    output = predicted(
        prose_pipeline, "Owls\u00a0\n\u3000\n10\u00a0000\na\u2009\u2009b\n", format="words"
    )
    assert Document.from_conllu(output).columns["form"] == ["Owls", "_", "10\u00a0000", "a b"]
    assert is_valid("out.conllu")


@pytest.mark.parametrize("text", [" Owls", "Owls,cafe\u0301", "Owls,\tSpaceAfter=No"])
def test_a_text_that_ends_in_a_token_may_be_followed_by_another(text):
    Path("a.txt").write_bytes(text.encode())
    Path("b.txt").write_bytes(b"Mice hide.")
    predict_files(Pipeline.from_stages(tokenizer=Splitter()), ["a.txt", "b.txt"], "all.conllu")
    _, first, _ = re.split("# newdoc.*\n", Path("all.conllu").read_text("utf-8"))
    assert "SpaceAfter=No" not in first.rpartition("\t")[2]
    assert Document.from_conllu(first).text == text


def test_conllu_is_prose_if_the_user_says_so(prose_pipeline):
    assert Document.from_conllu(predicted(prose_pipeline, GIVEN, format="text")).text == GIVEN


@pytest.mark.parametrize(
    ("content", "flags", "phrase"),
    [
        ("Owls hunt.", {"keep": True}, "raw text, to which --keep does not apply"),
        ("Owls hunt.", {"format": "text", "word": 1}, "raw text, to which --word does not apply"),
        ("Owls hunt.", {"confidence": True}, "--confidence does not apply to a pipeline"),
        ("Owls hunt.", {"format": "prose"}, "choose text, conllu"),
        ("Owls hunt.", {"format": "conllu"}, "in.txt:1: expected 10 tab-separated columns"),
        ("Owls hunt.", {"format": "sentences", "keep": True}, "--keep needs"),
        (GIVEN, {"lines": True}, "--lines applies only to raw text"),
    ],
)
def test_flags_that_do_not_apply_are_refused(prose_pipeline, content, flags, phrase):
    with pytest.raises(ValueError, match=phrase):
        predicted(prose_pipeline, content, **flags)


def test_without_a_tokeniser_raw_text_is_refused_with_advice(prose_pipeline):
    model = Pipeline.from_stages(tagger=prose_pipeline.tagger_)
    with pytest.raises(DataError, match=r"no tokeniser.*--format sentences"):
        predicted(model, "Owls hunt .")
    assert "\tOwls\t" in predicted(model, "Owls hunt .", format="sentences")
    assert predicted(model, "\ufeff\r\n", format="conllu", keep=True) == ""
    for other in (model, prose_pipeline.tagger_):
        with pytest.raises(ValueError, match="--lines does not apply"):
            predicted(other, "Owls hunt .", lines=True)
