"""Toy treebanks and documents, for the tests of estimators and of their commands."""

import string

import numpy as np
import pytest

from distrolearn import Document, Parser, Pipeline, Tagger, Tokenizer
from distrolearn.datasets import DataWarning
from distrolearn.datasets.sample import sample_path
from distrolearn.estimators.epochs import AutoEpochs

NOUNS = ["owl", "mouse", "barn", "field", "moon", "farmer"]
VERBS = ["saw", "heard", "chased"]
TOPICS = {
    "birds": "owl wing feather nest beak",
    "cars": "wheel engine brake road tyre",
    "[red]$x$": "stew onion pepper oven salt",
}


def toy_sentence(generator):
    """A clause whose "with" goes with the verb, "of" with the object and "from" with the subject.

    The last of these crosses the arc from the root.
    """
    rows = []

    def noun(head, relation, *before):
        own = len(rows) + len(before) + 2
        rows.extend((word, "ADP", own, "case") for word in before)
        if generator.random() < 0.3:
            rows.append(("her", "PRON|Poss=Yes", own, "nmod:poss"))
        else:
            rows.append(("the", "DET", own, "det"))
        ending, number = ("s", "Plur") if generator.random() < 0.3 else ("", "Sing")
        rows.append((f"{generator.choice(NOUNS)}{ending}", f"NOUN|Number={number}", head, relation))

    noun(3, "nsubj")
    rows.append((str(generator.choice(VERBS)), "VERB", 0, "root"))
    noun(3, "obj")
    for word, head, relation in [("of", 5, "nmod"), ("with", 3, "obl"), ("from", 2, "nmod")]:
        if generator.random() < 0.4:
            noun(head, relation, word)
    return [row[0] for row in rows], [row[1:] for row in rows]


@pytest.fixture(scope="session")
def treebank():
    """A function from a count and a seed to sentences and their trees."""

    def make(count, seed=0):
        generator = np.random.default_rng(seed)
        words, trees = zip(*(toy_sentence(generator) for _ in range(count)), strict=True)
        return list(words), list(trees)

    return make


@pytest.fixture(scope="session")
def conllu_of():
    """A function from sentences and trees to CoNLL-U."""

    def write(sentences, trees):
        lines = []
        for words, tree in zip(sentences, trees, strict=True):
            lines.append(f"# text = {' '.join(words)}")
            for at, (word, (tag, head, relation)) in enumerate(zip(words, tree, strict=True), 1):
                upos, _, feats = tag.partition("|")
                cells = [at, word, "lemma", upos, "X", feats or "_", head, relation, "_", "A=b"]
                lines.append("\t".join(map(str, cells)))
            lines.append("")
        return "\n".join(lines) + "\n"

    return write


@pytest.fixture(scope="session")
def annotated(treebank):
    """A function from a count and a seed to a Document with every column filled."""

    def make(count, seed=0):
        lines = []
        for number, (words, tree) in enumerate(zip(*treebank(count, seed), strict=True), 1):
            lines += [f"# sent_id = s{number}", f"# text = {' '.join(words)}."]
            rows = zip([*words, "."], [*tree, ("PUNCT", 3, "punct")], strict=True)
            for at, (word, (tag, head, relation)) in enumerate(rows, 1):
                upos, _, feats = tag.partition("|")
                is_plural = feats == "Number=Plur"
                lemma = word.removesuffix("s") if is_plural else word
                xpos = f"{upos[:2]}|{'PL' if is_plural else 'X'}"
                misc = "SpaceAfter=No" if at == len(words) else "_"
                cells = [at, word, lemma, upos, xpos, feats or "_", head, relation, "_", misc]
                lines.append("\t".join(map(str, cells)))
            lines.append("")
        return Document.from_conllu("\n".join(lines) + "\n")

    return make


@pytest.fixture(scope="module")
def few_epochs():
    """Toy data gets the most epochs that "auto" allows, and needs few."""
    resolve = AutoEpochs.resolve
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AutoEpochs, "resolve", lambda *given: min(resolve(*given), 4))
        yield


@pytest.fixture(scope="session")
def parser(treebank):
    return Parser().fit(*treebank(60))


@pytest.fixture(scope="session")
def prose():
    """A quarter of the bundled treebank."""
    sentences = sample_path().read_text("utf-8").strip().split("\n\n")[1::4]
    return Document.from_conllu("\n\n".join(sentences) + "\n\n")


@pytest.fixture(scope="session")
def prose_pipeline(prose):
    stages = {"tagger": Tagger(epochs=2), "parser": Parser(epochs=1)}
    with pytest.warns(DataWarning):  # Of the columns that the treebank lacks.
        return Pipeline(tokenizer=Tokenizer(epochs=3), **stages).fit(prose)


@pytest.fixture(scope="session")
def documents():
    """A function from a count and a seed to texts and labels that one word in three tells apart."""

    def make(count, seed=0):
        generator = np.random.default_rng(seed)
        labels = [list(TOPICS)[index % 3] for index in range(count)]
        filler = ["the", "a", "of", "and", "is", "was"]
        words = [
            [*generator.choice(TOPICS[label].split(), 2), *generator.choice(filler, 4)]
            for label in labels
        ]
        return [" ".join(generator.permutation(own)) for own in words], labels

    return make


@pytest.fixture(scope="session")
def build_transformer():
    """A function that writes a random BERT of three layers, with a piece for each letter."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")

    def build(folder, seed=0):
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation]
        pieces += [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        transformers.BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(folder)
        config = transformers.BertConfig(
            vocab_size=len(pieces),
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            intermediate_size=32,
            max_position_embeddings=64,
            initializer_range=0.2,
        )
        torch.manual_seed(seed)
        transformers.BertForMaskedLM(config).save_pretrained(folder)
        return str(folder)

    return build


@pytest.fixture(scope="session")
def transformer(build_transformer, tmp_path_factory):
    return build_transformer(tmp_path_factory.mktemp("transformer"))


@pytest.fixture
def sentences_read(transformer, monkeypatch):
    """A list that gains each sentence as any transformer reads it."""
    from distrolearn.features.transformer.network import Network

    read = []
    states = Network.states

    def watched(network, sentences):
        read.extend(map(tuple, sentences))
        return states(network, sentences)

    monkeypatch.setattr(Network, "states", watched)
    return read


@pytest.fixture(scope="session")
def stories():
    """A function from a count and a seed to sentences, their tags and their documents.

    Each story has two made-up names, whose types only one of their sentences gives away.
    """
    cues = {"PER": "Mr {} spoke", "LOC": "it rained in {} today"}
    others = ["we like {} a lot", "and {} was named", "nothing happened at all"]

    def make(count, seed=0):
        generator = np.random.default_rng(seed)
        X, y, ids = [], [], []
        for story in range(count):
            for kind in generator.choice(list(cues), 2):
                name = "".join(generator.choice(list("abdegiklmnorstu"), 6)).title()
                for pattern in generator.permutation([cues[kind], *others]):
                    X.append(pattern.format(name).split())
                    y.append([f"B-{kind}" if word == name else "O" for word in X[-1]])
                    ids.append(f"story {story}")
        return X, y, ids

    return make


@pytest.fixture(scope="session")
def context_tagger(stories):
    X, y, ids = stories(60)
    return Tagger(context="document", epochs=4).fit(X, y, documents=ids)
