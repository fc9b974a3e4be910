"""Structured prediction with learned label vectors and compiled inference.

`__init__.pyi` lists the public names. Each is imported on first use, so `--help` loads no numba.
"""

import lazy_loader

from distrolearn import aliases, catalogue
from distrolearn.storage import classes

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

aliases.install()
classes.find_built_in = catalogue.stored_class
