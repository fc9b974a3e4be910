import pytest

from distrolearn.datasets import DataWarning, read_trees
from distrolearn.datasets.formats.trees import TreeFile

pytestmark = pytest.mark.filterwarnings("error")

TREEBANK = """\
*x* A notice *x*

( (S
    (NP-SBJ-1 (DT The) (JJ old) (NN owl) )
    (VP (VBD was)
      (VP (VBN seen)
        (NP (-NONE- *-1) )))
    (. .) ))
(ROOT (S (NP=2 (NP (NNS Voles))) (VP (VBP hide))))
"""
SENTENCE = "(S (NP (NNS owls)) (VP (VBP hunt)))\n"


def test_labels_traces_and_chains_are_dropped(save):
    path = save(TREEBANK)
    assert read_trees(path) == [(("The", "old", "owl"), ("was", "seen"), "."), ("Voles", "hide")]
    tags = read_trees(path, leaves="tags", binarise=True)
    assert tags == [(("DT", ("JJ", "NN")), (("VBD", "VBN"), ".")), ("NNS", "VBP")]


def test_outer_brackets_may_hold_more_than_the_sentence(save):
    assert read_trees(save(f"( {SENTENCE.strip()} (. .))")) == [(("owls", "hunt"), ".")]


def test_the_format_can_keep_labels_as_words(save):
    expected = ("S", ("NP", ("NNS", "owls")), ("VP", ("VBP", "hunt")))
    assert read_trees(save(SENTENCE), format="brackets") == [expected]


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("((old dog) (annoy girl))", (("old", "dog"), ("annoy", "girl"))),
        ("(a (b c))", ("a", ("b", "c"))),
        ("(A (B C))", ("A", ("B", "C"))),
        ("(I like owls)", ("I", "like", "owls")),
        ("(+ 1 (* 2 3))", ("+", "1", ("*", "2", "3"))),
        ("(DT JJ (IN NN))", ("DT", "JJ", ("IN", "NN"))),
        ("((DT JJ NN) (VBZ (DT NN)))", (("DT", "JJ", "NN"), ("VBZ", ("DT", "NN")))),
        ("((a b))", (("a", "b"),)),
    ],
)
def test_bare_trees_keep_their_first_items(save, text, tree):
    assert read_trees(save(text)) == [tree]


@pytest.mark.parametrize(
    ("text", "guess", "tree"),
    [
        ("(3 (2 It) (4 works))", "brackets", ("3", ("2", "It"), ("4", "works"))),
        ("(AND (NOT a) (NOT b))", "penn", ("a", "b")),
        ("(S (NP the/DT owl/NN) hunts/VBZ)", "penn", (("the/DT", "owl/NN"), "hunts/VBZ")),
        ("(S (NP the owl) (VP hunts))", "penn", (("the", "owl"), "hunts")),
    ],
)
def test_a_doubtful_guess_is_told_and_a_format_settles_it(save, text, guess, tree):
    with pytest.warns(DataWarning, match=f"--format {guess} confirms"):
        assert read_trees(save(text)) == [tree]
    assert read_trees(save(text), format=guess) == [tree]


def test_what_a_model_knows_decides(save):
    assert TreeFile(save("(3 (2 It) (4 works))"), known_format="penn").format == "penn"
    assert TreeFile(save("(the (old owl))"), known_format="penn").format == "brackets"
    assert TreeFile(save(SENTENCE), known_words={"S", "NP", "VP"}).format == "brackets"
    assert TreeFile(save(SENTENCE), known_words={"S", "owls"}).format == "penn"


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("(S ((DT a) (NN vole)) (VBZ hides))", "expected a label and then children"),
        ("(S (NP (-NONE- *)))", "only traces"),
        ("(S (NP a vole) (VBZ hides))", "has no tag"),
    ],
)
def test_refusals(refuses, line, phrase):
    refuses(read_trees, 20 * SENTENCE + line, 21, phrase, leaves="tags", format="penn")


def test_bare_trees_have_no_tags(save):
    with pytest.raises(ValueError, match="no tags; pass --format penn"):
        read_trees(save("((a b) c)"), leaves="tags")
