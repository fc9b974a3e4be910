"""The encoder that a model gets when it is given none."""

from distrolearn.core.encoder import Encoder
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.structures.base import Structure


def default_encoder(structure: Structure) -> Encoder:
    """The features of arcs, segments or tokens. Other positions read those of their anchors."""
    # With the imports here, other models start sooner.
    if structure.position_kind == "arc":
        from distrolearn.features.arcs.tree_encoder import TreeEncoder

        return TreeEncoder()
    if structure.position_kind == "span":
        from distrolearn.features.segments.encoder import SegmentEncoder
        from distrolearn.structures.segments import Segments

        if isinstance(structure, Segments):
            return SegmentEncoder(longest=structure.longest)
    return TokenEncoder()
