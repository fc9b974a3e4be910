"""The default encoder's templates, traits and names."""

import numpy as np
import pytest

from distrolearn import Chain, Emission, Model, TokenEncoder, WordTrait, load
from distrolearn.features.packing import pack

TEXT = [["Owls", "hunt", "mice"], ["Bats", "hunt"]]
GOLD = np.array([0, 1, 0, 0, 1], np.int32)


class EndsWith(WordTrait):
    def __init__(self, ending):
        self.ending = ending

    def value(self, word):
        return word.endswith(self.ending)


def test_the_standard_templates_are_the_default():
    X = [[(word, word[-1]) for word in words] for words in TEXT]
    default, _ = TokenEncoder().learn(X, GOLD)
    explicit, _ = TokenEncoder(templates=TokenEncoder.standard_templates(inputs=1)).learn(X, GOLD)
    np.testing.assert_array_equal(explicit.words.table.keys, default.words.table.keys)


def test_templates_replace_the_standard_ones_in_every_fit():
    encoder, _ = TokenEncoder(templates=["+1:shape1", "prefix1"]).learn([["x"]], GOLD[:1])
    encoder, _ = encoder.learn(TEXT, GOLD)
    assert {"+1:shape1=x", "+1:shape=<end>", "prefix=o", "prefix=m"} <= {*encoder.feature_names()}
    assert all(name.startswith(("+1:shape", "prefix=")) for name in encoder.feature_names())
    assert "prefix=x" not in encoder.feature_names()


def test_the_users_own_features_keep_their_names():
    encoder, _ = TokenEncoder().learn([[{"w": "owls", "n": 4}, ["w=owls", "last"]]], GOLD[:2])
    assert encoder.feature_names() == ["w=owls", "n", "last"]


def test_a_trait_is_named_beside_the_inputs():
    encoder = TokenEncoder(templates="-1:input1 & plural", traits={"plural": EndsWith("s")})
    X = [[("two", "CD"), ("owls", "NNS")]]
    encoder, _ = encoder.learn(X, GOLD[:2])
    ((feature,),) = encoder.features_at(pack(X), np.array([1]))
    assert feature == ("-1:input1=CD & plural=True", 1, 1.0)


@pytest.mark.parametrize(
    ("templates", "token", "message"),
    [
        ("input2", ("owls", "NNS"), "read input2, but each token is a tuple of a word and 1 input"),
        ("lower", {"lower": "owls"}, "templates need tokens that are words"),
    ],
)
def test_tokens_must_hold_what_the_templates_read(templates, token, message):
    with pytest.raises(ValueError, match=message):
        TokenEncoder(templates=templates).learn([[token]], GOLD[:1])


def test_a_trait_tags_unseen_words_after_saving(tmp_path):
    encoder = TokenEncoder(templates="plural", traits={"plural": EndsWith("s")})
    model = Model([Emission()], Chain(), encoder=encoder)
    model.fit([["owls", "bat", "bats", "owl"]], [["many", "one", "many", "one"]])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model", parts=[EndsWith])
    assert loaded.predict([["fox", "hens"]]) == [["one", "many"]]
