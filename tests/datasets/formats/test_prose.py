"""Telling raw text from tokenised text, and from what is neither."""

import pytest

from distrolearn.datasets import DataError, DataWarning
from distrolearn.datasets.formats.sniffing.prose import is_raw_text

CONLLU = (
    "# sent_id = 1\n# text = Owls hunt.\n"
    "1\tOwls\towl\tNOUN\t_\t_\t2\tnsubj\t_\t_\n"
    "2\thunt\thunt\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No\n"
    "3\t.\t.\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"
)
ROWS = CONLLU.split("\n", 2)[2]


def is_raw(text):
    return is_raw_text("in.txt", text.encode())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "",
        " \r\n\t\n",
        "Hello",
        "Call IBM",
        "GO HOME\nSTAY PUT\nRUN AWAY\n",
        "Chapter I\n\nChapter II\n\nChapter III\n",
        "Yes I do\nNo I won't\nSo I said\n",
        "# Owls\n\n## What they eat\n",
        "# x = 5\n",
        "# Owls\n\nThey hunt.\n\n# Mice\n\nThey hide.\n",
        "Owls\nhunt\nmice\n.\n\nMice\nhide\n.\n",
        "and/or he/she his/her\nkm/h w/o n/a\n",
        "TCP/IP",
        "https://example.org/A\nhttps://example.org/b\nhttps://example.org/c\n",
        "\tOwls hunt at night.\n\tMice hide by day.\n\tCats sleep.\n",
        "Owls\thunt at night.\nMice hide\tby day,\tand sleep.\nSo\tthere.\nThe end.\n",
        "Yes, sir\nNo, madam\nWell, then\n",
        "1 cup of flour, sifted twice over a large bowl\n2 eggs, beaten with a fork until light\n",
        "1. Owls\n2. Mice\n3. Cats\n",
        "1 The owl _ on the barn all night\n2 The mouse _ in the field all day\n",
        "1" * 100_000,
        "[1] A footnote.\n",
        '"Owls hunt," she said.\n"Mice hide," he said.\n"Cats sleep," I said.\n',
        "é" * 100_000,  # The sample ends within a character.
        "x" + "é" * 100_000,
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_prose_is_raw_text_whatever_it_resembles(text):
    assert is_raw(text)


@pytest.mark.parametrize(
    "text",
    [
        CONLLU,
        "\ufeff" + CONLLU.replace("\n", "\r\n"),
        ROWS,
        ROWS.split("\n")[0],
        CONLLU.replace("\t", " "),
        CONLLU.replace("\towl", ""),
        "A title\n\n" + CONLLU,
        "# global.columns = ID FORM\n1\tOwls\n",
        "Owls NNS\nhunt VBP\n. .\n",
        "Owls\tNOUN\towl\nhunt\tVERB\thunt\nmice\tNOUN\tmouse\n",
        "Owls/NNS hunt/VBP ./.\n",
        "Owls_NNS hunt_VBP mice_NNS\n",
        "1\tOwls\n2\thunt\n\n1\tMice\n2\thide\n",
    ],
)
def test_tokenised_text_is_not_even_if_it_is_damaged(text):
    assert not is_raw(text)


@pytest.mark.parametrize(
    ("text", "line", "phrase"),
    [
        ('{"text": "Owls hunt."}\n{"text": "Mice hide."}\n', 1, "found JSON"),
        ('[\n  {\n    "text": "Owls hunt."\n  }\n]\n', 1, "found JSON"),
        ('// An export\n{"text": "Owls hunt."}\n', 1, "found JSON"),
        ('["Owls hunt.", "Mice hide."]', 1, "found JSON"),
        ("<!DOCTYPE html>\n<p>Owls hunt.</p>\n", 1, "found HTML"),
        ("{\\rtf1\\ansi Owls hunt.}", 1, "found RTF"),
        ('id,text\n1,"Owls hunt,\nat night."\n2,Mice hide.\n', 1, "found a table"),
        ("id\ttext\tlabel\n1\tOwls hunt.\tbirds\n", 1, "found a table"),
        ("review;stars\nFine, really.;5\nPoor.;1\n", 1, "found a table"),
        ("sentence,word,tag\n1,Owls,NNS\n1,hunt,VBP\n", 1, "--format csv"),
        (CONLLU.replace("\t", ","), 1, "--format conllu"),
        ("# sent_id = 1\n1\tOwls\towl\n2\thunt\thunt\n", 1, "--format conllu"),
        ("Some prose.\n" * 9 + CONLLU, 10, "--format conllu"),
    ],
)
def test_what_is_neither_is_refused(text, line, phrase):
    with pytest.raises(DataError, match=f"^in.txt:{line}: .*{phrase}") as caught:
        is_raw(text)
    assert "--format text" in caught.value.cause


@pytest.mark.parametrize("separator", ",\t")
def test_a_table_without_a_header_is_doubted(separator):
    rows = ["7|Owls hunt at night.", "8|Mice hide by day.", "9|Cats sleep all the time."]
    with pytest.warns(DataWarning, match="looks like a table of 2 columns"):
        assert is_raw("\n".join(rows).replace("|", separator))
