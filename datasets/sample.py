"""Small English samples for the demo and the manual: model-written and model-labelled."""

from pathlib import Path


def sample_path() -> Path:
    """The bundled CoNLL-U file. Its sentences are grouped by genre, so shuffle before a split.

    Every word has a lemma, a UPOS tag, features, a head and a relation, by the Universal
    Dependencies v2 guidelines for English.
    """
    return Path(__file__).with_name("sample.conllu")


def entities_path() -> Path:
    """About 200 short texts with PER, ORG and LOC spans, as doccano exports them.

    The names are made up.
    """
    return Path(__file__).with_name("sample_entities.jsonl")
