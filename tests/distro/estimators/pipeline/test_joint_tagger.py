import numpy as np
import pytest

from distrolearn.estimators.pipeline import defaults, joint_tagger
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.pipeline.joined_tags import WordTags, join, split


@pytest.mark.parametrize(
    "tags",
    [
        WordTags("NOUN"),
        WordTags("NOUN", "NN|UTR|xpos=SIN", "Case=Nom|Number=Sing"),
        WordTags("PUNCT", "|"),
        WordTags(xpos="Case=Nom"),
        WordTags(feats="sg|nom"),
    ],
    ids=join,
)
def test_a_joined_tag_splits_into_what_it_was(tags):
    assert split(join(tags)) == tags


def test_the_product_scores_a_tag_as_the_sum_of_its_experts(annotated, monkeypatch):
    product = joint_tagger._product
    words = [["her", "owls", "heard"]]
    compared = []

    def checked(fine, coarse):
        both = product(fine, coarse)
        names = coarse.labels_["label"].names
        upos = [names.index(split(tag).upos) for tag in fine.labels_["label"].names]
        (tables, coarse_tables, summed) = (
            [table.scores for table in next(model.graphs(model.encode(words))).tables]
            for model in (fine, coarse, both)
        )
        by_tag = coarse_tables[0][:, upos], coarse_tables[1][:, upos][:, :, upos]
        for own, other, total in zip(tables, by_tag, summed, strict=True):
            compared.append(np.allclose(own + defaults.COARSE_WEIGHT * other, total, atol=1e-4))
        return both

    monkeypatch.setattr(joint_tagger, "_product", checked)
    pipeline = Pipeline(tokenizer=None, lemmatizer=None, parser=None).fit(annotated(8))
    assert compared == [True, True]
    assert pipeline.tagger_.model_.is_fused


def test_the_product_is_a_tagger_like_any_other(pipeline):
    ((_, owls),) = pipeline.tagger_.predict_marginals([["the", "owls"]])
    assert max(owls, key=owls.get) == "NOUN|Number=Plur|xpos=NO|PL"
    assert pipeline.tagger_.explain(["the", "owls"], 1)


def test_alone_it_reads_and_fills_each_column_of_token_lists(pipeline, annotated, blanked):
    gold = annotated(3, seed=1)
    bare = blanked(gold, "upos", "xpos", "feats")
    assert pipeline.tagger_.predict(bare.to_token_lists()) == gold.to_token_lists()
    assert pipeline.tagger_.score(gold.to_token_lists()) == 1
