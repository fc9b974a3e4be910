import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from distrolearn.features.documents import encoder as texts
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.documents.terms import PAIR, PIECE, WORD, find_terms, name_terms


def names(text, kind=None):
    terms = find_terms([text])
    return name_terms(terms.text, terms.places[(terms.places[:, 0] == kind) | (kind is None)])


def matrix(encoder, batch):
    starts, rows, values = batch.features["sparse"].bundles
    shape = (batch.size, encoder.widths["sparse"])
    return csr_array((values, rows.clip(0), starts), shape=shape).toarray()


def test_terms_are_words_pairs_and_pieces():
    assert names("Barn-owls, hunt!", WORD) == ["barn", "owls", "hunt", "!"]
    assert names("Barn-owls, hunt!", PAIR) == ["barn owls", "owls hunt", "hunt!"]
    assert names("an (owlet)!", PIECE) == ["owl…", "…owle…", "…wlet…", "…let"]


def test_other_scripts():
    assert names("猫头鹰 🦉", WORD) == ["猫", "头", "鹰", "🦉"]
    assert names("猫头鹰", PAIR) == ["猫头", "头鹰"]
    assert names("उल्लू शिकार", WORD) == ["उल्लू", "शिकार"]  # Vowel signs do not end a word.


def test_case_and_unicode_spelling_make_no_difference():
    assert find_terms(["ÉTÉ Straße"]).keys.tolist() == (
        find_terms(["e\u0301te\u0301 STRASSE"]).keys.tolist()
    )


def test_keys_never_change():
    assert find_terms(["owls hunt"]).keys[[0, 1, 5]].tolist() == [
        15802271047453959314,
        13124522623448424449,
        5877836282249570863,
    ]


@given(st.lists(st.text(st.characters() | st.sampled_from("ab \0\ud800猫")), max_size=4))
def test_any_text_has_the_same_terms_alone_as_among_others(documents):
    terms = find_terms(documents)
    for index, text in enumerate(documents):
        own = terms.keys[terms.bounds[index] : terms.bounds[index + 1]]
        assert own.tolist() == find_terms([text]).keys.tolist()
    assert all(name and "\0" not in name for name in name_terms(terms.text, terms.places))


def test_weights_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(texts, "_KIND_WEIGHTS", np.ones(3))
    monkeypatch.setattr(texts, "CHARACTERS_AT_ONCE", 30)
    train = ["owls hunt mice, owls hunt", "mice hide", "", "hunters hunt owls", "mice mice mice"]
    new = ["owls hide from hunters and foxes", "zzz"]
    encoder, batch = TextEncoder().learn(train, np.zeros(5))
    peer = TfidfVectorizer(analyzer=names, sublinear_tf=True).fit(train)
    columns = [peer.vocabulary_[name] for name in encoder.feature_names()]
    assert len(set(columns)) == len(peer.vocabulary_)
    for documents, ours in ((train, batch), (new, encoder.encode(new))):
        expected = peer.transform(documents).toarray()[:, columns]
        np.testing.assert_allclose(matrix(encoder, ours), expected, atol=1e-3)


def test_only_the_commonest_terms_are_kept(monkeypatch):
    monkeypatch.setattr(texts, "_MOST_TERMS", 2)
    documents = ["a b c", "c d a", "a e c"]
    encoder, batch = TextEncoder().learn(documents, np.zeros(3))
    assert encoder.feature_names() == ["a", "c"]
    np.testing.assert_allclose(matrix(encoder, batch), np.full((3, 2), 0.5**0.5), rtol=1e-6)


def test_an_encoder_from_a_file_is_checked():
    with pytest.raises(ValueError, match="do not match"):
        TextEncoder(importance=np.ones(3, np.float32))
