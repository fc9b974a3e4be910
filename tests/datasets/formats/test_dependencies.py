from itertools import product

import pytest

from distrolearn.datasets import DataError, read_parsed


def sentence(*heads):
    rows = (f"{at}\tw{at}\t_\tU\tX\t_\t{head}\tdep\t_\t_\n" for at, head in enumerate(heads, 1))
    return "".join(rows) + "\n"


def heads_in(path):
    return [head for _, head, _ in read_parsed(path)[1][0]]


def test_columns(save):
    path = save("1-2\tw\t_\t_\t_\t_\t_\t_\t_\t_\n" + sentence(2, 0) + sentence(0))
    trees = [[("U", 2, "dep"), ("U", 0, "dep")], [("U", 0, "dep")]]
    assert read_parsed(path) == ([["w1", "w2"], ["w1"]], trees)
    assert read_parsed(path, label="xpos")[1][1] == [("X", 0, "dep")]


def test_tags_hold_the_features_by_default(save):
    path = save(sentence(0).replace("X\t_", "X\tCase=Nom"))
    assert read_parsed(path)[1] == [[("U|Case=Nom", 0, "dep")]]
    assert read_parsed(path, label="upos")[1] == [[("U", 0, "dep")]]


def test_a_file_without_relations(refuses):
    refuses(read_parsed, sentence(0, 1).replace("dep", "_"), 1, "DEPREL")


@pytest.mark.parametrize(
    ("heads", "line", "phrase"),
    [
        ((0, "_"), 4, 'found HEAD "_"'),
        ((0, 3), 4, "from 0 to 2"),
        ((0, 1, 0), 5, "the first is on line 3"),
        ((2, 1), 3, "cycle"),
        ((0, 4, 1, 4), 6, "word 4"),
    ],
)
def test_what_is_not_a_tree(refuses, heads, line, phrase):
    refuses(read_parsed, sentence(0) + sentence(*heads), line, phrase)


def test_exactly_the_trees_are_accepted(save):
    accepted = 0
    for heads in product(range(5), repeat=4):
        try:
            accepted += heads_in(save(sentence(*heads))) == list(heads)
        except DataError:
            continue
    assert accepted == 4**3  # Cayley's count of rooted trees.


def test_a_long_chain(save):
    assert heads_in(save(sentence(*range(1025)))) == list(range(1025))


def test_a_file_without_trees(refuses):
    refuses(read_parsed, "Owls NOUN\n", 1, "CoNLL-U")
