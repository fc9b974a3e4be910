import conllu
import pytest

from distrolearn.datasets import read_tagged, token_lists
from distrolearn.datasets.column_specs import CONLLU_COLUMNS, Columns, Selection, split_joined

TEXT = (
    "1\tOwls\towl\tNOUN\tNNS\tNumber=Plur\t2\tnsubj\t_\tNE=B\n"
    "2\thunt\thunt\tVERB\tVBP\t_\t0\troot\t_\t_\n"
)


@pytest.mark.parametrize(
    ("spec", "selection"),
    [
        (4, Selection((3,))),
        (" Form ", Selection((1,))),
        ("postag", Selection((4,))),
        ("upos+6", Selection((3, 5))),
        ("MISC:Ne", Selection((9,), "Ne")),
        *((spec, None) for spec in (0, 11, "", "ner", "upos+", "misc:", "misc:a=b", "9" * 5000)),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_a_spec_selects(spec, selection):
    assert CONLLU_COLUMNS.select(spec) == selection


def test_a_headers_name_may_look_like_a_joined_spec():
    columns = Columns(("token", "a", "b", "a+b"), width=4, word=0)
    assert columns.select("a+b") == Selection((3,))
    assert columns.select("b+a") == Selection((2, 1))
    assert columns.select("word") == Selection((0,))


@pytest.mark.parametrize("spec", ["upos", "5", "FEATS", "upos+feats", "misc:NE", "cpostag"])
def test_files_and_token_lists_read_a_spec_alike(save, spec):
    _, from_file = read_tagged(save(TEXT), label=spec)
    assert token_lists.values_of(conllu.parse(TEXT), spec) == from_file


@pytest.mark.parametrize(
    ("label", "columns", "values"),
    [
        ("NOUN|A=b|C=d", "upos+feats", ("NOUN", "A=b|C=d")),
        ("NOUN|sg|nom", "upos+feats", ("NOUN", "sg|nom")),
        ("NN|UTR|A=b", "xpos+feats", ("NN|UTR", "A=b")),
        ("NN|UTR", "xpos+feats", ("NN|UTR", "_")),
        ("A=b|C=d|NOUN", "feats+upos", ("A=b|C=d", "NOUN")),
        ("_|NOUN", "feats+upos", ("_", "NOUN")),
        ("NN|UTR|NOUN", "xpos+upos", ("NN|UTR", "NOUN")),
        ("NOUN|NN|UTR", "upos+xpos", ("NOUN", "NN|UTR")),
    ],
)
def test_a_joined_label_is_cut_where_its_columns_meet(label, columns, values):
    assert split_joined(label, *columns.split("+")) == values
