"""Speed against peers, the speed of your own models and decoders, and the tables of the papers.

`__init__.pyi` lists the public names. Each is imported on first use, so `--help` loads no numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
