"""Treebanks that lack something."""

import re

import numpy as np
import pytest

from distrolearn import Pipeline
from distrolearn.base.errors import DataWarning
from distrolearn.estimators.pipeline import defaults, plan

TAGS = ("upos", "xpos", "feats")
PREDICTED = ("lemma", *TAGS, "head", "deprel")


def fitted(X, dev=None, **stages):
    """A pipeline with no tokeniser, and all that it warned of."""
    with pytest.warns(DataWarning) as caught:
        pipeline = Pipeline(tokenizer=None, **stages).fit(X, dev=dev)
    return pipeline, " / ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("lacking", "remark"),
    [
        (("lemma", "head", "deprel"), "no lemmas .* no lemmatizer / .* no trees .* no parser"),
        (("xpos", "feats", "deprel"), "no XPOS.* no FEATS.* only heads"),
        (("upos",), "no UPOS"),
        (TAGS, "no tags to learn, so the pipeline has no tagger"),
    ],
)
def test_it_learns_the_other_columns_and_says_so(annotated, blanked, lacking, remark):
    gold = blanked(annotated(12), *lacking)
    pipeline, remarks = fitted(gold, dev=blanked(annotated(1, seed=1), *lacking))
    assert re.search(remark, remarks)
    (found,) = pipeline.predict([blanked(gold, *PREDICTED)])
    for name in PREDICTED:
        right = np.array(found.columns[name]) == gold.columns[name]
        assert right.all() if name in lacking else right.mean() > 0.9


def test_with_only_feats_the_parser_reads_those(annotated, blanked):
    pipeline, remarks = fitted(blanked(annotated(2), "upos", "xpos"), lemmatizer=None)
    assert pipeline.parser_.label == "feats"
    assert "the parser reads" not in remarks


def test_only_some_sentences_need_be_labelled(annotated, blanked):
    gold = annotated(24)
    half = slice(int(gold.lengths[:12].sum()))
    some = blanked(gold, *PREDICTED, words=half)
    pipeline, remarks = fitted(some, dev=blanked(annotated(3, seed=1), "lemma", "head"))
    assert remarks.count("only 12 of 24 sentences have") == 3
    assert remarks.count("the dev set lacks") == 2
    (found,) = pipeline.predict([gold])
    assert found.columns["upos"] == gold.columns["upos"]
    assert pipeline.score(gold) > 0.85


def test_a_file_with_only_upos_teaches_that_and_spoils_no_other_column(annotated, blanked):
    coarse = blanked(annotated(6, seed=1), "xpos", "feats")
    for word in coarse.words:
        word.upos = "AUX" if word.upos == "VERB" else word.upos
        coarse.columns["form"][word.index] = "is" if word.upos == "AUX" else word.form
    pipeline, remarks = fitted([annotated(12), coarse], lemmatizer=None, parser=None)
    assert "only 12 of 18 sentences have all of UPOS, XPOS, FEATS" in remarks
    (found,) = pipeline.predict([coarse])
    assert found.columns["upos"] == coarse.columns["upos"]
    assert found.columns["feats"] == annotated(6, seed=1).columns["feats"]


def test_a_column_that_few_words_have_is_left_out(annotated, blanked):
    documents = [annotated(2), blanked(annotated(8, seed=1), "xpos")]
    pipeline, remarks = fitted(documents, lemmatizer=None, parser=None)
    assert "under half of the tagged words have XPOS" in remarks
    assert "NOUN|Number=Plur" in pipeline.tagger_.classes_


def test_the_rarest_of_very_many_tags_are_dropped_but_no_upos_is(annotated, monkeypatch):
    monkeypatch.setattr(defaults, "MOST_FINE_TAGS", 2)
    gold = annotated(12)
    pipeline = Pipeline(tokenizer=None, lemmatizer=None, parser=None).fit(gold)
    assert len(pipeline.tagger_.classes_) == len(set(gold.columns["upos"]))
    assert pipeline.predict([gold])[0].columns["upos"] == gold.columns["upos"]


def test_a_sentence_too_long_to_parse_is_left_out_of_the_parsers_data(annotated, monkeypatch):
    gold = annotated(8)
    monkeypatch.setattr(plan, "MOST_WORDS", int(gold.lengths.max()) - 1)
    pipeline, remarks = fitted(gold, dev=gold, lemmatizer=None)
    assert "the parser does not learn from" in remarks
    assert pipeline.parser_ is not None


@pytest.mark.parametrize("head", ["_", "2", "0", "99", "x"])
def test_a_broken_tree_is_refused(annotated, head):
    broken = annotated(4)
    broken.columns["head"][broken.sentences[2].word_indices[1]] = head
    with pytest.raises(ValueError, match=r"^sentence 2 is not a tree"):
        Pipeline().fit(broken)
    with pytest.raises(ValueError, match=r"^dev: sentence 2 is not a tree"):
        Pipeline().fit(annotated(4), dev=broken)


def test_one_sentence_is_enough(annotated):
    gold = annotated(1)
    assert Pipeline(tokenizer=None).fit(gold).score(gold) > 0.5
