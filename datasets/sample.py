"""The English sentences that the demo trains on: model-written and model-labelled.

Every word has a lemma, a UPOS tag, features, a head and a relation, by the Universal Dependencies
v2 guidelines for English.
"""

from pathlib import Path


def sample_path() -> Path:
    """The bundled CoNLL-U file. Its sentences are grouped by genre, so shuffle before a split."""
    return Path(__file__).with_name("sample.conllu")
