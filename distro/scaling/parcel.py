"""Work that is sent to other processes, along with the user's code that it needs."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from distrolearn.files.plugins import Plugins


class Parcel(NamedTuple):
    """A pickled function, which cannot be unpickled until the plugins have defined its classes."""

    plugins: Plugins
    pickled: bytes

    def open(self, spare_folder: str | None = None) -> Callable[[Any], Any]:
        """The function. `spare_folder` is that of `Plugins.install`."""
        self.plugins.install(spare_folder)
        work: Callable[[Any], Any] = pickle.loads(self.pickled)
        return work
