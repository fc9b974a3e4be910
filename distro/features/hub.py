"""Naming a pretrained model, on the Hugging Face Hub or in a folder, and fetching its files.

Only data is ever fetched: settings, a tokeniser's tables, and weights as safetensors.
"""

import json
import os
import re
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Self

from distrolearn.base.errors import missing_extra
from distrolearn.base.types import PathLike

PREFIX = "hf:"
CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
_WEIGHTS = "model.safetensors"
_INDEX_OF_SHARDS = "model.safetensors.index.json"
_SHARD = re.compile(r"[\w.-]+\.safetensors")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


class HubError(ValueError):
    """A pretrained model, or a file of it, cannot be had."""


@dataclass(frozen=True)
class HubModel:
    """One version of a pretrained model.

    Attributes:
        name: Its name on the Hub, or the absolute path of its folder.
        revision: Its commit on the Hub, or None for a folder.
    """

    name: str
    revision: str | None = None

    @classmethod
    def find(cls, spec: PathLike) -> Self:
        """From a folder, `NAME`, or `NAME@REVISION` for a branch, tag or commit.

        Each may start with `hf:`. A branch or tag is pinned to the commit that it has now.
        """
        text = os.fsdecode(spec).removeprefix(PREFIX)
        folder = os.path.expanduser(text)
        if os.path.isdir(folder):
            return cls(os.path.abspath(folder))
        name, _, revision = text.partition("@")
        if not _HUB_NAME.fullmatch(name):
            raise HubError(
                f"{text!r:.200} is neither a folder nor the name of a model on the Hugging Face "
                "Hub, such as FacebookAI/xlm-roberta-base"
            )
        config = cls(name, revision or "main").file(CONFIG)
        return cls(name, config.parent.name)  # The cache names a version's folder by its commit.

    def __str__(self) -> str:
        return self.name if self.revision is None else f"{self.name}@{self.revision}"

    def file(self, filename: str) -> Path:
        """Where one of its files is, after downloading it if the cache lacks it."""
        path = self.optional_file(filename)
        if path is None:
            raise HubError(f"the pretrained model {self} has no {filename}")
        return path

    def optional_file(self, filename: str) -> Path | None:
        """Like `file`, but None if the model has no such file."""
        if self.revision is not None:
            return self._download(filename)
        if not os.path.isdir(self.name):
            raise HubError(f"the folder of the pretrained model is missing: {self.name}")
        path = Path(self.name, filename)
        return path if path.is_file() else None

    def weights(self, holding: tuple[str, ...] = ("",)) -> list[Path]:
        """Its safetensors files. Weights in other formats are pickles, which can run code.

        Args:
            holding: Of several shards, only those with a tensor whose name ends in one of these.
        """
        if whole := self._at_hand(_WEIGHTS):  # As transformers does, where an old index remains.
            return [whole]
        index = self._at_hand(_INDEX_OF_SHARDS)
        if index is None:
            if whole := self.optional_file(_WEIGHTS):
                return [whole]
            index = self.optional_file(_INDEX_OF_SHARDS)
        if index is None:
            raise HubError(
                f"the pretrained model {self} has no {_WEIGHTS}, and other formats can run code: "
                "if you trust it, write it to a folder with save_pretrained, and name that"
            )
        try:
            places = json.loads(index.read_bytes())["weight_map"]
            shards = {shard for name, shard in places.items() if name.endswith(holding)}
        except (ValueError, LookupError, TypeError, AttributeError):
            shards = set()
        if not shards or not all(_SHARD.fullmatch(str(shard)) for shard in shards):
            raise HubError(f"{index} is no index of safetensors files")
        return [self.file(shard) for shard in sorted(shards)]

    def _at_hand(self, filename: str) -> Path | None:
        """The file, if it can be had with no network."""
        if self.revision is None:
            return self.optional_file(filename)
        found = self._cached(filename)
        return Path(found) if isinstance(found, str) else None

    def _cached(self, filename: str) -> object:
        """The file's path; None if the cache knows nothing of it; else the model lacks it."""
        try:
            from huggingface_hub import try_to_load_from_cache
        except ImportError:
            raise missing_extra(f"the pretrained model {self.name}", "hf") from None
        return try_to_load_from_cache(self.name, filename, revision=self.revision)

    def _download(self, filename: str) -> Path | None:
        found = self._cached(filename)
        is_pinned = re.fullmatch("[0-9a-f]{40}", str(self.revision))
        if is_pinned and found is not None:  # A commit never changes, so the Hub need not be asked.
            return Path(found) if isinstance(found, str) else None

        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except errors.LocalEntryNotFoundError as error:
            if not isinstance(error.__cause__, errors.HfHubHTTPError):
                raise HubError(self._offline(filename)) from None
            status = error.__cause__.response.status_code
            if is_pinned and status == HTTPStatus.NOT_FOUND:  # A mirror may not say what it lacks.
                return None
            cause = f"the Hub answers with status {status}"
            if status < HTTPStatus.INTERNAL_SERVER_ERROR:
                cause += ": check the name and revision, and HF_TOKEN if the model is private"
        except errors.EntryNotFoundError:
            return None
        except errors.GatedRepoError:
            cause = "it is gated: accept its terms on the Hub, and set HF_TOKEN"
        except errors.RevisionNotFoundError:
            cause = "it has no such revision"
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            cause = "no folder has that name, nor any public model. A private one needs HF_TOKEN"
        except OSError as error:
            cause = str(error).partition("\n")[0]
        raise HubError(f"cannot fetch the pretrained model {self}: {cause}")

    def _offline(self, filename: str) -> str:
        from huggingface_hub import constants

        cause = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else "the Hub cannot be reached"
        folder = "models--" + self.name.replace("/", "--")
        return (
            f"{filename} of the pretrained model {self} is not in the cache, and {cause}: run "
            f"this once online, or copy {folder} into {constants.HF_HUB_CACHE} from a machine "
            "that has"
        )
