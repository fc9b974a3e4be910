"""What a model must be able to do with files, for the command line to run it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from distrolearn.base.types import Report
from distrolearn.datasets import treebanks
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.opening import BLOCK_BYTES
from distrolearn.metrics.labels import LabelMetrics

if TYPE_CHECKING:
    from distrolearn.datasets.formats.raw_text import RawTextFile
    from distrolearn.datasets.formats.tagged import TaggedFile
    from distrolearn.files.picks import Picks
    from distrolearn.files.prose import ProseWatch
    from distrolearn.metrics.mistakes import ErrorLog

_COMMON_FLAGS = ("encoding", "format", "jobs", "skip_bad")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    """The flags of `predict` and `evaluate`. An adapter reads those that it lists in `flags`."""

    jobs: int = 1
    known: tuple[str, ...] = ()
    confidence: bool = False
    k_best: int | None = None
    keep: bool = False
    lines: bool = False
    gold_tokens: bool = False
    tag_names: tuple[str, ...] = ()
    spans: str = "auto"
    to: str | None = None
    errors: bool = False
    least_sure: int | None = None


class FileAdapter(ABC):
    """A trained model at work on files. Each subclass has its own types of model and of chunk.

    Attributes:
        flags: The options that it reads, besides those that all adapters do.
        reads_folders: Whether a folder is one input, as a classifier's corpus is.
        error_log: With the option `errors`, where scoring a file notes each mistake.
    """

    flags: ClassVar[tuple[str, ...]] = ()
    reads_folders: ClassVar[bool] = False
    error_log: "ErrorLog | None" = None

    def __init__(self, model: Any, options: ReadOptions) -> None:
        self.model = model
        self.options = options
        for name, default in vars(ReadOptions()).items():
            if name not in (*_COMMON_FLAGS, *self.flags) and getattr(options, name) != default:
                raise self.not_applicable(f"--{name.replace('_', '-')}")

    @abstractmethod
    def chunks(self, path: str) -> Iterator[Any]:
        """The file in chunks of bounded size, which can be sent to threads and processes."""

    @abstractmethod
    def instances(self, chunk: Any) -> Sequence[Any]:
        """One chunk as the `X` that the model's own `predict` takes."""

    @abstractmethod
    def predict(self, chunk: Any) -> bytes:
        """The output for one chunk."""

    @abstractmethod
    def evaluate(self, path: str) -> Report:
        """Scores against a file with gold labels."""

    def picks(self, chunk: Any, n: int) -> "Picks":
        """The output for the n instances of a chunk that the model is least sure of."""
        raise self.not_applicable("--least-sure")

    def read_instances(self, path: str) -> Iterator[Any]:
        """The `instances` of a whole file."""
        for chunk in self.chunks(path):
            yield from self.instances(chunk)

    def joined(self, outputs: Iterable[bytes]) -> Iterator[bytes]:
        """The outputs of all the chunks that go to one file, in order, as they are written."""
        return iter(outputs)

    def expect_output(self, name: str) -> None:  # noqa: B027
        """Hear the name of the one file that will be written, which may choose its format."""

    def is_ud_table(self, report: Report) -> bool:
        """Whether one of its reports is the table of the official UD scorer."""
        return False

    def output_name(self, name: str) -> str:
        """In a folder, the name of the output for an input of this name."""
        return name

    def not_applicable(self, flag: str) -> ValueError:
        """The refusal of a flag that means nothing for this model."""
        return ValueError(f"{flag} does not apply to {self.model_phrase()}")

    def model_phrase(self) -> str:
        """What a message calls the model."""
        return f"a {type(self.model).__name__} model"


class LabelAdapter(FileAdapter):
    """An adapter whose scores come from counts of gold labels against predicted ones."""

    @abstractmethod
    def metrics(self, path: str) -> LabelMetrics:
        """The counts for a file with gold labels."""

    def report(self, metrics: LabelMetrics) -> Report:
        """The scores that these counts give."""
        return metrics.report()

    def evaluate(self, path: str) -> Report:
        return self.report(self.metrics(path))


class SentenceAdapter(FileAdapter):
    """An adapter of text, a file of which can be cut between sentences and shared out.

    Attributes:
        chunk_bytes: About how many a chunk has.
    """

    chunk_bytes: ClassVar[int] = BLOCK_BYTES

    @abstractmethod
    def open(self, path: str) -> "TaggedFile | RawTextFile":
        """A file to predict for."""

    @abstractmethod
    def chunks_of(self, file: Any) -> Iterator[Any]:
        """The chunks of a file that `open` gave."""

    def chunks(self, path: str) -> Iterator[Any]:
        yield from self.chunks_of(self.open(path))

    @cached_property
    def _prose_watch(self) -> "ProseWatch":
        from distrolearn.files.prose import ProseWatch  # Other adapters need none of it.

        return ProseWatch(self.model)


class Merging(ABC):
    """An adapter whose outputs for several files can follow one another in a single file."""

    @abstractmethod
    def names_one_file(self, output: str) -> bool:
        """Whether this name, given for several inputs, is that of a file and not of a folder."""

    @abstractmethod
    def chunks_among_others(self, path: str, name: str) -> Iterator[Any]:
        """`chunks`, for a file that the output tells from the others by this name."""


class Searchable(ABC):
    """An adapter that can also read its estimator's training data, as `search` needs.

    Attributes:
        settings: Where `train` departs from the estimator's own defaults.
    """

    settings: ClassVar[Mapping[str, object]] = {}

    @staticmethod
    @abstractmethod
    def read_corpus(
        estimator: Any, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
    ) -> tuple[Any, Any]:
        """The `X` and `y` of `fit`. With `remember`, the estimator notes which columns they are."""


def with_split(path: str, split: str) -> str:
    """The path, unless it is a bare treebank such as `ud:English-EWT`: then that split of it."""
    names_no_split = treebanks.is_treebank(path) and path.count(":") == 1
    return f"{path}:{split}" if names_no_split else path


def dev_path(train: str, dev: str | None) -> str | None:
    """The dev file that was named, or else that of a bare treebank, if it has one."""
    if dev:
        return with_split(dev, "dev")
    own = with_split(train, "dev")
    return own if own != train and "dev" in treebanks.splits(train) else None
