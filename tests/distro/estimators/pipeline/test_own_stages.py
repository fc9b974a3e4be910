import pickle
import re

import pytest

from distrolearn import Classifier, Document, Lemmatizer, Monitor, Parser, Pipeline, Tagger, load
from distrolearn.base.errors import DataWarning, ModelFileError
from distrolearn.storage import model_file


class Spaces:
    """A tokeniser with no `fit`."""

    def __init__(self, pattern=r"\S+"):
        self.pattern = pattern

    def predict(self, texts):
        spans = ([found.span() for found in re.finditer(self.pattern, text)] for text in texts)
        return [Document(text, [own]) for text, own in zip(texts, spans, strict=True)]


class Memory:
    """A tagger that gives a word the last tag that it saw it with."""

    def __init__(self, unknown="X"):
        self.unknown = unknown
        self.tags_ = {}  # While it is empty, it is no sign of training.

    def fit(self, X, y):
        for words, tags in zip(X, y, strict=True):
            self.tags_.update(zip(words, tags, strict=True))

    def predict(self, X):
        return [[self.tags_.get(word, self.unknown) for word in words] for words in X]


class Recording:
    """A parser that puts each word under the one before, and notes the tokens that it meets."""

    def fit(self, X, y, dev=None):
        self.learned_, self.dev_ = X, dev

    def predict(self, X):
        self.parsed_ = X
        return [[("_", at, "dep" if at else "root") for at in range(len(own))] for own in X]


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def predict(self, X):
        return self.answer


def test_own_stages_are_copied_trained_and_saved(annotated, tmp_path):
    tagger = Memory()
    pipeline = Pipeline(tokenizer=Spaces(), tagger=tagger, lemmatizer=None, parser=None)
    pipeline.fit(annotated(12)).save(tmp_path / "model")
    assert vars(tagger) == {"unknown": "X", "tags_": {}}
    (found,) = load(tmp_path / "model", parts=[Spaces, Memory]).predict(["her owls hoot."])
    assert [(word.upos, word.xpos, word.feats) for word in found.words] == [
        ("PRON", "PR|X", "Poss=Yes"),
        ("NOUN", "NO|PL", "Number=Plur"),
        ("X", None, None),
    ]
    with pytest.raises(ModelFileError, match="your own class Spaces"):
        load(tmp_path / "model")
    with pytest.raises(ValueError, match="lines needs a tokenizer whose predict takes it"):
        pipeline.predict(["owls"], lines=True)


@pytest.mark.parametrize("tagger", ["auto", Memory()], ids=["auto", "own"])
def test_the_parser_learns_from_jackknifed_tags_and_reads_the_written_ones(annotated, tagger):
    gold = annotated(12)
    gold.columns["form"][0], gold.words[0].upos = "lo", "INTJ"  # Only its own fold has these.
    pipeline = Pipeline(tokenizer=None, tagger=tagger, lemmatizer=None, parser=Recording())
    parser = pipeline.fit(gold, dev=gold).parser_
    assert parser.learned_[0][0][:2] != ("lo", "INTJ")
    (found,) = pipeline.predict([gold])
    written = zip(*(found.columns[name] for name in ("form", "upos", "xpos", "feats")), strict=True)
    assert [token for tokens in parser.parsed_ for token in tokens] == list(written)
    assert parser.dev_[0] == parser.parsed_


def test_configured_stages_keep_their_settings(annotated, blanked, tmp_path):
    tagger, parser = Tagger(label="xpos", epochs=3), Parser(epochs=2)
    gold = annotated(12)
    pipeline = Pipeline(tokenizer=None, tagger=tagger, lemmatizer=None, parser=parser).fit(gold)
    pickle.loads(pickle.dumps(pipeline)).save(tmp_path / "model")
    pipeline = load(tmp_path / "model")
    assert vars(pipeline.tagger) == vars(tagger)
    assert vars(tagger) == tagger.get_params() == pipeline.tagger_.get_params()
    assert (pipeline.parser.label, pipeline.parser_.label) == (None, "xpos")
    assert len(pipeline.parser_.model_.history_) == 2
    (found,) = pipeline.predict([blanked(gold, "upos", "xpos")])
    assert found.columns["xpos"] == gold.columns["xpos"]
    assert set(found.columns["upos"]) == {"_"}


def test_a_trained_stage_is_left_alone_and_saved_once(pipeline, annotated, tmp_path):
    tagger = pipeline.tagger_
    before = model_file.to_bytes(tagger)
    other = Pipeline(tokenizer=None, tagger=tagger, lemmatizer=None, parser=None)
    other.fit(annotated(2, seed=1)).save(tmp_path / "model")
    assert model_file.to_bytes(load(tmp_path / "model").tagger_) == before
    assert (tmp_path / "model").stat().st_size < 1.2 * len(before)
    assert len(pickle.dumps(Pipeline.from_stages(tagger=tagger))) < 1.2 * len(before)


def test_only_trained_stages_make_a_pipeline_without_fit():
    with pytest.raises(ValueError, match="the tagger is not trained"):
        Pipeline.from_stages(tagger=Memory())
    with pytest.raises(ValueError, match="every stage is left out"):
        Pipeline.from_stages()


def test_a_parser_warns_of_tags_that_it_no_longer_gets(pipeline, annotated):
    tagger = Tagger(label="upos", epochs=1).fit(annotated(2).to_token_lists())
    with pytest.warns(DataWarning, match="the parser reads FEATS, which the tagger does not fill"):
        Pipeline.from_stages(tagger=tagger, parser=pipeline.parser_)


def test_with_no_tagger_the_later_stages_learn_from_words(annotated, blanked):
    gold = annotated(12)
    pipeline = Pipeline(tokenizer=None, tagger=None).fit(gold)
    bare = blanked(gold, "lemma", "upos", "xpos", "feats", "head", "deprel")
    for given in (bare, gold):
        (found,) = pipeline.predict([given])
        assert found.columns["upos"] == given.columns["upos"]
        assert found.columns["lemma"] == gold.columns["lemma"]
    assert pipeline.score(gold) > 0.9


class Forgetful:
    def fit(self, X, y):
        self.commonest = y[0][0]

    def predict(self, X):
        return [[self.commonest] * len(words) for words in X]


def test_a_stage_is_not_saved_without_what_it_has_learned(annotated, tmp_path):
    pipeline = Pipeline(tokenizer=None, tagger=Forgetful(), lemmatizer=None, parser=None)
    with pytest.raises(ValueError, match=r"such as self\.commonest_"):
        pipeline.fit(annotated(2)).save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"such as self\.commonest_"):
        pipeline.fit(annotated(2), monitor=Monitor(checkpoint=tmp_path / "checkpoint"))


def test_a_parser_that_needs_tags_does_not_go_without(pipeline):
    untagged = Pipeline.from_stages(tokenizer=pipeline.tokenizer_, parser=pipeline.parser_)
    with pytest.raises(ValueError, match="put a tagger before it"):
        untagged.predict(["the owl saw her moons."])


ROOT = ("_", 0, "root")


@pytest.mark.parametrize(
    ("stage", "answer", "message"),
    [
        ("tokenizer", [["a", "b"]], "for text 0 is .*: it must give a Document"),
        ("tokenizer", [{}], "for text 0 is {}: it must"),
        ("tokenizer", [Document("other", [])], "changed text 0"),
        ("tagger", None, "must return a list"),
        ("tagger", [], "0 results for 1 sentences"),
        ("tagger", ["XY"], "for sentence 0 is 'XY': it must give a list"),
        ("tagger", [["X"]], "1 values for the 2 words of sentence 0"),
        ("tagger", [["X", 3]], "for word 2 of sentence 0 is 3"),
        ("lemmatizer", [["a\tb", "c"]], "word 1 of sentence 0 is .* no tab"),
        ("lemmatizer", [["a", ""]], "word 2"),
        ("parser", [[ROOT, (1, "dep")]], r"word 2 .* \(tag, head, relation\)"),
        ("parser", [[ROOT, ROOT]], "no tree for sentence 0"),
        ("parser", [[ROOT, ("_", 1, None)]], "for word 2 of sentence 0 is None"),
    ],
)
def test_what_a_stage_gives_is_checked(stage, answer, message):
    pipeline = Pipeline.from_stages(**{"tokenizer": Spaces(), stage: Answering(answer)})
    with pytest.raises(ValueError, match=f"the {stage}.*{message}"):
        pipeline.predict(["a b"])


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"tagger": Tagger}, r"write Tagger\(\)"),
        ({"tagger": "none"}, 'must be "auto", None or an object'),
        ({"parser": Tagger()}, "parser cannot be a Tagger"),
        ({"tagger": Classifier()}, "tagger cannot be a Classifier"),
        ({"tagger": Tagger(label="upos+xpos+feats")}, r"or be 'upos\+feats\+xpos'"),
        ({"lemmatizer": Lemmatizer()}, "no lemmas to train the lemmatizer on"),
        (dict.fromkeys(["tokenizer", "tagger", "lemmatizer", "parser"]), "every stage is left out"),
    ],
)
def test_what_cannot_be_a_stage_is_refused(annotated, blanked, stages, message):
    with pytest.raises(ValueError, match=message):
        Pipeline(**stages).fit(blanked(annotated(2), "lemma"))
