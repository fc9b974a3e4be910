"""The syntax of word templates, and the built-in set."""

import hashlib
import re

import numpy as np
import pytest

from distrolearn import TokenEncoder, WordTemplates, WordTrait
from distrolearn.features.tokens.templates import COLUMN, Term, parse_templates
from distrolearn.features.traits import Trait


class Constant(WordTrait):
    def value(self, word):
        return 1


def test_a_template_is_terms_with_offsets():
    parsed = parse_templates(["-1:suffix3", " lower&+2 : mine ", "1:input1"], ["input1", "mine"])
    assert parsed == [
        (Term(-1, Trait.SUFFIX, 3),),
        (Term(0, Trait.LOWER, 0), Term(2, COLUMN, 1)),
        (Term(1, COLUMN, 0),),
    ]


def test_a_template_given_twice_counts_once():
    assert len(parse_templates(["+1:lower", "lower", "1:lower"], [])) == 2


@pytest.mark.parametrize("make", [WordTemplates, TokenEncoder])
@pytest.mark.parametrize(
    ("templates", "traits", "message"),
    [
        ("sufix3", None, "there is no trait 'sufix3'. The traits are bias, word"),
        ("suffix", None, "suffix needs a number from 1 to 40"),
        ("prefix41", None, "prefix needs a number from 1 to 40"),
        ("input0", None, "there is no trait 'input0'"),
        ("-3:lower", None, "the offset -3 is not from -2 to +2"),
        ("lower &", None, "in the template 'lower &', '' is not a trait"),
        ("word & word & word & word", None, "joins 4 traits, and the most is 3"),
        ("lower & grams3", None, "cannot join grams3"),
        ([], None, "one or more strings"),
        ([("lower",)], None, "one or more strings"),
        (3, None, "one or more strings"),
        ("lower", {"mine": Constant()}, "no template names the trait 'mine'"),
        ("lower", {"lower": Constant()}, "the name of a built-in trait"),
        ("suffix9", {"suffix9": Constant()}, "the name of a built-in trait"),
        ("lower", {"a b": Constant()}, "a trait needs a name"),
        ("mine", {"mine": str.upper}, "must be a WordTrait object"),
        ("mine", [Constant()], "a dict from names to WordTraits"),
    ],
)
def test_a_mistake_is_named_at_once(make, templates, traits, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        make(templates=templates, traits=traits)


@pytest.mark.parametrize(
    ("inputs", "tags", "expected"), [(0, 17, "c436523d84b5da46"), (2, 500, "b688ec5b741decf3")]
)
def test_the_standard_templates_change_only_on_purpose(inputs, tags, expected):
    """The published scores were measured with these."""
    token = ("owls", *["input"] * inputs)
    encoder, _ = TokenEncoder().learn([[token]], np.array([tags - 1], np.int32))
    terms = encoder.words.traits.tolist(), encoder.words.pairs.tolist()
    assert hashlib.sha256(repr(terms).encode()).hexdigest()[:16] == expected
