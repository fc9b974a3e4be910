"""Which transformer a model reads, exactly, and the one copy of it in memory."""

import hashlib
import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from distrolearn.base.errors import missing_extra
from distrolearn.base.types import PathLike
from distrolearn.features.hub import CONFIG, HubError, HubModel
from distrolearn.features.transformer.pieces import tokenizer_files

if TYPE_CHECKING:
    from distrolearn.features.transformer.network import Network

_LIBRARIES = ("torch", "transformers", "tokenizers", "huggingface_hub")
_NETWORKS_KEPT = 2
_loading = threading.Lock()


@dataclass(frozen=True)
class PinnedTransformer:
    """A transformer whose files cannot change unnoticed.

    Attributes:
        digest: For a folder, which has no revision, the SHA-256 of its weights, settings and
            tokeniser.
    """

    source: HubModel
    digest: str | None = None

    @classmethod
    def find(cls, name: PathLike) -> Self:
        """The transformer that `HubModel.find` gives, as it is now."""
        _check_libraries(os.fsdecode(name))
        source = HubModel.find(name)
        return cls(source, _digest(source) if source.revision is None else None)

    def __str__(self) -> str:
        return str(self.source)

    def network(self) -> "Network":
        """It is loaded on first use, once for all models and threads."""
        with _loading:
            return _network(self)


@lru_cache(_NETWORKS_KEPT)
def _network(pinned: PinnedTransformer) -> "Network":
    _check_libraries(str(pinned))
    source = pinned.source
    if source.revision is None:
        source = _folder_of(source)
        if _digest(source) != pinned.digest:
            raise HubError(
                f"the transformer in {source} has other weights, settings or word pieces than the "
                "model was trained with: restore them, or train the model again"
            )
    from distrolearn.features.transformer.loading import load_network

    return load_network(source)


def _check_libraries(name: str) -> None:
    if not all(map(find_spec, _LIBRARIES)):
        raise missing_extra(f"the transformer {name}", "transformer")


def _folder_of(source: HubModel) -> HubModel:
    """Where it was in training, or else in the working directory, as on another machine."""
    name = Path(source.name).name
    for folder in (source.name, os.path.abspath(name)):
        if os.path.isdir(folder):
            return HubModel(folder)
    raise HubError(
        f"the model reads the transformer in the folder {source}, which is missing: copy or link "
        f"it there, or into the working directory as {name}"
    )


def _digest(source: HubModel) -> str:
    paths = [source.file(CONFIG), *source.weights(), *tokenizer_files(source)]
    files = tuple((path, path.stat().st_mtime_ns) for path in paths)
    return _digest_of(files)


@lru_cache(_NETWORKS_KEPT)
def _digest_of(files: tuple[tuple[Path, int], ...]) -> str:
    """Each path comes with the time of its last change, so that a new version is read anew."""
    whole = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
