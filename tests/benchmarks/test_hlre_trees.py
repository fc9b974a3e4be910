import pytest

from distrolearn.benchmarks import hlre_trees, tree_corpora
from distrolearn.benchmarks.tree_corpora import DIGITS, OPERATORS
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.trees import leaves, nodes


def is_expression(tree):
    match tree:
        case str():
            return tree in DIGITS
        case (left, (str(operator), right)):
            return operator in OPERATORS and is_expression(left) and is_expression(right)
    return False


def test_held_out_expressions_are_unseen_and_spoilt_ones_are_none():
    corpus = tree_corpora.arithmetic(200, 20)
    held_out = corpus.dev + corpus.test
    seen = {node for tree in corpus.train for node in nodes(tree)}
    assert len({own.tree for own in held_out} - seen) == len(held_out) == 200
    assert all(is_expression(own.tree) and not is_expression(own.spoilt) for own in held_out)


def test_arithmetic_by_method_and_depth(monkeypatch):
    monkeypatch.setattr(defaults, "epochs_of_a_stage", lambda steps: 1)
    report = hlre_trees.arithmetic_experiment(trees=100, held_out=5, dims=(24,), steps=200)
    rows = {(row["method"], row["depth"]): row for row in report["by_depth"]}
    shallow = rows["HLRE, 2 classes", "2"]
    assert (shallow["decoded"], shallow["accepted"], shallow["spoilt_rejected"]) == (1, 1, 1)
    assert rows["HLRE", "6"]["decoded"] == rows["RAAM", "6"]["decoded"] == 0


def test_the_treebank_gives_unseen_sentences_of_known_leaves(tmp_path, monkeypatch):
    monkeypatch.setattr(defaults, "epochs_of_a_stage", lambda steps: 1)
    with pytest.raises(FileNotFoundError, match="ptb_trees"):
        hlre_trees.treebank_experiment(tmp_path)
    (tmp_path / "ptb_trees").mkdir()
    sentence = "( (S (NP (DT the) (NN {})) (VP (VBZ {}))))\n".format
    files = {
        "train": [("owl", "hunts"), ("owl", "hides"), ("fox", "hunts"), ("elk", "hides")],
        "dev": [("owl", "sings")],
        "test": [("owl", "hunts"), ("vole", "digs")],
    }
    for split, pairs in files.items():
        (tmp_path / "ptb_trees" / f"{split}.mrg").write_text("".join(sentence(*p) for p in pairs))
    (held_out,) = tree_corpora.short_sentences(tmp_path, "words").test
    assert held_out.tree == (("the", "<rare>"), "<rare>") != held_out.spoilt
    assert sorted(leaves(held_out.spoilt)) == sorted(leaves(held_out.tree))
    report = hlre_trees.treebank_experiment(tmp_path, dims=(16,), steps=10, leaves=("words",))
    methods = [row["method"] for row in report["words_results"]]
    assert methods == ["HLRE", "HLRE, 4 classes", "HLRE by Adam", "RAAM"]
