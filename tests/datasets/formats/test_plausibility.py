import re
import warnings

import pytest

from distrolearn.datasets import DataWarning, read_tagged

WORDS = [f"{a}{b}o" for a in "bcdfghklmnprstvw" for b in "aeiouylrnsmtkpbd"]
PARTS = ["NOUN", "VERB", "ADJ"]
SPANS = ["O", "O", "O", "B-LOC", "I-LOC"]


def corpus(template):
    rows = []
    for i, word in enumerate(WORDS):
        pos = PARTS[i % 3]
        values = {"word": word, "pos": pos, "lower": pos.lower(), "span": SPANS[i % 5], "n": i}
        values |= {"rare": "O" if i else "B-PER", "flag": "YN"[i % 2], "doc": "ab"[i // 128]}
        rows.append(template.format(**values).replace(" ", "\t") + "\n" * (1 + (i % 5 == 4)))
    return "".join(rows)


@pytest.mark.parametrize(
    ("template", "column", "flags"),
    [
        ("{pos} {word}", 1, {"word": 2, "label": 1}),
        ("{lower} {word}", 1, {"word": 2, "label": 1}),
        ("{n}-{n} {word} {span}", 1, {"word": 2}),
        ("doc{doc} {n} {word} {span}", 1, {"word": 3}),
        ("{word} {span} {rare}", 3, {"label": 2}),
        ("{word} {span} {n}", 3, {"label": 2}),
        ("{word} {span} {flag}", 3, {"label": 2}),
        ("{word} {span} x", 3, {"label": 2}),
        ("{word} {pos} {word}", 3, {"label": 2}),
    ],
)
def test_a_warning_names_the_column_and_the_flags_that_end_it(save, template, column, flags):
    path = save(corpus(template))
    advice = " ".join(f"--{name} {value}" for name, value in flags.items())
    with pytest.warns(DataWarning, match=f"read from column {column}, .* pass {advice}$"):
        read_tagged(path)
    with warnings.catch_warnings(action="error"):
        assert read_tagged(path, **flags)[0][0] == WORDS[:5]


@pytest.mark.parametrize(
    ("template", "options"),
    [
        ("{word} {pos} {span}", {}),
        ("{word} {span} {pos}", {}),
        ("{word} {lower} {span}", {"label": 2}),
        ("{word} {span} {rare}", {"label": 3}),
        ("{n} {lower}", {"format": "columns"}),
    ],
)
def test_plausible_columns_pass_quietly(save, template, options):
    with warnings.catch_warnings(action="error"):
        assert read_tagged(save(corpus(template)), **options)


def test_a_doubtful_header_and_endless_sentences(save):
    path = save("mot\tclasse\n" + corpus("{word} {lower}"))
    with pytest.warns(DataWarning, match='line 1 .*"classe"; pass --header'):
        read_tagged(path)
    path = save("".join(f"{word},{i // 5},{SPANS[i % 5]}\n" for i, word in enumerate(WORDS)))
    with pytest.warns(DataWarning, match="pass --sentence 2"):
        read_tagged(path)
    assert read_tagged(path, sentence=2)[0][0] == WORDS[:5]


def test_one_label_and_no_words(save):
    with pytest.warns(DataWarning, match='are "O" for all .* --label'):
        read_tagged(save(corpus("{word} O")))
    rows = "1\t_\towl\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t_\thunt\tVERB\t_\t_\t0\troot\t_\t_\n"
    with pytest.warns(DataWarning, match=re.escape('column 2 (word), are "_"') + ".* --word"):
        read_tagged(save(rows))
    assert read_tagged(save(rows), word="lemma")[0] == [["owl", "hunt"]]


def test_real_corpora_pass_quietly(corpora):
    paths = [*corpora.glob("*/*.conll*.gz"), *corpora.glob("*/*.txt.gz")]
    assert paths
    for path in paths:
        with warnings.catch_warnings(action="error"):
            read_tagged(path, encoding="latin-1" if "basque" in path.parent.name else "utf-8")
