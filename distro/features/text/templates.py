"""The keys of the features at the junction after a piece."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import mix
from distrolearn.features.text.graphemes import BROKEN
from distrolearn.features.text.pieces import GAP, TRAITS

REACH = 3
"""The most pieces that a template may read on each side of the junction."""

_FACTOR = np.uint64(0xD6E8FEB86659FD93)
_SHIFT = np.uint64(29)
_NOTHING = 2 * REACH * len(TRAITS)  # The place of a 0 after the traits of a window's pieces.


def compile_templates(templates: Sequence[str]) -> IntArray:
    """(templates, most terms): where each term lies in a window of traits.

    A template such as "word-1 shape+1" joins the word of the first piece before the junction with
    the shape of the first after it.
    """
    terms = [list(map(_place, template.split())) for template in templates]
    width = max(map(len, terms))
    return np.array([own + [_NOTHING] * (width - len(own)) for own in terms], np.int64)


def check_templates(templates: IntArray) -> None:
    """Raise ValueError unless kernels can trust what a file holds."""
    is_matrix = templates.dtype == np.int64 and templates.ndim == 2
    if not is_matrix or ((templates < 0) | (templates > _NOTHING)).any():
        raise ValueError("its templates are malformed")


def _place(term: str) -> int:
    offset = int(term[-2:])
    piece = REACH + (offset if offset < 0 else offset - 1)
    return piece * len(TRAITS) + TRAITS.index(term[:-2])


def junction_keys(traits: Keys, sites: IntArray, templates: IntArray) -> Keys:
    """(sites, templates) for the junctions after these pieces. Each key also holds the gap."""
    keys = np.empty((len(sites), len(templates)), np.uint64)
    _fill(traits, sites, templates, np.zeros(_NOTHING + 1, np.uint64), keys)
    return keys


@in_place
def _fill(traits: Keys, sites: IntArray, templates: IntArray, window: Keys, keys: Keys) -> None:
    for site in range(len(sites)):
        _fill_window(traits, sites[site], window)
        seed = mix(1, traits[sites[site], GAP])
        for template in range(len(templates)):
            key = seed + np.uint64(template) * _FACTOR
            for term in range(templates.shape[1]):
                key = (key ^ window[unsigned(templates[template, term])]) * _FACTOR
                key ^= key >> _SHIFT
            keys[site, template] = key


@phase
def _fill_window(traits: Keys, left: int, window: Keys) -> None:
    """The traits of the pieces around a junction, with 0 for those in another paragraph."""
    first = left
    while first > max(left + 1 - REACH, 0) and traits[first - 1, GAP] != BROKEN:
        first -= 1
    last = left
    while last < left + REACH and traits[last, GAP] != BROKEN:
        last += 1
    width = traits.shape[1]
    for slot in range(2 * REACH):
        piece = left + 1 - REACH + slot
        is_present = first <= piece <= last
        for trait in range(width):
            value = traits[unsigned(piece), unsigned(trait)] if is_present else np.uint64(0)
            window[unsigned(slot * width + trait)] = value
