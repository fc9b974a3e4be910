"""How the models in `frozen/` were made. Running this file freezes those that are not there yet.

A recipe returns a tiny trained model and the questions to ask it. It runs in `frozen/`.
"""

import json
import os
import string
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from freezing import FOLDER, freeze, is_frozen
from own_classes import AtWords, InList, LowerCase, OwnTagger
from safetensors.numpy import save_file

import distrolearn as dl
from distrolearn import crfsuite
from distrolearn.cli.app import app
from distrolearn.datasets import family_tree
from distrolearn.estimators.hlre import defaults as hlre_defaults
from distrolearn.estimators.lre import defaults as lre_defaults
from distrolearn.features.hub import HubModel
from distrolearn.shrinking import MEGABYTE, file_size

RECIPES = {}

# Form, lemma, UPOS, head and relation. A row of one item is a token of the next two words.
TREEBANK = """
Owls owl NOUN 2 nsubj, hunt hunt VERB 0 root, mice mouse NOUN 2 obj, . . PUNCT 2 punct
The the DET 2 det, cats cat NOUN 3 nsubj, hunted hunt VERB 0 root, . . PUNCT 3 punct
Mice mouse NOUN 4 nsubj, don't, do do AUX 4 aux, n't not PART 4 advmod, hunt hunt VERB 0 root, \
. . PUNCT 4 punct
Cats cat NOUN 2 nsubj, watched watch VERB 0 root, the the DET 4 det, owls owl NOUN 2 obj, \
. . PUNCT 2 punct
"""
ROWS = [[row.split() for row in line.split(", ")] for line in TREEBANK.strip().split("\n")]
WORD_ROWS = [[row for row in rows if len(row) > 1] for rows in ROWS] * 3
WORDS = [[row[0] for row in rows] for rows in WORD_ROWS]
LEMMAS = [[row[1] for row in rows] for rows in WORD_ROWS]
TAGS = [[row[2] for row in rows] for rows in WORD_ROWS]
TREES = [[(row[2], int(row[3]), row[4]) for row in rows] for rows in WORD_ROWS]
SENTENCES = [["The", "owls", "watched", "bats", "."], ["Mice", "hunt", "."]]
TEXT = "The owls watched mice. Cats don't hunt."

NAMES = [
    ("Ada Byron left Oslo", "B-PER I-PER O B-LOC"),
    ("we met Alan in La Paz", "O O B-PER O B-LOC I-LOC"),
    ("Alan left", "B-PER O"),
    ("we left Oslo", "O O B-LOC"),
] * 3
NAME_WORDS = [words.split() for words, _ in NAMES]
NAME_TAGS = [tags.split() for _, tags in NAMES]
NAME_SENTENCES = [["we", "met", "Grace", "in", "New", "York"], ["Grace", "left", "Oslo"]]
LISTS = {"places": ["Oslo", "La Paz", "New York"], "people": ["Ada Byron", "Alan", "Grace"]}
VECTORS = dict.fromkeys(["owls", "mice", "cats", "bats", "Alan", "Grace"], (1.0, 0.2))
VECTORS |= dict.fromkeys(["hunt", "hunted", "watched", "left", "met"], (-0.3, 1.0))

PREDICT = f"model.predict({SENTENCES})"
MARGINALS = f"model.predict_marginals({SENTENCES[:1]})"
PREDICT_NAMES = f"model.predict({NAME_SENTENCES})"
SPANS = (
    "[(span.start, span.stop, span.label, span.probability)"
    f" for spans in model.predict_spans({NAME_SENTENCES}) for span in spans]"
)
CONLLU = f"model.predict([{TEXT!r}])[0].to_conllu()"
LOSSES = "[record['loss'] for record in model.history_]"


def recipe(function):
    RECIPES[function.__name__.replace("_", "-")] = function
    return function


def treebank(sentences=ROWS):
    lines = []
    for rows in sentences * 3:
        number = 0
        for at, (form, *cells) in enumerate(rows):
            if not cells:
                lines.append(f"{number + 1}-{number + 2}\t{form}" + "\t_" * 8)
                continue
            number += 1
            lemma, upos, head, relation = cells
            feats = "Number=Plur" if upos == "NOUN" else "_"
            misc = "SpaceAfter=No" if at == len(rows) - 2 else "_"
            row = [str(number), form, lemma, upos, upos[:2], feats, head, relation, "_", misc]
            lines.append("\t".join(row))
        lines.append("")
    return dl.Document.from_conllu("\n".join(lines) + "\n")


def with_relative_folders():
    """A model would otherwise hold the absolute path of its pretrained model's folder."""
    return mock.patch.object(HubModel, "find", lambda spec: HubModel(spec.removeprefix("hf:")))


@contextmanager
def word_pieces(algorithm):
    """The name of a made-up pretrained model, which is gone after the block."""
    letters = list(string.ascii_lowercase)
    if algorithm == "WordPiece":
        pieces = [*letters, "owl", "hunt", "##ed", *(f"##{letter}" for letter in letters)]
        model = {"continuing_subword_prefix": "##"}
    else:
        pieces = [*letters, "▁", "▁o", "▁ow", "▁owl", "ed"]
        model = {"merges": ["▁ o", "e d", "▁o w", "▁ow l"]}
    model["vocab"] = {piece: row for row, piece in enumerate(pieces)}
    if algorithm == "Unigram":
        model = {"vocab": [[piece, -2 - row / 10] for row, piece in enumerate(pieces)]}
    table = np.random.default_rng(0).normal(size=(len(pieces), 4)).astype(np.float32)
    tokenizer = {"normalizer": {"type": "Lowercase"}, "model": model}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), with_relative_folders():
        os.mkdir("pieces")
        Path("pieces/tokenizer.json").write_text(json.dumps(tokenizer))
        save_file({"embeddings.word_embeddings.weight": table}, "pieces/model.safetensors")
        yield "hf:pieces"


def few_features(**settings):
    return dl.TokenEncoder(templates=["lower", "suffix1", "shape1", "-1:lower"], **settings)


@recipe
def tokenizer():
    """Some of its full stops end no sentence, and some sentences have none."""
    texts = ["Dr. Owl hunts .", "Ask Mr. Fox .", "owls hunt", "Cats hunt", "Dr. Fox hunts mice ."]
    unclear = [[[form, "_", "X", "_", "_"] for form in text.split()] for text in texts]
    model = dl.Tokenizer(epochs=5).fit(treebank(ROWS + unclear))
    other = "model.predict(['Ask Dr. Owl. owls hunt Cats hunt'])[0].to_conllu()"
    return model, [CONLLU, other, LOSSES]


@recipe
def lemmatizer():
    tokens = [list(zip(*pair, strict=True)) for pair in zip(WORDS, TAGS, strict=True)]
    asked = [[("Bats", "NOUN"), ("jumped", "VERB"), ("mice", "NOUN")]]
    model = dl.Lemmatizer(dim=4, epochs=5).fit(tokens, LEMMAS)
    return model, [f"model.predict({asked})", LOSSES]


@recipe
def pipeline():
    model = dl.Pipeline(tagger=dl.Tagger(dim=4, epochs=5), parser=dl.Parser(dim=4, epochs=5))
    return model.fit(treebank()), [CONLLU, "list(model.history_)", "model.lacking_"]


@recipe
def pipeline_entities():
    texts = ["Ada Byron left Oslo.", "We met Alan in La Paz."] * 4
    spans = [[(0, 9, "PER"), (15, 19, "LOC")], [(7, 11, "PER"), (15, 21, "LOC")]] * 4
    question = (
        "[(entity.start, entity.end, entity.label, entity.probability)"
        " for entity in model.predict(['We met Grace in New York.'])[0].entities]"
    )
    return dl.Pipeline(gazetteer=LISTS).fit(texts, spans), [question]


@recipe
def pipeline_from_stages():
    tagger = dl.Tagger(dim=4, epochs=3, label="upos").fit(WORDS, TAGS)
    stages = {"tokenizer": dl.PlainTokenizer(), "tagger": tagger, "lemmatizer": LowerCase()}
    question = "model.predict(['The owls watched mice.'])[0].to_conllu()"
    return dl.Pipeline.from_stages(**stages), [question, "model.tagger is model.tagger_"]


@recipe
def classifier():
    texts = ["owls hunt at night", "new brakes", "a nest of owlets", "worn tyres"]
    model = dl.Classifier().fit(texts * 2, ["birds", "cars"] * 4)
    asked = ["an owl's nest", "worn brakes"]
    return model, [f"model.predict({asked})", f"model.predict_proba({asked})"]


@recipe
def classifier_frame():
    columns = {"wings": [2.0, 0.0, 2.0, 0.0], "weight": [0.4, 900.0, 1.5, 1200.0]}
    model = dl.Classifier().fit(pd.DataFrame(columns), [7, 3, 7, 3])
    frame = f"pd.DataFrame({columns})"
    asked = [f"model.predict({frame})", f"model.decision_function({frame})"]
    return model, [*asked, "model.feature_names_in_"]


@recipe
def multi_label():
    texts = ["owls hunt", "new brakes", "owls nest in brakes", "nothing new"]
    topics = [{"birds"}, {"cars"}, {"birds", "cars"}, set()]
    model = dl.MultiLabelClassifier().fit(texts * 3, topics * 3)
    asked = [f"model.predict({texts})", f"model.predict_proba({texts})"]
    return model, [*asked, "model.classes_", "model.pair_weights_"]


@recipe
def multi_label_matrix():
    rows = [[3.0, 0.1], [0.2, 2.0], [2.5, 3.0], [0.0, 0.3]]
    on = np.array(rows * 3) > 1
    model = dl.MultiLabelClassifier(pairs=False).fit(np.array(rows * 3), on.astype(int))
    return model, [f"model.predict(np.array({rows}))", f"model.predict_proba(np.array({rows}))"]


@recipe
def tagger_evidence():
    tagger = dl.Tagger(dim=4, epochs=4, context="document", gazetteer=LISTS, word_vectors=VECTORS)
    tagger.fit(NAME_WORDS, NAME_TAGS, documents=[at // 4 for at in range(len(NAMES))])
    apart = f"model.predict_marginals({NAME_SENTENCES}, documents=[0, 1])[1]"
    return tagger, [PREDICT_NAMES, SPANS, apart, "model.classes_"]


@recipe
def tagger_word_pieces():
    with word_pieces("WordPiece") as name:
        return dl.Tagger(dim=4, epochs=3, word_vectors=name).fit(WORDS, TAGS), [PREDICT, MARGINALS]


@recipe
def tagger_shrunk():
    tagger = dl.Tagger(epochs=5).fit(WORDS, TAGS)
    return dl.shrink(tagger, max_megabytes=0.8 * file_size(tagger) / MEGABYTE), [PREDICT, MARGINALS]


@recipe
def tagger_numbered():
    """Its tags are numbers, and its tokens hold both words and features."""
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]

    def tokens(sentences):
        return [[(word, {"title": word.istitle()}) for word in words] for words in sentences]

    numbers = [[names.index(tag) for tag in tags] for tags in NAME_TAGS]
    numbers[0][2] = -100
    parts = [dl.Emission(features=dl.DictKeys("title"))]
    tagger = dl.Tagger(parts=parts, dim=4, epochs=4, tag_names=names, unlabelled=-100)
    asked = tokens(NAME_SENTENCES[1:])
    questions = [f"model.predict({asked})", f"model.predict_marginals({asked})"]
    return tagger.fit(tokens(NAME_WORDS), numbers), questions


@recipe
def tagger_own_classes():
    birds = dl.WordTemplates(["bird", "-1:bird"], traits={"bird": InList({"owls", "bats"})})
    parts = [dl.Emission(features=birds), AtWords({"watched", "hunt"})]
    return OwnTagger(parts=parts, dim=4, epochs=3).fit(WORDS, TAGS), [PREDICT, MARGINALS]


@recipe
def tagger_transformer():
    """It reads a random BERT, which is frozen beside it."""
    import torch
    import transformers

    letters = [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "'", *letters]
    numbered = {piece: row for row, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=numbered, do_lower_case=True).save_pretrained("tiny-bert")
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=8,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    transformers.BertForMaskedLM(config).save_pretrained("tiny-bert")
    with with_relative_folders():
        tagger = dl.Tagger(dim=4, epochs=3, transformer="tiny-bert").fit(WORDS, TAGS)
    return tagger, [PREDICT]  # Its probabilities depend on whether the processor has bfloat16.


@recipe
def parser_word_pieces():
    with word_pieces("Unigram") as name:
        parser = dl.Parser(dim=4, epochs=4, word_vectors=name).fit(WORDS[:4], TREES[:4])
    shrunk = dl.shrink(parser, max_megabytes=0.95 * file_size(parser) / MEGABYTE)
    return shrunk, [PREDICT, "model.classes_"]


@recipe
def crfsuite_drop_in():
    def features(sentences):
        return [[{"end": word[-1], "length": len(word) / 4} for word in own] for own in sentences]

    crf = crfsuite.CRF(c1=0.05, c2=0.1, max_iterations=10).fit(features(WORDS), TAGS)
    asked = features(SENTENCES)
    return crf, [
        f"model.predict({asked})",
        f"model.predict_marginals_single({asked[1]})",
        "model.state_features_",
        "model.transition_features_",
        "model.training_log_.last_iteration['loss']",
    ]


@recipe
def model_segments():
    encoder = dl.SegmentEncoder(longest=3, tokens=few_features())
    parts = [dl.Emission(), dl.Transition()]
    model = dl.Model(parts, dl.Segments(longest=3), learner="crf", encoder=encoder)
    model.fit(NAME_WORDS, dl.tags_to_spans(NAME_TAGS))
    return model, [PREDICT_NAMES, "model.predict_marginals([['Grace', 'left']])"]


@recipe
def model_constraints():
    limits = [
        dl.AtLeast("VERB"),
        dl.AtMost("DET", 1),
        dl.LinearConstraint({"AUX": 1, "PART": -1}, 0, weight=2.0),
    ]
    model = dl.Model([dl.Emission(), dl.Transition(), *limits], dl.Chain(), encoder=few_features())
    return model.fit(WORDS, TAGS), ["model.predict([['the', 'owls'], ['The', 'the', 'hunted']])"]


@recipe
def model_graph():
    y = [[(row[2], row[0].istitle()) for row in rows] for rows in WORD_ROWS]
    both = dl.TensorProduct(["tag", "title"], offsets=(0, 0))
    parts = [dl.Emission("tag"), dl.Transition("tag"), dl.Emission("title"), both]
    model = dl.Model(parts, dl.FactorGraph(), encoder=few_features()).fit(WORDS, y)
    return model, [PREDICT, f"[answer.score for answer in model.predict_bounded({SENTENCES})]"]


@recipe
def model_tree():
    arcs = [[(head, relation) for _, head, relation in tree] for tree in TREES]
    with word_pieces("BPE") as name:
        parts = [dl.Emission(), dl.Biaffine(features=dl.WordVectorEncoder(name), rank=4)]
        labels = {"label": dl.LabelSet(dim=4)}
        model = dl.Model(parts, dl.Tree(), labels=labels, learner="crf").fit(WORDS, arcs)
    return model, [PREDICT, "model.predict_marginals([['Owls', 'hunt']])"]


@recipe
def model_optimisers():
    stages = [
        dl.Stage(optimiser=dl.Adam(), epochs=2),
        *dl.alternating(rounds=1, nuclear=0.01),
        dl.Stage(optimiser=dl.ConjugateGradient(iterations=2), epochs=1),
    ]
    parts = [dl.Emission(), dl.Transition()]
    labels = {"label": dl.LabelSet(dim=4)}
    settings = {"labels": labels, "learner": "crf", "encoder": few_features(), "stages": stages}
    return dl.Model(parts, dl.Chain(), **settings).fit(WORDS, TAGS), [PREDICT, MARGINALS]


@recipe
def model_sparse():
    """The L1 penalty leaves so few weights that the file lists their places."""
    model = dl.Model(
        [dl.Emission(), dl.Transition()],
        dl.Chain(),
        labels={"label": dl.LabelSet(dim="one-hot")},
        learner=dl.CRF(l1=0.1, l2=0.2),
        stages=[dl.Stage(optimiser=dl.OWLQN(), epochs=10)],
    )
    return model.fit(WORDS, TAGS), [PREDICT, MARGINALS]


SUMS = [(a, (sign, b)) for a in "123" for sign in "+*" for b in "123"]
NESTED_SUMS = SUMS + [(a, ("+", tree)) for a, tree in zip("123" * 6, SUMS, strict=True)]
SUM = ("2", ("+", ("3", ("*", "1"))))
OF_SUMS = [
    f"model.predict({[SUM, SUMS[0]]})",
    f"model.encode({SUM})",
    f"[model.is_well_formed(tree, tolerance=0.2) for tree in {[SUMS[0], ('+', ('1', '2'))]}]",
    "model.words_",
    "model.word_classes_",
    "model.chosen_",
]


@recipe
def hlre_word_classes():
    model = dl.HLRE(word_classes=2).fit(NESTED_SUMS)
    return model, [*OF_SUMS, "len(list(model.generate(3)))"]


@recipe
def hlre_adam():
    with mock.patch.object(hlre_defaults, "epochs_of_a_stage", return_value=8):
        model = dl.HLRE(optimiser="adam", dim=10, decay=0.01).fit(NESTED_SUMS)
    return model, [*OF_SUMS, "len(model.history_)"]


@recipe
def hlre_treebank():
    """The command trains it, so it remembers how to read a treebank."""
    sentence = "( (S (NP (DT the) ({} old) (NN owl)) (VP (VBZ hunts))))\n".format
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("trees.mrg").write_text("".join(map(sentence, ["JJ", "JJ", "JJR", "JJS"])))
        flags = "--leaves tags --binarise --min-count 2 --optimiser exact"
        app(f"train hlre trees.mrg -o trees.distro {flags}".split(), standalone_mode=False)
        model = dl.load("trees.distro")
    asked = [(("DT", (tag, "NN")), "VBZ") for tag in ("JJ", "VBG")]
    return model, [f"model.predict({asked})", "model.layout_", "model.min_count"]


FAMILY = family_tree()
KNOWN = [fact for at, fact in enumerate(FAMILY) if at % 4]
HELD_OUT = FAMILY[::4]
HASTY = {"restarts": 1, "epochs": 1}
OF_THE_FAMILY = [
    "model.complete('Colin', 'uncle', '?')",
    "model.complete('?', 'father', 'James')",
    "model.complete('Christopher', 'father', '?')",
    "list(model.probabilities('Victoria', '?', 'James').values())",
]
OF_ITS_RULES = [
    f"model.evaluate({HELD_OUT[:8]})",
    "sorted(rule for rule in model.path_rules(confidence=0.9) if rule.relation == 'brother')",
    f"model.explain(*{HELD_OUT[1]}).pull",
]


@recipe
def lre_rules():
    """The embedding is poor, so dev gives the rules gains and link costs of their own."""
    model = dl.LRE(dim=2, rule_steps=2, **HASTY).fit(KNOWN, dev=HELD_OUT)
    assert model.reasoner_.link_costs.any()
    return model, OF_THE_FAMILY + OF_ITS_RULES


@recipe
def lre_completed():
    """A committee whose rules follow its own answers, with one relation calibrated."""
    model = dl.LRE(restarts=2, epochs=2, rule_steps=2, rule_facts="completed").fit(KNOWN)
    model.calibrate([("Sophia", "mother", "Lucia"), ("Andrew", "mother", "?")])
    model.add([("Dora", "father", "James"), ("Dora", "friend", "Colin")])
    return model, [*OF_THE_FAMILY, *OF_ITS_RULES, "model.complete('Dora', 'mother', '?')"]


@recipe
def lre_dense():
    with mock.patch.object(lre_defaults, "MOST_FACTS_FOR_AN_EXACT_FIT", 0):
        model = dl.LRE(dim=6, basis=4, restarts=1, epochs=60, rule_steps=0).fit(KNOWN)
    return model, OF_THE_FAMILY


@recipe
def lre_wide():
    sums = [(str(a), str(b), "plus", str((a + b) % 3)) for a in range(3) for b in range(3)]
    successors = [(str(a), "next", str((a + 1) % 3)) for a in range(3)]
    model = dl.LRE(dim=4, hidden=6, alpha=1, matrix_decay=0.01, **HASTY).fit(sums + successors)
    return model, ["model.complete('1', '2', 'plus', '?')", "model.complete('?', 'next', '2')"]


if __name__ == "__main__":
    os.chdir(FOLDER)
    for name, make in RECIPES.items():
        if not is_frozen(name):
            freeze(name, *make())
            print(f"{name}: {(FOLDER / f'{name}.distro').stat().st_size:,} bytes")
