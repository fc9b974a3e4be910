import io
import random

import pytest
from udtools import udeval

from distrolearn import Document
from distrolearn.metrics.treebank import Matches, score_documents

VALUES = {
    "lemma": ["a", "b", "_"],
    "upos": ["NOUN", "VERB"],
    "xpos": ["N", "V"],
    "feats": ["_", "Case=Nom", "Case=Nom|Style=Rare", "Case=Nom|Number=Sing"],
}
RELATIONS = ["case", "det", "obj", "obl", "obl:agent", "punct"]


def random_analysis(text, rng, *, cut_rate):
    sentences = [[]]
    start = 0
    for end in range(1, len(text) + 1):
        if end < len(text) and rng.random() > cut_rate:
            continue
        words = rng.choices(["a", "A", "b", "ab"], k=rng.randint(2, 3))
        sentences[-1].append((start, end, words) if rng.random() < 0.2 else (start, end))
        start = end
        if end < len(text) and rng.random() < 0.25:
            sentences.append([])
    document = Document(text, sentences)
    for name, values in VALUES.items():
        weights = [8] + [1] * (len(values) - 1)
        document.columns[name] = rng.choices(values, weights, k=len(document.words))
    for word in document.words:
        word.head = word.id - 1 if rng.random() < 0.7 else min(word.id - 1, 1)
        word.deprel = rng.choice(RELATIONS[rng.choice([0, 3]) :][:3]) if word.head else "root"
    return document


def official(gold, predicted):
    kind = dict.fromkeys(["no_enhanced", "no_empty_nodes", "multiple_roots_okay"], False)
    loaded = [
        udeval.load_conllu(io.StringIO(document.to_conllu()), "made up", kind)
        for document in (gold, predicted)
    ]
    return udeval.evaluate(*loaded)


@pytest.mark.parametrize("cut_rate", [0.5, 0.9])
def test_every_count_is_that_of_the_official_scorer(cut_rate):
    rng = random.Random(0)
    for _ in range(40):
        text = "".join(rng.choices("ab", k=80))
        gold, predicted = (random_analysis(text, rng, cut_rate=cut_rate) for _ in range(2))
        expected = official(gold, predicted)
        table = score_documents(gold, predicted)
        assert set(table) == set(expected) - {"ELAS", "EULAS"}
        for name, own in table.items():
            theirs = expected[name]
            counts = theirs.correct, theirs.gold_total, theirs.system_total
            assert (own.right, own.gold, own.predicted) == counts, name
            assert own.f1 == pytest.approx(theirs.f1)
            if name != "Words" and theirs.aligned_total:
                assert own.aligned_accuracy == pytest.approx(theirs.aligned_accuracy)


def test_spacing_does_not_matter_and_a_missing_head_is_wrong():
    gold = Document("New  York wins", [[(0, 9), (10, 14)]])
    predicted = Document("New York wins", [[(0, 8), (9, 13)]])
    table = score_documents(gold, predicted)
    assert table["Words"].f1 == 1
    assert table["UAS"].f1 == 0


def test_another_text_is_refused():
    gold = Document("Owls hunt", [[(0, 4), (5, 9)]])
    with pytest.raises(ValueError, match=r"after 4 characters .* 'hunt' and they have ''"):
        score_documents(gold, Document(gold.text, [[(0, 4)]]))


def test_matches_add_up():
    assert Matches(1, 2, 3, 2) + Matches(1, 1, 1, 1) == Matches(2, 3, 4, 3)
    assert (Matches(1, 2, 3) + Matches(1, 1, 1)).aligned_accuracy is None
