"""Stating the columns of facts, and doubting their order."""

import re

import pytest

from distrolearn.datasets import DataError, DataWarning, family_tree, read_triplets

pytestmark = pytest.mark.filterwarnings("error")

KIN = list(family_tree())
HOMES = [(who, how, f"{who}ton") for who in "abcdefgh" for how in ("bornIn", "livesIn")]


def table(row, facts, header=""):
    return header + "".join(row.format(*fact, n=n) + "\n" for n, fact in enumerate(facts))


@pytest.mark.parametrize("facts", [KIN, HOMES], ids=["overlapping", "apart"])
@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ("{0}\t{2}\t{1}", "head,tail,relation"),
        ("{1} {0} {2}", "relation,head,tail"),
        ("{0},{1},{2},0.{n}", "head,relation,tail,-"),
        ("{0}\t{1}\t{2}\t2014-01-01", "head,relation,tail,-"),
        ("{0}\t{1}\t{2}\twiki", "head,relation,tail,-"),
        ("{n}\t{0}\t{1}\t{2}", "-,head,relation,tail"),
        ("{0}\t{2}\t{1}\t1", "head,tail,relation,-"),
    ],
)
def test_the_warning_suggests_the_right_columns(save, facts, row, columns):
    path = save(table(row, facts))
    with pytest.warns(DataWarning, match=f"pass --columns {columns} or"):
        read_triplets(path)
    assert read_triplets(path, columns=columns) == facts


@pytest.mark.parametrize("row", ["{0}\t{1}\t{n}", "{n}\t{1}\t0.{n}"])
def test_numbers_as_concepts_can_be_confirmed(save, row):
    path = save(table(row, KIN))
    with pytest.warns(DataWarning, match="column 3 .* numbers .* --columns head,relation,tail$"):
        facts = read_triplets(path)
    assert read_triplets(path, columns="head,relation,tail") == facts


def test_headers_with_names_of_their_own(save):
    path = save(table("{0},{2},{1}", KIN, "Source,Target,Type\n"))
    assert read_triplets(path, columns="head,tail,relation") == KIN
    numbered = [(f"Q{n}", f"P{n % 2}", f"Q{n + 1}") for n in range(9)]
    assert read_triplets(save(table("{0} {1} {2}", numbered, "item link value\n"))) == numbered
    with pytest.warns(DataWarning, match="line 1 .* if it is a header"):
        read_triplets(save(table("{0},{1},{2}", KIN, "person,tie,relative\n")))


def test_a_header_can_be_stated(save):
    assert read_triplets(save(table("{0},{1},{2}", KIN, "who,tie,whom\n")), header=True) == KIN
    assert read_triplets(save(table("{0} {1} {2}", KIN, "node1 label node2\n"))) == KIN
    path = save(table("{0} {1} {2}", KIN, "s p o\n"))
    assert read_triplets(path, header=False) == [("s", "p", "o"), *KIN]


def test_bars_part_cells_unless_they_are_in_names(save):
    films = [
        ("Up", "made by", "Pete Docter"),
        ("I, Robot", "stars", "Will Smith"),
        ("Up", "is", "fun"),
    ]
    assert read_triplets(save(table("{0}|{1}|{2}", films))) == films
    assert read_triplets(save(table("{0}|{1}|{2}", films)), format="csv") == films
    assert read_triplets(save("a|x r b|y\n")) == [("a|x", "r", "b|y")]


def test_a_slice_of_a_sorted_file_raises_no_doubt(save):
    facts = [(head, f"has{end}", head + end) for head in ("owl", "elk") for end in "abcdef"]
    assert read_triplets(save(table("{0} {1} {2}", facts))) == facts


def test_very_wide_rows_are_doubted_at_once(save):
    with pytest.warns(DataWarning, match="rows of 3000 columns"):
        read_triplets(save(" ".join(f"c{n}" for n in range(3000))))


def test_several_arguments(save):
    facts = read_triplets(save("plus 1 2 3\n"), columns="relation,head,head,tail")
    assert facts == [("1", "2", "plus", "3")]


@pytest.mark.parametrize("columns", ["head,tail", "head,relation,tail,x", "tail,relation,tail", ""])
def test_columns_that_make_no_fact(refuses, columns):
    refuses(read_triplets, "a r b\n", None, "expected head, relation and tail", columns=columns)


@pytest.mark.parametrize(
    "row", ["<{0}> <{1}> <{2}> .", "<{0}>\t<{1}>\t<{2}>\t.", "<{0}> <{1}> <{2}>."]
)
def test_the_advice_for_n_triples_works(save, row):
    path = save(table(row, KIN) + '<a> <says> "no, no, no" .\n')
    with pytest.raises(DataError, match=r"N-Triples.*--skip-bad") as caught:
        read_triplets(path)
    columns = re.search(r"--columns (\S+)", caught.value.cause)[1]
    with pytest.warns(DataWarning, match="skipped 1 broken row"):
        facts = read_triplets(path, columns=columns, skip_bad=True)
    assert facts == [tuple(f"<{name}>" for name in fact) for fact in KIN]


def test_broken_rows_are_skipped_as_advised(save):
    path = save(table("{0}\t{1}\t{2}", KIN, "112\n") + "a\t\tb\na\tb\tson\tc\n")
    with pytest.raises(DataError, match=r":1: .*--skip-bad"):
        read_triplets(path)
    with pytest.warns(DataWarning, match="skipped 3 broken rows; line 1"):
        assert read_triplets(path, skip_bad=True) == KIN


def test_skipping_is_not_advised_if_nothing_would_be_left(save):
    with pytest.raises(DataError, match=r"where --columns head,relation,tail,- has 4$"):
        read_triplets(save("a b c d e\n"), columns="head,relation,tail,-")


@pytest.mark.parametrize("name", ["nations", "kinships", "umls", "wn18rr", "fb15k237"])
def test_corpora_raise_no_doubt(corpora, name):
    assert read_triplets(corpora / name / "dev.tsv.gz")
