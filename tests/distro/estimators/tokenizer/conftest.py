"""Toy treebanks, written in a markup that also shows what a tokeniser made.

A space or `·` parts tokens, `¦` ends a sentence, `_` is a space inside a token, and `du=de+le`
gives a token's words.
"""

import re

import numpy as np
import pytest

from distrolearn import Document, Tokenizer
from distrolearn.document.gaps import BLANKS

NOUNS = ["owl", "mouse", "barn", "field", "moon", "farmer", "café", "gate", "well-wisher"]
NAMES = ["Ann", "Bert", "Cleo", "Dirk", "Edda", "Finn", "Gus", "Hilde"]
CLAUSES = [
    "The {noun} saw the {other}",
    "Dr. {name} met {name}'s={name}+'s {noun}",
    "{name} doesn't=does+n't like the {noun}·, but {name} isn't=is+n't sure",
    "{name} didn't=did+n't pay {number}_000 for the {noun} (·or the {other}·)",
    "{name} talks du=de+le {noun} at {number}.5",
    "{name} eats du {noun}",
]


def marked_up(markup):
    text = ""
    sentences = []
    for sentence in markup.split("¦"):
        tokens = []
        for gap, token, words in re.findall(r"(\s*)([^\s·=]+)(?:=([^\s·]+))?", sentence):
            text += gap
            span = (len(text), len(text) + len(token))
            tokens.append((*span, words.split("+")) if words else span)
            text += token.replace("_", " ")
        sentences.append(tokens)
    return Document(text, filter(None, sentences))


@pytest.fixture(scope="session")
def read():
    """A function from markup to its Document."""
    return marked_up


@pytest.fixture(scope="session")
def show():
    """A function from a Document to its markup, with one space for each run of blanks."""

    def markup(document):
        found = document.segmentation
        gaps = found.starts - np.append(0, found.ends[:-1])
        parts = []
        for index, token in enumerate(found.tokens_of(document.text)):
            if index in found.first_tokens:
                parts.append("¦" + " " * bool(gaps[index]) if index else "")
            else:
                parts.append(" " if gaps[index] else "·")
            parts.append(BLANKS.sub("_", token))
            if index in found.expansions:
                parts.append("=" + "+".join(found.expansions[index]))
        return "".join(parts)

    return markup


@pytest.fixture(scope="session")
def prose():
    """A function from a count and a seed to the markup of so many sentences in one paragraph."""

    def make(count, seed=0):
        generator = np.random.default_rng(seed)
        sentences = []
        for _ in range(count):
            noun, other = generator.choice(NOUNS, 2)
            fillers = {"name": generator.choice(NAMES), "number": generator.integers(1, 99)}
            clause = generator.choice(CLAUSES).format(noun=noun, other=other, **fillers)
            sentences.append(f"{clause}·{generator.choice(list('...?!'))}")
        return "¦ ".join(sentences)

    return make


@pytest.fixture(scope="session")
def tokenizer(prose):
    return Tokenizer().fit(marked_up(prose(300)))
