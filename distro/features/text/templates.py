"""The keys of the features at the junction after a piece."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import mix
from distrolearn.features.text.graphemes import BROKEN
from distrolearn.features.text.pieces import GAP, TRAITS, Traits

REACH = 3
"""The most pieces that a template may read on each side of the junction."""

_FACTOR = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_TERMS = 4  # The most in a template.
_TRAITS = len(TRAITS)
_WINDOW = 2 * REACH * _TRAITS
_NO_TERM = -1


def compile_templates(templates: Sequence[str]) -> IntArray:
    """(templates, terms): where each term lies among the traits of the pieces around a junction.

    A template such as "word-1 shape+1" joins the word of the first piece before the junction with
    the shape of the first after it.
    """
    terms = [list(map(_place, template.split())) for template in templates]
    return np.array([own + [_NO_TERM] * (_TERMS - len(own)) for own in terms], np.int64)


def check_templates(templates: IntArray) -> None:
    """Raise ValueError unless kernels can trust what a file holds."""
    is_matrix = templates.dtype == np.int64 and templates.shape[1:] == (_TERMS,)
    if not is_matrix or ((templates < _NO_TERM) | (templates >= _WINDOW)).any():
        raise ValueError("its templates are malformed")


def _place(term: str) -> int:
    offset = int(term[-2:])
    piece = REACH + (offset if offset < 0 else offset - 1)
    return piece * len(TRAITS) + TRAITS.index(term[:-2])


def junction_keys(traits: Traits, sites: IntArray, templates: IntArray) -> Keys:
    """(sites, templates) for the junctions after these pieces. Each key also holds the gap."""
    keys = np.empty((len(sites), len(templates)), np.uint64)
    factors = np.empty(templates.shape, np.uint64)
    _fill(traits, sites, templates, factors, np.empty(_WINDOW, np.uint64), keys)
    return keys


@in_place
def _fill(
    traits: Traits, sites: IntArray, templates: IntArray, factors: Keys, window: Keys, keys: Keys
) -> None:
    """A key is a sum of traits times random odd factors, so that no product waits for another."""
    for template in range(len(templates)):
        for term in range(_TERMS):
            factor = mix(template + 1, term << 32) | np.uint64(1)
            factors[template, term] = 0 if templates[template, term] == _NO_TERM else factor
    for site in range(len(sites)):
        _fill_window(traits, sites[site], window)
        seed = mix(1, traits[sites[site], GAP])
        for template in range(len(templates)):
            key = seed * factors[template, 0]
            for term in range(_TERMS):
                key += window[unsigned(max(templates[template, term], 0))] * factors[template, term]
            key = (key ^ key >> _HALF) * _FACTOR
            keys[site, template] = key ^ key >> _HALF


@phase
def _fill_window(traits: Traits, left: int, window: Keys) -> None:
    """The traits of the pieces around a junction, with 0 for those in another paragraph."""
    first = left
    while first > max(left + 1 - REACH, 0) and traits[first - 1, GAP] != BROKEN:
        first -= 1
    last = left
    while last < left + REACH and traits[last, GAP] != BROKEN:
        last += 1
    if last + 1 - first < 2 * REACH:
        for place in range(_WINDOW):
            window[place] = 0
    for piece in range(first, last + 1):
        start = unsigned((piece - left - 1 + REACH) * _TRAITS)
        for trait in range(_TRAITS):
            window[start + unsigned(trait)] = traits[unsigned(piece), trait]
