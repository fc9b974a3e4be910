"""What `Model` refuses or warns of: pieces that do not fit together, and data that fits none."""

import warnings
from collections.abc import Mapping, Sequence

from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.global_part import local_parts
from distrolearn.core.labels import LabelSet
from distrolearn.core.numbering import Numbering
from distrolearn.core.part import Part
from distrolearn.core.scorer import predicted_sets
from distrolearn.core.second_pass import reach_of
from distrolearn.structures.base import Structure
from distrolearn.structures.insisting import impossible_targets


def check_types(parts: Sequence[Part], structure: Structure) -> None:
    """Refuse what is not a list of parts, or not a structure."""
    if not parts or not all(isinstance(part, Part) for part in parts):
        raise ValueError(f"parts must be a list of Part objects, such as Emission(), not {parts!r}")
    if not isinstance(structure, Structure):
        raise ValueError(f"structure must be such as Chain(), not {structure!r}")


def all_label_sets(parts: Sequence[Part], chosen: Mapping[str, LabelSet]) -> dict[str, LabelSet]:
    """The chosen sets, which parts must use, then a default one for each further name."""
    # Tuples in `y` follow this order, which adding a constraint must not change.
    in_order = [*local_parts(parts), *parts]
    used = dict.fromkeys(name for part in in_order for name in part.scored + part.given)
    if unused := chosen.keys() - used.keys():
        raise ValueError(f"no part uses the label set {min(unused)!r}; they use {list(used)}")
    return {name: chosen.get(name, LabelSet()) for name in [*chosen, *used]}


def check_positions(parts: Sequence[Part], structure: Structure, encoder: Encoder) -> None:
    """Refuse features that are not of the positions that the structure labels."""
    if encoder.position_kind not in ("token", structure.position_kind):
        raise ValueError(
            f"{type(encoder).__name__} makes a row for each {encoder.position_kind}, "
            f"but {type(structure).__name__} labels each {structure.position_kind}"
        )
    if reach_of(parts) and (structure.flat or structure.position_kind != "token"):
        raise ValueError(
            "a DocumentContext reads a label for each word of a sentence, "
            f"which {type(structure).__name__} does not give: use Chain or FactorGraph"
        )


def check_search(
    parts: Sequence[Part], structure: Structure, labels: Mapping[str, LabelSet], *, sums: bool
) -> None:
    """Refuse parts that the structure cannot search, or with `sums` take the marginals of."""
    local = local_parts(parts)
    unscored = set(predicted_sets(parts, labels)).difference(predicted_sets(local, labels))
    if unscored:
        raise ValueError(
            f"a constraint counts the label set {min(unscored)!r}, which no other part "
            "scores: name the right one with scored=..."
        )
    structure.check(local)
    if sums:
        structure.check_marginals(local)


def check_batch(batch: Batch, numbering: Numbering) -> None:
    """Refuse a batch whose numbers would send kernels to the wrong weights, or past them."""
    if not isinstance(batch, Batch):
        raise ValueError(f"this takes a Batch, which encode makes, not {batch!r:.40}")
    batch.check()
    if batch.numbering is not numbering and batch.numbering is not None:
        numbering.check(batch.numbering)


def warn_of_impossible_targets(structure: Structure, data: Batch, sizes: tuple[int, ...]) -> None:
    """Training still moves towards them, which may be meant, as for projective trees.

    Args:
        sizes: The number of labels in each predicted set.
    """
    if structure.position_kind == "token" or not all(sizes):
        return
    impossible = impossible_targets(structure, data, sizes)
    if len(impossible):
        warnings.warn(
            f"{type(structure).__name__} cannot output the labels of {len(impossible):,} "
            f"of {len(data.lengths):,} instances, such as instance {impossible[0]}",
            stacklevel=3,
        )
