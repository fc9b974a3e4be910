import numpy as np
import pandas as pd
import pytest

from distrolearn import Document, Pipeline, Tagger
from distrolearn.base.errors import DataWarning
from distrolearn.estimators.pipeline import defaults
from distrolearn.inference.tree.arcs import is_tree
from distrolearn.inspection import describe

TAGS = ("upos", "xpos", "feats")
PREDICTED = ("lemma", *TAGS, "head", "deprel")


def columns(document, names=PREDICTED):
    return {name: document.columns[name] for name in names}


def has_valid_trees(document):
    heads = np.array(document.columns["head"], int)
    is_root = np.array(document.columns["deprel"]) == "root"
    return is_tree(heads, document.lengths).all() and (is_root == (heads == 0)).all()


def test_it_fills_every_column_from_raw_text(pipeline, annotated):
    gold = annotated(10, seed=1)
    (found,) = pipeline.predict([gold.text])
    assert columns(found, ["form", "lemma", *TAGS]) == columns(gold, ["form", "lemma", *TAGS])
    assert has_valid_trees(found)
    assert pipeline.score(gold) > 0.9
    assert pipeline.parser_.tagger_ is None


def test_given_words_stay_with_their_comments_and_misc(pipeline, annotated, blanked):
    gold = annotated(5)
    bare = blanked(gold, *PREDICTED)
    before = bare.to_conllu()
    (found,) = pipeline.predict([bare])
    assert found.to_conllu() == gold.to_conllu()
    assert bare.to_conllu() == before
    assert pipeline.predict(bare.to_token_lists()) == gold.to_token_lists()


def test_runs_threads_and_neighbours_change_nothing(pipeline, annotated, monkeypatch):
    items = [annotated(7, seed=2).text, "", annotated(3, seed=3), " \n", "the owl saw her moons."]
    alone = [pipeline.predict([item])[0].to_conllu() for item in items]
    monkeypatch.setattr(defaults, "WORDS_AT_ONCE", 20)
    monkeypatch.setattr(pipeline, "n_jobs", 2)
    assert [document.to_conllu() for document in pipeline.predict(iter(items))] == alone


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("the owl", "put this str in one"),
        ([["the", "owl"]], "item 0 of X"),
        (None, "list of texts"),
        (pd.DataFrame({"text": ["the owl"]}), "give one column"),
    ],
)
def test_other_input_is_refused(pipeline, X, message):
    with pytest.raises(ValueError, match=message):
        pipeline.predict(X)


def test_a_path_in_place_of_a_treebank_is_told_how_to_read_it():
    with pytest.raises(ValueError, match=r"Document\.read\(path\)"):
        Pipeline().fit("train.conllu")


def test_a_treebank_with_no_trees_is_not_scored_as_nought(pipeline, annotated, blanked):
    with pytest.raises(ValueError, match='HEAD is "_" throughout'):
        pipeline.score(blanked(annotated(2), "head"))


def test_a_column_of_the_wrong_length_is_refused(pipeline, annotated):
    short = annotated(2)
    short.columns["upos"].pop()
    with pytest.raises(ValueError, match="the column upos has"):
        Pipeline().fit(short)
    with pytest.raises(ValueError, match="the column upos has"):
        pipeline.predict([short, annotated(2)], keep=True)


def test_keep_predicts_what_suits_the_given_tags(pipeline, blanked):
    (document,) = pipeline.predict(["the owl saw her moons."])
    given = blanked(document, *PREDICTED)
    _, owl, saw, her, moons, _ = given.words
    owl.feats = "Number=Plur"  # Seen in training, though not with this word.
    her.upos = "DET"
    saw.upos = "INTJ"  # Never seen.
    moons.xpos, moons.lemma = "odd", "Moon"
    (found,) = pipeline.predict([given], keep=True)
    assert [(word.upos, word.xpos, word.feats) for word in found.words[1:5]] == [
        ("NOUN", "NO|PL", "Number=Plur"),
        ("INTJ", None, None),
        ("DET", "DE|X", None),
        ("NOUN", "odd", "Number=Plur"),
    ]
    assert [word.lemma for word in found.words[::4]] == ["the", "Moon"]
    assert has_valid_trees(found)
    assert columns(pipeline.predict([given])[0]) == columns(document)


def test_keep_adds_no_features_to_a_fully_tagged_sentence_and_parses_with_it(pipeline, blanked):
    (document,) = pipeline.predict(["the owl saw her moons."])
    given = blanked(document, "head", "deprel")
    given.words[1].feats = None
    given.words[3].upos, given.words[3].feats = "PUNCT", None
    (found,) = pipeline.predict([given], keep=True)
    assert columns(found, TAGS) == columns(given, TAGS)
    tokens = list(zip(*columns(given, ["form", *TAGS]).values(), strict=True))
    (tree,) = pipeline.parser_.predict([tokens])
    assert [(word.head, word.deprel) for word in found.words] == [row[1:] for row in tree]


def as_one_sentence(words, *expansion):
    text = " ".join(words)
    starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
    spans = [
        (start, start + len(word), *expansion) for start, word in zip(starts, words, strict=False)
    ]
    return Document(text, [spans])


def test_raw_text_is_cut_after_punctuation_where_it_is_too_long(pipeline, monkeypatch):
    monkeypatch.setattr(defaults, "MOST_WORDS", 10)
    text = "the owl saw the barn . the mouse of the field of the moon of the farmer of the owl"
    with pytest.warns(DataWarning, match="1 sentence of over 10 words.* was split"):
        (found,) = pipeline.predict([text], lines=True)
    assert found.lengths.tolist() == [6, 10, 4]
    assert found.text == text
    assert has_valid_trees(found)


@pytest.mark.parametrize("words_in_a_token", [3, 12])
def test_a_given_sentence_that_is_too_long_gets_one_tree(pipeline, monkeypatch, words_in_a_token):
    monkeypatch.setattr(defaults, "MOST_WORDS", 10)
    long = as_one_sentence(["x"] * 8, ["the", "owl", "saw"] * (words_in_a_token // 3))
    short = as_one_sentence(["the", "owl", "saw", "the", "moon"])
    with pytest.warns(DataWarning, match="parsed in pieces"):
        before, found, after = pipeline.predict([short, long, short])
    assert found.lengths.tolist() == [8 * words_in_a_token]
    assert has_valid_trees(found)
    assert columns(before) == columns(after) == columns(pipeline.predict([short])[0])


def test_inspect_lists_the_stages(pipeline):
    report = describe(pipeline)
    assert [(row["stage"], row["fills"]) for row in report["stages"]] == [
        ("tokenizer", "FORM"),
        ("tagger", "UPOS XPOS FEATS"),
        ("lemmatizer", "LEMMA"),
        ("parser", "HEAD DEPREL"),
    ]
    assert report["tagger"]["labels"] == len(pipeline.tagger_.classes_)


def test_stages_that_are_ready_need_no_fit(pipeline):
    tagging = Pipeline.from_stages(tokenizer=pipeline.tokenizer_, tagger=pipeline.tagger_)
    (found,) = tagging.predict(["the owl saw her moons."])
    assert (found.words[1].upos, found.words[1].lemma, found.words[1].head) == ("NOUN", None, None)
    with pytest.raises(ValueError, match="no tokenizer, so it cannot read raw text"):
        Pipeline.from_stages(tagger=pipeline.tagger_).predict(["the owl"])


@pytest.mark.parametrize(("verbose", "start"), [(True, "tagger"), (False, "epoch")])
def test_a_verbose_stage_prints_each_epoch_once(verbose, start, annotated, capsys):
    stages = {"tokenizer": None, "lemmatizer": None, "parser": None}
    Pipeline(tagger=Tagger(epochs=2, verbose=True), verbose=verbose, **stages).fit(annotated(5))
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [start] * 2
