import hashlib
import re
from base64 import b64encode
from collections import Counter
from html.parser import HTMLParser

import conllu
import pytest

from distrolearn import LRE, Classifier, Tagger
from distrolearn.datasets.sample import sample_path
from distrolearn.inspection import ErrorReport
from distrolearn.inspection.errors import page

WORDS = [["Ada", "Byron", "left", "London"], ["London", "greeted", "Ada"]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = Counter()
        self.attributes = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def names():
    return Tagger().fit(WORDS * 3, TAGS * 3)


def page_of(report, tmp_path):
    report.save(tmp_path / "errors.html")
    return (tmp_path / "errors.html").read_text("utf-8")


def test_spans_come_with_their_text_and_probability(names):
    report = ErrorReport(names, WORDS, [["B-PER", "O", "O", "B-LOC"], ["B-ORG", "B-ACT", "O"]])
    assert [(each.instance, each.kind) for each in report] == [
        *[(0, "boundary")],
        *[(1, "type"), (1, "missed"), (1, "spurious")],
    ]
    assert (len(report), report.right, report.counts["boundary and type"]) == (4, 1, 0)
    first, *_ = report
    assert first.gold == ((0, 1, "PER", "Ada", None),)
    probability = names.predict_spans(WORDS)[0][0].probability
    assert first.predicted == ((0, 2, "PER", "Ada Byron", probability),)


def test_numbered_tags_are_named_and_unlabelled_words_are_not_scored():
    tag_names = ["O", "B-PER", "I-PER", "B-LOC"]
    numbers = [[tag_names.index(tag) for tag in tags] for tags in TAGS]
    tagger = Tagger(tag_names=tag_names, unlabelled=-100).fit(WORDS * 3, numbers * 3)
    (mistake,) = ErrorReport(tagger, WORDS, [[1, 2, 0, -100], [1, 0, 1]])
    assert (mistake.gold[0].label, mistake.predicted[0].label) == ("PER", "LOC")


def test_wrong_tags_are_those_that_the_score_counts(weak_tagger, tagged):
    X, y = tagged
    report = ErrorReport(weak_tagger, X, y)
    assert report.right / (report.right + len(report)) == weak_tagger.score(X, y) < 1
    marginals = weak_tagger.predict_marginals(X)
    for kind, instance, (gold,), (found,) in report:
        assert (kind, gold.text) == ("tag", X[instance][gold.start])
        assert y[instance][gold.start] == gold.label != found.label
        assert found.probability == pytest.approx(marginals[instance][gold.start][found.label])


def test_token_lists_hold_their_own_tags(weak_tagger, tagged):
    sentences = conllu.parse(sample_path().read_text("utf-8"))[100:160]
    assert list(ErrorReport(weak_tagger, sentences)) == list(ErrorReport(weak_tagger, *tagged))


def test_a_classifier_has_wrong_labels(tmp_path):
    classifier = Classifier().fit(["owls hunt", "mice hide"] * 3, ["owl", "mouse"] * 3)
    report = ErrorReport(classifier, iter(["owls", "mice"]), ["owl", "owl"])
    ((kind, instance, (gold,), (found,)),) = report
    assert (kind, instance, gold.text, found.label) == ("label", 1, "mice", "mouse")
    assert "1 of 2 documents" in page_of(report, tmp_path)


def test_what_it_cannot_compare_is_refused(names):
    with pytest.raises(TypeError, match=r"takes a Tagger.*not a LRE"):
        ErrorReport(LRE(), [], [])
    with pytest.raises(ValueError, match="y must be given"):
        ErrorReport(names, WORDS)


def test_words_and_labels_stay_text(names, tmp_path):
    word = "</script><img src=x onerror=alert(1)>\u202e\ud800"
    label = '"><iframe onload=x>'
    tagger = Tagger().fit([[word, "a", "b"]] * 3, [[f"B-{label}", "O", f"B-{label}"]] * 3)
    report = ErrorReport(tagger, [[word, "a", "b"]], [["O", f"B-{label}", f"B-{label}"]])
    for html, scripts in ((page_of(report, tmp_path), 1), (report._repr_html_(), 0)):
        parsed = Parsed(html)
        assert (parsed.tags["img"], parsed.tags["iframe"], parsed.tags["script"]) == (0, 0, scripts)
        assert {name for name, _ in parsed.attributes}.isdisjoint(["src", "href", "onload"])
        assert r"</script><img src=x onerror=alert(1)>\u202e\ud800" in parsed.text
        assert ("title", f"{label}, right") in parsed.attributes


def test_the_policy_lets_the_pages_own_script_run(names, tmp_path):
    html = page_of(ErrorReport(names, WORDS, TAGS), tmp_path)
    (script,) = re.findall("(?s)<script>(.*?)</script>", html)
    assert f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" in html
    assert "in 0 of 2 sentences" in html


def test_text_runs_as_most_of_its_letters_do(names):
    report = ErrorReport(names, [["RT", "שלום", "לכולם"]], [["O", "B-X", "O"]])
    assert '<p class="text" dir="rtl">' in report._repr_html_()


def test_a_long_report_says_what_it_leaves_out(names, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_PASSAGES", 25)
    report = ErrorReport(names, [["Ada", *["left"] * 500]] * 30, [["B-X", *["O"] * 500]] * 30)
    assert len({mistake.instance for mistake in report}) == 30
    for html, shown in ((page_of(report, tmp_path), 25), (report._repr_html_(), 20)):
        assert Parsed(html).tags["article"] == html.count("[…]") == shown
        assert f"all 30 wrong sentences. The first {shown} follow" in html


def test_a_classifiers_gold_labels_may_be_floats_as_its_score_allows():
    X = [[0.0], [1.0]] * 10
    classifier = Classifier().fit(X, [0, 1] * 10)
    report = ErrorReport(classifier, X[:3], [0.0, 1.0, 1.0])
    assert [(each.instance, each.gold[0].label) for each in report] == [(2, "1")]


def test_gold_tags_of_another_task_bring_the_warning_that_score_gives():
    tagger = Tagger(epochs=1).fit(WORDS, TAGS)
    with pytest.warns(UserWarning, match="stray tags among IOB2 spans: 'NOUN'"):
        ErrorReport(tagger, [["Ada"]], [["NOUN"]])
