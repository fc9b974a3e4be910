import json
import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.scheme import BILOU, IOB1, IOB2, IOBES
from sklearn import metrics

from distrolearn.metrics.labels import LabelMetrics, score
from distrolearn.metrics.notation import Notation
from distrolearn.metrics.schemes import scheme_labels

SCHEMES = {"IOB1": IOB1, "IOB2": IOB2, "BIOES": IOBES, "BILOU": BILOU}
TYPES = ["B-LOC", "B-WORK-OF-ART"]


def corpora_of(labels):
    """Sentences of (gold, predicted, known, confidence), with the prediction often right."""
    label = st.sampled_from(labels)
    token = st.tuples(label, st.none() | label, st.booleans(), st.floats(0, 1))
    token = token.map(lambda row: (row[0], row[1] or row[0], *row[2:]))
    return st.lists(st.lists(token, max_size=7), min_size=1, max_size=6)


def encode(tags):
    names = ["unused", *dict.fromkeys(tag for tag in tags if tag != "?")]
    return names, np.array([-1 if tag == "?" else names.index(tag) for tag in tags], int)


def add(counts, sentences):
    gold, predicted, known, confidence = ([t[i] for s in sentences for t in s] for i in range(4))
    lengths = np.array([len(sentence) for sentence in sentences], int)
    counts.add(*encode(gold), *encode(predicted), lengths, known=known, confidence=confidence)
    return counts


def report_of(gold, predicted, *, spans=True, **options):
    counts = LabelMetrics(spans=spans)
    counts.add(*encode(gold.split()), *encode(predicted.split()), [len(gold.split())], **options)
    return counts.report()


def by_seqeval(sentences, **options):
    gold, predicted = ([[token[i] for token in tokens] for tokens in sentences] for i in (0, 1))
    table = classification_report(gold, predicted, output_dict=True, zero_division=0, **options)
    for row in table.values():
        row["f1"] = row.pop("f1-score")
    return table


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:gold. stray")
@pytest.mark.parametrize(
    ("scheme", "strict"),
    [("IOB2", False), ("BIOES", False), ("IOB2", True), ("BIOES", True), ("BILOU", True)],
)
@given(data=st.data())
def test_span_scores_agree_with_seqeval(scheme, strict, data):
    sentences = data.draw(corpora_of(scheme_labels(TYPES, scheme)))
    # One sure span keeps seqeval from failing on a corpus with none.
    first = {"IOB2": ["I-LOC", "B-LOC"], "BIOES": ["S-LOC"], "BILOU": ["U-LOC"]}[scheme]
    sentences.append([(tag, tag, True, 1) for tag in [*first, "O"]])
    report = add(LabelMetrics(spans=Notation(scheme)), sentences).report()
    assume(report["scheme"] == scheme)
    options = {"mode": "strict", "scheme": SCHEMES[scheme]} if strict else {}
    expected = by_seqeval(sentences, **options)
    for key in ("precision", "recall", "f1"):
        found = report["strict"][key] if strict else report[key]
        assert found == pytest.approx(expected["micro avg"][key])
    for kind, row in report["types"].items():
        strict_row = row.pop("strict")
        nothing = dict.fromkeys(row, 0)
        assert (strict_row if strict else row) == pytest.approx(expected.get(kind, nothing))


@given(corpora_of(["NOUN", "VERB", "B", "O"]))
def test_label_scores_agree_with_scikit_learn(sentences):
    gold, predicted = ([token[i] for tokens in sentences for token in tokens] for i in (0, 1))
    assume(len(set(gold)) > 1)
    counts = add(LabelMetrics(), sentences)
    report, (names, matrix) = counts.report(), counts.confusion_matrix()
    assert "f1" not in report
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted))
    assert matrix.tolist() == metrics.confusion_matrix(gold, predicted).tolist()
    columns = metrics.precision_recall_fscore_support(gold, predicted, zero_division=0)
    for key, column in zip(("precision", "recall", "f1", "support"), columns, strict=True):
        assert [report["labels"][name][key] for name in names] == pytest.approx(column)


@pytest.mark.filterwarnings("ignore:gold. stray")
@pytest.mark.parametrize(
    "labels",
    [["?", *scheme_labels(TYPES, scheme)] for scheme in ("IOB2", "BILOU")]
    + [["B", "I", "O"], ["O", "B-X", "I-X", "NOUN"]],
)
@given(data=st.data())
def test_chunks_and_merges_do_not_change_the_report(labels, data):
    sentences = [
        [(gold, predicted.replace("?", "O"), *rest) for gold, predicted, *rest in tokens]
        for tokens in data.draw(corpora_of(labels))
    ]
    streamed, merged = add(LabelMetrics(), []), LabelMetrics()
    for tokens in reversed(sentences):
        add(streamed, [tokens])
        merged += pickle.loads(pickle.dumps(add(LabelMetrics(), [tokens])))
    whole, *others = (
        json.dumps(t.report()) for t in (add(LabelMetrics(), sentences), streamed, merged)
    )
    assert others == [whole, whole]


@pytest.mark.parametrize(
    ("labels", "key"), [(scheme_labels(TYPES, "IOB2"), "f1"), (["NOUN", "VERB"], "accuracy")]
)
def test_score_is_the_reports_main_figure(labels, key):
    random = np.random.default_rng(0)
    gold, predicted = random.integers(-1, len(labels), 300), random.integers(0, len(labels), 300)
    lengths = np.array([100, 0, 1, 199])
    counts = LabelMetrics()
    counts.add(labels, gold, labels, predicted, lengths)
    notation = Notation("IOB2") if key == "f1" else None
    assert 0 < score(labels, gold, predicted, lengths, notation) == counts.report()[key]


def test_a_stray_inside_counts_unless_strict():
    report = report_of("B-LOC O I-ORG I-ORG", "B-LOC O B-ORG I-ORG")
    assert (report["scheme"], report["f1"]) == ("IOB2", 1)
    assert report["strict"] == {"precision": 0.5, "recall": 1, "f1": pytest.approx(2 / 3)}


def test_unseen_labels_are_errors_and_unlabelled_tokens_are_skipped():
    report = report_of("B-NEW ? B-X", "O B-X B-X")
    assert [report[key] for key in ("tokens", "accuracy", "precision", "recall")] == [
        2,
        0.5,
        1,
        0.5,
    ]


@pytest.mark.parametrize("spans", [True, Notation("IOB2")])
def test_a_stray_gold_tag_is_named_and_spans_are_still_scored(spans):
    with pytest.warns(UserWarning, match="'B_X' .*'o' "):
        report = report_of("B-X I-X o B_X O B-X", "B-X I-X O B-X O O", spans=spans)
    assert (report["scheme"], report["precision"], report["recall"]) == ("IOB2", 1, 2 / 3)


def test_the_models_notation_holds_for_gold_tags_that_show_none():
    assert report_of("O O", "O O", spans=Notation("BMES"))["scheme"] == "BMES"
    assert report_of("I-X O", "I-X O", spans=Notation("IOE1"))["scheme"] == "IOE1"
    assert report_of("X X O Y", "X X O X", spans=Notation("IO", "{type}"))["f1"] == 0.5


def test_gold_tags_in_another_scheme_are_held_to_their_own():
    report = report_of("B-X I-X O B-X", "B-X E-X O S-X", spans=Notation("BIOES"))
    assert (report["scheme"], report["f1"], report["strict"]["f1"]) == ("IOB2", 1, 1)


def test_spans_can_be_turned_off():
    assert "f1" not in report_of("B-X I-X", "B-X O", spans=False)


def test_confusions_come_commonest_first():
    assert report_of("a c c c", "b a a c")["confusions"] == [
        {"gold": "c", "predicted": "a", "count": 2},
        {"gold": "a", "predicted": "b", "count": 1},
    ]


def test_known_words_and_calibration():
    report = report_of(
        "a a a a ?", "a b a b b", known=[1, 1, 1, 0, 0], confidence=[1, 0.96, 0.5, 0, 0.9]
    )
    assert report["known"] == {"accuracy": pytest.approx(2 / 3), "count": 3}
    assert report["unknown"] == {"accuracy": 0, "count": 1}
    assert report["calibration_error"] == pytest.approx((0.96 + 0.5 + 0) / 4)
    assert not {"known", "unknown", "calibration_error"} & set(report_of("a", "a"))


def test_many_labels_take_little_room_however_long_the_stream():
    names, ids = [f"label{i}" for i in range(2500)], np.arange(2500)
    counts, sizes = LabelMetrics(), []
    for _ in range(5):
        counts.add(names, ids, names[::-1], ids, np.ones(2500, int))
        sizes.append(len(pickle.dumps(counts)))
    assert sizes[0] == sizes[-1] < 200_000
    assert counts.report()["labels"]["label7"]["support"] == 5


@pytest.mark.parametrize(
    ("predicted", "options", "message"),
    [
        ([0], {}, "2 tokens, but predicted"),
        ([0, 1], {}, "predicted label ids"),
        ([0, 0], {"known": [True]}, "2 tokens, but known"),
        ([0, 0], {"confidence": [0.5, np.nan]}, "probability"),
    ],
)
def test_a_bad_chunk_is_refused_and_counts_for_nothing(predicted, options, message):
    counts = LabelMetrics()
    with pytest.raises(ValueError, match=message):
        counts.add(["a"], [0, 0], ["a"], predicted, [2], **options)
    assert counts.report() == LabelMetrics().report()
