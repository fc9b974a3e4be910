"""A CRF layer for PyTorch, with the interface of pytorch-crf. It needs the "torch" extra.

`__init__.pyi` lists the public names. PyTorch is imported on first use of one.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
