"""The kernels of context against a plain reading of what the features' names say."""

from collections import Counter

import numpy as np
import pytest

from distrolearn import DocumentContext
from distrolearn.features.context import mentions, slots
from distrolearn.features.packing import pack

LABELS = ["B-PER", "O", "S-PER", "E-LOC", "S-LOC", "S-A", "S-B", "S-C"]
CASES = {"del": 1, "Del": 2, "DEL": 3, "ñu": 1, "Ñu": 2, "東京": 1, "McX": 2, "7": 0, ".": 0}
CASE_NAMES = ["uncased", "lower", "Capitalised", "CAPITALS"]


def type_of(label):
    return label.split("-")[-1]


def vote(voters, choice_of, nearest=False):
    """The winner among some labels, nearest first, and its support."""
    weights = Counter()
    for label in voters:
        weights[choice_of(label)] += 3 if label[0] in "BE" else 1
    winner = choice_of(voters[0]) if nearest else weights.most_common(1)[0][0]
    support = "once" if len(voters) == 1 else "a few times" if len(voters) < 4 else "often"
    return winner, "disputed" if len(weights) > 1 else support


def naive(tokens, place, reach):
    """The names of a token's features. `tokens` are (word, label, sentence) of one document."""
    word, _, sentence = tokens[place]
    capital = " & capital" * (CASES[word] >= 2)

    def beside(token, step):
        inside = 0 <= token + step < len(tokens) and tokens[token + step][2] == tokens[token][2]
        return tokens[token + step][0].lower() if inside else None

    def same(token, step):
        return beside(token, step) is not None and beside(token, step) == beside(place, step)

    others = [at for at, other in enumerate(tokens) if other[0].lower() == word.lower()]
    others = [at for at in others if 0 < abs(at - place) <= reach]
    others = sorted(others, key=lambda at: abs(at - place))[: mentions.MOST_MENTIONS]
    names = []
    cases = {CASES[tokens[at][0]] for at in others if beside(at, -1) or CASES[tokens[at][0]] != 2}
    if cases:
        found = "+".join(CASE_NAMES[case] for case in sorted(cases))
        first = " & first" * (beside(place, -1) is None)
        names.append(f"spelled_elsewhere={found} & {CASE_NAMES[CASES[word]]}{first}")

    others = [at for at in others if tokens[at][1]]
    alike = [at for at in others if (CASES[tokens[at][0]] >= 2) == bool(capital)]
    winner = vote([tokens[at][1] for at in others], type_of)[0] if others else None
    for template, voters, choice_of in [
        ("elsewhere", others, type_of),
        ("elsewhere_also", [at for at in others if type_of(tokens[at][1]) != winner], type_of),
        ("in_this_case", alike, type_of),
        ("label_in_this_case", alike, str),
        ("nearest", alike, type_of),
        ("in_longer_span", [at for at in others if tokens[at][1][0] in "BE"], type_of),
        ("as_whole_span", [at for at in others if tokens[at][1][0] == "S"], type_of),
        ("after_same_word", [at for at in others if same(at, -1)], str),
        ("before_same_word", [at for at in others if same(at, 1)], str),
    ]:
        if voters:
            choice, support = vote(
                [tokens[at][1] for at in voters], choice_of, template == "nearest"
            )
            names.append(f"{template}={choice}{capital}")
            if template == "in_this_case":
                names.append(f"{template}={choice} ({support}){capital}")

    own = [at for at, token in enumerate(tokens) if token[2] == sentence]
    span = min(reach, mentions.TOPIC_REACH)
    around = tokens[max(own[0] - span, 0) : own[0]] + tokens[own[-1] + 1 : own[-1] + 1 + span]
    counts = Counter(type_of(label) for _, label, _ in around if label not in (None, "O"))
    in_order = [kind for kind in dict.fromkeys(map(type_of, LABELS)) if counts[kind]]
    for kind in sorted(in_order, key=lambda kind: -counts[kind])[: slots.TOPICS]:
        share = 20 * min(5 * counts[kind] // counts.total(), 4)
        names.append(f"spans_nearby={kind} ({share}% to {share + 20}%){capital}")
    return sorted(names)


@pytest.mark.parametrize(("reach", "documents"), [(1, 1), (12, 3), (1000, 1), (1000, 20)])
def test_the_features_are_what_their_names_say(reach, documents):
    generator = np.random.default_rng(reach)
    X = [generator.choice(list(CASES), generator.integers(8)).tolist() for _ in range(100)]
    text = pack(X)
    text.documents = generator.integers(documents, size=len(X))
    sentences = np.arange(len(X)).repeat(text.lengths)
    shares = [0.05, 0.55, 0.1, *[0.05] * 6]
    first = generator.choice(np.arange(-1, len(LABELS)), text.size, p=shares).astype(np.int32)
    encoder = DocumentContext(reach=reach).for_labels(LABELS, extend=False)
    found = list(encoder.features_in(encoder.read(text, first), np.arange(text.size)))

    words = text.tokens()
    for document in range(documents):
        places = np.flatnonzero(text.documents[sentences] == document)
        tokens = [(words[at], [*LABELS, None][first[at]], sentences[at]) for at in places]
        for place, at in enumerate(places):
            assert sorted(name for name, _, _ in found[at]) == naive(tokens, place, reach)


def test_new_labels_leave_the_numbers_of_features_as_they_were():
    old = DocumentContext().for_labels(LABELS[:3], extend=False)
    old = old.keeping("sparse", np.arange(old.widths["sparse"]) % 2 == 0)
    names = old.for_labels(LABELS, extend=True).feature_names()
    assert names[: old.widths["sparse"]] == old.feature_names()
    assert sorted(names) == sorted(
        DocumentContext().for_labels(LABELS, extend=False).feature_names()
    )


def test_folds_keep_scattered_documents_together():
    text = pack([["a"]] * 8)
    text.documents = np.array([0, 1, 2, 3, 3, 2, 1, 0])
    assert DocumentContext().folds(text, 4).tolist() == text.documents.tolist()


def test_each_step_of_training_drops_the_context_of_other_whole_sentences():
    text = pack([["a", "a"]] * 400)
    encoder = DocumentContext().for_labels(["A"], extend=False)
    features = encoder.read(text, np.zeros(text.size, np.int32), np.zeros(400, np.int64))
    weights = np.ones((encoder.widths["sparse"], 1), np.float32)
    assert features.project(weights, {}).all()
    first, second = (features.gather(weights, 0.5, seed)[0].reshape(-1, 2) == 0 for seed in (1, 2))
    assert np.array_equal(first[:, 0], first[:, 1])
    assert first.mean() == pytest.approx(0.25, abs=0.06)
    assert (first & second).mean() == pytest.approx(0.25**2, abs=0.04)
