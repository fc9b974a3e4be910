import warnings
from itertools import product

import pytest
from sklearn.model_selection import GridSearchCV

from distrolearn import Document, Monitor, Pipeline, PlainTokenizer, Tagger, Tokenizer, load
from distrolearn.base.errors import DataWarning, InstanceWarning
from distrolearn.estimators.pipeline import defaults

PEOPLE = ["Ada Vole", "Bo Stoat", "Cy Marten", "Di Shrew"]
TOWNS = ["Oakby", "St. Elm", "Ashford", "Birchwick"]
TEXTS, SPANS = [], []
for person, town in product(PEOPLE, TOWNS):
    TEXTS.append(f"Today {person} left for {town}'s fair. It rained.")
    at = TEXTS[-1].index(town)
    SPANS.append([(6, 6 + len(person), "PER"), (at, at + len(town), "a town")])
QUESTION = "It rained.\n\nToday Eve Hare left for Yewton's fair."


@pytest.fixture(scope="module")
def names():
    with warnings.catch_warnings(action="error"):
        return Pipeline().fit(TEXTS, SPANS, dev=(TEXTS[:4], SPANS[:4]))


def test_it_learns_from_offsets_and_gives_offsets(names, tmp_path):
    assert (type(names.tokenizer_), names.tagger_, names.parser_) == (PlainTokenizer, None, None)
    empty, document = names.predict(["", QUESTION])
    assert empty.entities == []
    assert [own[:4] for own in document.entities] == [
        (18, 26, "PER", "Eve Hare"),
        (36, 42, "a town", "Yewton"),
    ]
    words = [[word.form for word in sentence.words] for sentence in document.sentences]
    _, spans = names.recognizer_.predict_spans(words)
    assert [own.probability for own in document.entities] == [own.probability for own in spans]
    names.save(tmp_path / "names.distro")
    assert load(tmp_path / "names.distro").predict([QUESTION])[0].entities == document.entities


def test_its_score_counts_the_spans_that_it_cannot_find(names):
    assert names.score(TEXTS, SPANS) == 1
    with pytest.warns(InstanceWarning, match="1 span overlapping another, kept"):
        assert names.score(TEXTS[:1], [[*SPANS[0], (6, 9, "PER")]]) == pytest.approx(4 / 5)


def test_each_fault_is_counted_with_its_first_place():
    spans = [list(own) for own in SPANS]
    spans[2] += [(0, 2, "X"), (90, 99, "X")]
    spans[5] += [(0, 3, "X"), (6, 8, "X")]
    with pytest.warns(InstanceWarning) as caught:
        Pipeline().fit(TEXTS, spans, dev=(TEXTS[:1], [[(6, 99, "X")]]))
    assert [str(warning.message).split(", ")[0] for warning in caught] == [
        "2 spans cutting a token",
        "1 span outside the text",
        "1 span overlapping another",
        "dev: 1 span outside the text",
    ]
    assert [warning.message.instance for warning in caught] == [2, 2, 5, 0]
    assert {warning.filename for warning in caught} == {__file__}


def test_documents_that_hold_entities_teach_them_too(names):
    documents = [Document.from_conllu(own.to_conllu()) for own in names.predict(TEXTS)]
    settings = {"tokenizer": PlainTokenizer(), "tagger": None, "lemmatizer": None, "parser": None}
    pipeline = Pipeline(**settings).fit(documents)
    assert pipeline.score(documents) == 1
    (sentence, _) = pipeline.predict(PlainTokenizer().predict(TEXTS)[0].to_token_lists())
    assert sentence[1]["misc"] == {"NE": "B-PER"}


def test_given_entities_can_be_kept(names):
    (document,) = PlainTokenizer().predict(TEXTS[:1])
    document.entities = [(0, 9, "DATE")]
    (kept,) = names.predict([document], keep=True)
    assert [own.label for own in kept.entities] == ["DATE", "a town"]
    assert len(names.predict([document])[0].entities) == 2
    assert len(document.entities) == 1


def test_a_checkpoint_is_of_its_own_spans(tmp_path):
    Pipeline().fit(TEXTS, SPANS, monitor=Monitor(checkpoint=tmp_path / "run"))
    resuming = Monitor(checkpoint=tmp_path / "run", resume=True)
    with pytest.raises(ValueError, match="on this data"):
        Pipeline().fit(TEXTS, [own[:1] for own in SPANS], monitor=resuming)


class FirstWords:
    def __init__(self, stop):
        self.stop = stop

    def predict_spans(self, X):
        return [[(0, self.stop, "FIRST")] for _ in X]


def test_a_recognizer_of_ones_own():
    def with_stop(stop):
        return Pipeline.from_stages(tokenizer=PlainTokenizer(), recognizer=FirstWords(stop))

    (document,) = with_stop(1).predict([QUESTION])
    assert [(own.text, own.probability) for own in document.entities] == [
        ("It", None),
        ("Today", None),
    ]
    with pytest.raises(ValueError, match=r"for sentence 2 is \[\(0, 4, 'FIRST'\)\]"):
        with_stop(4).predict([TEXTS[0][:-11], QUESTION[12:], "Too short"])


class Counter:
    """Labels each sentence with the size of its document."""

    def predict_spans(self, X, documents):
        return [[(0, 1, str(documents.count(own)))] for own in documents]


def test_a_recognizer_that_reads_documents_gets_each_whole(monkeypatch):
    monkeypatch.setattr(defaults, "WORDS_AT_ONCE", 5)
    (tokenised,) = PlainTokenizer().predict([TEXTS[0]])
    marked = Document.from_conllu(f"# newdoc id = a\n{tokenised.to_conllu()}" * 2)
    pipeline = Pipeline.from_stages(tokenizer=PlainTokenizer(), recognizer=Counter())
    documents = pipeline.predict(["", " ".join(TEXTS[:3]), "Hi", "", marked])
    assert ["".join(own.label for own in each.entities) for each in documents] == [
        "",
        "666666",
        "1",
        "",
        "2222",
    ]
    assert pipeline.predict([""])[0].entities == []


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({}, {"y": None}, "y must give the"),
        ({}, {"y": SPANS[1:]}, "X has 16 texts, but y has the spans of 15"),
        ({}, {"y": [[]] * 16}, "no text has an entity"),
        ({}, {"y": [[], [("a", 1, 2)]]}, "y for text 1: an entity is"),
        ({}, {"y": SPANS, "dev": TEXTS}, r"dev: it must be a pair \(texts, spans\)"),
        ({"tokenizer": Tokenizer()}, {"y": SPANS}, "give a trained tokenizer"),
        ({"recognizer": None}, {"y": SPANS}, "which is left out"),
        ({"recognizer": Tagger(), "word_vectors": "a.txt"}, {"y": SPANS}, "give it to your own"),
    ],
)
def test_refusals(settings, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Pipeline(**settings).fit(TEXTS, **arguments)


def test_a_tagger_of_plain_tags_is_no_recognizer():
    tagger = Tagger(epochs=1).fit([["owls", "hunt"]], [["NOUN", "VERB"]])
    with pytest.raises(ValueError, match="mark no spans"):
        Pipeline.from_stages(recognizer=tagger)


def test_texts_without_their_spans_are_told_what_is_missing(names):
    with pytest.raises(ValueError, match="y must give the"):
        names.score(TEXTS)
    with pytest.raises(ValueError, match="X holds pairs"):
        Pipeline().fit(list(zip(TEXTS, SPANS, strict=True)))


def test_it_says_when_spans_teach_nothing(names):
    with pytest.warns(DataWarning, match="learns nothing from these spans"):
        Pipeline(recognizer=names.recognizer_).fit(TEXTS, SPANS)
    warning = pytest.warns(InstanceWarning, match='in text 0, is "{}" at 20:23')
    with warning, pytest.raises(ValueError, match="no span holds a word"):
        Pipeline().fit(["Ada left."], [[(20, 23, "{}")]])


class Trained(PlainTokenizer):
    def fit(self, X):
        self.is_trained_ = True
        return self

    def get_params(self, deep=True):
        return {}


def test_a_search_sets_the_recognizer_and_keeps_a_trained_stage():
    pipeline = Pipeline(tokenizer=Trained().fit([]), recognizer=Tagger(epochs=5))
    search = GridSearchCV(pipeline, {"recognizer__epochs": [2]}, cv=2, error_score="raise")
    best = search.fit(TEXTS, SPANS).best_estimator_
    assert (best.recognizer_.epochs, pipeline.recognizer.epochs) == (2, 5)
    with pytest.raises(ValueError, match="needs an estimator as recognizer, not 'auto'"):
        Pipeline().set_params(recognizer__epochs=2)


class PassingOn(Tagger):
    def fit(self, X, y, **options):
        self.options_ = sorted(options)
        return super().fit(X, y, **options)


class WithoutDocuments(Tagger):
    def predict_spans(self, X):
        return super().predict_spans(X)


def test_a_subclass_gets_what_a_tagger_would_or_is_refused():
    pipeline = Pipeline(recognizer=PassingOn(context="document", epochs=1))
    assert pipeline.fit(TEXTS, SPANS).recognizer_.options_ == ["dev", "documents", "monitor"]
    with pytest.raises(ValueError, match="predict_spans must take documents"):
        Pipeline(recognizer=WithoutDocuments(context="document")).fit(TEXTS, SPANS)
