"""Structured prediction with learned label vectors and compiled inference.

`__init__.pyi` lists the public names. Each is imported on first use, so `--help` loads no numba.
"""

import lazy_loader

from distrolearn import aliases, catalogue
from distrolearn.base.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

aliases.install()

# The release had a module of this package's name, so it is imported with its aliases in place.
from distrolearn.storage import classes  # noqa: E402

classes.find_built_in = catalogue.stored_class
