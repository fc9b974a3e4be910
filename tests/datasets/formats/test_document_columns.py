"""Choosing the columns of documents, and doubting the choice."""

import json
import re

import pytest

from distrolearn.datasets import DataError, DataWarning, read_documents

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = [f"the {noun} {verb} today" for noun in ["owl", "vole", "elk", "ant"] for verb in "abcdef"]
LABELS = ["good", "bad", "bad"] * 8


def table(header, row):
    pairs = enumerate(zip(TEXTS, LABELS, strict=True))
    return header + "".join(row.format(id=n, text=t, label=y) + "\n" for n, (t, y) in pairs)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("row_id,verdict,remark\n", "{id},{label},{text}"),
        (",remark,verdict\n", "{id},{text},{label}"),
        ("My survey;;\n\nNr;Frage;Art\n", "{id};{text};{label}"),
        ("uid\tquestion\tlabel\n", "q{id}\t{text}\t{label}"),
        ("id,text,verdict\n", "{id},{text},{label}"),
        ("", "{id}\t{label}\t{text}"),
        ("", '{{"n": {id}, "remark": "{text}", "verdict": "{label}"}}'),
        ("", "__label__{label} {text}"),
        ("", "__label__{label}\t{text}"),
        ("", "{text}\t__label__{label}"),
        ("", "{text} __label__{label}"),
        ("", "__label__{label}\xa0{text}"),
    ],
)
def test_the_only_text_and_the_only_label_are_found(save, header, row):
    path = save(table(header, row))
    assert read_documents(path) == (TEXTS, LABELS)
    assert read_documents(path, labelled=False) == (TEXTS, [])


@pytest.mark.parametrize(
    ("header", "row", "text", "label"),
    [
        ("a,Fine grade,b\n", "{label}x,{label},{text}", "B", "fine grade"),
        ("title,blurb,kind\n", "on {text},{text},{label}", 2, "kind"),
        ("", "{label}x,{label},{text}", "3", 2),
        ("", '{{"a": "{label}x", "b": "{label}", "c": "{text}"}}', "c", "b"),
    ],
)
def test_a_doubt_is_refused_and_can_be_settled(save, header, row, text, label):
    path = save(table(header, row))
    with pytest.raises(DataError, match=r"which of the columns \(1 .*3 .*--text and --label"):
        read_documents(path)
    assert read_documents(path, text=text, label=label) == (TEXTS, LABELS)


def test_long_texts_below_a_header_of_its_own(save):
    texts = ["Why?", *(f"{text},\n" * 30 + "end" for text in TEXTS[1:])]
    rows = (f'{n},"{text}"\n' for n, text in enumerate(texts))
    assert read_documents(save("Nr,Frage\n" + "".join(rows)), labelled=False)[0] == texts


@pytest.mark.parametrize(
    ("header", "row"),
    [("v1,v2,,,\n", "{label},{text},,,"), ("verdict,remark\n", '{label},"{text}"')],
)
def test_short_names_of_its_own_are_a_header_with_a_warning(save, header, row):
    path = save(table(header, row))
    with pytest.warns(DataWarning, match="is read as a header"):
        assert read_documents(path) == (TEXTS, LABELS)
    assert read_documents(path, header=True) == (TEXTS, LABELS)


def test_some_short_texts_hide_no_header(save):
    path = save(table("verdict,remark\ngood,Yes\n", "{label},{text}"))
    with pytest.warns(DataWarning, match="is read as a header"):
        assert read_documents(path, labelled=False)[0] == ["Yes", *TEXTS]


def test_stated_columns_beat_usual_names(save, refuses):
    content = table("text,label,other,kind\n", "x,y,{text},{label}")
    assert read_documents(save(content), text="other", label="kind") == (TEXTS, LABELS)
    refuses(read_documents, content, 1, '"kinds" is not among the columns (1 "text"', label="kinds")
    refuses(read_documents, content, 1, "both name column 4", text=4, label="kind")


@pytest.mark.parametrize("header", ["id,text\n", "post,question\n", ""])
def test_ids_are_never_labels(refuses, header):
    refuses(read_documents, table(header, "{id},{text}"), 1, "--label")


def test_what_may_be_a_header_is_settled_as_advised(save):
    path = save("v1,v2\n" + "ham,Owls hunt\nham,Go\nspam,Buy\n" * 5)
    with pytest.raises(DataError, match="--header if it is, or --no-header if"):
        read_documents(path)
    assert len(read_documents(path, label="v1")[0]) == 15
    with pytest.warns(DataWarning, match="may be a header"):
        assert len(read_documents(path, label=1)[0]) == 16


def test_a_lone_column_with_a_name_of_its_own(save):
    path = save(table("question\n", "{text}"))
    with pytest.warns(DataWarning, match="--header if it is a header, or --no-header"):
        read_documents(path, labelled=False)
    assert read_documents(path, labelled=False, text="question")[0] == TEXTS
    assert read_documents(path, labelled=False, format="lines")[0] == ["question", *TEXTS]
    assert read_documents(path, labelled=False, header=True)[0] == TEXTS
    assert read_documents(path, labelled=False, header=False)[0] == ["question", *TEXTS]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Consumer complaint narrative,Product\n", "{text},{label}"),
        ("Well, what do you say?;How do you rate us?\n", "{text};{label}"),
        ("0,1\n", "{text},{label}"),
        (",0,1\n", "{id},{text},{label}"),
    ],
)
def test_an_unusual_header_is_not_trained_on(save, header, row):
    path = save(table(header, row))
    with pytest.raises(DataError, match="may be a header; pass --header"):
        read_documents(path)
    assert read_documents(path, header=True) == (TEXTS, LABELS)
    assert read_documents(path, header=True, labelled=False) == (TEXTS, [])


def test_a_short_first_document_is_not_dropped_in_silence(save):
    path = save(table("Hello\tgreeting\n", "{text}\t{label}"))
    with pytest.warns(DataWarning, match="read as a header; pass --header .* --no-header"):
        read_documents(path)
    assert read_documents(path, header=True) == (TEXTS, LABELS)
    assert read_documents(path, header=False) == (["Hello", *TEXTS], ["greeting", *LABELS])
    few = save("a;Elizabeth 36349\nb;see you on court\nc;I may be late\n")
    assert read_documents(few)[1] == ["a", "b", "c"]


def test_no_header_beats_a_usual_name(save):
    path = save(table("comment,nice one\n", "{label},{text}"))
    assert read_documents(path, header=False) == (["nice one", *TEXTS], ["comment", *LABELS])
    assert read_documents(path, header=False, labelled=False)[0] == ["nice one", *TEXTS]


def test_texts_of_more_lines_than_a_sample_has_rows(save):
    texts = [f"{text}\n" * 250 + "end" for text in TEXTS[:6]]
    rows = (f'{n},"{text}"\n' for n, text in enumerate(texts))
    assert read_documents(save("id,post\n" + "".join(rows)), labelled=False)[0] == texts


@pytest.mark.parametrize("comma", [" , ", ","])
def test_of_two_grids_the_one_that_keeps_texts_whole_wins(save, comma):
    texts = [comma.join([name, str(20 + n), f"{name} Hill"]) for n, name in enumerate("ABCD")]
    path = save("".join(f"{text};{n % 2}\n" for n, text in enumerate(texts)))
    assert read_documents(path) == (texts, ["0", "1", "0", "1"])


@pytest.mark.parametrize("first", ["Sorry, target", "OK, thanks"])
def test_a_comma_before_a_space_makes_no_header(save, first):
    lines = [first, *(f"{text}, or so they say" for text in TEXTS)]
    assert read_documents(save("\n".join(lines)), labelled=False)[0] == lines


def test_a_guessed_table_offers_plain_text(refuses):
    content = "Great product, review\nbad one\nfine one\n"
    refuses(read_documents, content, 2, "--format lines", labelled=False)


def test_a_lone_column_keeps_its_empty_rows(save):
    path = save('text\na, b\n""\n\n"c\nd"\n""\n\n')
    assert read_documents(path, labelled=False)[0] == ["a, b", "", "", "c\nd", ""]


def test_plain_text_with_commas_is_no_table(save):
    lines = ["Good, thanks", "the food was cold, and very late", "we did like it, all in all"]
    assert read_documents(save("\n".join(lines)), labelled=False)[0] == lines


@pytest.mark.parametrize(
    ("row", "doubt"),
    [
        ("{text},same", 'labels in column 2 ("label") ("same") are all the same; --label'),
        ("{text},{text}", "are nearly all different; --label"),
        ("doc{id},{label}", "look like ids; --text"),
        ("{id}.5,{label}", "look like numbers"),
    ],
)
def test_implausible_columns(save, row, doubt):
    with pytest.warns(DataWarning, match=re.escape(doubt)):
        read_documents(save(table("text,label\n", row)))


@pytest.mark.parametrize(
    ("header", "row", "broken"),
    [
        ("text,label\n", "{text},{label}", "a,b,c"),
        ("text,label\n", "{text},{label}", '"a,b'),
        ("text,label\n", "{text},{label}", "no label,"),
        ("", '{{"text": "{text}", "label": "{label}"}}', json.dumps({"text": "a"})),
        ("", '{{"text": "{text}", "label": "{label}"}}', '{"text": "a'),
        ("", "__label__{label} {text}", "__label__a __label__b two labels"),
        ("", "__label__{label} {text}", "no label"),
    ],
)
def test_broken_rows_are_skipped_as_advised(save, header, row, broken):
    path = save(table(f"{header}{broken}\n", row) + broken)
    with pytest.raises(DataError, match="--skip-bad"):
        read_documents(path)
    with pytest.warns(DataWarning, match="skipped 2 broken rows"):
        assert read_documents(path, skip_bad=True) == (TEXTS, LABELS)


@pytest.mark.parametrize("content", ['{"not JSON\n', "<?xml version\n", "@relation owls\n"])
def test_only_advice_that_works_is_given(save, content):
    path = save(content)
    with pytest.raises(DataError) as caught:
        read_documents(path)
    assert "--" not in caught.value.cause
    with pytest.raises(DataError, match="--format lines"):
        read_documents(path, labelled=False)
    assert read_documents(path, labelled=False, format="lines")[0] == [content.strip()]


def test_newsgroups_raise_no_doubt(corpora):
    assert len(read_documents(corpora / "newsgroups/train.jsonl.gz")[0]) == 11296
