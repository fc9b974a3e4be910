import copy
import pickle

import conllu
import numpy as np
import pytest

from distrolearn import Parser, load
from distrolearn.base.errors import Interrupted, ModelFileError
from distrolearn.datasets import read_parsed
from distrolearn.estimators.parser import defaults
from distrolearn.inference.tree.arcs import is_projective, is_tree
from distrolearn.learning.callbacks import Monitor

OWL = [["owls", "hunt"]], [[("NOUN", 2, "nsubj"), ("VERB", 0, "root")]]


def heads_of(tree):
    return [head for _, head, _ in tree]


def test_it_learns_tags_crossing_arcs_and_subtypes(parser, treebank):
    words, trees = treebank(40, seed=1)
    right = [tree for tree, gold in zip(parser.predict(words), trees, strict=True) if tree == gold]
    assert len(right) >= 32
    assert sum(not is_projective(heads_of(tree))[0] for tree in right) >= 8
    assert parser.score(words, trees) > 0.98


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": "perceptron", "dim": "one-hot"},
        {"learner": "crf", "dim": 8},
        {"learner": "crf", "projective": True},
    ],
    ids=str,
)
def test_other_settings_learn(treebank, settings):
    other, (words, trees) = Parser(**settings).fit(*treebank(24)), treebank(30, seed=1)
    assert other.score(words, trees) > 0.88
    flat = all(is_projective(heads_of(tree))[0] for tree in other.predict(words))
    assert flat == other.projective


def test_a_subtype_shares_the_vector_of_its_relation(parser):
    weights = dict(parser.model_.weights_)
    weights["relation.vectors"] = np.zeros_like(weights["relation.vectors"])
    model = copy.copy(parser.model_)
    model.weights_ = weights
    shared = model.vectors()
    nmod, poss, obj = (shared[parser.classes_.index(n)] for n in ("nmod", "nmod:poss", "obj"))
    assert nmod @ poss > 0.5 > abs(obj @ poss)


def test_every_output_is_a_tree_with_root_only_at_the_root(parser):
    generator = np.random.default_rng(0)
    vocabulary = ["the", "owl", "saw", "of", "é", "?", "", "two words", "\0"]
    lengths = [0, 1, 2, 3, 0, 7, 30, 1000, 0]
    sentences = [generator.choice(np.array(vocabulary, object), n).tolist() for n in lengths]
    trees = parser.predict(sentences)
    assert list(map(len, trees)) == lengths
    for tree in filter(None, trees):
        assert is_tree(heads_of(tree))[0]
        assert all((head == 0) == (relation == "root") for _, head, relation in tree)
    assert parser.predict([]) == []
    assert parser.predict([[]]) == [[]]


def test_batches_and_threads_change_nothing(parser, treebank, monkeypatch):
    words = [sentence[::-1] for sentence in treebank(12, seed=2)[0]]
    alone = [parser.predict([sentence])[0] for sentence in words]
    assert parser.predict(words) == alone
    monkeypatch.setattr("distrolearn.estimators.parser.estimator._WORDS_AT_ONCE", 30)
    assert copy.copy(parser).set_params(n_jobs=2).predict(words) == alone


def test_one_sentence_among_empty_ones_is_enough():
    assert Parser().fit([[], *OWL[0], []], [[], *OWL[1], []]).predict(OWL[0]) == OWL[1]
    assert len(Parser().fit([["go"]], [[("VERB", 0, "root")]]).predict([["a", "b"]])[0]) == 2


def test_gold_arcs_beyond_the_reach_are_learned(monkeypatch, treebank):
    words, trees = treebank(24)
    with monkeypatch.context() as patch:
        patch.setattr(defaults, "REACH", 2)
        trained = Parser().fit(words, trees)
    found = [row for tree in trained.predict(words) for row in tree]
    gold = [(at, row) for tree in trees for at, row in enumerate(tree, 1)]
    long_arcs_right = [
        own == row
        for own, (at, row) in zip(found, gold, strict=True)
        if row[1] and abs(row[1] - at) > 2
    ]
    assert len(long_arcs_right) > 20
    assert np.mean(long_arcs_right) > 0.9


def test_sample_weights_settle_a_conflict():
    rival = [("VERB", 0, "root"), ("NOUN", 1, "obj")]
    words, trees = OWL[0] * 8, [OWL[1][0], rival] * 4
    assert Parser().fit(words, trees, sample_weight=[0, 1] * 4).predict(OWL[0]) == [rival]
    assert Parser().fit(words, trees, sample_weight=[1, 0] * 4).predict(OWL[0]) == OWL[1]


def test_token_lists_in_and_out(treebank, conllu_of):
    gold = conllu.parse(conllu_of(*treebank(24)))
    bare = copy.deepcopy(gold[:3])
    for token in (token for sentence in bare for token in sentence):
        token.update(upos="_", head=None, deprel="_")
    trained = Parser().fit(gold, dev=gold[:3])
    assert trained.predict(bare) == gold[:3]
    assert bare[0][0]["head"] is None
    assert trained.score(gold[:3]) == trained.model_.history_[-1]["score"] == 1


def test_saving_and_pickling_change_nothing(parser, treebank, tmp_path):
    words = [sentence[::-1] for sentence in treebank(10)[0]]
    parser.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(words) == parser.predict(words)
    assert pickle.loads(pickle.dumps(parser)).predict(words) == parser.predict(words)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("allowed_", np.ones((2, 1), bool)),
        ("common_tags_", list("abcdefghijklmnopq")),
        ("tagger_", "words"),
        ("pruner_", None),
        ("sieve_", np.ones(3, np.bool_)),
    ],
)
def test_an_inconsistent_file_is_refused(parser, tmp_path, name, value):
    altered = copy.copy(parser)
    setattr(altered, name, value)
    altered.save(tmp_path / "model")
    with pytest.raises(ModelFileError):
        load(tmp_path / "model")


class Stopping(Monitor):
    def __init__(self, at, **options):
        super().__init__(**options)
        self.at, self.seen = at, []

    def advance(self, done):
        self.seen.append(done)
        if done > self.at:
            raise KeyboardInterrupt


def test_threads_give_the_same_parser(treebank, tmp_path):
    for jobs in (1, 3):
        trained = Parser(n_jobs=jobs).fit(*treebank(30), dev=treebank(400, seed=1))
        trained.set_params(n_jobs=None).save(tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_early_interruption_leaves_the_parser_as_it_was(parser, treebank, jobs):
    other = copy.copy(parser).set_params(n_jobs=jobs)
    before = dict(vars(other))
    with pytest.raises(KeyboardInterrupt) as stop:
        other.fit(*treebank(8), monitor=Stopping(0.5))
    assert not isinstance(stop.value, Interrupted)
    assert vars(other) == before


def test_a_late_interruption_keeps_a_model_and_resumes_to_the_unbroken_one(treebank, tmp_path):
    data, path, stopped = treebank(8), tmp_path / "checkpoint", Parser()
    with pytest.raises(Interrupted):
        stopped.fit(*data, monitor=Stopping(0.88, checkpoint=path))
    assert stopped.score(*data) > 0.5
    Parser().fit(*data, monitor=Monitor(checkpoint=path, resume=True)).save(tmp_path / "resumed")
    Parser().fit(*data, monitor=(watcher := Stopping(2))).save(tmp_path / "unbroken")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert np.diff(watcher.seen).min() > -1e-9
    assert watcher.seen[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("words", "trees", "phrase"),
    [
        ([], [], "nothing to train on"),
        (["owls hunt"], OWL[1], "sentence 0 of X"),
        (OWL[0], None, "y must be"),
        (OWL[0], [[2, 0]], r"not a \(tag, head, relation\)"),
        (OWL[0], [[("N", "2", "a"), ("V", 0, "b")]], r"not a \(tag, head, relation\)"),
        (OWL[0], [[("V", 0, "root")]], "2 tokens, but 1"),
        (OWL[0] * 2, [*OWL[1], [("N", 2, "a"), ("V", 1, "b")]], "sentence 1 of y is not a tree"),
        (OWL[0], [[("N", 0, "a"), ("V", 0, "b")]], "not a tree"),
        ([[("owls", "N", "x"), ("hunt", "V", "x")]], OWL[1], "reads words"),
        ([["a"], ["a"] * 2001], [[], []], "sentence 1 has 2,001 words"),
    ],
)
def test_bad_data_is_refused(words, trees, phrase):
    with pytest.raises(ValueError, match=phrase):
        Parser().fit(words, trees)


@pytest.mark.parametrize(
    "settings", [{"epochs": 0}, {"dim": 0}, {"learner": "x"}, {"projective": "no"}, {"seed": -1}]
)
def test_bad_settings_are_refused_before_training(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Parser(**settings).fit(*OWL, monitor=Stopping(0))


@pytest.mark.parametrize(
    ("dev", "phrase"),
    [("dev.conllu", "must be a list"), (OWL[0], "a pair"), (([[]], [[]]), "nothing to score")],
)
def test_a_bad_dev_set_is_refused_before_training(dev, phrase):
    with pytest.raises(ValueError, match=f"dev: .*{phrase}"):
        Parser().fit(*OWL, dev=dev, monitor=Stopping(0))


def test_an_untrained_parser_says_so():
    with pytest.raises(ValueError, match="not trained"):
        Parser().predict(OWL[0])


def test_accuracy_on_hungarian(corpora):
    train, test = (read_parsed(corpora / f"hu_szeged/{n}.conllu.gz") for n in ("train", "test"))
    assert Parser().fit(*train).score(*test) > 0.676  # UDPipe 1's published LAS.


def with_tags(words, trees):
    pairs = zip(words, trees, strict=True)
    return [[(word, row[0]) for word, row in zip(*pair, strict=True)] for pair in pairs]


def test_one_that_learns_from_tagged_tokens_has_no_tagger(treebank, conllu_of, tmp_path):
    words, trees = treebank(24)
    tagged = with_tags(words, trees)
    Parser().fit(tagged, trees, dev=(tagged, trees)).save(tmp_path / "parser")
    parser = load(tmp_path / "parser")
    assert parser.tagger_ is None
    assert parser.predict([[]]) == [[]]
    assert parser.score(tagged, trees) == parser.score(conllu.parse(conllu_of(words, trees))) > 0.9
    columns = [
        ("the", "DET", "X", "_"),
        ("owl", "NOUN", "X", "Number=Sing"),
        ("saw", "VERB", "X", "_"),
    ]
    assert parser.predict([columns]) == [
        [("DET", 2, "det"), ("NOUN|Number=Sing", 3, "nsubj"), ("VERB", 0, "root")]
    ]
    with pytest.raises(ValueError, match="has no tagger"):
        parser.predict(words)
    with pytest.raises(ValueError, match=r"^dev: .* give these their tags too"):
        Parser().fit(tagged, trees, dev=(words, trees))


def test_its_own_tagger_tags_only_the_words_that_bring_no_tag(parser):
    (tree,) = parser.predict([[("the", "_"), ("owl", "PROPN"), ("saw", "_")]])
    assert [tag for tag, _, _ in tree] == ["DET", "PROPN", "VERB"]
