import gzip

import pytest

from distrolearn.datasets import read_triplets
from distrolearn.datasets.formats.triplets import numbered_triplets


@pytest.mark.parametrize(
    "content",
    [
        "Ann\tmother\t007\n?\taunt\t#1\n",
        "# kin\nAnn  mother 007\n? aunt #1\n",
        'Subject,Predicate,Object\n"Ann", mother,007\n,,\n?,aunt,#1\n',
        "Family;;\n\nHEAD;TAIL;RELATION;note\nAnn;007;mother;\n?;#1;aunt;unsure\n",
        ",head,relation,tail\n0,Ann,mother,007\n1,?,aunt,#1\n",
        "Kin of Ann\nh\tr\tt\nAnn\tmother\t007\nh\tr\tt\n?\taunt\t#1\n",
    ],
)
def test_layouts_are_told_from_the_content(save, content):
    assert read_triplets(save(content)) == [("Ann", "mother", "007"), ("?", "aunt", "#1")]


def test_names_with_spaces_commas_and_quotes(save):
    assert read_triplets(save('Lee, Ann\tborn in\t"X\n')) == [("Lee, Ann", "born in", '"X')]
    assert read_triplets(save('"Lee, Ann",born in,X\n')) == [("Lee, Ann", "born in", "X")]
    assert read_triplets(save("a,b,c r d\n"), format="spaces") == [("a,b,c", "r", "d")]


def test_any_arity_with_line_numbers(save):
    rows, lines = numbered_triplets(save("1 next 2\n\n1 2 plus 3\n"))
    assert (rows, lines) == ([("1", "next", "2"), ("1", "2", "plus", "3")], [1, 3])
    assert read_triplets(save("x,y,relation,answer\n1,2,plus,3\n")) == [("1", "2", "plus", "3")]


@pytest.mark.parametrize(
    ("content", "line", "phrase"),
    [
        ("a\tr\tb\nc\tr\n", 2, "found 2 of the 3"),
        ("a\tr\tb\nc\t\td\n", 2, "column 2 is empty"),
        ("Lee, Ann,r,b\na,r,b\nc,r,d\n", 1, "found 4 columns where line 2"),
        ("a r b\nc r d\ne r New York\n", 3, 'also with "r"'),
        ("tail,relation,head\na,r,b\nc,r,d,e\n", 3, "found 4 columns where line 1 has 3"),
        ("head,relation,tail\n", 1, "empty"),
        ('{"text": "a b", "label": "c"}', 1, "JSON"),
        ("((a b) c)\n", 1, "bracketed trees"),
        ("1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n", 1, "CoNLL"),
        ("<a> <r> <b> .\n", 1, "N-Triples"),
    ],
)
def test_refusals(refuses, content, line, phrase):
    refuses(read_triplets, content, line, phrase)


def test_corpora(corpora):
    paths = list(corpora.glob("*/test.tsv.gz"))
    assert paths
    for path in paths:
        written = "".join("\t".join(row) + "\n" for row in read_triplets(path))
        assert written.encode() == gzip.decompress(path.read_bytes()).replace(b"\r", b"")
