"""The ready-made models. Each folder here is one, built from the public core."""

import pkgutil

KINDS = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
"""The estimators' names. Each also names its module in `files` and in `cli.train`."""
