import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.datasets import DataWarning, read_trees
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, format_tree, iter_trees


def nodes(children):
    return st.lists(children, min_size=1, max_size=3).map(tuple)


words = st.text("ab#[]é\xa0\\", min_size=1, max_size=3) | st.sampled_from([",", "1,000"])


@given(st.lists(nodes(st.recursive(words, nodes, max_leaves=8)), min_size=1, max_size=3))
def test_round_trip(save, trees):
    assert read_trees(save("\n".join(map(format_tree, trees))), format="brackets") == trees


def test_spacing_comments_and_square_brackets(save):
    path = save("# trees\n ( (a b)c )\n\n[[a b] c]\n")
    assert list(iter_trees(path)) == [(2, (("a", "b"), "c")), (4, (("a", "b"), "c"))]


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("((a b) c", 'ends 1 ")" short'),
        ("(a b))", "at character 6, after the tree"),
        ("(a b) (c d)", "one a line"),
        ("a b", "expected a tree"),
        ("(a ())", "empty brackets"),
        ("[a (b c)]", "square brackets throughout"),
        ("((a, b), c)", "commas"),
    ],
)
def test_refusals(refuses, line, phrase):
    refuses(read_trees, f"(a b)\n{line}\n", 2, phrase)


def test_depth_limit(save, refuses):
    deepest = "(a " * MAX_TREE_DEPTH + "b" + ")" * MAX_TREE_DEPTH
    (tree,) = read_trees(save(deepest))
    assert format_tree(pickle.loads(pickle.dumps(tree))) == deepest
    refuses(read_trees, f"({deepest})", 1, f"limit of {MAX_TREE_DEPTH}")


def test_a_word_that_would_not_read_back():
    with pytest.raises(ValueError, match="two words"):
        format_tree(("a", "two words"))


def test_broken_trees_are_skipped_as_advised(save, refuses):
    content = "(a\n(a b)\nc d\n"
    refuses(read_trees, content, 1, "--skip-bad")
    with pytest.warns(DataWarning, match="skipped 2 broken trees"):
        assert read_trees(save(content), skip_bad=True) == [("a", "b")]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ('{"tree": "(a b)"}\n', "JSON"),
        ("1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n", "CoNLL"),
    ],
)
def test_other_formats_are_refused_by_name(refuses, content, phrase):
    refuses(read_trees, content, 1, phrase, skip_bad=True)


def test_a_tree_goes_on_over_indented_lines(save):
    path = save("((a b)\n   (c\n\n\td)\n)\n(e f)\n  (g h)\n")
    expected = [(1, (("a", "b"), ("c", "d"))), (6, ("e", "f")), (7, ("g", "h"))]
    assert list(iter_trees(path)) == expected


@pytest.mark.parametrize("broken", ["((a b\n  (c d)\n  (e f))", "((a b)\n  (c d))\n  (e f))"])
def test_a_bracket_too_few_or_too_many_spoils_only_its_own_tree(save, broken):
    with pytest.warns(DataWarning, match="skipped 1 broken tree; line 1"):
        assert read_trees(save(f"{broken}\n(x y)\n"), skip_bad=True) == [("x", "y")]


def test_binarising_and_leaving_out(save, refuses):
    path = save("(a b c)\n((a))\n(((a b)) c d e)\n")
    with pytest.warns(DataWarning, match="left out 1 tree of one word"):
        pairs = read_trees(path, binarise=True)
    assert pairs == [("a", ("b", "c")), (("a", "b"), ("c", ("d", "e")))]
    assert read_trees(path, max_words=3) == [("a", "b", "c"), (("a",),)]
    refuses(read_trees, "(a b)\n(" + "a " * 300 + ")", 2, "as pairs", binarise=True)
    with pytest.raises(ValueError, match="raise --max-words"):
        read_trees(save("(a b)\n"), max_words=1)
