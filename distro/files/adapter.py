"""What the command line does with a trained model and files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from distrolearn.base.threads import count_jobs, in_order
from distrolearn.datasets import treebanks


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The flags of `predict` and `evaluate`. A task reads those that it lists in `flags`."""

    encoding: str = "utf-8"
    format: str | None = None
    jobs: int = 1
    label: str | None = None
    inputs: str | None = None
    known: tuple[str, ...] = ()
    confidence: bool = False
    k_best: int | None = None
    keep: bool = False


class FileAdapter(ABC):
    """A model at work on files. Reports are dicts of plain JSON values."""

    flags: tuple[str, ...] = ()
    reads_folders = False  # Whether a folder is one input, as a classifier's corpus is.

    def __init__(self, model: Any, reading: ReadOptions) -> None:
        self.model, self.reading = model, reading
        for name, value in vars(reading).items():
            used = name in ("encoding", "format", "jobs", *self.flags)
            if not used and value != getattr(ReadOptions(), name):
                flag = name.replace("_", "-")
                raise ValueError(f"--{flag} does not apply to a {type(model).__name__} model")

    @abstractmethod
    def chunks(self, path: str) -> Iterator[Any]:
        """The file in pieces of bounded size, which can be sent to threads and processes."""

    @abstractmethod
    def answer(self, chunk: Any) -> bytes:
        """The output for one piece."""

    @abstractmethod
    def evaluate(self, path: str) -> dict[str, Any]:
        """Scores against a file with gold labels."""

    def predict(self, path: str) -> Iterator[bytes]:
        """The output for a file, in order."""
        return in_order(self.answer, self.chunks(path), count_jobs(self.reading.jobs))


def with_split(path: str, split: str) -> str:
    """The path, unless it is a bare treebank such as `ud:English-EWT`: then that split of it."""
    return f"{path}:{split}" if treebanks.is_treebank(path) and path.count(":") == 1 else path


def dev_path(train: str, dev: str | None) -> str | None:
    """The dev file that was named, or else that of a bare treebank, if it has one."""
    if dev:
        return with_split(dev, "dev")
    own = with_split(train, "dev")
    return own if own != train and "dev" in treebanks.splits(train) else None
