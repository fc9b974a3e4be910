import numpy as np
import pytest

from distrolearn.metrics.labels import LabelMetrics
from distrolearn.metrics.mistakes import ErrorLog, mark_of
from distrolearn.metrics.notation import Notation
from distrolearn.metrics.tag_mistakes import Tagging, TagLog

TEXT = "abcdefghij"


def compared(gold, predicted, **options):
    log = ErrorLog("span", "text", **options)
    log.add_spans(TEXT, *([mark_of(TEXT, *span) for span in side] for side in (gold, predicted)))
    return log


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ([(0, 2, "A")], [(0, 2, "A")], []),
        ([(0, 2, "A")], [], [("missed", 1, 0)]),
        ([(0, 2, "A")], [(2, 4, "A")], [("missed", 1, 0), ("spurious", 0, 1)]),
        ([(0, 2, "A")], [(0, 2, "B")], [("type", 1, 1)]),
        ([(0, 2, "A")], [(1, 3, "A")], [("boundary", 1, 1)]),
        ([(0, 2, "A")], [(0, 3, "B")], [("boundary and type", 1, 1)]),
        ([(0, 4, "A")], [(0, 1, "A"), (2, 4, "A")], [("boundary", 1, 2)]),
        ([(0, 1, "A"), (1, 3, "B")], [(0, 3, "A")], [("boundary and type", 2, 1)]),
        ([(0, 2, "A"), (2, 5, "A")], [(0, 3, "A"), (3, 5, "A")], [("boundary", 2, 2)]),
        ([(0, 2, "A"), (2, 4, "A")], [(1, 2, "A"), (2, 3, "A")], [("boundary", 1, 1)] * 2),
        # Gold spans that lie within each other.
        ([(0, 4, "A"), (2, 4, "B")], [(0, 4, "A")], [("missed", 1, 0)]),
        ([(0, 4, "A"), (2, 4, "B")], [(0, 4, "C")], [("type", 1, 1), ("missed", 1, 0)]),
        ([(0, 4, "A"), (2, 4, "B")], [(0, 1, "A")], [("boundary", 1, 1), ("missed", 1, 0)]),
        ([(0, 4, "A"), (2, 4, "B")], [], [("missed", 1, 0)] * 2),
        # Those that no output could match.
        ([(8, 10**12, "A")], [(8, 10, "A")], [("boundary", 1, 1)]),
        ([(3, 3, "A"), (5, 2, "A")], [(1, 6, "A")], [("spurious", 0, 1), *[("missed", 1, 0)] * 2]),
    ],
)
def test_kinds(gold, predicted, expected):
    mistakes = [each for passage in compared(gold, predicted).passages for each in passage.mistakes]
    assert [(each.kind, len(each.gold), len(each.predicted)) for each in mistakes] == expected


def test_the_counts_go_on_past_the_passages_that_are_kept():
    log = compared([(0, 2, "A")], [], most_passages=0)
    assert (log.passages, log.wrong_instances, log.counts["missed"]) == ([], 1, 1)


@pytest.mark.parametrize(
    ("names", "spans"),
    [
        (["O", "B-A", "I-A", "B-B", "I-B"], Notation("IOB2")),
        (["O", "B-A", "I-A", "E-A", "S-A", "S-B"], True),
        (["O", "A", "B"], Notation("IO", "{type}")),
        (["NOUN", "VERB", "X"], True),
        (["O", "B-A", "I-A"], False),
    ],
)
def test_the_counts_give_the_scores_of_any_tags_however_ill_formed(names, spans):
    generator = np.random.default_rng(0)
    lengths = generator.integers(0, 9, 200)
    size = lengths.sum()
    gold = generator.integers(-1, len(names), size)
    predicted = np.where(generator.random(size) < 0.7, gold.clip(0), gold[::-1].clip(0))
    metrics = LabelMetrics(spans=spans)
    metrics.add(names, gold, names, predicted, lengths)
    report = metrics.report()

    log = TagLog(names, spans)
    log.add_tagging(Tagging(["w"] * size, lengths, names, gold, names, predicted))
    assert (log.unit == "span") == ("f1" in report)
    assert all(log.counts.values())
    if log.unit == "span":
        assert log.outcomes().rates().items() <= report.items()
    else:
        assert log.outcomes().rates()["recall"] == report["accuracy"]
    for name, outcomes in log.outcomes_by_label().items():
        by_label = report["types" if log.unit == "span" else "labels"]
        assert outcomes.rates_and_support().items() <= by_label[name].items()
