"""The ready-made models. Each folder here is one, built from the public core."""

import pkgutil

_FOLDERS = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]

STAGES = ("lemmatizer", "tokenizer")
"""The estimators that the command line knows only as stages of a pipeline."""

KINDS = tuple(name for name in _FOLDERS if name not in STAGES)
"""The other estimators' names. Each also names its module in `files` and in `cli.train`."""
