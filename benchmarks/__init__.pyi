# The public names. Type checkers read this file, and so does `__init__.py`.

from .speed.model_stages import time_model as time_model
from .speed.own_decoders import time_decoders as time_decoders
