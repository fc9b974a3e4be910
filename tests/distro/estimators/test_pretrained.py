"""Taggers, parsers and pipelines that read a transformer, and parsers that read word vectors."""

import multiprocessing
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest

from distrolearn import Biaffine, Monitor, Parser, Pipeline, Tagger, TransformerStates, load
from distrolearn.deploying import predicting
from distrolearn.deploying.compiling import compile_for_model
from distrolearn.features.transformer import pinned
from distrolearn.files.plugins import Plugins
from distrolearn.inspection.report import describe
from distrolearn.scaling import predict_files, search
from distrolearn.scaling.processes import on_processes
from distrolearn.storage.model_file import digest
from distrolearn.storage.serialising import Writer

pytestmark = pytest.mark.usefixtures("few_epochs")


class Shares(Monitor):
    def __init__(self, **options):
        super().__init__(**options)
        self.shares = []

    def advance(self, done):
        self.shares.append(done)


@pytest.fixture(scope="module")
def tagged(treebank):
    words, trees = treebank(40)
    return words, [[tag for tag, _, _ in tree] for tree in trees]


@pytest.fixture(scope="module")
def tagger(transformer, tagged):
    return Tagger(transformer=transformer).fit(*tagged)


def torch_threads(_):
    return pytest.importorskip("torch").get_num_threads()


def is_once_each(sentences):
    return set(Counter(sentences).values()) == {1}


@pytest.mark.parametrize("kind", [Tagger, Parser])
@pytest.mark.parametrize("name", [3, True, "", ["a"]])
def test_a_setting_of_the_wrong_type_is_refused(kind, name):
    with pytest.raises(ValueError, match="transformer must be a name"):
        kind(transformer=name).fit([["a"]], [["A"]])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(pinned, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match='owl/tiny needs the "transformer" extra'):
        Tagger(transformer="owl/tiny").fit([["a"]], [["A"]])


def test_a_tagger_learns_what_only_the_states_show(transformer):
    """The first word's tag goes by the last word, which no template reaches."""
    X = [["a", "b", "b", "b", "b", last] for last in "xy" * 10]
    y = [[words[-1].upper(), *"BBBBB"] for words in X]
    tagger = Tagger(epochs=40, dropout=0)
    assert tagger.fit(X, y).score(X, y) < 1
    assert tagger.set_params(transformer=transformer).fit(X, y).score(X, y) == 1


def test_a_saved_tagger_predicts_the_same(tagger, tagged, tmp_path):
    X = [*tagged[0][:5], [], ["zzz"] * 200]
    tagger.save(tmp_path / "tagger.distro")
    for copy in (load(tmp_path / "tagger.distro"), pickle.loads(pickle.dumps(tagger))):
        assert copy.predict_marginals(X) == tagger.predict_marginals(X)
    assert tagger.predict([]) == []
    assert tagger.predict([[]]) == [[]]


def test_explain_and_inspect_name_the_transformer(tagger, tagged, transformer):
    explanation = tagger.explain(tagged[0][0], 0)
    assert "transformer" in [each.feature for each in explanation.contributions]
    assert describe(tagger)["transformer"] == transformer


def test_an_update_keeps_the_transformer(tagger, tagged):
    updated = pickle.loads(pickle.dumps(tagger)).update([["wow"]] * 8, [["INTJ"]] * 8)
    assert updated.predict([["wow"]], allowed=[[{"INTJ", "VERB"}]]) == [["INTJ"]]
    assert digest(updated.model_.part_encoders_) == digest(tagger.model_.part_encoders_)
    with pytest.raises(ValueError, match="update needs the transformer"):
        updated.set_params(transformer="owl/other").update(*tagged)


def test_it_combines_with_other_evidence(transformer, tagged, sentences_read):
    words, tags = tagged
    X = [[(word, "input", {"long": len(word) > 4}, np.ones(2)) for word in own] for own in words]
    tagger = Tagger(transformer=transformer, context="document").fit(X, tags)
    assert is_once_each(sentences_read)
    sentences_read.clear()
    assert tagger.score(X, tags) > 0.95
    assert is_once_each(sentences_read)
    with pytest.raises(ValueError, match="a transformer reads words"):
        Tagger(transformer=transformer).fit([[{"a": 1}]], [["A"]])


def test_progress_covers_the_transformer_and_checkpoints_resume(transformer, tagged, tmp_path):
    monitors = [Shares(checkpoint=tmp_path / "run", resume=True) for _ in range(2)]
    taggers = [Tagger(transformer=transformer).fit(*tagged, monitor=own) for own in monitors]
    shares = monitors[0].shares
    assert (shares[0], shares[-1]) == (0, 1)
    assert shares == sorted(shares)
    assert len(monitors[1].shares) < len(shares) / 2
    assert digest(taggers[0].model_.weights_) == digest(taggers[1].model_.weights_)


@pytest.mark.parametrize("kind", [Tagger, Pipeline])
def test_a_checkpoint_of_other_weights_is_refused(
    kind, build_transformer, tagged, annotated, tmp_path
):
    folder = build_transformer(tmp_path / "bert")
    if kind is Tagger:
        model, data = Tagger(transformer=folder), tagged
    else:
        model = Pipeline(tokenizer=None, lemmatizer=None, parser=None, transformer=folder)
        data = (annotated(10),)
    for _ in range(2):
        model.fit(*data, monitor=Monitor(checkpoint=tmp_path / "run", resume=True))
    build_transformer(folder, seed=1)
    with pytest.raises(ValueError, match="no checkpoint of training on this data"):
        model.fit(*data, monitor=Monitor(checkpoint=tmp_path / "run", resume=True))


def test_processes_search_after_pytorch_has_started_its_threads(transformer, tagged):
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        torch.ones(1 << 20).sum()
        if multiprocessing.get_start_method() == "fork":  # So as to fail, and not hang.
            assert list(on_processes(torch_threads, [0], 1, Plugins.load(()))) == [1]
        tagger = Tagger(transformer=transformer)
        (ranking,) = search(tagger, {"seed": [0, 1]}, (tagged, tagged), n_jobs=2)
    finally:
        torch.set_num_threads(before)
    assert ranking.model.score(*tagged) > 0.9


def test_compiling_reads_each_sentence_once(tagger, sentences_read, monkeypatch):
    def tag_twice(model):
        for _ in range(2):
            model.predict([["Owls", "hunt"]])

    monkeypatch.setattr(predicting, "_tag", tag_twice)  # The real one compiles every kernel.
    compile_for_model(tagger)
    assert is_once_each(sentences_read)


def test_compiling_does_not_blame_its_input_for_a_missing_transformer(build_transformer, tmp_path):
    tagger = Tagger(transformer=build_transformer(tmp_path / "bert")).fit([["a"]], [["A"]])
    shutil.rmtree(tmp_path / "bert")
    pinned._network.cache_clear()
    with pytest.raises(ValueError, match=r"^the model reads the transformer in the folder"):
        compile_for_model(tagger)


def test_models_in_a_shared_block_read_each_sentence_once(transformer, tagged, sentences_read):
    with TransformerStates.shared():
        for seed in range(2):
            Tagger(transformer=transformer, seed=seed, epochs=1).fit(*tagged).score(*tagged)
    assert is_once_each(sentences_read)


def test_a_parser_reads_each_sentence_once(transformer, treebank, sentences_read, tmp_path):
    train, dev = treebank(40), treebank(10, seed=1)
    parser = Parser(transformer=transformer, n_jobs=2).fit(*train, dev=dev)
    assert is_once_each(sentences_read)
    assert isinstance(parser.model_.parts[-1], Biaffine)
    assert parser.score(*dev) > 0.9

    sentences_read.clear()
    trees = parser.predict([*dev[0], []])
    assert is_once_each(sentences_read)
    parser.save(tmp_path / "parser.distro")
    assert load(tmp_path / "parser.distro").predict([*dev[0], []]) == trees

    alone = Parser(transformer=transformer).fit(*train, dev=dev)
    assert digest(alone.model_.weights_) == digest(parser.model_.weights_)


def test_a_pipelines_stages_read_each_sentence_once(
    transformer, annotated, sentences_read, tmp_path
):
    train, dev = annotated(40), annotated(10, seed=1)
    train.entities = [(0, train.text.index(" "), "FIRST")]
    dev.entities = [(0, dev.text.index(" "), "FIRST")]
    monitor = Shares()
    pipeline = Pipeline(tokenizer=None, lemmatizer=None, transformer=transformer, n_jobs=2)
    pipeline.fit(train, dev=dev, monitor=monitor)
    assert is_once_each(sentences_read)
    assert monitor.shares == sorted(monitor.shares)
    report = describe(pipeline)
    for stage in ("tagger", "parser", "recognizer"):
        assert report[stage]["transformer"] == transformer

    sentences_read.clear()
    assert pickle.loads(pickle.dumps(pipeline)).score(dev) > 0.9
    assert is_once_each(sentences_read)

    sentences_read.clear()
    (tmp_path / "dev.conllu").write_text(dev.to_conllu())
    predict_files(pipeline, tmp_path / "dev.conllu", tmp_path / "out.conllu")
    assert is_once_each(sentences_read)


@pytest.fixture
def vectors_file(treebank, tmp_path):
    words = sorted({word for sentence in treebank(40)[0] for word in sentence})
    words += map(str, range(20_000))
    vectors = np.random.default_rng(0).integers(-99, 99, (len(words), 8)).astype(str)
    path = tmp_path / "vectors.txt"
    path.write_text("\n".join(map(" ".join, np.column_stack([words, vectors]).tolist())))
    return path


def test_a_parser_holds_its_word_vectors_once(treebank, vectors_file, tmp_path):
    parser = Parser(word_vectors=vectors_file).fit(*treebank(40))
    (encoder,) = parser.model_.part_encoders_.values()
    assert encoder.vectors_ is parser.tagger_.model_.encoder.word_vectors
    writer = Writer()
    writer.write(parser)
    assert [own.shape for own in writer.tensors.values()].count(encoder.vectors_.vectors.shape) == 1

    parser.save(tmp_path / "parser.distro")
    vectors_file.unlink()
    words, trees = treebank(10, seed=1)
    assert parser.score(words, trees) > 0.9
    assert load(tmp_path / "parser.distro").predict([*words, []]) == parser.predict([*words, []])
    assert parser.predict([[]]) == [[]]


def test_a_pipelines_tagger_and_parser_read_word_vectors(annotated, vectors_file):
    pipeline = Pipeline(tokenizer=None, lemmatizer=None, word_vectors=vectors_file)
    assert pipeline.fit(annotated(40)).score(annotated(10, seed=1)) > 0.9
    assert "word_vectors" in pipeline.tagger_.model_.encoder.widths
    assert isinstance(pipeline.parser_.model_.parts[-1], Biaffine)
