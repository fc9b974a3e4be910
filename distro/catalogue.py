"""The classes that a model file may name: the exported ones, and those that they hold."""

from importlib import import_module

from distrolearn.aliases import SAVED_CLASS_NAMES

_UNEXPORTED = {
    "Abstention": "learning.abstention",
    "ArcEncoder": "features.arcs.encoder",
    "Facts": "estimators.lre.facts",
    "KeyTable": "features.hashing",
    "LabelPairs": "parts.label_pairs",
    "Lexicon": "features.tokens.lexicon",
    "MatrixEncoder": "features.matrices",
    "PerLabelEncoder": "features.per_label",
    "ProximalSGD": "learning.optimisers.proximal",
    "RelationLoss": "learning.relation_loss",
    "Standardiser": "features.vectors",
    "Tagset": "estimators.tagger.tagset",
    "Templates": "features.arcs.features",
    "TextEncoder": "features.documents.encoder",
    "TokenKind": "features.packing",
    "TreeEncoder": "features.arcs.tree_encoder",
    "WellFormed": "estimators.tagger.tagset",
    "WordFeatures": "features.tokens.words",
    "WordVectors": "features.vectors",
}


def stored_class(name: str) -> type | None:
    """The built-in class of this name. Only its own module is imported."""
    name = SAVED_CLASS_NAMES.get(name, name)
    package = import_module("distrolearn")
    found = None
    if name in _UNEXPORTED:
        found = getattr(import_module(f"distrolearn.{_UNEXPORTED[name]}"), name)
    elif name in package.__all__:
        found = getattr(package, name)
    return found if isinstance(found, type) else None
