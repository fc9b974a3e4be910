"""The kernels that describe pieces, against naive twins."""

import numpy as np
import pytest

from distrolearn.features.text import known_tokens
from distrolearn.features.text.conventions import JOIN, SENTENCE_END, TOKEN_END
from distrolearn.features.text.graphemes import BROKEN, GLUED, read_graphemes
from distrolearn.features.text.junctions import (
    MAY_END_SENTENCE,
    MAY_END_TOKEN,
    MAY_JOIN,
    Junctions,
    as_masks,
)
from distrolearn.features.text.known_tokens import KnownTokens
from distrolearn.features.text.pieces import GAP, TRAITS, find_pieces
from distrolearn.features.text.templates import compile_templates, junction_keys

SIZE = 400


@pytest.fixture
def sample():
    """Graphemes, their spellings, random labels, and each as a piece by itself."""
    generator = np.random.default_rng(0)
    letters = generator.choice(list("abc"), SIZE).tolist()
    gaps = generator.choice(["", " ", "\n\n"], SIZE, p=[0.7, 0.25, 0.05]).tolist()
    graphemes = read_graphemes("".join(map(str.__add__, letters, gaps)))
    labels = generator.choice([JOIN, TOKEN_END], SIZE).astype(np.int32)
    labels[graphemes.gaps == BROKEN] = SENTENCE_END
    possible = np.where(graphemes.gaps == BROKEN, MAY_END_SENTENCE, MAY_JOIN | MAY_END_TOKEN)
    return graphemes, "".join(letters), labels, find_pieces(graphemes, possible.astype(np.uint8))


def column(traits, name):
    return traits[:, TRAITS.index(name)].tolist()


def are_in_step(keys, values):
    """Whether two keys are equal just where their values are."""
    return len(set(keys)) == len(set(values)) == len(set(zip(keys, values, strict=True)))


def test_runs_hold_the_pieces_that_are_glued_on(sample):
    graphemes, letters, _, (_, _, traits) = sample
    marked = "".join(
        own + " " * int(gap != GLUED) for own, gap in zip(letters, graphemes.gaps, strict=True)
    )
    runs = [word[: place + 1][-5:] for word in marked.split() for place in range(len(word))]
    rests = [word[place:][:5] for word in marked.split() for place in range(len(word))]
    (sites,) = np.nonzero(graphemes.gaps != BROKEN)
    assert are_in_step(column(traits[sites], "run"), [runs[site] for site in sites])
    assert are_in_step(column(traits[sites], "rest"), [rests[site + 1] for site in sites])


@pytest.mark.parametrize("jackknife", [False, True])
def test_known_tokens_give_the_longest_matches(sample, jackknife):
    graphemes, letters, labels, pieces = sample
    traits = pieces.traits
    KnownTokens.learn(traits, labels, np.ones(SIZE, np.uint8)).describe(pieces, jackknife=jackknife)

    stops = np.flatnonzero(labels != JOIN) + 1
    folds = np.arange(SIZE) * known_tokens._FOLDS // SIZE
    tokens = {(letters[a:b], folds[a]) for a, b in zip([0, *stops], stops, strict=False)}
    starting, ending, crossing = np.zeros((3, SIZE), int)
    for first in range(SIZE):
        known = {token for token, fold in tokens if not jackknife or fold != folds[first]}
        for stop in range(first + 1, min(first + known_tokens.LONGEST, SIZE) + 1):
            if letters[first:stop] in known and BROKEN not in graphemes.gaps[first : stop - 1]:
                length = min(stop - first, 5)
                starting[first] = length
                ending[stop - 1] = max(ending[stop - 1], length)
                crossing[first : stop - 1] = crossing[first : stop - 1].clip(length)
    assert column(traits, "starting") == starting.tolist()
    assert column(traits, "ending") == ending.tolist()
    assert column(traits, "crossing") == crossing.tolist()


def test_a_key_stands_for_its_template_its_terms_and_the_gap(sample):
    graphemes, letters, _, (_, _, traits) = sample
    offsets = {"word-3": [-2], "word-1 word+1": [0, 1], "word+1 word-1": [1, 0], "word+3": [3]}
    keys = junction_keys(traits, np.arange(SIZE), compile_templates(list(offsets)))
    paragraphs = np.append(0, graphemes.gaps == BROKEN).cumsum()[:-1].tolist()

    def letter(site, offset):
        is_near = 0 <= site + offset < SIZE and paragraphs[site + offset] == paragraphs[site]
        return letters[site + offset] if is_near else None

    values = [
        (template, traits[site, GAP], *(letter(site, offset) for offset in own))
        for site in range(SIZE)
        for template, own in offsets.items()
    ]
    assert are_in_step(keys.ravel().tolist(), values)


def test_junctions_allow_only_the_labels_that_their_type_had():
    graphemes = read_graphemes("ab 1 2 " * 80)
    labels = np.tile(np.int32([JOIN, TOKEN_END, JOIN, SENTENCE_END, JOIN, *[TOKEN_END] * 3]), 40)
    masks = as_masks(Junctions.learn(graphemes, labels).possible(graphemes))
    assert masks[:4].astype(int).tolist() == [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 1, 1]]
