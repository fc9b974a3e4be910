"""What a pipeline's checkpoint holds: the results of the steps that are finished.

The step under way keeps its epochs in a file beside it, so that no epoch writes those again.
"""

import hashlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from distrolearn.base.errors import ModelFileError
from distrolearn.base.output import check_output
from distrolearn.estimators.pipeline import defaults
from distrolearn.estimators.pipeline.build import check_learning_is_saved
from distrolearn.estimators.pipeline.corpus import Corpus
from distrolearn.learning.callbacks import Monitor, is_checkpoint, read_checkpoint, stamped
from distrolearn.storage import model_file
from distrolearn.storage.serialising import Writer


class Checkpoints:
    """Those of one call of `fit`. If the monitor names no file, nothing is read or written.

    Args:
        settings, corpora: What a saved run must match.

    Attributes:
        finished: The result of each step.
    """

    def __init__(
        self, monitor: Monitor, settings: object, corpora: Iterable[Corpus | None]
    ) -> None:
        self.finished: dict[str, Any] = {}
        self._path = monitor.checkpoint
        if self._path is None:
            return
        check_output(self._path)
        self._identity = stamped(model_file.digest([settings, *map(_checksums, corpora)]))
        if monitor.resume and os.path.exists(self._path):
            saved = read_checkpoint(self._path, self._identity, _own_classes(settings))
            self.finished = saved["finished"]
        else:
            for stage in defaults.STAGES:
                self._discard_epochs(stage)
            self._write()

    def epochs_file(self, step: str) -> str | None:
        """Where a stage keeps its own progress."""
        return None if self._path is None else f"{os.fspath(self._path)}.{step}"

    def finish(self, step: str, result: object) -> None:
        """Keep what a step has made."""
        self.finished[step] = result
        if self._path is None:
            return
        is_stage = step in defaults.STAGES
        if is_stage:
            check_learning_is_saved(result)
        self._write()
        if is_stage:
            Path(str(self.epochs_file(step))).unlink(missing_ok=True)

    def _write(self) -> None:
        assert self._path is not None
        model_file.write(self._path, {"identity": self._identity, "finished": self.finished})

    def _discard_epochs(self, stage: str) -> None:
        """Remove what an earlier run has left, and nothing else."""
        path = str(self.epochs_file(stage))
        if not os.path.lexists(path):
            return
        with suppress(ModelFileError, OSError):
            if is_checkpoint(model_file.read(path)):
                os.remove(path)
                return
        raise ValueError(f"{path}: this is no checkpoint, and would be overwritten")


def _checksums(corpus: Corpus | None) -> list[str]:
    documents = corpus.documents if corpus else []
    files = (own.to_conllu().encode(errors="surrogatepass") for own in documents)
    spans = ascii(corpus.spans if corpus else []).encode()
    return [hashlib.sha256(file).hexdigest() for file in chain(files, [spans])]


def _own_classes(settings: object) -> list[type]:
    """The user's classes among the settings, and those defined beside them, which `fit` may use."""
    writer = Writer()
    writer.write(settings)
    by_name = {}
    for module in {kind.__module__ for kind in writer.own_classes} & sys.modules.keys():
        for value in vars(sys.modules[module]).values():
            if isinstance(value, type) and value.__module__ == module:
                by_name[value.__name__] = value
    by_name |= {kind.__name__: kind for kind in writer.own_classes}
    return list(by_name.values())
