"""Search over score tables. Knows no feature or weight.

`__init__.pyi` lists the public names. Each is imported on first use, so chains load no graph code.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
