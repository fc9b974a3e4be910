"""The encoder that a model gets when it is given none."""

from distrolearn.core.encoder import Encoder
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.structures.base import Structure


def default_encoder(structure: Structure) -> Encoder:
    """The features of arcs or of tokens. Positions of another kind read those of their anchors."""
    if structure.position_kind != "arc":
        return TokenEncoder()
    from distrolearn.features.arcs.tree_encoder import TreeEncoder  # Other models start sooner.

    return TreeEncoder()
