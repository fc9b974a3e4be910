import numpy as np
import pytest

from distrolearn import Tagger

SENTENCE = ["Owls", "rehunted", "field-mice", "é" * 60, "\x1b[31m", "."]


def check(tagger, sentence):
    """Each explanation sums to the lead of the best path over the best with another tag."""
    (best,) = tagger.predict_paths([sentence])[0]
    for position, tag in enumerate(best.tags):
        allowed = [None] * len(sentence)
        allowed[position] = set(tagger.classes_) - {tag}
        (rival,) = tagger.predict_paths([sentence], allowed=[allowed])[0]
        found = tagger.explain(sentence, position)
        assert (found.tag, found.runner_up) == (tag, rival.tags[position])
        total = sum(each.score for each in found.contributions)
        assert [found.margin, total] == pytest.approx([best.score - rival.score] * 2, abs=1e-3)


def test_contributions_sum_to_the_margin(tagger):
    check(tagger, SENTENCE)
    check(tagger, SENTENCE[:1])


@pytest.mark.parametrize(("scheme", "order"), [("IOB1", 1), ("IOB2", 1), ("BILOU", 2)])
def test_spans_are_explained_in_the_users_tags(entities, scheme, order):
    tagger = Tagger(order=order, epochs=2).fit(*entities(scheme))
    check(tagger, ["and", "Pfirst", "Pmore", "Pmore", "Pfirst", "Lfirst"])


@pytest.mark.parametrize(
    ("token", "name"),
    [
        (lambda word: (word, word[-1]), "input1=s"),
        (lambda word: {"end": word[-1], "size": len(word) / 4}, "size"),
        (lambda word: (word, np.array([len(word), word.istitle()])), "dense vector"),
    ],
)
def test_every_kind_of_token_is_explained(sample, token, name):
    tagger = Tagger(epochs=2).fit([list(map(token, words)) for words in sample[0]], sample[1])
    sentence = list(map(token, SENTENCE))
    check(tagger, sentence)
    assert name in [each.feature for each in tagger.explain(sentence, 0).contributions]


def test_an_explanation_prints_as_plain_text(tagger):
    lines = str(tagger.explain(SENTENCE, -2)).splitlines()
    assert lines[0].startswith('token 4 "\\x1b[31m": ')
    assert len(lines) == 17
    assert sum(float(line.split()[0]) for line in lines[1:]) == pytest.approx(
        float(lines[0].split()[-1]), abs=0.1
    )
    with pytest.raises(ValueError, match="6 tokens"):
        tagger.explain(SENTENCE, 6)


def test_a_name_belongs_to_the_row_that_holds_its_weight(tagger):
    model, found = tagger.model_, tagger.explain(["She", "walked", "home", "."], 1)
    ids, names = model.labels_["label"].ids, model.encoder.feature_names()
    direction = model.vectors()[ids[found.tag]] - model.vectors()[ids[found.runner_up]]
    scores = {each.feature: each.score for each in found.contributions if each.position == 1}
    for name in ("bias", "suffix=ed", "-1:word=She", "shape4=xxxx", "length=6", "+2:lower=."):
        weights = model.weights_["0.core"][names.index(name)]
        assert scores[name] == pytest.approx(weights @ direction, abs=1e-5)
