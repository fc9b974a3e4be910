import pickle
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from distrolearn import Tagger, load
from distrolearn.datasets import read_tagged

X = [["the", "owl", "hunts"], ["a", "mouse", "hides"], ["owls", "hunt"]]
Y = [["D", "N", "V"], ["D", "N", "V"], ["N", "V"]]
TREEBANK = (
    "# text = Del búho\n"
    "1-2\tDel\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tDe\tde\tADP\tS\t_\t3\tcase\t_\t_\n"
    "2\tel\tel\tDET\tD\tDefinite=Def|Number=Sing\t3\tdet\t_\t_\n"
    "2.1\tvuela\t_\tVERB\t_\t_\t_\t_\t0:root\t_\n"
    "3\tbúho\tbúho\tNOUN\tN\tNumber=Sing\t0\troot\t_\tSpaceAfter=No|Kind=bird\n\n"
)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learner": "svm"},
        {"learner": "perceptron"},
        {"dim": "one-hot"},
        {"dim": 2},
        {"order": 2},
        {"alternate": True},
    ],
    ids=str,
)
def test_a_tiny_corpus_is_memorised_and_saved(settings, tmp_path):
    tagger = Tagger(**settings).fit(X, Y)
    tagger.save(tmp_path / "model")
    copies = load(tmp_path / "model"), pickle.loads(pickle.dumps(tagger))
    for copy in (tagger, *copies):
        assert copy.predict(X) == Y
        assert copy.predict_paths(X, k=2) == tagger.predict_paths(X, k=2)


@pytest.mark.parametrize(
    "y",
    [
        [["X"] * len(row) for row in X],
        [["O"] * len(row) for row in X],
        [[1, 0, -1], [1, 0, -1], [0, -1]],
        [np.array([1, 0, 7]), np.array([1, 0, 7]), np.array([0, 7])],
        [["", "[red]", "a|b"], ["", "[red]", "a|b"], ["[red]", "a|b"]],
        [["B", "I", "O"], ["B", "I", "O"], ["B", "O"]],
        [["O", "B-a|b", "O"], ["O", "B-a|b", "O"], ["B-a|b", "O"]],
    ],
    ids=lambda y: str(y[2]),
)
def test_any_labels_come_back_as_they_were(y, tmp_path):
    Tagger().fit(X, y).save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    assert tagger.predict(X) == [list(row) for row in y]
    assert tagger.score(X, y) == 1
    assert sum(tagger.predict_marginals_single(["owl"])[0].values()) == pytest.approx(1)
    assert tagger.predict_paths([X[0]])[0][0].tags == list(y[0])
    assert tagger.explain(X[0], 1).tag == y[0][1]


@pytest.mark.parametrize("settings", [{}, {"order": 2}, {"learner": "svm"}], ids=str)
@pytest.mark.parametrize(
    "y", [Y, [["B-N", "I-N", "O"]] * 2 + [["B-N", "O"]]], ids=["tags", "spans"]
)
def test_empty_sentences_and_empty_input(settings, y):
    tagger = Tagger(**settings).fit([[], *X, []], [[], *y, []], dev=([[], X[0]], [[], y[0]]))
    assert tagger.predict([[], X[0], []]) == [[], y[0], []]
    assert tagger.predict([[]] * 100) == [[]] * 100
    for empty in ([], [[]], [[], []]):
        assert tagger.predict(empty) == tagger.predict(empty, allowed=empty) == empty
        assert tagger.predict_marginals(empty) == empty
        assert tagger.predict_paths(empty, k=3) == [[([], 0, 1)]] * len(empty)
        assert tagger.score(empty, empty) == 0


@pytest.mark.parametrize(
    ("words", "tags", "message"),
    [
        ([X[0], "a mouse hides"], Y[:2], "sentence 1 of X"),
        ("the owl", Y, "list of sentences"),
        (X, [Y[0], Y[1][:2], Y[2]], "sentence 1 has 3 tokens, but 2 labels"),
        (X, Y[:2], "3 sentences, but y has 2"),
        (X, None, "y must be"),
        ([X[0], ["a", None, "c"]], Y[:2], "token 1 of sentence 1"),
        ([[("a", "b")], [("a",)]], [["D"], ["D"]], "token 0 of sentence 1"),
        ([[{"a": float("nan")}]], [["D"]], "token 0 of sentence 0"),
        ([[{"a": object()}]], [["D"]], "token 0 of sentence 0"),
        ([[("a", np.array([np.inf]))]], [["D"]], "not finite"),
        ([[("a", np.array(["b"]))]], [["D"]], "token 0 of sentence 0"),
        ([[("a", np.zeros(0))]], [["D"]], "token 0 of sentence 0"),
        ([[[0.5, 0.25]]], [["D"]], "token 0 of sentence 0"),
        ([["a"]], [[0.5]], "a label must be"),
        ([["a"]], [[None]], "nothing to train on"),
        ([["a"], ["a", "b"]], [["B-X"], ["O", {"I-X"}]], "instance 1"),
        ([], [], "nothing to train on"),
        ([[]], [[]], "nothing to train on"),
    ],
)
def test_bad_data_names_its_place(words, tags, message):
    with pytest.raises(ValueError, match=message):
        Tagger().fit(words, tags)


@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 0},
        {"dim": "big"},
        {"learner": "lbfgs"},
        {"order": 3},
        {"epochs": 0},
        {"margin": -1},
        {"l2": float("nan")},
        {"dropout": 1},
        {"seed": -1},
        {"seed": None},
        {"compose": "no"},
        {"label_costs": {"Q": 2}},
        {"label_costs": {"N": "high"}},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Tagger(**settings).fit(X, Y)


@pytest.mark.parametrize("dev", [X, (X,), (X[:2], Y), ([], []), ([["a"]], [[None]]), 3], ids=str)
def test_a_bad_dev_set_is_named(dev):
    with pytest.raises(ValueError, match="dev"):
        Tagger().fit(X, Y, dev=dev)


def test_misuse_in_prediction_is_named(tagger):
    with pytest.raises(ValueError, match="not trained"):
        Tagger().predict(X)
    with pytest.raises(ValueError, match="not trained"):
        Tagger().update(X, Y)
    with pytest.raises(ValueError, match="sentence 0 of X"):
        tagger.predict(X[0])
    with pytest.raises(ValueError, match="token 1 of sentence 40000"):
        tagger.predict([["a"]] * 40_000 + [["a", 1]])
    with pytest.raises(ValueError, match="a word in training"):
        tagger.predict([[{"a": 1}]])
    assert not hasattr(Tagger(), "classes_")


def test_scikit_learn_drives_it(sample):
    words, tags = sample[0][:60], sample[1][:60]
    assert clone(Tagger(dim=4, label_costs={"N": 2})).get_params()["label_costs"] == {"N": 2}
    search = GridSearchCV(Tagger(epochs=2), {"dim": [1, "auto"]}, cv=2, error_score="raise")
    assert search.fit(words, tags).best_params_ == {"dim": "auto"}
    assert cross_val_score(Tagger(epochs=2), words, tags, cv=2, error_score="raise").min() > 0.55


def test_the_seed_decides_the_model(sample, tagger):
    paths = [
        model.predict_paths(sample[2][:3])
        for model in (tagger, *(Tagger(epochs=4, seed=s).fit(*sample[:2]) for s in (0, 1)))
    ]
    assert paths[0] == paths[1] != paths[2]


def test_the_answer_does_not_depend_on_batches_or_threads(sample, tagger):
    sentences = sample[2]
    expected = list(map(tagger.predict_single, sentences))
    fresh = pickle.loads(pickle.dumps(tagger)).set_params(n_jobs=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fresh.predict, [sentences] * 8)) == [expected] * 8
    assert fresh.predict(sentences * 150) == expected * 150
    assert tagger.predict(map(tuple, sentences)) == expected
    assert tagger.predict([np.array(sentence) for sentence in sentences]) == expected


@given(st.lists(st.lists(st.text(st.characters(), max_size=50), max_size=4), max_size=3))
def test_any_text_is_tagged_alike_in_either_normal_form(tagger, sentences):
    decomposed = [[unicodedata.normalize("NFD", word) for word in words] for words in sentences]
    assert list(map(len, tagger.predict(sentences))) == list(map(len, sentences))
    assert tagger.predict_paths(sentences) == tagger.predict_paths(decomposed)


def test_odd_words_are_learned_and_saved(tmp_path):
    words = [
        ["", "\0", "a b", "\ud800", "\n", "🦉", "e\u0301", "e", "猫", "x" * 5000, "\U000e0041"]
    ]
    tags = [list(map(str, range(len(words[0]))))]
    Tagger().fit(words, tags).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(words) == tags


def test_a_sentence_of_100000_tokens(sample, tagger):
    words = [word for sentence in sample[2] for word in sentence]
    size = len(words)
    middle = tagger.predict_single(words * 3)[size : 2 * size]
    assert tagger.predict_single(words * (100_000 // size + 1))[-2 * size : -size] == middle


@pytest.mark.parametrize("prefix", ["T", "B-"])
def test_2500_labels(prefix):
    count = 2500 if prefix == "T" else 625  # A span type takes four labels.
    words = np.array([f"w{chr(0x4E00 + n)}" for n in range(count)]).reshape(5, -1).tolist()
    tags = [[prefix + word for word in sentence] for sentence in words]
    tagger = Tagger(epochs=1).fit(words, tags)
    assert len(tagger.tagset_.labels) >= 2500
    assert tagger.score(words[:1], tags[:1]) > 0.5


def test_far_too_many_labels_are_refused():
    words = [[str(number)] for number in range(10_001)]
    with pytest.raises(ValueError, match=r"10,001 .* 10,000.*column of tags"):
        Tagger().fit(words, words)


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", "BMES"])
def test_spans_are_answered_in_the_scheme_of_the_data(entities, scheme, tmp_path):
    Tagger(epochs=4).fit(*entities(scheme)).save(tmp_path / "model")
    words, tags = entities(scheme, seed=1)
    assert load(tmp_path / "model").predict(words) == tags


def test_a_stray_inside_tag_trains_as_the_start_of_a_span(entities):
    words, tags = entities()
    tagger = Tagger(epochs=4).fit([*words, ["and", "Stray"]], [*tags, ["O", "I-P"]])
    assert tagger.predict_single(["and", "Stray"]) == ["O", "B-P"]


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOE1", "BIOES"])
def test_partly_labelled_spans(entities, learner, scheme):
    words, tags = entities(scheme, 60)
    generator = np.random.default_rng(0)
    gappy = [
        [generator.choice([tag, tag, tag, None, {tag, "O"}]) for tag in sentence]
        for sentence in tags
    ]
    tagger = Tagger(learner=learner, epochs=5).fit(words, gappy)
    assert tagger.tagset_.scheme == scheme
    assert tagger.score(*entities(scheme, seed=1)) > 0.95


def test_partly_labelled_tags(sample, tagger):
    words, tags, *test = sample
    gappy = [["?" if index % 4 == 1 else tag for index, tag in enumerate(row)] for row in tags]
    partial = Tagger(epochs=4, unlabelled="?").fit(words, gappy)
    assert "?" not in partial.classes_
    assert partial.score(*test) > tagger.score(*test) - 0.05


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("favourite", ["A", "B"])
def test_weights_settle_a_tie(learner, favourite):
    words, tags = [["x"]] * 60, [["A"], ["B"]] * 30
    weights = [5 if tag == favourite else 1 for (tag,) in tags]
    tagger = Tagger(learner=learner, epochs=3).fit(words, tags, sample_weight=weights)
    assert tagger.predict_single(["x"]) == [favourite]


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_a_costly_tag_is_predicted_more_often(sample, learner):
    def count(cost):
        tagger = Tagger(learner=learner, epochs=3, label_costs={"ADJ": cost}).fit(*sample[:2])
        return sum(tags.count("ADJ") for tags in tagger.predict(sample[2]))

    assert count(4) > 1.2 * count(1)


def test_sentences_of_no_weight_teach_nothing(sample, tagger):
    words, tags, *test = sample
    wrong = [row[::-1] for row in tags]
    weights = [1] * len(words) + [0] * len(words) * 2
    mixed = Tagger(epochs=4).fit(words * 3, tags + wrong * 2, sample_weight=weights)
    assert mixed.score(*test) > tagger.score(*test) - 0.03


@pytest.mark.parametrize(
    "settings",
    [{}, {"dim": "one-hot"}, {"compose": True}, {"order": 2}, {"learner": "svm"}],
    ids=str,
)
def test_an_update_adds_tags_and_keeps_what_was_known(sample, settings, tmp_path):
    words, tags, *test = sample
    Tagger(epochs=4, **settings).fit(words, tags).save(tmp_path / "model")
    tagger = load(tmp_path / "model").set_params(epochs="auto")
    before = tagger.score(*test)
    new = [["She", "likes", "#owls", "@ann", "§"], ["@bob", "saw", "#mice", "§"]]
    new_tags = [["PRON", "VERB", "X|Tag", "X|At", "MARK"], ["X|At", "VERB", "X|Tag", "MARK"]]
    tagger.update(new, new_tags).save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    assert tagger.predict(new) == new_tags
    assert tagger.score(*test) > before - 0.03


@pytest.mark.parametrize(("scheme", "span"), [("IOB1", "II"), ("IOB2", "BI"), ("BILOU", "BL")])
def test_an_update_adds_a_span_type(entities, scheme, span):
    words, tags = [["and", "#", "@", "and"]], [["O", f"{span[0]}-A", f"{span[1]}-A", "O"]]
    tagger = Tagger(epochs=5).fit(*entities(scheme)).set_params(epochs="auto").update(words, tags)
    assert tagger.predict(words) == tags
    with pytest.raises(ValueError, match="no such tag"):
        tagger.update(X, Y)
    with pytest.raises(ValueError, match="no such tag"):
        tagger.update([["a"]], [[1]])
    assert tagger.score(*entities(scheme, seed=1)) > 0.95


@pytest.mark.parametrize(
    ("label", "inputs"),
    [(None, None), ("upos+feats", None), ("feats", "upos"), (5, [3, "upos"]), ("misc:Kind", None)],
)
def test_token_lists_in_and_out(label, inputs, tmp_path):
    (tmp_path / "gold.conllu").write_text(TREEBANK, "utf-8")
    words, tags = read_tagged(tmp_path / "gold.conllu", label=label, inputs=inputs)
    gold = conllu.parse(TREEBANK)
    tagger = Tagger(label=label, inputs=inputs).fit(gold, dev=gold * 2)
    assert tagger.predict(words) == tags
    assert tagger.score(gold) == 1

    blank = conllu.parse(TREEBANK)
    fields = {None: ["upos"], "upos+feats": ["upos", "feats"], 5: ["xpos"]}.get(label, [label])
    for token in blank[0].filter(id=lambda number: isinstance(number, int)):
        token.update({field: None for field in fields if field in token})
    if label == "misc:Kind":
        del blank[0][-1]["misc"]["Kind"]
    before = blank[0].serialize()
    assert tagger.predict(blank)[0].serialize() == TREEBANK != before
    assert tagger.predict_single(blank[0]).serialize() == TREEBANK
    assert blank[0].serialize() == before
    with pytest.raises(ValueError, match="sentence 1"):
        tagger.predict([blank[0], ["owl"]])


def test_a_token_list_with_no_tag_is_unlabelled():
    sentences = conllu.parse(TREEBANK + TREEBANK.replace("\tADP\t", "\t_\t"))
    assert Tagger().fit(sentences).classes_ == ["ADP", "DET", "NOUN"]


def test_labels_with_attributes_are_composed():
    assert Tagger(label="upos+feats").fit(conllu.parse(TREEBANK)).model_.labels_["label"].compose
    assert not Tagger().fit(X, Y).model_.labels_["label"].compose
