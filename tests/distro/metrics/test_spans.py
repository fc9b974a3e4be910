import pickle
from itertools import chain, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as seqeval_scheme
from seqeval.metrics.sequence_labeling import get_entities

from distrolearn.metrics.notation import recognise
from distrolearn.metrics.schemes import Translation, allowed_moves, scheme_labels, span_types
from distrolearn.metrics.spans import Spans, convert

SCHEMES = {
    "IOB1": seqeval_scheme.IOB1,
    "IOB2": seqeval_scheme.IOB2,
    "IOE1": seqeval_scheme.IOE1,
    "IOE2": seqeval_scheme.IOE2,
    "BIOES": seqeval_scheme.IOBES,
    "BILOU": seqeval_scheme.BILOU,
}
TYPES = ["B-LOC", "B-WORK-OF-ART"]
each_scheme = pytest.mark.parametrize("scheme", SCHEMES)


def corpora_in(scheme):
    return st.lists(st.lists(st.sampled_from(scheme_labels(TYPES, scheme)), max_size=9), max_size=8)


def encode(sentences, names=None):
    """Names, ids and lengths. A sentence may be a string, and ? is not labelled."""
    sentences = [tags.split() if isinstance(tags, str) else tags for tags in sentences]
    tags = [tag for sentence in sentences for tag in sentence]
    names = names or list(dict.fromkeys(tag for tag in tags if tag != "?"))
    ids = np.array([-1 if tag == "?" else names.index(tag) for tag in tags], int)
    return names, ids, np.array([len(sentence) for sentence in sentences], int)


def spans_of(names, ids, lengths, strict=None):
    starts, ends, types = Spans(names, ids, lengths).select(strict)
    return list(zip(starts, ends, [span_types(names)[kind] for kind in types], strict=True))


def converted(sentences, scheme):
    names, ids, lengths = encode(sentences)
    labels = [*scheme_labels(names, scheme), "?"]
    return " ".join(labels[label] for label in convert(names, ids, lengths, scheme))


@pytest.mark.parametrize(
    ("sentences", "scheme", "spans"),
    [
        (
            ["O O I-LOC I-LOC B-LOC", "I-ORG O"],
            "IOB1",
            [(2, 4, "LOC"), (4, 5, "LOC"), (5, 6, "ORG")],
        ),
        (
            ["B-WORK-OF-ART I-WORK-OF-ART E-WORK-OF-ART O S-LOC"],
            "BIOES",
            [(0, 3, "WORK-OF-ART"), (4, 5, "LOC")],
        ),
        (["B-LOC O I-ORG I-ORG"], "IOB2", [(0, 1, "LOC"), (2, 4, "ORG")]),
    ],
)
def test_known_cases(sentences, scheme, spans):
    assert recognise(*encode(sentences)).scheme == scheme
    assert spans_of(*encode(sentences)) == spans


def test_strict_mode_drops_a_span_that_opens_with_a_stray_inside():
    assert spans_of(*encode(["B-LOC O I-ORG I-ORG"]), "IOB2") == [(0, 1, "LOC")]


@each_scheme
@given(data=st.data())
def test_spans_agree_with_seqeval(scheme, data):
    sentences = data.draw(corpora_in(scheme))
    lenient, strict, offset = [], [], 0
    for tags in sentences:
        # seqeval's default mode knows E and S, but not their other spellings L and U.
        respelled = [{"L": "E", "U": "S"}.get(tag[0], tag[0]) + tag[1:] for tag in tags]
        lenient += [(offset + a, offset + b + 1, kind) for kind, a, b in get_entities(respelled)]
        entities = seqeval_scheme.Tokens(tags, SCHEMES[scheme]).entities
        strict += [(offset + span.start, offset + span.end, span.tag) for span in entities]
        offset += len(tags)
    assert spans_of(*encode(sentences)) == lenient
    found = spans_of(*encode(sentences), scheme)
    if scheme == "IOE1":  # seqeval misses some well-formed spans that are a lone E.
        all_tags = list(chain.from_iterable(sentences))
        found = [span for span in found if span in strict or all_tags[span[0]][0] != "E"]
    assert found == strict


@each_scheme
@given(sentences=st.one_of(*map(corpora_in, SCHEMES)))
def test_conversion_keeps_the_spans_and_makes_them_well_formed(scheme, sentences):
    names, ids, lengths = encode(sentences)
    result = convert(names, ids, lengths, scheme)
    assert spans_of(scheme_labels(names, scheme), result, lengths, scheme) == spans_of(
        names, ids, lengths
    )


@each_scheme
def test_allowed_sequences_are_those_that_conversion_leaves_alone(scheme):
    names = scheme_labels(TYPES, scheme)
    start, transitions, end = allowed_moves(names, scheme)
    for length in (1, 2, 4):
        paths = np.array(list(product(range(len(names)), repeat=length)))
        mended = convert(names, paths.ravel(), np.full(len(paths), length), scheme)
        inner = transitions[paths[:, :-1], paths[:, 1:]].all(axis=1)
        allowed = start[paths[:, 0]] & inner & end[paths[:, -1]]
        assert (allowed == (mended.reshape(paths.shape) == paths).all(axis=1)).all()


@each_scheme
@given(sentences=corpora_in("BIOES"))
def test_translation_agrees_with_conversion(scheme, sentences):
    translation = Translation(scheme_labels(TYPES, scheme), scheme)
    names, ids, lengths = encode(sentences, translation.internal)
    internal, external = (convert(names, ids, lengths, target) for target in ("BIOES", scheme))
    assert translation(internal, lengths).tolist() == external.tolist()
    assert translation.stands_for[internal, external].all()
    first = lengths[:1].sum()
    assert translation(internal[:first]).tolist() == external[:first].tolist()


@pytest.mark.parametrize(
    ("scheme", "meanings"),
    [("IOB1", ["O", "BS", "BIES"]), ("IOB2", ["O", "BS", "IE"]), ("BILOU", list("OBIES"))],
)
def test_what_each_label_stands_for(scheme, meanings):
    columns = Translation(["B-X"], scheme).stands_for.T
    assert ["".join(np.array(list("OBIES"))[column]) for column in columns] == meanings


def test_data_without_b_gets_no_b_back():
    translation = Translation(["O", "I-X"], "IOB1")
    _, ids, _ = encode(["S-X S-X"], translation.internal)
    assert [translation.external[label] for label in translation(ids)] == ["I-X", "I-X"]


def test_pickles_find_a_translation_by_its_released_name():
    assert pickle.loads(b"cdistrolearn.tagging.spans\nTranslation\n.") is Translation


def test_spans_may_run_on_into_unlabelled_tokens():
    assert converted(["? I-X O I-X ?", "I-X"], "IOB2") == "? I-X O B-X ? B-X"
    assert converted(["B-X ? E-X B-X", "?"], "BIOES") == "B-X ? E-X S-X ?"
    assert converted(["? B-X O B-X"], "IOB1") == "? B-X O I-X"
    assert converted(["E-X O E-X ?"], "IOE1") == "I-X O E-X ?"


def test_untyped_labels_stay_untyped():
    assert converted(["B I O B"], "BIOES") == "B E O S"


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="do not add up"):
        Spans(["O"], np.zeros(3, int), np.array([2]))
    with pytest.raises(ValueError, match="between -1 and 0"):
        Spans(["O"], np.array([1]), np.array([1]))
    with pytest.raises(ValueError, match="unknown span scheme 'BIO'"):
        scheme_labels(["O"], "BIO")
