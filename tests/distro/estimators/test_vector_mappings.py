"""Word vectors from a mapping, wherever word vectors are taken."""

import pickle

import numpy as np
import pytest

from distrolearn import Parser, Pipeline, Tagger, TokenEncoder, WordVectorEncoder, load
from distrolearn.inspection.report import describe
from distrolearn.storage.model_file import digest
from distrolearn.storage.serialising import Writer

X = [["owls", "hunt"], ["hide", "mice"], ["mice", "hide"], ["hunt", "owls"]]
Y = [["NOUN", "VERB"], ["VERB", "NOUN"]] * 2
WORDS = ["owls", "mice", "hunt", "hide", *(f"word{number}" for number in range(57))]
DIMENSION = 7


class Keyed:
    """Like gensim's `KeyedVectors`, it is no Mapping."""

    def __init__(self, vectors):
        self.index_to_key = list(vectors)
        self._vectors = vectors

    def __getitem__(self, word):
        return self._vectors[word]


@pytest.fixture
def vectors():
    rows = np.random.default_rng(0).normal(size=(len(WORDS), DIMENSION))
    return dict(zip(WORDS, rows, strict=True))


def tables_saved(model):
    """The tensors that hold word vectors, whole or a word's alone."""
    writer = Writer()
    writer.write(model)
    shapes = [tensor.shape for tensor in writer.tensors.values()]
    return shapes.count((len(WORDS) + 1, DIMENSION)) + shapes.count((DIMENSION,)) // len(WORDS)


def as_lists(vectors):
    return {word: vector.tolist() for word, vector in vectors.items()}


@pytest.mark.parametrize("given_as", [dict, as_lists, Keyed])
def test_a_mapping_gives_the_model_that_a_file_does_and_is_saved_once(vectors, given_as, tmp_path):
    path = tmp_path / "vectors.txt"
    lines = [" ".join([word, *map(str, vector)]) for word, vector in vectors.items()]
    path.write_text("\n".join(lines))
    from_file = Tagger(word_vectors=path, epochs=2).fit(X, Y)
    source = given_as(vectors)
    tagger = Tagger(word_vectors=source, epochs=2).fit(X, Y)
    assert tagger.word_vectors is source
    assert digest(tagger.model_) == digest(from_file.model_)
    assert tables_saved(tagger) == 1
    assert describe(tagger)["settings"]["word_vectors"] in ("61 items", "61 words")
    assert TokenEncoder(word_vectors=source).word_vectors == WordVectorEncoder(source).source


def test_copies_of_every_kind_can_be_trained_again(vectors, tmp_path):
    clone = pytest.importorskip("sklearn.base").clone
    tagger = Tagger(word_vectors=vectors, epochs=2).fit(X, Y)
    tagger.save(tmp_path / "tagger.distro")
    loaded = load(tmp_path / "tagger.distro")
    assert loaded.word_vectors is loaded.model_.encoder.word_vectors
    assert repr(tagger) == "Tagger(epochs=2, word_vectors=<dict of 61 items>)"
    assert repr(loaded) == "Tagger(epochs=2, word_vectors=<vectors of 61 words in 7 dimensions>)"
    assert describe(loaded)["settings"]["word_vectors"] == "61 words"
    for copy in (clone(tagger), clone(loaded), pickle.loads(pickle.dumps(tagger)), loaded):
        assert digest(copy.fit(X, Y).model_) == digest(tagger.model_)
    assert loaded.update(X, Y).predict(X) == Y


def test_a_mapping_that_changes_after_training_leaves_the_model_alone(vectors):
    tagger = Tagger(word_vectors=vectors, epochs=2).fit(X, Y)
    trained = digest(tagger.model_)
    vectors["owls"] += 1
    assert tables_saved(tagger) == 2  # The setting is now another table.
    vectors.clear()
    assert digest(pickle.loads(pickle.dumps(tagger)).model_) == trained


def test_a_model_is_saved_after_its_mapping_is_closed(vectors, tmp_path):
    np.savez(tmp_path / "vectors.npz", **vectors)
    with np.load(tmp_path / "vectors.npz") as mapping:
        tagger = Tagger(word_vectors=mapping, epochs=2).fit(X, Y)
    tagger.save(tmp_path / "tagger.distro")
    assert digest(load(tmp_path / "tagger.distro").model_) == digest(tagger.model_)


@pytest.mark.usefixtures("few_epochs")
def test_a_parser_and_a_pipeline_save_one_table(vectors, treebank, annotated):
    parser = Parser(word_vectors=Keyed(vectors)).fit(*treebank(10))
    (encoder,) = parser.model_.part_encoders_.values()
    assert encoder.vectors_ is parser.tagger_.model_.encoder.word_vectors
    assert tables_saved(parser) == 1

    stage = Tagger(word_vectors=vectors)
    pipeline = Pipeline(tokenizer=None, tagger=stage, lemmatizer=None, word_vectors=vectors)
    pipeline.fit(annotated(10))
    assert tables_saved(pipeline) == 1
    assert pickle.loads(pickle.dumps(pipeline)).word_vectors == encoder.vectors_


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({}, "has no words"),
        ({3: [1.0]}, "words as strings, not 3"),
        ({"owls": [1, 2], "mice": [1]}, "'owls' is 2 and that of 'mice' is 1"),
        ({"owls": [1, 2], "mice": [1, np.nan]}, "'mice' is not finite"),
        ({"owls": [1e300]}, "'owls' is not finite"),
        ({"owls": 4}, "not 'owls' to 4"),
        ({"owls": None}, "not 'owls' to None"),
        ({"owls": []}, r"not 'owls' to \[\]"),
        ({"owls": ["1", "2"]}, "row of numbers"),
        ({"owls": np.ones((1, 3))}, r"shape \(1, 3\)"),
        ({"owls": [1, [2, 3]]}, "'owls' is no array"),
        (np.ones((2, 3)), "or a mapping from words"),
    ],
)
def test_bad_vectors_are_refused(source, message):
    with pytest.raises(ValueError, match=message):
        Tagger(word_vectors=source).fit(X, Y)
