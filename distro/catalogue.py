"""The classes that a model file may name: the exported ones, and those that they hold."""

from importlib import import_module

from distrolearn.aliases import SAVED_CLASS_NAMES

_UNEXPORTED = {
    "Abstention": "learning.abstention",
    "ArcEncoder": "features.arcs.encoder",
    "AttributeEncoder": "crfsuite.attributes",
    "Expander": "estimators.tokenizer.expanding",
    "ExpansionRules": "estimators.tokenizer.edits",
    "Choice": "structures.choice",
    "Cutoffs": "estimators.lre.dont_know",
    "EditIndex": "features.lemmas.index",
    "Facts": "estimators.lre.facts",
    "HubModel": "features.hub",
    "Junctions": "features.text.junctions",
    "KeyEncoder": "features.keyed",
    "KeyTable": "features.hashing",
    "KnownTokens": "features.text.known_tokens",
    "LabelPairs": "parts.label_pairs",
    "LemmaEncoder": "features.lemmas.encoder",
    "LemmaLexicon": "estimators.lemmatizer.lexicon",
    "LemmaRules": "features.lemmas.candidates",
    "Lexicon": "features.tokens.lexicon",
    "MatrixEncoder": "features.matrices",
    "PathRules": "parts.path_rules",
    "PerLabelEncoder": "features.per_label",
    "PhraseLists": "features.gazetteers.lists",
    "PieceVectors": "features.word_pieces.vectors",
    "PinnedTransformer": "features.transformer.pinned",
    "ProximalSGD": "learning.optimisers.proximal",
    "Reasoner": "estimators.lre.reasoner",
    "RelationLoss": "learning.relation_loss",
    "Screen": "estimators.tokenizer.screening",
    "SiteFinder": "estimators.tokenizer.sites",
    "Standardiser": "features.vectors",
    "Suspects": "estimators.tokenizer.suspects",
    "Tagset": "estimators.tagger.tagset",
    "Templates": "features.arcs.features",
    "TextEncoder": "features.documents.encoder",
    "TokenKind": "features.packing",
    "TreeEncoder": "features.arcs.tree_encoder",
    "Vocabulary": "estimators.tokenizer.vocabulary",
    "WellFormed": "estimators.tagger.tagset",
    "WordFeatures": "features.tokens.words",
    "WordsAround": "features.context.words_around",
    "WordVectors": "features.vectors",
}
# Those whose own name another class has, by their `saved_as`.
_NAMESAKES = {"CRFsuiteCRF": ("crfsuite.estimator", "CRF")}


def stored_class(name: str) -> type | None:
    """The built-in class of this name. Only its own module is imported."""
    name = SAVED_CLASS_NAMES.get(name, name)
    package = import_module("distrolearn")
    found = None
    if name in _UNEXPORTED:
        found = getattr(import_module(f"distrolearn.{_UNEXPORTED[name]}"), name)
    elif name in _NAMESAKES:
        module, own_name = _NAMESAKES[name]
        found = getattr(import_module(f"distrolearn.{module}"), own_name)
    elif name in package.__all__:
        found = getattr(package, name)
    return found if isinstance(found, type) else None
